"""The searches for halfspaces: compiled kernels and their Python drivers."""
