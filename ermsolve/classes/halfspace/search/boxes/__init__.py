"""Branch and bound over boxes of directions, with the bias left free. See docs/boxes.md."""
