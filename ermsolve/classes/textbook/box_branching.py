"""The best box in any dimension, by branch and bound. A conjunction is a box over bits.

Each of the 2d faces moves inwards over the values of the positive points. A point's *depth* for a
face is the last position at which the face keeps it. A node holds the points that are still
inside, and a limit for each face; a branch either moves a face or lowers its limit.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.textbook.region import BestRegion
from ermsolve.runtime.run import Run


class _Node(NamedTuple):
    ceiling: int
    rows: NDArray[np.intp]
    limits: NDArray[np.intp]


def depths(points: Floats, positive: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Shape (m, 2d): two faces for each feature. -1 is outside all the positive points."""
    faces = []
    for column in points.T:
        values, rank = np.unique(column, return_inverse=True)
        stops = np.bincount(rank[positive], minlength=len(values)) > 0
        faces += [stops.cumsum()[rank] - 1, stops[::-1].cumsum()[::-1][rank] - 1]
    return np.column_stack(faces)


def search(best: BestRegion, run: Run) -> None:
    depth = depths(best.points, best.positive)
    coordinate_ascent(best, depth, run)
    rows = np.flatnonzero((depth >= 0).all(axis=1))
    stack = [_Node(best.ceiling, rows, depth[best.positive].max(axis=0))]
    while stack and not run.over:
        node = stack.pop()
        if node.ceiling > best.gain:
            stack += _branch(best, depth, node)
    best.prove(max((node.ceiling for node in stack), default=best.gain))


def _dropped(depth: NDArray[np.intp], gains: Integers, positions: int) -> Integers:
    """[face, t]: the gain of the points that this face drops at position t."""
    faces = depth.shape[1]
    table = np.zeros(faces * (positions + 1), gains.dtype)
    cells = depth + (np.arange(faces) * (positions + 1) + 1)
    np.add.at(table, cells.ravel(), gains.repeat(faces))
    return table.reshape(faces, -1).cumsum(axis=1)


def coordinate_ascent(best: BestRegion, depth: NDArray[np.intp], run: Run) -> None:
    """A first box: make the best move of one face until none gains."""
    rows = np.flatnonzero((depth >= 0).all(axis=1))
    depth, gains = depth[rows], best.gains[rows]
    at, positions = np.zeros(depth.shape[1], np.intp), int(depth.max()) + 1
    while True:
        outside = depth < at
        excluded_by = outside.sum(axis=1)
        # A face decides on the points that no other face drops.
        table = np.zeros((len(at), positions), gains.dtype)
        point, face = np.nonzero(excluded_by[:, None] == outside)
        np.add.at(table, (face, depth[point, face]), gains[point])
        kept = table[:, ::-1].cumsum(axis=1)[:, ::-1]
        if kept.max() <= gains[excluded_by == 0].sum() or run.over:
            break
        moved, position = divmod(int(kept.argmax()), positions)
        at[moved] = position
    best.offer(best.points[rows[(excluded_by == 0) & (gains > 0)]])


def _branch(best: BestRegion, all_depths: NDArray[np.intp], node: _Node) -> list[_Node]:
    rows, faces = node.rows, np.arange(len(node.limits))
    gains, positive = best.gains[rows], best.positive[rows]
    if gains.sum() > best.gain:
        best.offer(best.points[rows[positive]])
    depth = np.minimum(all_depths[rows], node.limits)
    lost = _dropped(depth[positive], gains[positive], int(node.limits.max()) + 1)
    available = lost[0, -1]

    # Dropping a negative point costs at least its price in positive gain. A box that loses L
    # therefore keeps every negative point with a price above L.
    prices = lost[faces, depth[~positive] + 1].min(axis=1)
    order = prices.argsort()
    losses = np.concatenate(([0], prices[order]))
    removed = np.concatenate(([0], -gains[~positive][order].cumsum()))
    ceilings = available - losses - (removed[-1] - removed)
    promising = np.flatnonzero(ceilings > best.gain)
    if not len(promising):
        return []
    affordable = losses[promising[-1]] + ceilings[promising[-1]] - best.gain - 1
    limits = np.minimum(node.limits, (lost <= affordable).sum(axis=1) - 1)

    # Halve the range of the face that can lose the most gain.
    at_risk = lost[faces, limits]
    face = int(at_risk.argmax())
    free = (lost == 0).sum(axis=1) - 1  # the positions that lose nothing
    rows = rows[(depth >= np.minimum(free, limits)).all(axis=1)]
    ceiling = min(node.ceiling, ceilings.max())
    if not at_risk[face]:
        return [_Node(ceiling, rows, limits)] if len(rows) < len(node.rows) else []
    position = int((lost[face] <= at_risk[face] // 2).sum())
    lowered = limits.copy()
    lowered[face] = position - 1
    moved = rows[all_depths[rows, face] >= position]
    return [
        _Node(min(ceiling, available - lost[face, position]), moved, limits),
        _Node(ceiling, rows, lowered),
    ]
