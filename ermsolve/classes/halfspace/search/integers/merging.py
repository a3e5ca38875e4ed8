"""Merge the points that agree on a subset of the features."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.engine.compiled import kernel


class Rows(NamedTuple):
    A: Floats  # (n, k)
    positive: NDArray[np.bool_]  # (n,)
    costs: Integers  # (n, t); what a mistake adds to the cost, and to each cap
    certain: Integers  # (t,); the part of those that no weights avoid


@kernel
def refined(
    groups: NDArray[np.uint32], order: NDArray[np.uint32], starts: NDArray[np.bool_]
) -> NDArray[np.uint32]:
    """Split the groups by one more column. A group is named after one of its points."""
    finer, names = np.empty(len(order), np.uint32), np.empty(len(order), np.uint32)
    seen, value = np.zeros(len(order), np.uint32), 0
    for place in range(len(order)):
        i = order[place]
        value += starts[place]
        group = groups[i]
        finer[i] = names[group] = names[group] if seen[group] == value else i
        seen[group] = value
    return finer


@kernel
def merged(
    Z: Floats, columns: Integers, groups: NDArray[np.uint32], costs: Integers, bias: bool
) -> tuple[Floats, NDArray[np.bool_], Integers, Integers]:
    """The fields of `Rows`. With a bias, one side of each point is right, so opposites cancel."""
    m, _, t = costs.shape
    sums, certain = np.zeros((m, 2, t), np.int64), np.zeros(t, np.int64)
    for c in range(t):
        for i in range(m):
            sums[groups[i], 0, c] += costs[i, 0, c]
            sums[groups[i], 1, c] += costs[i, 1, c]
    kept, n = np.empty(2 * m, np.int64), 0
    for i in range(m):
        if groups[i] == i:
            negative = positive = False
            for c in range(t):
                both = min(sums[i, 0, c], sums[i, 1, c]) * bias
                certain[c] += both
                sums[i, 0, c] -= both
                sums[i, 1, c] -= both
                negative |= sums[i, 0, c] > 0
                positive |= sums[i, 1, c] > 0
            kept[n] = 2 * i
            n += negative
            kept[n] = 2 * i + 1
            n += positive
    A, sides, left = np.empty((n, len(columns))), np.empty(n, np.bool_), np.empty((n, t), np.int64)
    for r in range(n):
        i, side = kept[r] >> 1, kept[r] & 1
        sides[r] = side
        for k in range(len(columns)):
            A[r, k] = Z[i, columns[k]]
        for c in range(t):
            left[r, c] = sums[i, side, c]
    return A, sides, left, certain
