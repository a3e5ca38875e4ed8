"""How often each total of a risk score had the positive label, on the training rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ermsolve.classes.card import tally as card
from ermsolve.classes.card.base import PointSystems
from ermsolve.classes.risk.rule import RiskScore
from ermsolve.core.problem import Problem
from ermsolve.tables.table import Table

_Z = 1.959964  # the normal quantile for 95%
_MOST_TOTALS = 36  # 7 items of 5 points can have that many
_BANDS = 14  # into which more totals are grouped


class Level(NamedTuple):
    """The rows with one total, or with a range of totals if there are many."""

    name: str
    total: float  # their mean
    rows: int
    events: int
    risk: float
    observed: float  # by weight
    low: float  # the ends of its 95% interval
    high: float


@dataclass(frozen=True)
class RiskTally(card.Tally):
    """Rows of weight 0 are left out. The sums are by total, with the heaviest row weighing 1."""

    event_weights: tuple[float, ...]
    other_weights: tuple[float, ...]
    squared_weights: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        sums = np.array([self.rows, self.event_weights, self.other_weights, self.squared_weights])
        if not (np.isfinite(sums).all() and sums.min() >= 0 and (sums[1] + sums[2]).all()):
            raise ValueError("the weights of its tally do not fit together")

    @property
    def auc(self) -> float | None:
        """The chance that a positive row has a higher total than a negative one; a tie is half."""
        events, others = np.array(self.event_weights), np.array(self.other_weights)
        if not (events.any() and others.any()):
            return None
        return float(events / events.sum() @ (others.cumsum() - others / 2) / others.sum())

    @property
    def separated(self) -> bool:
        """Whether no negative row has a higher total than a positive one, of several totals."""
        events = [total for total, count in zip(self.totals, self.positive, strict=True) if count]
        counts = zip(self.totals, self.rows, self.positive, strict=True)
        others = [total for total, rows, count in counts if count < rows]
        return bool(events and others and self.totals[1:]) and others[-1] <= events[0]

    def levels(self, score: RiskScore) -> list[Level]:
        totals = np.array(self.totals)
        step = -(-(np.ptp(totals) + 1) // _BANDS) if len(totals) > _MOST_TOTALS else 1
        bands = (totals - score.least) // step
        return [self._level(score, bands == band) for band in np.unique(bands)]

    def _level(self, score: RiskScore, chosen: Any) -> Level:
        parts = self.event_weights, self.other_weights, self.squared_weights
        totals, rows, events, heavy, light, squares = (
            np.array(part)[chosen] for part in (self.totals, self.rows, self.positive, *parts)
        )
        weights = heavy + light
        observed = heavy.sum() / weights.sum()
        # Kish's effective sample size, which is the number of rows if they weigh the same.
        size = np.clip(weights.sum() ** 2 / (squares.sum() or math.inf), 1, rows.sum())
        return Level(
            f"{totals[0]}..{totals[-1]}" if len(totals) > 1 else str(totals[0]),
            np.average(totals, weights=weights),
            int(rows.sum()),
            int(events.sum()),
            np.average(score.risks_at(totals), weights=weights),
            observed,
            *wilson(observed, size),
        )


def wilson(share: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    prior = _Z**2 / size
    centre, reach = share + prior / 2, math.sqrt(prior * (share * (1 - share) + prior / 4))
    low, high = (centre - reach) / (1 + prior), (centre + reach) / (1 + prior)
    return low if share > 0 else 0, high if share < 1 else 1


def tally(kind: PointSystems, problem: Problem, score: Any) -> RiskTally | None:
    if not isinstance(score, RiskScore) or not (plain := card.tally(kind, problem, score)):
        return None
    counted = problem.weights > 0
    totals, places = np.unique(score.sums(problem.table)[counted], return_inverse=True)
    event = problem.y[counted] > 0
    weights = (problem.weights[counted] / problem.weights.max()).astype(float)
    weights = np.maximum(weights, np.finfo(float).tiny)
    sums = {
        "totals": totals,
        "rows": np.bincount(places),
        "positive": np.bincount(places[event], minlength=len(totals)),
        "event_weights": np.bincount(places, weights * event),
        "other_weights": np.bincount(places, weights * ~event),
        "squared_weights": np.bincount(places, weights**2),
    }
    own: dict[str, Any] = {name: tuple(part.tolist()) for name, part in sums.items()}
    own["bits"] = tuple(_binary_columns(problem.table))  # for the items of alternatives too
    return RiskTally(**vars(plain) | own)


def _binary_columns(table: Table) -> Iterator[str]:
    for name in table.names:
        values, levels = table.column(name)
        # The first rows settle most columns.
        parts = values[:100], values
        if not levels and all(((v == 0) | (v == 1) | np.isnan(v)).all() for v in parts):
            yield name


def worded(counts: card.Tally, score: RiskScore) -> list[tuple[str, str, int]]:
    """The column, the question in words, and the points of each item."""
    return [(item.column, counts.wording(item), item.points) for item in score.items]


def summary(kind: PointSystems, problem: Problem, score: RiskScore) -> dict[str, Any]:
    counts = card.tally(kind, problem, score)
    assert counts
    return {"points": list(map(list, worded(counts, problem.named(score))))}
