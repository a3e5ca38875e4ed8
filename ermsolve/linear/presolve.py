"""A halfspace problem as a well-scaled homogeneous system: make A·v > 0 in the most rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.exact import EPSILON, TINY, Floats, Integers, Numbers, Signs
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.problem import Problem

_ACCURATE = 2.0**-40  # a shift in floats that loses more than this is done exactly instead
_DEPENDENT = 1e-6  # a column this near the span of the others is replaced by its exact remainder


@dataclass(frozen=True, eq=False)
class System:
    """The distinct rows yᵢ(xᵢ, 1), in a basis in which their entries are about 1.

    The weights (w, b) = Σ vₖ basis[k] cost `certain` plus the weights of the rows with A·v ≤ 0,
    as long as they keep the cancelled rows off the boundary, and never less.
    """

    problem: Problem
    kind: LinearClass
    A: Floats  # (m, n); the last column is the bias, if the class has one
    error: Floats  # (m, n); the exact entries are within this of A
    weights: Integers  # (m,); in the problem's units
    certain: int  # the cost that no halfspace avoids
    rows: NDArray[np.intp]  # (m,); the first row of the problem with each point and label
    cap_counts: NDArray[np.int64]  # (m, k); what a mistake on a row counts towards each cap
    cap_limits: NDArray[np.int64]  # (k,); with 0, the rows that count must all be right
    X: Numbers  # (m, d); their lifted features
    basis: tuple[Mapping[int, Fraction], ...]  # n sparse vectors; index d is the bias
    signs: Signs  # (n,); 1 where v must be ≥ 0, -1 where it must be ≤ 0, else 0

    @property
    def y(self) -> Signs:
        return self.problem.y[self.rows]

    def coefficients(self, v: Iterable[Any]) -> list[Fraction]:
        """(w, b) in the user's units. Floats in v count at their binary value."""
        total = [Fraction(0)] * (self.X.shape[1] + 1)
        for value, vector in zip(v, self.basis, strict=True):
            factor = Fraction(value.item() if isinstance(value, np.generic) else value)
            for j, entry in vector.items():
                total[j] += factor * entry
        return total

    def hypothesis(self, v: Iterable[Any]) -> Halfspace:
        *w, b = self.coefficients(v)
        return self.kind.build(w, b)

    def sides(self, v: Iterable[Any]) -> Signs:
        """The exact signs of A·v."""
        *w, b = self.coefficients(v)
        return exact.signs(self.X, w, b) * self.y

    def exact(self, rows: Sequence[int] | NDArray[np.intp]) -> Integers:
        """These rows of A, exactly, as Python integers: all times one positive number."""
        X, d = self.X[rows], self.X.shape[1]
        columns = {j: exact.integer_column(X[:, j]) for j in set().union(*self.basis) - {d}}
        columns[d] = np.ones(len(X), object), 1
        entries = [(k, j, c) for k, vector in enumerate(self.basis) for j, c in vector.items()]
        factors, _ = exact.whole(c / columns[j][1] for _, j, c in entries)
        result = np.zeros((len(X), len(self.basis)), object)
        for (k, j, _), factor in zip(entries, factors, strict=True):
            result[:, k] += columns[j][0] * factor
        return result * self.problem.y[self.rows[rows], None].astype(object)


