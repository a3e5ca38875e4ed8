"""The classes whose labellings are few enough to try them all."""

from collections.abc import Iterator

import numpy as np

from ermsolve.basics import exact
from ermsolve.classes.textbook.finite import Choice, Finite
from ermsolve.classes.textbook.stump import Stump
from ermsolve.core.equal import totals
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run

_PLACES = 17  # the digits that tell any two floats apart


def stump(problem: Problem, run: Run) -> Claim:
    d = problem.X.shape[1]
    return _least(problem, (_best_stump(problem, j) for j in range(d)), d, run)


def finite(problem: Problem, run: Run) -> Claim:
    assert isinstance(problem.hypotheses, Finite)
    members = problem.hypotheses.members
    return _least(problem, (Choice(*member) for member in enumerate(members)), len(members), run)


def _least(problem: Problem, candidates: Iterator[Hypothesis], count: int, run: Run) -> Claim:
    best = next(candidates)
    least, left = problem.cost(best), count - 1
    while least and left and not run.over:
        candidate, left = next(candidates), left - 1
        if (cost := problem.cost(candidate)) < least:
            best, least = candidate, cost
            run.report(loss=least * problem.unit)
    bound = 0 if left else least * problem.unit
    return Claim(best, lower_bound=bound, stop=run.stop(not left or not least))


def _best_stump(problem: Problem, j: int) -> Stump:
    values, level = np.unique(problem.X[:, j], return_inverse=True)
    below = totals(problem.weights * problem.y, level, len(values)).cumsum()
    above, k = divmod(int(np.argmax([below, below[-1] - below])), len(values))
    threshold = _between(*values[k : k + 2].tolist()) if k + 1 < len(values) else values[k]
    return Stump(j, threshold, bool(above))


def _between(low: float, high: float) -> float:
    """A short decimal in the middle half of the gap; `low` if no float is there."""
    a, b = exact.rational(low), exact.rational(high)
    middle = float((a + b) / 2)
    rounded = (float(f"{middle:.{places}e}") for places in range(_PLACES))
    return next((t for t in rounded if a + (b - a) / 4 <= t <= b - (b - a) / 4 and t < high), low)
