"""The best box in the plane, in O(m² log m) steps.

For a fixed left edge, the right edge sweeps over the points, and a segment tree over their heights
keeps the interval with the greatest gain. The trees of many left edges are updated side by side.
"""

import numpy as np

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.textbook.box_branching import coordinate_ascent, depths
from ermsolve.classes.textbook.region import BestRegion
from ermsolve.runtime.run import Run

_CELLS = 2**20  # leaves times trees at one time: 64 MB


def search(best: BestRegion, run: Run) -> None:
    coordinate_ascent(best, depths(best.points, best.positive), run)
    x = best.points[:, 0]
    heights, leaves = np.unique(best.points[:, 1], return_inverse=True)
    size = 1 << (len(heights) - 1).bit_length()
    lefts = np.unique(x[best.positive])
    for batch in np.array_split(lefts, min(len(lefts), len(lefts) * size // _CELLS + 1)):
        start = np.searchsorted(x, batch[0])
        if best.gains[start:][best.positive[start:]].sum() <= best.gain:
            break
        left, right = _sweep(x[start:], leaves[start:], best.gains[start:], batch, size, run)
        strip = (left <= x) & (x <= right)
        best.offer(_best_interval(best.points[strip], best.gains[strip]))
        if run.over:
            return
    best.prove(best.gain)


def _sweep(
    x: Floats, leaves: Integers, gains: Integers, lefts: Floats, size: int, run: Run
) -> tuple[float, float]:
    """The left and right edge of the best box that starts at one of `lefts`."""
    # For each node and left edge: the sum, and the best prefix, suffix and interval.
    trees = np.zeros((4, 2 * size, len(lefts)), gains.dtype)
    record, edges = 0, (lefts[0], lefts[0])
    for i, started in enumerate(np.searchsorted(lefts, x, side="right")):
        total, prefix, suffix, inner = trees[:, :, :started]
        node = size + int(leaves[i])
        total[node] += gains[i]
        prefix[node] = suffix[node] = inner[node] = np.maximum(total[node], 0)
        while node := node // 2:
            a, b = 2 * node, 2 * node + 1
            np.add(total[a], total[b], out=total[node])
            np.maximum(prefix[a], total[a] + prefix[b], out=prefix[node])
            np.maximum(suffix[b], total[b] + suffix[a], out=suffix[node])
            np.maximum(np.maximum(inner[a], inner[b]), suffix[a] + prefix[b], out=inner[node])
        # An edge takes all the points on it or none.
        if (i + 1 == len(x) or x[i + 1] != x[i]) and inner[1].max() > record:
            record, edges = inner[1].max(), (lefts[inner[1].argmax()], x[i])
        if run.over:
            break
    return edges


def _best_interval(points: Floats, gains: Integers) -> Floats:
    """The positive points in the range of heights that gains most."""
    heights, level = np.unique(points[:, 1], return_inverse=True)
    below = np.zeros(len(heights) + 1, gains.dtype)
    np.add.at(below, level + 1, gains)
    below = below.cumsum()
    top = (below - np.minimum.accumulate(below)).argmax()
    return points[(below[: top + 1].argmin() <= level) & (level < top) & (gains > 0)]
