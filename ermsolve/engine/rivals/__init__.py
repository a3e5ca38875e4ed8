"""The search for rules that are nearly as good as a given one. docs/methods.md has the method."""
