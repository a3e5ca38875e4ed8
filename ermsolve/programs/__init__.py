"""Linear and mixed-integer programs: their back ends, export and decoding."""
