"""What `ambiguity` does for halfspaces."""