def presolve(problem: Problem, columns: Sequence[int] | None = None) -> System:
    """Merge equal rows, cancel opposite ones, and shift and scale each column exactly.

    Column k of the system is one lifted feature, out of `columns` if those are given. Features
    that cannot matter are left out. Nothing here enforces `max_features`, `integer_weights` or
    the caps; opposite rows are kept wherever cancelling them would hide a mistake.
    """
    kind = problem.hypotheses
    assert isinstance(kind, LinearClass)
    up, down = kind.signed_columns(problem.features)
    points = problem.X if columns is None else problem.X[:, columns]
    # Without a bias, only a class with room around every member can keep rows off the boundary.
    roomy = kind.integer_weights is None and kind.max_features is None and not up & down
    cancel = not problem.caps and (kind.bias or roomy)
    rows, cap_counts, weights, certain = _merge(problem, points, cancel, kind.bias)
    X = kind.lift(problem.X[rows])
    d, y = X.shape[1], problem.y[rows]

    kept = []
    for j in range(d) if columns is None else columns:
        if j not in up & down and (
            column := scaled_column(np.ascontiguousarray(X[:, j]), kind.bias)
        ):
            values, error, shift, scale = column
            vector = {j: scale, d: -shift * scale} if shift else {j: scale}
            kept.append((values * y, error, vector, (j in up) - (j in down)))
    if kind.bias:
        kept.append((y, 0.0, {d: Fraction(1)}, 0))
    A, errors = np.empty((2, len(kept), len(rows)))
    for k, (values, error, _, _) in enumerate(kept):
        A[k], errors[k] = values, error
    return System(
        problem=problem,
        kind=kind,
        A=np.ascontiguousarray(A.T),
        error=errors.T,
        weights=weights,
        certain=certain,
        rows=rows,
        cap_counts=cap_counts,
        cap_limits=np.array([cap.most for cap in problem.caps], np.int64),
        X=X,
        basis=tuple(vector for _, _, vector, _ in kept),
        signs=np.array([sign for *_, sign in kept], np.int8),
    )


