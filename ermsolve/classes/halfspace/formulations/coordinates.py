"""Halfspaces in coordinates that suit a solver, and their conversion to the user's units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Numbers
from ermsolve.classes.halfspace.linear.scaling import scaled_column
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.problem import Problem

_NOISE = 1e-9  # a scaled weight this small is a solver's way to write zero
_HUGE = Fraction(10**300)  # factors of views are capped, so that they fit a float


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Row i is right if A[i]·v + y[i]·c > 0, where w = scale·v and b = bias_scale·c - w·shift."""

    kind: LinearClass
    X: Numbers  # (m, d); the lifted rows
    y: Floats  # (m,)
    A: Floats  # (m, d); a column that cannot matter is zero
    lower: Floats  # (d,); -1, or 0 if v may not be negative or cannot matter
    upper: Floats  # (d,); 1 or 0 likewise
    scale: list[Fraction]
    shift: list[Fraction]
    bias_scale: Fraction = Fraction(1)

    @classmethod
    def of(cls, problem: Problem, rows: NDArray[np.intp]) -> Self:
        """Centre each column on its median if there is a bias, and scale it into (-1, 1)."""
        kind = linear_class(problem)
        X, y = kind.lift(problem.X[rows]), problem.y[rows].astype(np.float64)
        d = X.shape[1]
        up, down = kind.signed_columns(problem.features)
        A, lower, upper = np.zeros(X.shape), np.zeros(d), np.zeros(d)
        scale, shift = [Fraction(1)] * d, [Fraction(0)] * d
        weightless = 0 in (kind.integer_weights, kind.max_features) and not kind.keep
        for j in () if weightless else set(range(d)) - (up & down):
            if column := scaled_column(np.ascontiguousarray(X[:, j]), kind.bias):
                values, _, shift[j], scale[j] = column
                A[:, j], lower[j], upper[j] = values * y, -(j not in up), j not in down
        if not kind.bias:  # a row's length is then free, and a short one would lose its margin
            A /= np.where(A.any(axis=1), np.abs(A).max(axis=1), 1)[:, None]
        return cls(kind, X, y, A, lower, upper, scale, shift)

    def unscaled(self) -> Self:
        """The same with v = w, and with no row of A longer than 1 in the sum norm."""
        used = self.upper > self.lower
        sizes = [int(use) / scale for use, scale in zip(used, self.scale, strict=True)]
        largest = max(sizes) or Fraction(1)
        A = self.A * np.array([float(size / largest) for size in sizes])
        longest = np.abs(A).sum(axis=1, keepdims=True)
        longest = np.where(longest > 0, longest, 1)
        reach = float(longest[A.any(axis=1)].max(initial=0)) or 1.0
        A /= reach if self.kind.bias else longest
        ones = [Fraction(1)] * len(sizes)
        return replace(self, A=A, scale=ones, bias_scale=largest * Fraction(reach))

    def whole(self) -> Self | None:
        """The same with v = w and with integers in A, if the data are short decimals.

        With a bias, A is even. Some best threshold lies halfway between two possible scores, so an
        odd c loses nothing, and every row that is right is then right by 1 or more.
        """
        A, steps = np.zeros(self.X.shape), {}
        for j in np.flatnonzero(self.upper > self.lower):
            if not (short := exact.short_decimals(self.X[:, j])):
                return None
            column = short[0] - int(self.shift[j] * short[1])  # a median, so this is whole
            common = int(np.gcd.reduce(column))
            A[:, j], steps[j] = column // common, Fraction(common, short[1])
        multiples, denominator = exact.whole(steps.values())
        common, step = math.gcd(*multiples) or 1, 1 + self.kind.bias
        A[:, list(steps)] *= [float(multiple // common * step) for multiple in multiples]
        A *= self.y[:, None]
        ones = [Fraction(1)] * len(self.scale)
        return replace(self, A=A, scale=ones, bias_scale=Fraction(common, denominator * step))

    def views(self) -> dict[str, dict[str, Any]]:
        """w and b in terms of the blocks v and c."""
        views = {"w": {"v": sparse.diags_array([_capped(scale) for scale in self.scale])}}
        if self.kind.bias:
            moves = [_capped(-s * t) for s, t in zip(self.scale, self.shift, strict=True)]
            views["b"] = {"v": [moves], "c": [[_capped(self.bias_scale)]]}
        return views

    def read(self, values: Mapping[str, Floats]) -> Halfspace:
        """The halfspace of a solution: a script's own w and b if they are there, else from v, c."""
        v = np.where(values.get("u", 1) * np.abs(values["v"]) > _NOISE, values["v"], 0)
        w = [scale * exact.rational(value) for scale, value in zip(self.scale, v, strict=True)]
        if "w" in values and self.kind.integer_weights is None:
            w = list(map(exact.rational, np.where(values["w"] * np.sign(v) > 0, values["w"], 0)))
        if "b" in values:
            return self.kind.build(w, exact.rational(values["b"][0]))
        c = exact.rational(values["c"][0]) if self.kind.bias else 0
        moved = sum(weight * shift for weight, shift in zip(w, self.shift, strict=True))
        return self.kind.build(w, self.bias_scale * c - moved)


def _capped(factor: Fraction) -> float:
    return float(max(min(factor, _HUGE), -_HUGE))
