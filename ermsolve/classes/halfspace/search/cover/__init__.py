"""Branch and cut over conflicts, for many features. docs/methods.md gives the idea.

The node with the lowest bound goes first, and half the effort goes to dives that keep dropping
rows. Past 256 MB of open nodes the search goes depth first.

Both simplex methods work in floats, and only make suggestions. The bound holds because:

- `check` proves each conflict that it uses, for the exact decimals of the data.
- Any amounts y ≥ 0 on those conflicts give a bound: the dropped weight, plus Σ y, less what the
  amounts exceed the free rows' weights by. That sum is rounded down by more than its error.
- A node is closed only if this reaches the loss of a rule that was recounted exactly, or if its
  forced rows hold a proven conflict. Where floats make no progress, the exact LP decides.
"""
