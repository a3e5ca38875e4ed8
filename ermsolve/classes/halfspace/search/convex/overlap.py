"""Split the rows exactly into those that some direction separates, and those that overlap.

Write aᵢ = yᵢ(xᵢ, 1). A direction is a v with a·v ≥ 0 in every row, and it separates the rows with
a·v > 0. Rows with Σ λᵢaᵢ = 0 for some λ > 0 lie on the boundary of every direction, so the search
goes on in their orthogonal complement, until one v separates all the rows that are left.
That takes a step for each dimension at most. It works on a few rows, and adds violated ones in
rounds. An LP guesses each step, and integers confirm or replace the guess.

A space is a matrix of integers, whose rows (w, b) span it.
"""

from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np
from flint import fmpz_mat

from ermsolve.basics import exact
from ermsolve.basics.abandon import abandon, pause, pausing
from ermsolve.basics.exact import EPSILON, TINY, Floats, Integers, Signs
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.linear.system import lifted_width, linear_class
from ermsolve.classes.halfspace.search.convex import dixon, gordan
from ermsolve.classes.halfspace.search.convex.highs import DenseLP
from ermsolve.classes.halfspace.search.convex.separate import separate
from ermsolve.core.conflict import Conflict
from ermsolve.core.equal import Rows
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run

T = TypeVar("T")

_WIDE = 100  # columns from which it pays to ask first whether all rows are separated
_bits: Any = np.frompyfunc(int.bit_length, 1, 1)


class Split(NamedTuple):
    separated: Rows
    direction: Integers  # it separates them all
    space: Integers | None  # that the directions span; None stands for all


