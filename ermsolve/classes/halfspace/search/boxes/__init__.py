"""Branch and bound over boxes of directions, with a free bias. docs/methods.md gives the idea.

The kernel tests pairs in float32, with a slack that covers every rounding, so it can miss a
conflict but never accepts a false one. Flows are integers, and long weights are rounded down.
"""
