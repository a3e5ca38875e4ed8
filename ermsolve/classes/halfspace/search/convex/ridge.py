"""Logistic regression with a ridge penalty that is chosen by cross-validation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.linear.standard import Matrix, standardise
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.convex.surrogates import least_smooth
from ermsolve.classes.halfspace.search.descent.lbfgs import minimised
from ermsolve.classes.halfspace.search.descent.losses import logistic_loss
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run, in_time

# Each is 1 / C of scikit-learn, on columns of unit deviation and weights that average 1.
PENALTIES = 10 ** np.arange(4, -2.1, -0.5)
_DEFAULT = 1.0  # where there are too few rows, or is no time, to choose
_HOPELESS = 1.02  # times the best validation loss; a still weaker penalty only overfits more
_MANY = 10_000  # rows, from which one validation fold is enough
_STEPS = 30  # of L-BFGS for each penalty, from the fit of the one before


def ridge_claim(problem: Problem, folds: Integers, run: Run) -> Claim:
    """The log-odds of a row are its decision score plus `details["offset"]`.

    The offset is 0 unless the threshold had to move to meet the caps.
    """
    if not (data := in_time(run.overtime(0.2), lambda: standardise(problem))):
        return Claim(stop=run.stop(False))
    costs, folds = data.costs / data.costs.mean(), folds[problem.weights > 0]
    losses = dict(_validation_losses(data.A, costs, folds, run.part(run.remaining * 0.7)))
    penalty = min(losses, key=losses.__getitem__, default=_DEFAULT)
    shares, ridge = costs / len(costs), _ridge(penalty, data.A)

    def loss(v: Floats) -> tuple[float, Floats]:
        value, gradient = logistic_loss(data.A, shares, data.A @ v)
        return value + float(ridge @ v**2) / 2, gradient + ridge * v

    v, finished = least_smooth(loss, data.signs, run)
    rule = _within_caps(problem, fitted := data.hypothesis(v))
    details = {"penalty": penalty, "offset": float(fitted.bias - rule.bias) if rule else 0.0}
    return Claim(rule, stop=run.stop(finished), details=details)


def _ridge(penalty: float, A: Matrix) -> Floats:
    """For a loss that is a mean over the rows. The intercept is free."""
    return np.append(np.full(A.shape[1] - 1, penalty / A.shape[0]), 0)


def _validation_losses(
    A: Matrix, costs: Floats, folds: Integers, run: Run
) -> Iterator[tuple[float, float]]:
    """For each penalty, from the strongest. The folds are fitted together, one in each column."""
    if len(names := np.unique(folds)) < 2:
        return
    held = folds[:, None] == names[: 1 if len(costs) >= _MANY else None]
    shares = costs[:, None] * ~held
    shares /= shares.sum(axis=0)
    v, best, shape = np.zeros(A.shape[1] * held.shape[1]), np.inf, (A.shape[1], -1)

    def loss(v: Floats) -> tuple[float, Floats]:
        scores = A @ (V := v.reshape(shape))
        small = np.exp(-np.abs(scores))
        value = (shares * (np.log1p(small) - np.minimum(scores, 0))).sum()
        gradient = ridge * V - A.T @ (shares * np.where(scores > 0, small, 1) / (1 + small))
        return float(value + (ridge * V**2).sum() / 2), gradient.ravel()

    for penalty in PENALTIES.tolist():
        ridge = _ridge(penalty, A)[:, None]
        v = minimised(loss, v, np.zeros(len(v), np.int8), _STEPS, run)
        found = float(costs @ (held * np.logaddexp(0, -(A @ v.reshape(shape)))).sum(axis=1))
        if run.over or found > _HOPELESS * best:
            return
        best = min(best, found)
        yield penalty, found


def _within_caps(problem: Problem, rule: Halfspace) -> Halfspace | None:
    """The rule with the threshold nearest to even odds that meets the caps, if one does."""
    if not problem.violation(rule):
        return rule
    scores, places = np.unique(rule.decision_scores(problem.X), return_inverse=True)
    cuts = np.r_[scores[0] - 1, scores[:-1] / 2 + scores[1:] / 2, scores[-1] + 1]
    allowed = np.ones(len(cuts), bool)
    for cap in problem.caps:
        # Passing a row makes it a mistake if it is positive, and corrects one if it is negative.
        changes = np.bincount(places, cap.rows * problem.y).cumsum()
        allowed &= (cap.rows & (problem.y < 0)).sum() + np.r_[0, changes] <= cap.most
    nearest = sorted(cuts[allowed].tolist(), key=abs)[:3]  # rounding may spoil the first
    moved = (replace(rule, bias=rule.bias - exact.rational(cut)) for cut in nearest)
    return next((other for other in moved if not problem.violation(other)), None)
