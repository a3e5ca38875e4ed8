"""Weighted metrics of predictions, each with the rows' influences on it, which give its interval.

The variance of a metric is the sum of the squared influences of the groups of rows. For the AUC
that is DeLong's estimate, and for the calibration slope it is the sandwich estimate.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.basics.text import percent

Mask: TypeAlias = NDArray[np.bool_]
Interval: TypeAlias = tuple[float, float]

TIE = 1e-12  # shares that differ by less are one sum, added up in two orders
_SUREST = float(np.finfo(float).eps)  # a risk is kept this far from 0 and 1, as in scikit-learn
_NEWTON_STEPS = 100
_DECIMALS = {"auc": 3, "log_loss": 3, "brier": 3, "calibration_slope": 2}


class WithInterval(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def shown(metric: str, value: float | None) -> str:
    """Any metric without its own number of decimals is a share."""
    if value is None:
        return ""
    return f"{value:z.{_DECIMALS[metric]}f}" if metric in _DECIMALS else percent(value)


def ranged(metric: str, figure: WithInterval | None) -> str:
    value, *ends = (shown(metric, part) for part in figure or [None] * 3)
    return value and f"{value} ({' to '.join(ends).replace('%', '')})"


def changed(metric: str, figure: WithInterval | None) -> str:
    """A difference. That of two shares is in percentage points."""
    scale, places = (1, _DECIMALS[metric]) if metric in _DECIMALS else (100, 1)
    parts = (f"{scale * part:+z.{places}f}" for part in figure or ())
    return "{} ({} to {})".format(*parts) if figure else ""


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: Floats  # to first order, how much each row moves the value
    shares: Floats  # of the weight
    groups: Integers  # rows of one group are no independent evidence

    @cached_property
    def _freedom(self) -> int:
        return max(int(np.count_nonzero(np.bincount(self.groups, self.shares))) - 1, 1)

    @cached_property
    def _squares(self) -> float:
        return float((np.bincount(self.groups, self.influence) ** 2).sum())

    @property
    def error(self) -> float:
        return math.sqrt(self._squares * (self._freedom + 1) / self._freedom)

    @property
    def t(self) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self._freedom, 0.975))

    @property
    def rows(self) -> float:
        """The effective number of rows behind a share. Repeats bring no new ones."""
        rows = 1 / float(self.shares @ self.shares)
        if self._squares > TIE**2:
            return min(rows, max(self.value * (1 - self.value) / self._squares, 1))
        if self.value in (0, 1):  # nothing shows how alike the rows of a group are
            return 1 / float((np.bincount(self.groups, self.shares) ** 2).sum())
        return rows

    @property
    def binomial_error(self) -> float:
        return math.sqrt(self.value * (1 - self.value) / self.rows)

    def normal(self, low: float = -math.inf, high: float = math.inf) -> WithInterval:
        reach = self.t * self.error
        return WithInterval(self.value, max(self.value - reach, low), min(self.value + reach, high))

    def wilson(self) -> WithInterval:
        """For a share. It stays honest at 0 and 1."""
        p, n, t = self.value, self.rows, self.t
        middle, shrink = p + t * t / (2 * n), 1 + t * t / n
        reach = t * math.sqrt((p * (1 - p) + t * t / (4 * n)) / n)
        low, high = (middle - reach) / shrink, (middle + reach) / shrink
        return WithInterval(p, max(low, 0.0) if p else 0.0, min(high, 1.0) if p < 1 else 1.0)

    def logit(self) -> WithInterval:
        """For an AUC: symmetric in the log-odds."""
        if not TIE < (p := self.value) < 1 - TIE:
            return replace(self, value=round(p)).wilson()
        centre, reach = math.log(p / (1 - p)), self.t * self.error / (p * (1 - p))
        low, high = expit(np.array([centre - reach, centre + reach])).tolist()
        return WithInterval(p, min(low, p), max(high, p))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired by row."""
        influence = self.influence - other.influence
        return replace(self, value=self.value - other.value, influence=influence)

    def difference(self, most: float = 1) -> WithInterval:
        # Half a row more on either side, or rules that agree on these rows would pass for equal.
        reach = self.t * math.hypot(self.error, float(self.shares @ self.shares))
        return WithInterval(
            self.value, max(self.value - reach, -most), min(self.value + reach, most)
        )


