"""The search for rules that are nearly as good as a given one. docs/ambiguity.md has the method."""