class Directions:
    """The directions of a problem's rows of positive weight. Call its methods under `in_time`."""

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.kind, self.run = problem, linear_class(problem), run
        self.rows = np.flatnonzero(problem.weights)
        self.n = lifted_width(problem) + 1
        self._batch = 3 * self.n + 50
        # A fixed sign is one more row, which no direction needs to separate.
        up, down = self.kind.signed_columns(problem.features)
        self._sign_rows = np.zeros((len(up) + len(down), self.n), object)
        self._sign_rows[range(len(self._sign_rows)), [*up, *down]] = [1] * len(up) + [-1] * len(
            down
        )

    def split(self) -> Split:
        wide = self.n > _WIDE and (len(self.rows) < self._batch or not self._affordable(self.n))
        if wide and not (system := presolve(self.problem)).certain:
            verdict = _found(separate(system, self.run))
            if not isinstance(verdict, Conflict):
                v = np.array(exact.whole(system.coefficients(verdict))[0], object)
                return Split(self.rows, _primitive(v[None])[0], None)
        return self.split_within(self.whole_space(), self.rows)

    def whole_space(self) -> Integers:
        """With a bias, its basis centres the columns, as an offset ill-conditions the LP."""
        if not self._affordable(self.n):  # no later step is larger
            abandon()
        space = np.identity(self.n, object)
        if not self.kind.bias:
            return space[:-1]
        sample = _sample(self.rows, 25)
        points = np.sort(self._exact(sample) * self.problem.y[sample, None].astype(object), axis=0)
        middle = points[len(points) // 2]
        space[:-1] *= middle[-1]
        space[:-1, -1] = -middle[:-1]
        return _primitive(space)

    def split_within(self, space: Integers, rows: Rows) -> Split:
        """Split these rows by the directions in this space."""
        working, fresh, points = self._sign_rows, _sample(rows, self._batch), self.problem.X[rows]
        while True:
            working, space, v = self._reduce(np.vstack([working, self._exact(fresh)]), space)
            sides = self._sides(v, points) * self.problem.y[rows]
            fresh = _sample(rows[sides < 0], self._batch)
            if len(fresh) < self._batch // 2:
                fresh = np.union1d(fresh, self._outside(space, rows[sides == 0]))
            if not len(fresh):
                return Split(rows[sides > 0], v, space)

    def flat(self, space: Integers, rows: Rows) -> Integers:
        """The part of a space that changes no score of these rows, and no signed weight."""
        space = self.narrowed(space, _product(self._sign_rows, space.T))
        while len(fresh := self._outside(space, rows)):
            space = self.narrowed(space, _product(self._exact(fresh), space.T))
        return space

    def narrowed(self, space: Integers, P: Integers) -> Integers:
        """The part of a space that is orthogonal to the rows P, given in its coordinates."""
        while len(P := _primitive(P[P.any(axis=1)])):
            if len(basis := gordan.independent(P, range(len(P)))) == len(space):
                return space[:0]
            columns, count = fmpz_mat(P[basis].tolist()).nullspace()
            null = _primitive(_array(columns).T[:count])
            space, P = _product(null, space), _product(P, null.T)
        return _primitive(space)

    def _reduce(self, E: Integers, space: Integers) -> tuple[Integers, Integers, Integers]:
        """The rows of E that a direction separates, the space of such directions, and one."""
        while True:
            P = _product(E, space.T)
            live = P.any(axis=1).astype(bool)
            if not len(E := E[live]):
                return E, space, np.zeros(self.n, object)
            tied, v = _step(P := P[live], self.run)
            if v is not None:
                return E, space, _primitive((v @ space)[None])[0]
            space = self.narrowed(space, P[tied])

    def _outside(self, space: Integers, rows: Rows) -> Rows:
        """Some of these rows that are not orthogonal to the space, if there are any."""
        found, points = rows[:0], self.problem.X[rows if len(space) else rows[:0]]
        for v in pausing(space if len(rows) else ()):
            if len(found) >= self._batch:
                break
            off = rows[self._sides(v, points) != 0]
            found = np.union1d(found, _sample(off, max(self._batch // len(space), 10)))
        return found

    def _sides(self, v: Integers, points: Floats) -> Signs:
        return self.kind.build(v[:-1].tolist(), v[-1]).sides(points)

    def _exact(self, rows: Rows) -> Integers:
        """These rows a, all times one positive number."""
        columns = [*map(exact.integer_column, self.kind.lift(self.problem.X[rows]).T)]
        columns.append((np.ones(len(rows), object), 1))
        factors, _ = exact.whole(Fraction(1, scale) for _, scale in columns)
        signs = np.outer(self.problem.y[rows].astype(object), np.array(factors, object))
        return np.column_stack([column for column, _ in columns]) * signs

    def _affordable(self, size: int) -> bool:
        return gordan.affordable(size, size, self.run)


def _step(P: Integers, run: Run) -> tuple[Rows, Integers | None]:
    """Rows with Σ λᵢpᵢ = 0 for some λ > 0, or else a v with P·v > 0."""
    m, k = P.shape
    F, row_bits, column_bits = _scaled(P)
    # With λ = t + μ, t in [0, 1] and μ ≥ 0, the most Σt has t = 1 in all the rows that overlap.
    lp = DenseLP(np.repeat([-1.0, 0], m), np.zeros(2 * m), np.repeat([1, np.inf], m), run)
    lp.add(np.hstack([F.T, F.T]), np.zeros(k), np.zeros(k))
    solution, optimal = lp.solve()
    pause()
    tied = np.zeros(0, np.intp)
    if optimal:
        t, extra = np.reshape(solution.col_value, (2, m))
        if len(tied := np.flatnonzero(t > 0.5)):
            shares = (t + extra)[tied]
            if _only_zero_fits(F[tied], shares) or _cancel(
                P[tied], _unscaled(shares, 60, row_bits[tied]), run
            ):
                return tied, None
        elif (guess := -np.array(solution.row_dual)).any():
            for bits in (0, 1, 2, 4, 8, 16, 32, 60):
                if (P @ (v := _unscaled(guess, bits, column_bits)) > 0).all():
                    return tied, v
    multipliers, separator = _found(gordan.decide(P, np.zeros(k, np.int8), tied.tolist(), run))
    return np.array([*multipliers]), None if separator is None else np.array(separator, object)


def _scaled(P: Integers) -> tuple[Floats, Integers, Integers]:
    """P as floats of at most 1, and the powers of two that its rows and columns were divided by."""
    bits = _bits(P).astype(np.int64)
    columns = np.array([int(np.median(c[c > 0])) if c.any() else 0 for c in pausing(bits.T)])
    rows = np.where(bits > 0, bits - columns, -columns.max()).max(axis=1)
    leading = (P / (1 << bits.astype(object))).astype(np.float64)
    return np.ldexp(leading, (bits - columns - rows[:, None]).clip(-2000, 0)), rows, columns


def _unscaled(values: Floats, bits: int, powers: Integers) -> Integers:
    """Integers in proportion to values / 2**powers, with the largest value cut to so many bits."""
    rounded = np.rint(values / np.abs(values).max() * 2.0**bits).astype(np.int64)
    return rounded.astype(object) << (powers.max() - powers).astype(object)


def _only_zero_fits(F: Floats, shares: Floats) -> bool:
    """Whether provably only v = 0 has F·v ≥ 0, allowing for rounding. It saves an exact solve.

    If C·F is within a half of the identity, max|v| ≤ 2 max|C| Σ(F·v). And with r = shares·F,
    min(shares) Σ(F·v) ≤ r·v ≤ Σ|r| max|v|.
    """
    m, k = F.shape
    if m <= k:
        return False
    C, error = np.linalg.pinv(F), np.abs(F) * ((m + 4) * EPSILON) + TINY
    off = (np.abs(C @ F - np.identity(k)) + np.abs(C) @ error).sum(axis=1).max()
    r = (np.abs(shares @ F) + shares @ error).sum()
    return bool(off < 0.4 and 3 * np.abs(C).max() * r < shares.min())


def _cancel(P: Integers, guess: Integers, run: Run) -> bool:
    """Whether multipliers that nearly cancel stay positive once a basis absorbs the residual."""
    left = guess @ P
    rows = gordan.independent(P, np.argsort(-guess, kind="stable").tolist())
    if not rows or min(guess) <= 0:
        return False
    columns = gordan.independent(P[rows].T, range(P.shape[1]))
    M, r = P[rows][:, columns].T, left[columns, None]
    bits = max(np.abs(M).max(), np.abs(r).max()).bit_length()
    z, scale = _found(dixon.solve(fmpz_mat(M.tolist()), fmpz_mat(r.tolist()), bits, run))
    taken = np.array(z, object)
    return bool((taken @ P[rows] == left * scale).all() and (guess[rows] * scale > taken).all())


def _product(A: Integers, B: Integers) -> Integers:
    if not (A.size and B.size):
        return np.zeros((len(A), B.shape[1]), object)
    sizes = [max(M.max(initial=1), -M.min()) for M in pausing((A, B))]
    if sizes[0] * sizes[1] * len(B) < 2**53:  # then floats are exact, and far quicker
        return (A.astype(np.float64) @ B.astype(np.float64)).astype(np.int64).astype(object)
    right = fmpz_mat(B.tolist())
    parts = exact.blocks(len(A), A.shape[1])
    return np.vstack([_array(fmpz_mat(A[part].tolist()) * right) for part in parts])


def _array(matrix: fmpz_mat) -> Integers:
    return np.fromiter(map(int, matrix.entries()), object).reshape(matrix.nrows(), matrix.ncols())


def _primitive(rows: Integers) -> Integers:
    """Each row over its greatest common divisor."""
    return rows // np.maximum(np.gcd.reduce(rows, axis=1, initial=0), 1)[:, None]


def _sample(rows: Rows, count: int) -> Rows:
    """At most `count` rows, at random, since a regular stride could match a period in the data."""
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


def _found(value: T | None) -> T:
    if value is None:
        abandon()
    return value
