"""Linear rules for more than two labels."""
