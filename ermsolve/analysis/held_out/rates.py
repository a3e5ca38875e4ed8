"""From the fits on all folds to their held-out metrics and intervals."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ermsolve.analysis.held_out import metrics
from ermsolve.analysis.held_out.metrics import Estimate, Interval, WithInterval
from ermsolve.analysis.held_out.predictions import Predicted, Trial
from ermsolve.basics.exact import Floats
from ermsolve.core.result import Result

_INTERVALS: dict[str, Callable[[Estimate], WithInterval]] = {
    "test_loss": Estimate.wilson,
    "sensitivity": Estimate.wilson,
    "specificity": Estimate.wilson,
    "auc": Estimate.logit,
    "log_loss": lambda estimate: estimate.normal(0),
    "brier": lambda estimate: estimate.normal(0, 1),
    "calibration_slope": Estimate.normal,
}


@dataclass(frozen=True, kw_only=True)
class Row:
    """One solver and size. A figure is None where it does not apply, or if no fold has a rule.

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
    sensitivity, specificity, auc, log_loss, brier, calibration_slope : float
        On the held-out rows, by weight. The last three need risks, as does `train_log_loss`.
    intervals : dict
        The 95% interval of each of those six, and of `test_loss`.
    differences : dict
        For "logistic" and "given": each metric less theirs, as (value, low, high), paired by row.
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
    interval: Interval | None = None
    difference: float | None = None
    difference_interval: Interval | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    auc: float | None = None
    train_log_loss: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    calibration_slope: float | None = None
    intervals: Mapping[str, Interval] = field(default_factory=dict)
    differences: Mapping[str, Mapping[str, WithInterval]] = field(default_factory=dict)
    results: tuple[Result, ...] = field(repr=False)
    test_mistakes: tuple[int | None, ...] = field(repr=False)

    def figure(self, metric: str) -> WithInterval | None:
        ends = self.intervals.get(metric)
        return ends and WithInterval(getattr(self, metric), *ends)


def by_row(trial: Trial, value: Callable[[Any], Any]) -> Floats:
    """For each row, the mean of a value over the folds that held it out, or 0."""
    sums, held = np.zeros((2, len(trial.splits.y)))
    for pred in trial.pred:
        sums[pred.rows] += value(pred)
        held[pred.rows] += 1
    return sums / np.maximum(held, 1)


def scored_weights(trial: Trial) -> Floats:
    """0 for a row that no rule has held out."""
    return trial.splits.weights * by_row(trial, lambda _: 1)


def ranked(parts: list[Predicted]) -> list[tuple[Any, Floats]]:
    return [(pred.rows, pred.scores) for pred in parts if pred.scores is not None]


def estimates_of(trial: Trial, wanted: Collection[str] = _INTERVALS) -> dict[str, Estimate]:
    y, groups, weights = trial.splits.y, trial.splits.groups, scored_weights(trial)
    errors, positive = by_row(trial, lambda pred: pred.sides != y[pred.rows]), y > 0
    found = {"test_loss": metrics.mean(errors, weights, groups)}
    if "auc" in wanted and (parts := ranked(trial.pred)):
        found["sensitivity"] = metrics.mean(1 - errors, weights * positive, groups)
        found["specificity"] = metrics.mean(1 - errors, weights * ~positive, groups)
        found["auc"] = metrics.auc(parts, positive, weights, groups)
    risks = [pred.risks for pred in trial.pred if pred.risks is not None]
    if risks:
        losses = by_row(trial, lambda pred: metrics.log_losses(pred.risks, positive[pred.rows]))
        squares = by_row(trial, lambda pred: (pred.risks - positive[pred.rows]) ** 2)
        found["log_loss"] = metrics.mean(losses, weights, groups)
        found["brier"] = metrics.mean(squares, weights, groups)
    # Risks that differ only between folds say nothing about rows.
    if risks and "calibration_slope" in wanted and any(pred.rule.used() for pred in trial.pred):
        rows, logits = np.concatenate([s.rows for s in trial.pred]), np.concatenate(risks)
        found["calibration_slope"] = metrics.calibration_slope(
            rows, metrics.logits_of(logits), positive, weights, groups
        )
    return {name: estimate for name, estimate in found.items() if estimate}


def row_of(
    trial: Trial, own: dict[str, Estimate], references: dict[str, dict[str, Estimate]]
) -> Row:
    """`own` and `references` are from `estimates_of`, the second only if complete."""
    splits, found = trial.splits, dict[str, Any]()
    if loss := own.get("test_loss"):
        shown = dict(own)
        if trial.whole and "auc" in own:  # one rule has one scale, so its AUC needs no folds
            pooled = metrics.auc(ranked([trial.whole]), splits.y > 0, splits.weights, splits.groups)
            shown["auc"] = pooled or own["auc"]
        figures = {name: _INTERVALS[name](estimate) for name, estimate in shown.items()}
        errors = by_row(trial, lambda pred: pred.sides != splits.y[pred.rows])
        rows, mistakes, weights, losses, log_losses = zip(*trial.trained, strict=True)
        found = {name: figure.value for name, figure in figures.items()} | {
            "train_error": sum(mistakes) / sum(rows),
            "train_loss": float(sum(losses) / sum(weights)),
            "train_log_loss": None if None in log_losses else sum(log_losses) / sum(weights),
            "test_error": float(errors[loss.shares > 0].mean()),
            "standard_error": loss.binomial_error,
            "interval": figures["test_loss"][1:],
            "intervals": {name: figure[1:] for name, figure in figures.items()},
        }
    differences = {
        solver: {
            name: (own[name] - other[name]).difference(math.inf if name == "log_loss" else 1)
            for name in own
            if name in other and name != "calibration_slope"
        }
        for solver, other in references.items()
        if trial.complete and other is not own
    }
    if against := differences.get("logistic", {}).get("test_loss"):
        found |= {"difference": against.value, "difference_interval": against[1:]}
    return Row(
        solver=trial.solver,
        size=trial.size,
        baseline=trial.kind is None,
        complete=trial.complete,
        differences=differences,
        results=tuple(trial.results),
        test_mistakes=tuple(trial.test_mistakes),
        **found,
    )
