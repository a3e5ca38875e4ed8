"""The best few features of many: a compiled screen in front of the cones search."""
