"""Branch and bound over cones of directions, with the bias left free. See docs/cones.md."""
