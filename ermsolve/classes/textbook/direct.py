"""The exact method of each class that is not made of all halfspaces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ermsolve.basics import exact
from ermsolve.classes.textbook import box_branching, box_sweep, grid_branching, polygon_chains
from ermsolve.classes.textbook.box import Boxes
from ermsolve.classes.textbook.conjunction import Conjunctions
from ermsolve.classes.textbook.finite import Choice, Finite
from ermsolve.classes.textbook.grid import GridHalfspaces
from ermsolve.classes.textbook.polygon import Polygons
from ermsolve.classes.textbook.region import solve_region
from ermsolve.classes.textbook.stump import Stump, Stumps
from ermsolve.core.equal import totals
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run

_PLACES = 17  # the digits that tell any two floats apart


def _stump(problem: Problem, run: Run) -> Claim:
    d = problem.X.shape[1]
    return _least(problem, (_best_stump(problem, j) for j in range(d)), d, run)


def _finite(problem: Problem, run: Run) -> Claim:
    assert isinstance(problem.hypotheses, Finite)
    members = problem.hypotheses.members
    return _least(problem, (Choice(*member) for member in enumerate(members)), len(members), run)


def _least(problem: Problem, candidates: Iterator[Hypothesis], count: int, run: Run) -> Claim:
    """For a class whose labellings are few enough to try them all."""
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


def _box(problem: Problem, run: Run) -> Claim:
    method = box_sweep if problem.X.shape[1] == 2 else box_branching
    return solve_region(method.search, problem, run)


METHODS: dict[type[HypothesisClass], Callable[[Problem, Run], Claim]] = {
    Boxes: _box,
    Conjunctions: partial(solve_region, box_branching.search),
    Finite: _finite,
    GridHalfspaces: grid_branching.solve,
    Polygons: partial(solve_region, polygon_chains.search),
    Stumps: _stump,
}


@dataclass(frozen=True)
class Direct(Solver):
    """The class's own algorithm, in exact arithmetic: the one for realizable data comes first."""

    def unsupported(self, problem: Problem) -> str | None:
        kind = problem.hypotheses
        return None if type(kind) in METHODS else f"it has no method for the class {kind.name}"

    def claim(self, problem: Problem, run: Run) -> Claim:
        return METHODS[type(problem.hypotheses)](problem, run)