def expit(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def logits_of(risks: Floats) -> Floats:
    risks = np.clip(risks, _SUREST, 1 - _SUREST)
    return np.log(risks) - np.log1p(-risks)


def log_losses(risks: Floats, positive: Mask) -> Floats:
    return np.logaddexp(0, np.where(positive, -1, 1) * logits_of(risks))


def _shares(weights: Floats) -> Floats:
    shares = weights / weights.max()
    return shares / shares.sum()


def mean(values: Floats, weights: Floats, groups: Integers) -> Estimate | None:
    if not weights.any():
        return None
    shares, own = _shares(weights), values[weights > 0]
    value = float(np.clip(shares @ values, own.min(), own.max()))
    return Estimate(value, shares * (values - value), shares, groups)


def rate(hits: Floats | Mask, weights: Floats, groups: Integers) -> WithInterval | None:
    own = weights > 0
    found = mean(hits[own].astype(float), weights[own], groups[own])
    return found.wilson() if found else None


def _masses(scores: Floats, positive: Mask, weights: Floats) -> tuple[Integers, Floats, Floats]:
    """The rank of each row's score, and each label's share of its weight at each rank."""
    ranks = np.unique(scores, return_inverse=True)[1]
    events, others = (np.bincount(ranks, _shares(weights * own)) for own in (positive, ~positive))
    return ranks, events.astype(float), others.astype(float)


def _both_labels(parts: list[tuple[Integers, Floats]], positive: Mask, weights: Floats) -> list:
    return [part for part in parts if len(np.unique(positive[part[0]][weights[part[0]] > 0])) > 1]


def auc(
    parts: list[tuple[Integers, Floats]], positive: Mask, weights: Floats, groups: Integers
) -> Estimate | None:
    """The mean AUC of the parts, each some rows and their scores. A tie counts as a half.

    The scores of two rules are on different scales, so no pair of rows spans two parts.
    """
    values, influence = [], np.zeros(len(weights))
    for rows, scores in _both_labels(parts, positive, weights):
        own, w = positive[rows], weights[rows]
        ranks, events, others = _masses(scores, own, w)
        below, above = others.cumsum() - others / 2, 1 - events.cumsum() + events / 2
        values.append(value := float(np.clip(events @ below, 0, 1)))
        shares = _shares(w * own) + _shares(w * ~own)
        # A label's mean placement in this part uses up one of its rows, as in any sample variance.
        counts = np.where(own, np.count_nonzero(w * own), np.count_nonzero(w * ~own))
        shares *= np.sqrt(counts / np.maximum(counts - 1, 1))
        influence[rows] += shares * (np.where(own, below[ranks], above[ranks]) - value)
    if not values:
        return None
    rarer = positive if weights @ positive < weights @ ~positive else ~positive
    shares = _shares(weights * rarer)
    return Estimate(round(float(np.mean(values)), 14), influence / len(values), shares, groups)


def roc(
    parts: list[tuple[Integers, Floats]], positive: Mask, weights: Floats, grid: Floats
) -> Floats | None:
    """The parts' mean sensitivity at each false positive rate. Its area is their mean AUC."""
    curves = []
    for rows, scores in _both_labels(parts, positive, weights):
        _, events, others = _masses(-scores, positive[rows], weights[rows])
        curves.append(np.interp(grid, np.r_[0, others.cumsum()], np.r_[0, events.cumsum()]))
    return np.mean(curves, axis=0) if curves else None


def calibration_slope(
    rows: Integers, logits: Floats, positive: Mask, weights: Floats, groups: Integers
) -> Estimate | None:
    """The slope of a logistic regression of these rows' labels on their logits, if it is finite."""
    rows, logits = rows[counts := weights[rows] > 0], logits[counts]
    y = positive[rows]
    if y.all() or not y.any():
        return None
    if logits[y].min() >= logits[~y].max() or logits[y].max() <= logits[~y].min():
        return None
    w, scale = _shares(weights[rows]), logits.std()
    X = np.column_stack([(logits - logits.mean()) / scale, np.ones(len(y))])

    def loss(v: Floats) -> float:
        return float(w @ np.logaddexp(0, np.where(y, -1, 1) * (X @ v)))

    v, least = np.zeros(2), math.inf
    for _ in range(_NEWTON_STEPS):
        p = expit(X @ v)
        inverse = np.linalg.pinv(X.T @ (X * (w * p * (1 - p))[:, None]))
        step = inverse @ (X.T @ (residuals := w * (y - p)))
        if abs(step).max() < 1e-7 * (1 + abs(v).max()):
            influence = np.bincount(rows, residuals * (X @ inverse[0]) / scale, len(weights))
            return Estimate(float(v[0] / scale), influence.astype(float), _shares(weights), groups)
        while (lower := loss(v + step)) > least + TIE:
            step /= 2
        v, least = v + step, lower
    return None
