"""The best few features of many: a compiled screen in front of the cones search.

Nearly all choices fall within a few nodes, so the cost that matters is that of setting one up.
The screen merges and cancels the rows that agree on a choice, and runs the kernel of `cones` on
the rest. The full search gets only what float32 cannot settle quickly, or what a proof must hold.
"""
