"""Branch and cut over conflicts, for many features. docs/cover.md explains the method."""
