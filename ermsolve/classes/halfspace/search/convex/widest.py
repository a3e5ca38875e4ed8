"""The direction of the widest Euclidean margin, in floating point.

It points at the nearest point of the rows' convex hull, or with a free bias, of the sum of the two
labels' hulls. That point is found as in `gordan`, but by orthogonal projections.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import EPSILON, Floats, Signs
from ermsolve.classes.halfspace.linear.system import sign_rows
from ermsolve.runtime.run import Run

_STEP = 100_000  # the interpreter's overhead for one step, in entries read
_FEW = 200  # rows that cost next to nothing to scan at every step


def widest(
    groups: Sequence[Floats],
    signs: Signs,
    guess: Floats,
    run: Run,
    *,
    tolerance: float,
    work: float = math.inf,
) -> tuple[Floats, float]:
    """The v with these signs that maximises Σ min(group·v) / |v|, and that sum over |v|².

    The second number is at least 1 - tolerance unless the work, the time or the digits ran out.
    It is 0 or less if v does not separate. Entries should be of size 1 at most, and `work` counts
    those that are read. The search starts among the rows that score lowest under `guess`.
    """
    hull = _Hull(len(signs))
    constraints = sign_rows(signs)
    near = [_lowest(rows, guess, math.inf) for rows in groups]
    while work > 0 and not run.over:
        work -= _STEP + 20 * hull.Q.size + sum(rows.size for rows in near)
        v = hull.v
        square = float(v @ v)
        # Any first point would do; this one does not depend on the order of the rows.
        aim = v if square else np.sqrt(np.arange(len(v)) + np.pi)
        point = sum((rows[(rows @ aim).argmin()] for rows in near), start=np.zeros(len(v)))
        if len(constraints) and (constraints @ v).min() < -tolerance * math.sqrt(square):
            moved = hull.add(constraints[(constraints @ v).argmin()], 0)
        elif point @ v < (1 - tolerance) * square or not square:
            moved = hull.add(point, 1)
        else:
            moved = False
        if not moved:
            # Two products may round differently, and a near row must not come back.
            rounding = len(v) * EPSILON * np.abs(v).sum()
            missed = [
                _lowest(rows, v, (some @ v).min() - rounding)
                for rows, some in zip(groups, near, strict=True)
            ]
            if not any(map(len, missed)):
                break
            work -= sum(rows.size for rows in groups)
            near = [np.vstack(both) for both in zip(near, missed, strict=True)]
    v = np.where(hull.v * signs < 0, 0, hull.v)
    return v, float(sum((rows @ v).min() for rows in groups) / (v @ v)) if v @ v else 0.0


def _lowest(rows: Floats, v: Floats, ceiling: float) -> Floats:
    """The lowest few of the rows that score below the ceiling."""
    scores, count = rows @ v, _FEW + 2 * len(v)
    below = np.flatnonzero(scores < ceiling)
    if len(below) > count:
        below = below[np.argpartition(scores[below], count)[:count]]
    return rows[below]


class _Hull:
    """Points (p, 1) and rays (p, 0), and v, the minimum-norm point of the set that they generate.

    With these as the rows of E, the rows of Q = T·E are kept orthonormal.
    """

    def __init__(self, n: int) -> None:
        self.Q, self.T = np.empty((0, n + 1)), np.empty((0, 0))
        self.multipliers, self.v = np.empty(0), np.zeros(n)

    def add(self, point: Floats, last: int) -> bool:
        """Add a row and drop those that it makes inactive. False if that gains nothing."""
        if not (grown := _with_row(self.Q, self.T, np.concatenate([point, [last]]))):
            return False
        (Q, T), multipliers = grown, np.concatenate([self.multipliers, [0]])
        if not (target := Q[:, -1] @ T)[-1] > 0:
            return False
        while len(falling := (target < 0).nonzero()[0]):
            shares = multipliers[falling] / (multipliers[falling] - target[falling])
            others = np.arange(len(T)) != falling[shares.argmin()]
            multipliers = np.maximum(multipliers + shares.min() * (target - multipliers), 0)[others]
            Q, T = _without_row(Q, T, others)
            target = Q[:, -1] @ T
        residual = Q[:, -1] @ Q
        total = residual[-1]  # of the points' multipliers
        residual[-1] -= 1
        residual -= (Q @ residual) @ Q  # a second projection keeps the digits of a small residual
        v = residual[:-1] / total
        if len(self.Q) and not v @ v < self.v @ self.v:
            return False
        self.Q, self.T, self.multipliers, self.v = Q, T, target, v
        return True


def _with_row(Q: Floats, T: Floats, row: Floats) -> tuple[Floats, Floats] | None:
    """Gram-Schmidt, twice for accuracy. None if the row is in the span already."""
    first = Q @ row
    rest = row - first @ Q
    second = Q @ rest
    rest -= second @ Q
    if not (length := math.sqrt(rest @ rest)) > len(row) * EPSILON:
        return None
    grown = np.zeros((len(T) + 1,) * 2)
    grown[:-1, :-1], grown[-1, :-1], grown[-1, -1] = T, (first + second) @ T / -length, 1 / length
    return np.concatenate([Q, rest[None] / length]), grown


def _without_row(Q: Floats, T: Floats, others: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Remove a row: after a Householder reflection, only the last row of Q depends on it."""
    u = T[:, others.argmin()].copy()
    u[-1] += math.copysign(math.sqrt(u @ u), u[-1])
    mirror, T = u[:-1, None] * (2 / (u @ u)), T[:, others]
    return Q[:-1] - mirror * (u @ Q), T[:-1] - mirror * (u @ T)
