"""What a rule says of some rows, and the fits that say it."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ermsolve.analysis.held_out.folds import Design, Fold
from ermsolve.analysis.held_out.metrics import expit, log_losses
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem, float_weights
from ermsolve.core.result import Result


class Said(NamedTuple):
    rows: Integers
    sides: Signs
    scores: Floats | None  # which rank the rows; None without a positive label
    risks: Floats | None
    rule: Hypothesis

    def of(self, rows: Integers) -> "Said":
        scores, risks = (None if own is None else own[rows] for own in (self.scores, self.risks))
        return Said(rows, self.sides[rows], scores, risks, self.rule)


def said_by(rule: Hypothesis, X: Any, rows: Integers | None = None) -> Said:
    """X is as the rule's `sides` takes it."""
    sided = -1 in rule.codes(len(rule.outcomes))
    with np.errstate(all="ignore"):
        scores = np.nan_to_num(rule.decision_scores(X)) if sided else None
    risks = rule.outputs(X)["risk"] if rule.gives_risks else None
    return Said(np.arange(len(X)) if rows is None else rows, rule.sides(X), scores, risks, rule)


class Training(NamedTuple):
    """How a rule does on its training rows."""

    rows: int
    mistakes: int
    weight: Fraction
    loss: Fraction
    log_loss: float | None  # times the weight


def training(problem: Problem, said: Said) -> Training:
    weights, wrong = float_weights(problem.weights), said.sides != problem.y
    whole, log_loss = problem.total_weight, None
    if said.risks is not None:
        losses = log_losses(said.risks, problem.y > 0)
        log_loss = float(whole) * float(np.average(losses, weights=weights))
    loss = int(problem.weights[wrong].sum()) * problem.unit
    counts = problem.weights > 0
    return Training(int(counts.sum()), int((wrong & counts).sum()), whole, loss, log_loss)


@dataclass(eq=False)
class Trial:
    """The fits of one solver and size so far. A baseline has no `kind`."""

    design: Design
    solver: str
    size: int | None = None
    kind: HypothesisClass | None = None
    results: list[Result] = field(default_factory=list)
    test_mistakes: list[int | None] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)  # for each fold with a rule
    trained: list[Training] = field(default_factory=list)
    whole: Said | None = None  # if one rule serves every fold

    @property
    def complete(self) -> bool:
        return len(self.said) == self.design.count

    def add(self, fold: Fold, result: Result) -> None:
        self.results.append(result)
        self.test_mistakes.append(None)
        if rule := result.hypothesis:
            own, held = said_by(rule, fold.train.X), said_by(rule, rule.seen(fold.test), fold.rows)
            if self.kind is None:
                own, held = (_with_risks(said, result) for said in (own, held))
            wrong = held.sides != self.design.y[fold.rows]
            self.test_mistakes[-1] = int((wrong & (self.design.weights[fold.rows] > 0)).sum())
            self.said.append(held)
            self.trained.append(training(fold.train, own))


def _with_risks(said: Said, result: Result) -> Said:
    """Those of logistic regression or, for a constant rule, the positive share of its rows."""
    if said.scores is None or not result.score:
        return said
    if "offset" in result.details:
        return said._replace(risks=expit(said.scores + result.details["offset"]))
    share = result.score.weights[1] / result.score.weight
    return said._replace(risks=np.full(len(said.rows), float(share)))
