"""The convex problems: those that need no branching."""
