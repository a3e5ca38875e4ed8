"""Halfspace problems as linear and mixed-integer programs."""
