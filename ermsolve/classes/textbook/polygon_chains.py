"""The best convex polygon, by dynamic programming in O(m³) steps.

Number the points in lexicographic order. A polygon is an upper and a lower chain from its first
corner to its last, and gains what lies on or under the one, less what lies under the other. Both
are sums over edges. Taking the edges in order of slope lets only convex chains form, so one pass
gives the best chain between any two corners.
"""

import heapq
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.abandon import pausing
from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.textbook.region import BestRegion
from ermsolve.runtime.run import Run, in_time

MAX_CORNERS = 2_000  # candidates; their two million edges take about 500 MB
_FIRST_SAMPLE = 60


class _Edge(NamedTuple):
    slope: int
    start: int
    end: int
    gain: int


def search(best: BestRegion, run: Run) -> None:
    """Solve ever larger samples of the points, so that a limit leaves a good polygon."""
    order = np.random.default_rng(run.seed).permutation(len(best.points))
    sizes = [int((best.positive[order].cumsum() <= MAX_CORNERS).sum())]
    while sizes[-1] > _FIRST_SAMPLE:
        sizes.append(sizes[-1] // 3)
    for size in reversed(sizes):
        sample = np.sort(order[:size])
        if best.positive[sample].any():
            points = best.points[sample]
            if (
                corners := in_time(run, partial(_best_corners, points, best.gains[sample]))
            ) is None:
                return
            best.offer(points[corners])
    if sizes[0] == len(order):
        best.prove(best.gain)


def _best_corners(points: Floats, gains: Integers) -> NDArray[np.intp]:
    x, y = (exact.integer_column(column)[0] for column in points.T)
    corners = np.flatnonzero(gains > 0)
    fans = [_fan(x, y, gains, corners, k) for k in pausing(range(len(corners)))]
    chains = [list(pausing(heapq.merge(*side))) for side in zip(*fans, strict=True)]
    table = gains[corners] + sum(_best_chains(edges, len(corners), gains) for edges in chains)
    last, first = divmod(int(table.argmax()), len(corners))
    return corners[[k for edges in chains for k in _trace(pausing(edges), first, last)]]


def _fan(
    x: Integers, y: Integers, gains: Integers, corners: NDArray[np.intp], k: int
) -> tuple[list[_Edge], list[_Edge]]:
    """The edges from corner k to later ones, in the order of lower chains and of upper chains."""
    a = corners[k]
    dx, dy = x[a + 1 :] - x[a], y[a + 1 :] - y[a]
    # Two slopes that differ do so by at least 1 / width², so scaled and rounded they still do.
    scale = (x[-1] - x[0] + 1) ** 2
    vertical = (y.max() - y.min() + 1) * scale
    slopes = np.where(dx == 0, np.array(vertical, object), dy * scale // np.maximum(dx, 1))
    ranks, later = np.unique(slopes, return_inverse=True)[1], gains[a + 1 :]
    lower, upper = [], []
    for end, b in enumerate((corners[k + 1 :] - a - 1).tolist(), k + 1):
        under = int(later[:b] @ (ranks[:b] < ranks[b]))
        covered = int(later[: b + 1] @ (ranks[: b + 1] <= ranks[b]))
        lower.append(_Edge(slopes[b], k, end, -under))
        upper.append(_Edge(-slopes[b], k, end, covered))
    return sorted(lower), sorted(upper)


def _best_chains(edges: list[_Edge], n: int, gains: Integers) -> Integers:
    """[last, first]: the greatest gain of a chain, or far below any gain if there is none."""
    table = np.full((n, n), -3 * int(np.abs(gains).sum()) - 1, gains.dtype)
    np.fill_diagonal(table, 0)
    for _, start, end, gain in pausing(edges):
        reached = table[end, : start + 1]
        np.maximum(reached, table[start, : start + 1] + gain, out=reached)
    return table


def _trace(edges: Iterable[_Edge], first: int, last: int) -> tuple[int, ...]:
    """The corners of the best chain between two of them."""
    chains: dict[int, tuple[int, tuple[int, ...]]] = {first: (0, (first,))}
    for _, start, end, gain in edges:
        if start in chains and (end not in chains or chains[start][0] + gain > chains[end][0]):
            chains[end] = chains[start][0] + gain, (*chains[start][1], end)
    return chains[last][1]
