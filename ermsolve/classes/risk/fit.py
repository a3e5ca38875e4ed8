"""The best slope, intercept and threshold for given items."""

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.card.items import Item
from ermsolve.classes.risk.loss import TOLERANCE, ByTotal, by_total
from ermsolve.classes.risk.rule import RiskScore
from ermsolve.core.problem import Problem

# Losses here are shares of the total weight.
_CONVERGED = 1e-13  # a Newton decrement, far below the next and well above rounding noise
_ROUNDING = float(TOLERANCE) / 250  # what short decimals may add
_RIDGE = 1e-18  # keeps a step finite where all risks are 0 or 1
_MOST_STEPS = 200  # separated rows need about 30, since each step cuts their loss by a factor of e


def fitted(problem: Problem, items: Iterable[Item]) -> RiskScore:
    """The score with these items, in lowest terms, whose numbers are the best short decimals.

    Its loss is within a 200th of the tolerance of the infimum, which separated rows do not attain.
    """
    items = tuple(items)
    common = math.gcd(*(item.points for item in items)) or 1
    items = tuple(item.worth(item.points // common) for item in items)
    sums = _sums(problem, items)
    slope, intercept = _Curve(sums).short_fit()
    threshold = _threshold(items, sums, slope, intercept)
    return RiskScore(items, threshold, slope, intercept, features=problem.features)


def with_threshold(
    problem: Problem, items: tuple[Item, ...], slope: Fraction, intercept: Fraction
) -> RiskScore:
    threshold = _threshold(items, _sums(problem, items), slope, intercept)
    return RiskScore(items, threshold, slope, intercept)


def _sums(problem: Problem, items: tuple[Item, ...]) -> ByTotal:
    sums = by_total(RiskScore(items).sums(problem.table), problem.y, problem.weights)
    return ByTotal(*(part[sums.positive + sums.negative > 0] for part in sums))


class _Curve:
    """The loss as a function of the slope and the intercept."""

    def __init__(self, sums: ByTotal) -> None:
        totals, positive, negative = (part.astype(object) for part in sums)
        whole = positive.sum() + negative.sum()
        self.totals = totals.astype(float)
        self.positive, self.negative = ((w / whole).astype(float) for w in (positive, negative))
        # The loss is convex, so the best slope is above 0 just if the positive rows' mean total is
        # above the negative rows'.
        self.rises = (totals @ positive) * negative.sum() > (totals @ negative) * positive.sum()

    def loss(self, slope: float, intercept: float) -> float:
        z = slope * self.totals + intercept
        return self.positive @ np.logaddexp(0, -z) + self.negative @ np.logaddexp(0, z)

    def _derivatives(self, slope: float, intercept: float) -> tuple[Floats, Floats, float]:
        """By each total's logit, and the mean total at which the Hessian is diagonal."""
        z = slope * self.totals + intercept
        risk, rest = np.exp(-np.logaddexp(0, -z)), np.exp(-np.logaddexp(0, z))
        second = (self.positive + self.negative) * risk * rest + _RIDGE
        return (
            self.negative * risk - self.positive * rest,
            second,
            second @ self.totals / second.sum(),
        )

    def fit(self) -> tuple[float, float]:
        """Newton's method, with halved steps."""
        point = np.zeros(2)
        loss = self.loss(*point)
        for _ in range(_MOST_STEPS):
            first, second, mean = self._derivatives(*point)
            centred = self.totals - mean
            turn = first @ centred / (second @ centred**2) if self.rises else 0.0
            shift = first.sum() / second.sum()
            step, gain = np.array([turn, shift - turn * mean]), first @ (turn * centred + shift)
            while gain > _CONVERGED and (lower := self.loss(*point - step)) > loss - gain / 4:
                step, gain = step / 2, gain / 2
            if gain <= _CONVERGED:
                break
            point, loss = point - step, lower
        return max(point[0], 0.0), point[1]

    def short_fit(self) -> tuple[Fraction, Fraction]:
        slope, intercept = self.fit()
        allowed, mean = (
            self.loss(slope, intercept) + _ROUNDING,
            self._derivatives(slope, intercept)[2],
        )
        for places in range(17):
            short = round(Fraction(slope), places)
            offset = round(Fraction(intercept + (slope - short) * mean), places)
            if self.loss(float(short), float(offset)) <= allowed:
                break
        return short, offset


def _threshold(
    items: tuple[Item, ...], sums: ByTotal, slope: Fraction, intercept: Fraction
) -> Fraction:
    """Of those with the least 0-1 loss, the one that is nearest to even odds."""
    totals = sums.totals.tolist()
    losses = np.r_[0, np.cumsum(sums.positive - sums.negative)]  # less that of "always positive"
    even = -intercept // slope + 1 if slope else totals[0] if intercept > 0 else totals[-1] + 1
    # Any threshold between two neighbouring totals labels the training rows alike.
    lows = [-math.inf, *(total + 1 for total in totals)]
    highs = [*totals, math.inf]
    best = [min(max(even, lows[k]), highs[k]) for k in np.flatnonzero(losses == losses.min())]
    least = int(min(best, key=lambda least: abs(least - even)))
    # Readers look for it among the totals, so it is one that the items can add up to.
    possible = (total for total in RiskScore(items).additive().totals if total >= least)
    return next(possible, least) - Fraction(1, 2)
