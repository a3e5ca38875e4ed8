"""Make a halfspace fit for use: centred among the rows it gets right, with short decimals."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.abandon import pause
from ermsolve.basics.exact import EPSILON, TINY, Floats, Signs
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.system import System, linear_class, weight_signs
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.classes.halfspace.search.convex.widest import widest
from ermsolve.core.equal import Rows
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, in_time

_SECONDS = 0.4  # granted after the run is over
_KEPT = Fraction(3, 4)  # the share of the margin that rounding must keep
_DIGITS = (*range(1, 13), 15, 20, 30, 50, 100)  # tried in turn
_CENTRED = 0.01  # a margin this near the widest is lost in the rounding anyway
_WORK = 1e9  # entries that centring may read: some tenths of a second
_LARGEST = 25_000_000  # entries; a copy of more is not worth its memory
_COLUMN = 1e-4  # seconds of work with fractions for each weight
_RESOLVED = 100  # a gap this many times the rounding error needs no exact scores


def tidy_claim(incumbent: Incumbent, system: System | None = None, **details: object) -> Claim:
    """What a search has found and proven, with its hypothesis tidied."""
    claim, best = incumbent.claim(**details), incumbent.hypothesis
    tidied = best and tidy(incumbent.problem, best, incumbent.run, system=system)
    return replace(claim, hypothesis=tidied)


def tidy(
    problem: Problem, hypothesis: Halfspace, run: Run, *, system: System | None = None
) -> Halfspace:
    """A member of the class with no higher loss, or the same one if time or digits run out.

    With the problem's presolved `system`, equal rows are looked at only once.
    """
    run, (m, d) = run.overtime(_SECONDS), (len(problem.y), len(hypothesis.weights))
    if m * d > _LARGEST or d * _COLUMN > min(run.remaining, _SECONDS):
        return hypothesis
    return in_time(run, lambda: _tidied(problem, hypothesis, run, system)) or hypothesis


def tidied(_: LinearClass, problem: Problem, hypothesis: Halfspace, run: Run) -> Halfspace:
    return tidy(problem, hypothesis, run)


def _tidied(problem: Problem, hypothesis: Halfspace, run: Run, system: System | None) -> Halfspace:
    kind, sides = linear_class(problem), hypothesis.sides(problem.X)
    cost = problem.weights[sides != problem.y].sum()
    rows, weights = (
        (system.rows, system.weights) if system else (np.arange(len(sides)), problem.weights)
    )
    # A row of no weight matters only to a cap.
    rows = rows[(sides == problem.y)[rows] & (bool(problem.caps) | (weights > 0))]
    best, touching = hypothesis, np.count_nonzero(sides == 0) + 1
    for w, b in _candidates(problem, hypothesis, rows, run):
        sides = (candidate := kind.build(w, b)).sides(problem.X)
        on_boundary = np.count_nonzero(sides == 0)
        fit = on_boundary < touching and problem.weights[sides != problem.y].sum() <= cost
        if fit and not problem.violation(candidate):
            best, touching = candidate, on_boundary
            # Without a bias, the origin is on every boundary.
            if not touching or not (kind.bias or problem.X[sides == 0].any()):
                break
        if run.over:
            break
    return best


def _candidates(
    problem: Problem, start: Halfspace, rows: Rows, run: Run
) -> Iterator[tuple[list[Fraction], Fraction]]:
    """Weights and biases that get these rows right, the shortest first."""
    kind, y, d = linear_class(problem), problem.y[rows], len(start.weights)
    if kind.bias and not (y != y[:1]).any():
        for side in y[:1].tolist() or (1, -1):
            yield [Fraction(0)] * d, Fraction(side)
        return
    if not len(rows):
        return
    signs = weight_signs(problem)
    free = kind.max_features is None and kind.integer_weights is None
    columns = [j for j, w in enumerate(start.weights) if w or (free and signs[j] is not None)]
    X = Lifted(kind, problem.X, np.concatenate([rows[y > 0], rows[y < 0]]))
    # Halved, so that no difference overflows, and by columns, which is quicker to scan.
    Z = np.empty((len(columns), len(rows)))
    for block in exact.blocks(*X.shape):
        Z[:, block] = X.floats(block)[:, columns].T / 2
    if not np.isfinite(Z).all():
        return
    right = _RightRows(X, Z, int((y > 0).sum()), columns, kind.bias)
    fixed = np.array([signs[j] for j in columns], np.int8)
    given = [start.weights[j] for j in columns]
    directions = right.centred(given, fixed, run) if kind.integer_weights is None else []
    normalised = kind.unit_column(problem.features)
    unit = None if normalised is None else columns.index(normalised)
    for direction in [*directions, given]:
        for w, (low, high) in right.rounded(direction, kind.integer_weights is None, run, unit):
            placed = dict(zip(columns, w, strict=True))
            weights = [placed.get(j, Fraction(0)) for j in range(d)]
            for threshold in _thresholds(low, high) if kind.bias else [Fraction(0)]:
                yield weights, -threshold


class _RightRows:
    """The rows to get right: by label, signed, and with each column scaled to about 1."""

    def __init__(
        self, X: Lifted, Z: Floats, positives: int, columns: list[int], bias: bool
    ) -> None:
        self.X, self.columns, self.bias = X, columns, bias
        self.rows = np.split(np.arange(len(X)), [positives])
        sample = np.sort(Z[:, :: 1 + len(X) // 100])
        shift = sample[:, sample.shape[1] // 2] * bias
        Z -= shift[:, None]
        spread = Z.max(axis=1, initial=0) - Z.min(axis=1, initial=0)
        spread = np.where(spread > 0, spread, np.maximum(np.abs(shift), 0.5))
        Z /= spread[:, None]
        Z[:, positives:] *= -1
        self.groups = np.split(Z.T, [positives])
        self.error = (len(columns) + 4 + 2 * (np.abs(shift) / spread)) * EPSILON + TINY / spread
        self.shift = [2 * Fraction(value) for value in shift.tolist()]
        self.spread = [2 * Fraction(value) for value in spread.tolist()]

    def centred(self, start: list[Fraction], signs: Signs, run: Run) -> list[list[Fraction]]:
        """The weights of the widest margin, if floats can find them."""
        if not (n := len(signs)):
            return []
        groups = self.groups if self.bias else [np.vstack(self.groups)]
        v, share = widest(
            groups, signs, self._scaled(start)[0], run, tolerance=_CENTRED, work=_WORK
        )
        if not share > 1 / 2:
            return []
        directions = [v]
        if not self.bias:  # only a tilt can move a symmetric boundary off a row
            tilt = np.sqrt(np.arange(n) + np.pi) * np.where(signs < 0, -1, 1)
            directions.append(v + tilt * (v @ v / np.abs(tilt).sum() / 4))
        return [
            [Fraction(x) / s for x, s in zip(u.tolist(), self.spread, strict=True)]
            for u in directions
        ]

    def rounded(
        self, w: list[Fraction], may_change: bool, run: Run, unit: int | None
    ) -> Iterator[tuple[list[Fraction], tuple[Fraction, Fraction]]]:
        """Ever finer roundings of w that keep most of its margin, each with its `_gap`."""
        if not any(w) or (unit is not None and w[unit] <= 0):
            return
        if may_change:
            # The weight with the most influence becomes ±1, unless the class names another.
            top = max(range(len(w)), key=lambda j: abs(w[j]) * self.spread[j])
            w = [value / abs(w[top if unit is None else unit]) for value in w]
            sizes = [exact.exponent(abs(w[top]) * self.spread[top] / s) for s in self.spread]
        if (wanted := self._margin(gap := self._gap(w))) <= 0:
            return
        for digits in _DIGITS if may_change else ():
            if run.over:
                return
            short = [round(value, digits - 1 - k) for value, k in zip(w, sizes, strict=True)]
            if unit is not None:
                short[unit] = w[unit]
            if self._margin(narrower := self._gap(short)) >= _KEPT * wanted:
                yield short, narrower
            if short == w:
                return
        yield w, gap

    def _scaled(self, w: list[Fraction]) -> tuple[Floats, Fraction]:
        """The weights of the scaled columns, as floats of at most 1 and a common factor."""
        scaled = [value * s for value, s in zip(w, self.spread, strict=True)]
        size = max(map(abs, scaled)) or Fraction(1)
        return np.array([value / size for value in scaled], float), size

    def _margin(self, gap: tuple[Fraction, Fraction]) -> Fraction:
        return gap[1] - gap[0] if self.bias else min(-gap[0], gap[1])

    def _gap(self, w: list[Fraction]) -> tuple[Fraction, Fraction]:
        """About the highest w·x of a negative row and the lowest of a positive one."""
        pause()
        u, size = self._scaled(w)
        error = float(np.abs(u) @ self.error)
        scores = [group @ u for group in self.groups]
        high, low = (float(side.min(initial=len(u) + 1)) for side in scores)
        if abs(high + low if self.bias else min(high, low)) > _RESOLVED * error:
            centre = sum(value * s for value, s in zip(w, self.shift, strict=True))
            return centre - Fraction(low) * size, centre + Fraction(high) * size
        return (
            -self._least(self.rows[1], scores[1], error, [-value for value in w], size),
            self._least(self.rows[0], scores[0], error, w, size),
        )

    def _least(
        self, rows: exact.Integers, scores: Floats, error: float, w: list[Fraction], none: Fraction
    ) -> Fraction:
        if not len(rows):
            return none
        near = self.X[rows[scores <= scores.min() + 2 * error]][:, self.columns]
        totals, scale = exact.scores(near, w, Fraction(0))
        return Fraction(totals.min(), scale)


def _thresholds(low: Fraction, high: Fraction) -> Iterator[Fraction]:
    """Short decimals in the middle of a gap; later ones are for when a wrong row lies there."""
    middle, width = (low + high) / 2, high - low
    first = -exact.exponent(width) - 1
    for places in range(first, first + 4):
        if abs((value := round(middle, places)) - middle) <= width * (1 - _KEPT) / 2:
            yield value
    for places in range(first + 1, first + 20, 2):
        step = 5 * Fraction(10) ** -(places + 1)
        yield from (round(middle, places) + sign * step for sign in (1, -1) if step <= width / 4)
