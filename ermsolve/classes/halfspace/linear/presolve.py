"""From a problem to its system."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.linear.basis import independent, recombined
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.scaling import scaled_column
from ermsolve.classes.halfspace.linear.system import System, linear_class, weight_signs
from ermsolve.core.equal import Rows, distinct, equal_points, totals
from ermsolve.core.problem import Problem

__all__ = ["System", "distinct", "independent", "presolve", "recombined", "scaled_column"]


def presolve(problem: Problem, columns: Sequence[int] | None = None, cancel: bool = True) -> System:
    """Merge equal rows, cancel opposite ones, and shift and scale each column exactly.

    Column k of the system is one lifted feature, out of `columns` if those are given. Features
    that cannot matter are left out. Nothing here enforces `max_features`, `integer_weights` or
    the caps; opposite rows are kept wherever cancelling them would hide a mistake.
    """
    kind, signs = linear_class(problem), weight_signs(problem)
    points = problem.X if columns is None else problem.X[:, columns]
    rows, cap_counts, weights, certain = merged(problem, points, cancel)
    X, y = Lifted(kind, problem.X, rows), problem.y[rows]
    m, d = X.shape
    usable = [j for j in (range(d) if columns is None else columns) if signs[j] is not None]
    # The errors of exact columns are never written, and so take no memory.
    A, errors = np.empty((m, len(usable) + kind.bias)), np.zeros((len(usable) + kind.bias, m))
    basis: list[dict[int, Fraction]] = []
    kept = []
    for j, column in zip(usable, X.scaled(usable), strict=True):
        if column:
            values, error, shift, scale = column
            A[:, len(basis)] = values * y
            if np.ndim(error):
                errors[len(basis)] = error
            basis.append({j: scale, d: -shift * scale} if shift else {j: scale})
            kept.append(signs[j])
    if kind.bias:
        A[:, len(basis)] = y
        basis.append({d: Fraction(1)})
        kept.append(0)
    return System(
        problem=problem,
        kind=kind,
        A=_narrowed(A, len(basis)),
        error=errors[: len(basis)].T,
        weights=weights,
        certain=certain,
        rows=rows,
        cap_counts=cap_counts,
        cap_limits=np.array([cap.most for cap in problem.caps], np.int64),
        X=X,
        basis=tuple(basis),
        signs=np.array(kept, np.int8),
    )


def _narrowed(A: Floats, n: int) -> Floats:
    """The first n columns, moved together within the same memory."""
    narrow = A.ravel()[: len(A) * n].reshape(len(A), n)
    for block in exact.blocks(*A.shape) if n < A.shape[1] else ():
        narrow[block] = A[block, :n].copy()
    return narrow


def merged(
    problem: Problem, points: Floats, cancel: bool = True
) -> tuple[Rows, Integers, Integers, int]:
    """The distinct rows, their counts towards the caps and weights, and the unavoidable cost."""
    kind, caps, equal = linear_class(problem), problem.caps, equal_points(points)
    rows, places, weights = distinct(problem, equal)
    counts = np.zeros((len(rows), len(caps)), np.int64)
    for k, cap in enumerate(caps):
        counts[:, k] = np.bincount(places[cap.rows], minlength=len(rows))
    # Without a bias, only a class with room around every member can keep rows off the boundary.
    unbounded = kind.integer_weights is None and kind.max_features is None
    if not (cancel and (kind.bias or (unbounded and None not in weight_signs(problem)))):
        return rows, counts, weights, 0
    opposite = totals(weights, equal[rows], len(points))[equal[rows]] - weights
    both = np.minimum(weights, opposite)
    certain, weights = int(both[problem.y[rows] > 0].sum()), weights - both
    if not kind.bias:
        zero = ~points.any(axis=1).take(rows)  # the origin is on every boundary
        certain += int(both[zero & (problem.y[rows] > 0)].sum() + weights[zero].sum())
        weights[zero] = 0
    keep = (weights > 0) | bool(caps)  # a row of no weight still counts towards a cap
    return rows[keep], counts[keep], weights[keep], certain
