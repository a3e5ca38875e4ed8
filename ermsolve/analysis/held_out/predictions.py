"""A rule's predictions for some rows, and the fits that make them."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ermsolve.analysis.held_out.folds import Fold, Splits
from ermsolve.analysis.held_out.metrics import expit, log_losses
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem, float_weights
from ermsolve.core.result import Result


class Predicted(NamedTuple):
    rows: Integers
    sides: Signs
    scores: Floats | None  # which rank the rows; None without a positive label
    risks: Floats | None
    rule: Hypothesis

    def of(self, rows: Integers) -> "Predicted":
        scores, risks = (None if own is None else own[rows] for own in (self.scores, self.risks))
        return Predicted(rows, self.sides[rows], scores, risks, self.rule)


def predicted_by(rule: Hypothesis, X: Any, rows: Integers | None = None) -> Predicted:
    """X is as the rule's `sides` takes it."""
    sided = -1 in rule.codes(len(rule.outcomes))
    with np.errstate(all="ignore"):
        scores = np.nan_to_num(rule.decision_scores(X)) if sided else None
    risks = rule.outputs(X)["risk"] if rule.gives_risks else None
    return Predicted(
        np.arange(len(X)) if rows is None else rows, rule.sides(X), scores, risks, rule
    )


class Training(NamedTuple):
    """How a rule does on its training rows."""

    rows: int
    mistakes: int
    weight: Fraction
    loss: Fraction
    log_loss: float | None  # times the weight


def training(problem: Problem, pred: Predicted) -> Training:
    weights, wrong = float_weights(problem.weights), pred.sides != problem.y
    whole, log_loss = problem.total_weight, None
    if pred.risks is not None:
        losses = log_losses(pred.risks, problem.y > 0)
        log_loss = float(whole) * float(np.average(losses, weights=weights))
    loss = int(problem.weights[wrong].sum()) * problem.unit
    counts = problem.weights > 0
    return Training(int(counts.sum()), int((wrong & counts).sum()), whole, loss, log_loss)


@dataclass(eq=False)
class Trial:
    """The fits of one solver and size so far. A baseline has no `kind`."""

    splits: Splits
    solver: str
    size: int | None = None
    kind: HypothesisClass | None = None
    results: list[Result] = field(default_factory=list)
    test_mistakes: list[int | None] = field(default_factory=list)
    pred: list[Predicted] = field(default_factory=list)  # for each fold with a rule
    trained: list[Training] = field(default_factory=list)
    whole: Predicted | None = None  # if one rule serves every fold

    @property
    def complete(self) -> bool:
        return len(self.pred) == self.splits.count

    def add(self, fold: Fold, result: Result) -> None:
        self.results.append(result)
        self.test_mistakes.append(None)
        if rule := result.hypothesis:
            own = predicted_by(rule, fold.train.X)
            held = predicted_by(rule, rule.seen(fold.test), fold.rows)
            if self.kind is None:
                own, held = (_with_risks(pred, result) for pred in (own, held))
            wrong = held.sides != self.splits.y[fold.rows]
            self.test_mistakes[-1] = int((wrong & (self.splits.weights[fold.rows] > 0)).sum())
            self.pred.append(held)
            self.trained.append(training(fold.train, own))


def _with_risks(pred: Predicted, result: Result) -> Predicted:
    """Those of logistic regression or, for a constant rule, the positive share of its rows."""
    if pred.scores is None or not result.score:
        return pred
    if "offset" in result.details:
        return pred._replace(risks=expit(pred.scores + result.details["offset"]))
    share = result.score.weights[1] / result.score.weight
    return pred._replace(risks=np.full(len(pred.rows), float(share)))
