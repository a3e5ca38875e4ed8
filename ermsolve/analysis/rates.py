"""From the fits on all folds to error rates and their intervals."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ermsolve.analysis.folds import Design, Fold
from ermsolve.basics.exact import Floats, Integers
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.result import Result

TIE = 1e-12  # shares that differ by less are one sum, added up in two orders


class Trial:
    """The fits of one solver and size so far. A baseline has no `kind`."""

    def __init__(
        self, design: Design, solver: str, size: int | None, kind: HypothesisClass | None
    ) -> None:
        self.design, self.solver, self.size, self.kind = design, solver, size, kind
        self.results: list[Result] = []
        self.test_mistakes: list[int | None] = []
        self.held, self.missed = np.zeros((2, len(design.y)), np.int16)  # how often, for each row

    def add(self, fold: Fold, result: Result) -> None:
        self.results.append(result)
        self.test_mistakes.append(None)
        if result.hypothesis:
            counts = self.design.weights[fold.rows] > 0
            wrong = counts & (result.hypothesis.apply(fold.test) != self.design.y[fold.rows])
            self.held[fold.rows] += counts
            self.missed[fold.rows] += wrong
            self.test_mistakes[-1] = int(wrong.sum())

    @property
    def errors(self) -> Floats:
        return self.missed / np.maximum(self.held, 1)


@dataclass(frozen=True, kw_only=True)
class Row:
    """One solver and size. Its figures are None if no fold has a rule.

    Attributes
    ----------
    solver : str
    size : int or None
    baseline, complete : bool
        A row is complete if every fold has a rule.
    train_error, test_error : float
        Shares of the rows.
    train_loss, test_loss : float
        Shares of the weight. Without weights they equal the errors.
    interval : pair of floats
        For `test_loss`, at 95%.
    difference, difference_interval
        `test_loss` less that of logistic regression, paired by row, if both are complete.
    sensitivity, specificity : float
        On the held-out rows.
    results : tuple of Result
        For each fold that was done, with its `test_mistakes` beside it.
    """

    solver: str
    size: int | None
    baseline: bool
    complete: bool
    train_error: float | None = None
    test_error: float | None = None
    train_loss: float | None = None
    test_loss: float | None = None
    standard_error: float | None = None
    interval: tuple[float, float] | None = None
    difference: float | None = None
    difference_interval: tuple[float, float] | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    results: tuple[Result, ...] = field(repr=False)
    test_mistakes: tuple[int | None, ...] = field(repr=False)


def estimate(
    values: Floats, weights: Floats, groups: Integers
) -> tuple[float, float, float, float]:
    """A weighted mean; its variance over groups; the effective number of rows; Student's t."""
    from scipy.special import stdtrit

    shares = weights / weights.max()
    shares /= shares.sum()
    mean = float(np.clip(shares @ values, values.min(), values.max()))
    freedom = max(len(np.unique(groups[weights > 0])) - 1, 1)
    variance = float((np.bincount(groups, shares * (values - mean)) ** 2).sum())
    # Repeats would lower the variance, but bring no new rows.
    rows = 1 / float(shares @ shares)
    if variance > TIE**2:
        rows = min(rows, max(abs(mean) * (1 - abs(mean)) / variance, 1))
    elif abs(mean) in (0, 1):  # nothing shows how alike the rows of a group are
        rows = 1 / float((np.bincount(groups, shares) ** 2).sum())
    return mean, variance * (freedom + 1) / freedom, rows, float(stdtrit(freedom, 0.975))


def row_of(trial: Trial, logistic: Trial) -> Row:
    design, errors = trial.design, trial.errors
    scores = [result.score for result in trial.results if result.score]
    found: dict[str, Any] = {"complete": len(scores) == design.count}
    if (weights := design.weights * (trial.held > 0)).any():
        loss, _, n, t = estimate(errors, weights, design.groups)
        # Wilson's interval, which stays honest at no mistakes.
        middle, shrink = loss + t * t / (2 * n), 1 + t * t / n
        reach = t * math.sqrt((loss * (1 - loss) + t * t / (4 * n)) / n)
        found |= {
            "train_error": sum(s.mistakes for s in scores) / sum(s.rows for s in scores),
            "train_loss": float(sum(s.loss for s in scores) / sum(s.weight for s in scores)),
            "test_error": float(errors[weights > 0].mean()),
            "test_loss": loss,
            "standard_error": math.sqrt(loss * (1 - loss) / n),
            "interval": (max((middle - reach) / shrink, 0), min((middle + reach) / shrink, 1)),
        }
        for name, side in ("sensitivity", 1), ("specificity", -1):
            if -1 in design.problem.codes and (own := weights * (design.y == side)).any():
                found[name] = 1 - float(np.average(errors, weights=own))
    if found["complete"] and trial is not logistic and len(logistic.results) == design.count:
        mean, variance, _, t = estimate(errors - logistic.errors, weights, design.groups)
        # Half a row more on either side, or rules that agree on these rows would pass for equal.
        reach = t * math.sqrt(variance + ((weights @ weights) / weights.sum() ** 2) ** 2)
        found["difference"] = mean
        found["difference_interval"] = max(mean - reach, -1), min(mean + reach, 1)
    return Row(
        solver=trial.solver,
        size=trial.size,
        baseline=trial.kind is None,
        results=tuple(trial.results),
        test_mistakes=tuple(trial.test_mistakes),
        **found,
    )
