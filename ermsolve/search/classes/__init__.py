"""The exact searches of the classes that are not made of all halfspaces."""
