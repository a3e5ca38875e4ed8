"""Confidence intervals from a few independent repetitions, such as seeds or data sets."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from ermsolve.bench.tables import number

LEVEL = 0.95
MIN_REPETITIONS = 3  # with two, Student's t makes an interval 25 standard errors wide


class Estimate(NamedTuple):
    """A value and its interval, which is unbounded if the repetitions are too few."""

    value: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def sign(self) -> int:
        """Of the whole interval, or 0 if that holds zero."""
        return (self.low > 0) - (self.high < 0)

    def text(self, show: Callable[[float], str] = number, template: str = "{}") -> str:
        value = template.format(show(self.value))
        if math.isinf(self.low):
            return f"{value} (no interval)"
        low, high = show(self.low), show(self.high)
        return f"{value} ({'interval within rounding' if low == high else f'{low} to {high}'})"


def mean(values: Sequence[float]) -> Estimate:
    """With Student's t interval."""
    if (n := len(values)) < MIN_REPETITIONS:
        return Estimate(fmean(values))
    return _around(fmean(values), stdev(values) / math.sqrt(n), n)


def jackknife(value: float, leave_one_out: Sequence[float]) -> Estimate:
    """From a statistic without each repetition in turn. A bootstrap of so few is too narrow."""
    if (n := len(leave_one_out)) < MIN_REPETITIONS:
        return Estimate(value)
    return _around(value, stdev(leave_one_out) * (n - 1) / math.sqrt(n), n)


def _around(value: float, standard_error: float, n: int) -> Estimate:
    half = float(stdtrit(n - 1, (1 + LEVEL) / 2)) * standard_error
    return Estimate(value, value - half, value + half)


def factor(logarithm: float) -> str:
    """A ratio that was estimated by its logarithm, to two digits or so."""
    ratio = math.exp(min(logarithm, 700))
    if 0 < abs(logarithm) < 0.1:  # the digits that matter come after those of 1
        return f"{ratio:.{min(1 - math.floor(math.log10(abs(logarithm))), 9)}f}"
    return number(float(f"{ratio:.{2 if ratio > 3 else 3}g}")) if ratio < 1e9 else "over 10⁹"
