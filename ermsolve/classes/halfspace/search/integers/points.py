"""The distinct points as floats that the kernel can trust, and their conversion to exact rules."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.abandon import pause
from ermsolve.basics.exact import EPSILON, Floats, Integers
from ermsolve.classes.halfspace.linear.system import linear_class, weight_signs
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.equal import equal_points
from ermsolve.core.problem import Problem

LARGEST = 2**50  # weight; floats hold every half-integer up to here
_TOP, _FLOOR = 500, 2.0**-900  # with entries from _FLOOR to 2**_TOP, no product under- or overflows
_SAMPLE = 500  # points of each label that choose the centre


class Points:
    """Column k of Z is the feature `columns[k]`, centred, in a unit that all features share.

    If `whole`, Z and every score are exact integers. Otherwise an entry of 0 is exact, and any
    other is off by at most its column's `noise` and two roundings. `costs[i, 1]` is what the
    positive rows at point i add to the cost and to each cap if they are wrong, and `costs[i, 0]`
    is the same for the negative ones.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.kind = problem, linear_class(problem)
        self.size = size = min(self.kind.integer_weights or 0, LARGEST)
        self._rows, places = np.unique(equal_points(problem.X), return_inverse=True)
        each = np.column_stack([problem.weights, *(cap.rows for cap in problem.caps)])
        self.costs = np.zeros((len(self._rows), 2, each.shape[1]), problem.weights.dtype)
        np.add.at(self.costs, (places, (problem.y > 0).astype(int)), each)
        self.caps = [cap.most for cap in problem.caps]

        X, signs = problem.X, weight_signs(problem)
        centre = _centre(problem) if self.kind.bias else np.zeros(X.shape[1])
        highest, lowest = X.max(axis=0), X.min(axis=0)
        usable = ((highest > centre) | (lowest < centre)) & [sign is not None for sign in signs]
        self.columns = columns = np.flatnonzero(usable & (size > 0))
        sides = np.array([signs[j] for j in columns], np.int64)
        self.ranges = np.array([-size * (sides <= 0), size * (sides >= 0)])
        self.most = len(range(len(columns))[: self.kind.max_features])
        self._convert(centre[columns], np.maximum(highest, -lowest)[columns])
        self.ranked, self._exact = cache(self._rank), cache(self._exact_column)
        self._quantised = cache(self._quantise)

    def _convert(self, centre: Floats, sizes: Floats) -> None:
        X, largest = self.problem.X, float(sizes.max(initial=0))
        blocks = [(b, self._rows[b]) for b in exact.blocks(len(self._rows), X.shape[1])]
        scale = 1
        for _, rows in blocks:
            pause()
            short = exact.short_decimals(X[rows].take(self.columns, axis=1).ravel())
            if not short or largest * (scale := max(scale, short[1])) >= 1e15:
                scale = 0
                break
        self.whole = bool(scale) and 2 * largest * scale * self.most * self.size < 2**51
        shift = _TOP - math.frexp(largest)[1]

        def scaled(values: Floats) -> Floats:
            return np.rint(values * scale) if self.whole else np.ldexp(values, shift)

        self.Z = np.empty((len(self._rows), len(centre)))
        for block, rows in blocks:
            pause()
            given = X[rows].take(self.columns, axis=1)
            self.Z[block] = Z = scaled(given) - scaled(centre)
            if not self.whole:
                self.Z[block][(np.abs(Z) < _FLOOR) & (given != centre)] = _FLOOR
        # A float is not quite its decimal, least of all a subnormal one.
        noise = 2 * EPSILON * np.abs(scaled(centre)) + 4 * _FLOOR + math.ldexp(2, shift - 1074)
        self.noise = noise * (not self.whole)

    def _rank(self, k: int) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
        """The points in the order of column k, and where in it each new value starts."""
        column = self.problem.X[self._rows, self.columns[k]]
        order = np.argsort(column, kind="stable").astype(np.uint32)
        return order, np.append(True, column[order[1:]] != column[order[:-1]])

    def int64_costs(self, cutoff: int) -> tuple[NDArray[np.int64], int]:
        """`costs` in int64, valid up to this cutoff, and the bits that the weights lost."""
        return (
            self._quantised(cutoff.bit_length()) if self.costs.dtype == object else (self.costs, 0)
        )

    def _quantise(self, bits: int) -> tuple[NDArray[np.int64], int]:
        costs, shift = self.costs.copy(), max(bits + self.costs.size.bit_length() - 62, 0)
        costs[..., 0] = np.minimum(costs[..., 0], 1 << bits) >> shift
        return costs.astype(np.int64), shift

    def limits(self, cutoff: int, shift: int) -> NDArray[np.int64]:
        """The limits on sums of `int64_costs` for a member that costs less than the cutoff."""
        return np.array([(cutoff - 1) >> shift, *self.caps], np.int64)

    def vector(self, rule: Halfspace) -> list[Fraction]:
        return [rule.weights[j] for j in self.columns]

    def rules(self, w: Integers, below: int, exactly: bool = True) -> Iterator[Halfspace]:
        """w with a threshold that floats find to cost less than `below`, and then with the best."""
        w = w // max(np.gcd.reduce(w), 1)
        if not len(used := np.flatnonzero(w)):
            return  # the constant rules are known from the start
        if not self.kind.bias:
            if self.problem.cost(rule := self._rule(w, [])) < below:
                yield rule
            return
        yield from self._cut(w, self.Z[:, used] @ w[used], below)
        if exactly and not self.whole:
            columns = [self._exact(k) for k in used.tolist()]
            common = math.lcm(*(scale for _, scale in columns))
            terms = zip(columns, w[used].tolist(), strict=True)
            yield from self._cut(w, sum(N * (v * common // s) for (N, s), v in terms), below)

    def _exact_column(self, k: int) -> tuple[Integers, int]:
        return exact.integer_column(self.problem.X[self._rows, self.columns[k]])

    def _cut(self, w: Integers, scores: Any, below: int) -> Iterator[Halfspace]:
        order = np.argsort(scores)
        negative, positive = self.costs[order[:-1]].transpose(1, 0, 2)
        totals = self.costs[:, 0].sum(axis=0) + (positive - negative).cumsum(axis=0)
        fit = (scores[order[:-1]] < scores[order[1:]]) & (totals[:, 0] < below)
        if len(cuts := np.flatnonzero(fit & (totals[:, 1:] <= self.caps).all(axis=1))):
            cut = cuts[totals[cuts, 0].argmin()]
            yield self._rule(w, order[cut : cut + 2].tolist())

    def _rule(self, w: Integers, between: Sequence[int]) -> Halfspace:
        X, weights = self.problem.X, [Fraction(0)] * self.problem.X.shape[1]
        for j, value in zip(self.columns[w != 0], w[w != 0].tolist(), strict=True):
            weights[j] = Fraction(value)
        used = self.columns[w != 0]
        total = sum(weights[j] * exact.rational(X[self._rows[i], j]) for i in between for j in used)
        return self.kind.build(weights, -Fraction(total, 2))


def _centre(problem: Problem) -> Floats:
    """Medians, with both labels counting alike. Near them, a box of weights moves scores least."""
    sides = [np.flatnonzero(problem.y == side) for side in np.unique(problem.y)]
    count = min(_SAMPLE, max(map(len, sides)))
    rows = [side[np.linspace(0, len(side) - 1, count).astype(int)] for side in sides]
    sample = np.sort(problem.X[np.concatenate(rows)], axis=0)
    return sample[len(sample) // 2]
