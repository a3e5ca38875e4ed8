"""Rules straight from the problem, for data so large that presolve takes a while."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.classes.halfspace.linear.limits import too_large
from ermsolve.classes.halfspace.linear.presolve import merged, presolve
from ermsolve.classes.halfspace.linear.standard import Standardised, is_sparse, standardise
from ermsolve.classes.halfspace.linear.system import System, feature_choice, lifted_width
from ermsolve.classes.halfspace.polynomial import Polynomials
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.descent.losses import Descent
from ermsolve.core.problem import Problem
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, in_time

_SMALL = 300_000  # entries that presolve and the local search's first start take in a moment,
_COLUMN, _MONOMIAL = 2000, 20  # where a column, and an exact monomial, count as so many
_SAMPLE, _PER_COLUMN = 4000, 40  # rows enough for a first fit
_DENSE = 30_000_000  # entries that can be standardised between two checks of the clock
_LONGEST = 120e6  # microseconds of work when there is no time limit to end it
_STEPS = 20  # of L-BFGS at each width


def is_large(problem: Problem) -> bool:
    each = _MONOMIAL if isinstance(problem.hypotheses, Polynomials) else 1
    return (len(problem.y) * each + _COLUMN) * lifted_width(problem) > _SMALL


def first_rule(incumbent: Incumbent, run: Run) -> None:
    """Offer a quick fit to a smoothed 0-1 loss, unless the data is small enough to do without."""
    if is_large(problem := incumbent.problem):
        descend(incumbent, run, 0, _SAMPLE + _PER_COLUMN * lifted_width(problem))


def set_up(incumbent: Incumbent, run: Run, work: float = math.inf) -> System | None:
    """Offer a first rule, presolve, and prove the unavoidable cost. Small data gets its system.

    Large data has none if the gap closes or the run ends first, or if it is too large for one.
    Then descent is all that is left, and gets `work` microseconds.
    """
    problem = incumbent.problem
    if too_large(problem, run):
        merging = in_time(run.part(run.remaining / 4), lambda: merged(problem, problem.X))
        incumbent.prove(merging[-1] if merging else 0)
        descend(incumbent, run, work)
        return None
    first_rule(incumbent, run)
    limit = run.part(until=lambda: incumbent.closed) if is_large(problem) else Run()
    if system := in_time(limit, lambda: presolve(problem)):
        incumbent.prove(system.certain)
    return system


def descend(incumbent: Incumbent, run: Run, work: float, most: float = math.inf) -> None:
    """A first descent on `most` rows, and more until about `work` microseconds are spent."""
    problem, run = incumbent.problem, run.part(until=lambda: incumbent.closed)
    if run.over:
        return
    rng, rows = np.random.default_rng(run.seed), np.flatnonzero(problem.weights)
    if not is_sparse(problem.X):
        most = min(most, 2 + _DENSE // problem.X.shape[1])
    if len(rows) > most:
        rows = np.sort(rng.choice(rows, int(most), replace=False))
    if not (data := in_time(run, lambda: standardise(problem, rows))):
        return
    descent, offered = Descent(data.A, data.costs, data.signs, run), math.inf

    def offer() -> None:
        nonlocal offered
        if descent.cost < offered and descent.best.any():
            offered = descent.cost
            incumbent.offer(_member(problem, data, descent, run))

    descent.fit(_STEPS)
    offer()
    work = min(work, _LONGEST if run.time_limit == math.inf else math.inf)
    each = 30 + len(rows) / 100 + data.A.size / 1000
    while descent.products * each < work and descent.best.any() and not descent.run.over:
        descent.again(_STEPS, rng)
        offer()


def _member(problem: Problem, data: Standardised, descent: Descent, run: Run) -> Halfspace:
    """The best point, brought within the restrictions that the descent ignores."""
    kind, v = data.kind, descent.best
    given, size = feature_choice(problem)
    if size < len(v) - 1:
        importance = np.abs(v * (data.costs @ data.A))[:-1]
        importance[list(given)] = np.inf
        kept = np.append(np.argsort(-importance)[:size], len(importance))
        refit = Descent(data.A[:, kept], data.costs, data.signs[kept], run.overtime(0.1))
        refit.fit(_STEPS)
        v = np.zeros(len(v))
        v[kept] = refit.best
    hypothesis = data.hypothesis(v)
    if kind.integer_weights is not None:
        scale = kind.integer_weights / (max(map(abs, hypothesis.weights)) or Fraction(1))
        w = [Fraction(round(weight * scale)) for weight in hypothesis.weights]
        hypothesis = kind.build(w, hypothesis.bias * scale)
    return rethresholded(problem, hypothesis) if kind.restrictions() and kind.bias else hypothesis


def rethresholded(problem: Problem, hypothesis: Halfspace) -> Halfspace:
    """The same weights with the bias that costs least within the caps, as far as floats tell."""
    size = max(map(abs, hypothesis.weights)) or 1
    with np.errstate(all="ignore"):
        scores = problem.X @ np.array([float(w / size) for w in hypothesis.weights])
        order = np.argsort(scores)
        scores, y = scores[order], problem.y[order]
        cuts = scores[:-1] / 2 + scores[1:] / 2
        fit = (scores[:-1] < scores[1:]) & np.isfinite(cuts)
    # Passing a row makes it a mistake if it is positive, and corrects one if it is negative.
    costs = np.cumsum(problem.weights[order] * y)[:-1]
    for cap in problem.caps:
        counted = cap.rows[order]
        fit &= (counted & (y < 0)).sum() + np.cumsum(counted * y)[:-1] <= cap.most
    if not fit.any():
        return hypothesis
    return replace(hypothesis, bias=-exact.rational(cuts[fit][costs[fit].argmin()]) * size)
