"""Branch and bound over simplicial cones of weight space. docs/methods.md gives the idea.

The bound holds because the kernel stores, in float32, an upper bound on each row's value at each
generator. That suffices to show that a row or a combination is ≤ 0.

- The first values come from float64 with a proven error bound, which covers the gap between each
  float and its decimal. Those that are too close to zero are computed in integers.
- A new value is p·u + q·v with float32 factors. The products are exact in float64, and the sum is
  rounded upwards only if float32 cannot hold it, so exact zeros stay zeros.
- The vectorised search only proposes conflicts. Signs of sums of two exact products confirm them.
- Weights too long for the kernel are rounded down, except on the incumbent's mistakes. Those are
  rounded up, and the exact excess is taken off the bound.

Rounding can create a thin, spurious cell that looks better than it is. Every candidate is recounted
exactly, and such a cone is started again from exact generators, or else finished in integers.

Of two equal rows with opposite labels one is always wrong, which tightens the sum of the caps.
A proof file cannot use that sum.
"""