def _merge(
    problem: Problem, points: Floats, cancel: bool, bias: bool
) -> tuple[Any, Integers, Integers, int]:
    """A row for each point and label, its counts towards the caps, its weight; the certain cost."""
    m = len(points)
    # Sorting by a hash brings equal points together; a collision could only leave some unmerged.
    key = np.zeros(m, np.uint64)
    for column in np.ascontiguousarray(points).view(np.uint64).T:
        key = (key ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    order = np.argsort(key)
    fresh = np.ones(m, bool)
    alike = np.flatnonzero(np.diff(key[order]) == 0)
    fresh[alike + 1] = (points[order[alike]] != points[order[alike + 1]]).any(axis=1)
    starts = np.flatnonzero(fresh)

    sides = [problem.y[order] == side for side in (1, -1)]
    firsts = np.array([np.minimum.reduceat(np.where(s, order, m), starts) for s in sides])
    totals = np.array([np.add.reduceat(problem.weights[order] * s, starts) for s in sides])
    counts = np.empty((*firsts.shape, len(caps := problem.caps)), np.int64)
    for k, cap in enumerate(caps):
        counts[..., k] = [np.add.reduceat(s & cap.rows[order], starts, dtype=int) for s in sides]
    certain = 0
    if cancel:
        both = totals.min(axis=0)
        certain, totals = int(both.sum()), totals - both
        if not bias:
            zero = ~points[order[starts]].any(axis=1)  # the origin is on every boundary
            certain += int(both[zero].sum() + totals[:, zero].sum())
            totals[:, zero] = 0
    # A row of no weight costs nothing, but still counts towards a cap.
    keep = totals > 0 if cancel else firsts < m
    rows, weights = firsts[keep], totals[keep]
    in_order = np.argsort(rows)
    return rows[in_order], counts[keep][in_order], weights[in_order], certain


def distinct(problem: Problem) -> tuple[NDArray[np.intp], NDArray[np.intp], Integers]:
    """The first row with each point and label; for every row its place among them; their weights.

    Unlike `presolve`, this cancels nothing.
    """
    table = np.ascontiguousarray(np.column_stack([problem.X, problem.y]))
    keys = table.view(np.dtype((np.void, table.strides[0]))).ravel()
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.sort(firsts)
    places = np.searchsorted(rows, firsts[inverse])
    weights = np.zeros(len(rows), problem.weights.dtype)
    np.add.at(weights, places, problem.weights)
    return rows, places, weights


def scaled_column(column: Numbers, centre: bool) -> tuple[Floats, Any, Fraction, Fraction] | None:
    """(column - shift) * scale in floats, their error, shift and scale; None if it is all zero.

    The shift is a median, so that tied data has many exact zeros.
    """
    if not len(column):
        return None
    middle = len(column) // 2
    if short := exact.short_decimals(column):
        return _scaled_integers(*short, centre)
    if column.dtype != object:
        shift = float(np.partition(column, middle)[middle]) if centre else 0.0
        with np.errstate(over="ignore"):
            values = column - shift
        size = float(np.abs(values).max())
        sample = np.sort(np.abs(values[:: 1 + middle // 500]))
        typical = float(sample[len(sample) * 3 // 4])
        if 1e-200 < size < 1e200 and abs(shift) * EPSILON < _ACCURATE * typical:
            scale = 2.0 ** -math.frexp(size)[1]
            # The decimals of both numbers and the subtraction are each off by one rounding.
            error = (np.abs(column) + abs(shift)) * (2 * EPSILON * scale) + TINY * max(scale, 1)
            return values * scale, error * (values != 0), exact.rational(shift), Fraction(scale)
    return _scaled_integers(*exact.integer_column(column), centre)


def _scaled_integers(
    integers: Integers, denominator: int, centre: bool
) -> tuple[Floats, Any, Fraction, Fraction] | None:
    middle = len(integers) // 2
    shift = int(np.partition(integers, middle)[middle]) if centre else 0
    integers = integers - shift
    if not (common := abs(int(np.gcd.reduce(integers)))):
        return None
    integers //= common
    bits = int(np.abs(integers).max()).bit_length()
    values = (integers / (1 << bits)).astype(np.float64)
    error = 0.0 if bits <= 53 else (np.abs(values) * EPSILON + TINY) * (integers != 0)
    return values, error, Fraction(shift, denominator), Fraction(denominator, common << bits)


def recombined(
    system: System, factors: Mapping[int, Mapping[int, Fraction]], centre: bool
) -> System:
    """Take factors[k][j] times column j from each column k, exactly. Drop those that vanish."""
    n = len(system.basis)
    rules = [
        system.coefficients((j == k) - factors[k].get(j, 0) for j in range(n)) for k in factors
    ]
    A, error, basis = system.A.copy(), system.error.copy(), list(system.basis)
    keep = np.ones(n, bool)
    for k, (*w, b), scores in zip(factors, rules, exact.many_scores(system.X, rules), strict=True):
        if column := _scaled_integers(*scores, centre):
            values, error[:, k], shift, scale = column
            A[:, k] = values * system.y
            basis[k] = {j: c * scale for j, c in enumerate([*w, b - shift]) if c}
        else:
            keep[k] = False
    return replace(
        system,
        A=np.ascontiguousarray(A[:, keep]),
        error=error[:, keep],
        basis=tuple(vector for vector, kept in zip(basis, keep, strict=True) if kept),
        signs=system.signs[keep],
    )


def independent(system: System) -> System:
    """Drop the free columns that depend on others, and magnify those that nearly do.

    The result reaches the same labellings, but a column may now mix several features.
    """
    import flint
    from scipy.linalg import qr

    free = np.flatnonzero(system.signs == 0)
    if not system.A.size or not len(free):
        return system
    columns = system.A[:, free]
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), TINY)
    if np.linalg.eigvalsh(columns.T @ columns)[0] > _DEPENDENT**2 * len(free):
        return system
    if system.kind.bias:
        columns[:, -1] *= 2  # so that the bias is the first pivot, and stays
    triangle, order = qr(columns, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > _DEPENDENT).sum())
    strong, weak = np.sort(free[order[:rank]]), np.sort(free[order[rank:]])
    if not rank or not len(weak):
        return system

    # Fit the weak columns exactly on `rank` rows; what is left of them is zero or tiny.
    pivots = system.exact(qr(system.A[:, strong].T, mode="r", pivoting=True)[1][:rank])
    fit = flint.fmpz_mat(pivots[:, strong].tolist()).solve(flint.fmpz_mat(pivots[:, weak].tolist()))
    factors = {
        k: {j: Fraction(int(fit[i, at].p), int(fit[i, at].q)) for i, j in enumerate(strong)}
        for at, k in enumerate(weak)
    }
    return recombined(system, factors, centre=False)
