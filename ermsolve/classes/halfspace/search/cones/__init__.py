"""Branch and bound over simplicial cones of weight space. docs/cones.md explains the method."""
