"""The exact method of each class that is not made of all halfspaces."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ermsolve.classes.textbook import (
    box_branching,
    box_sweep,
    grid_branching,
    polygon_chains,
    region,
    scans,
)
from ermsolve.classes.textbook.box import Boxes
from ermsolve.classes.textbook.conjunction import Conjunctions
from ermsolve.classes.textbook.finite import Finite
from ermsolve.classes.textbook.grid import GridHalfspaces
from ermsolve.classes.textbook.polygon import Polygons
from ermsolve.classes.textbook.stump import Stumps
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run


def _box(problem: Problem, run: Run) -> Claim:
    method = box_sweep if problem.X.shape[1] == 2 else box_branching
    return region.solve(method.search, problem, run)


METHODS: dict[type[HypothesisClass], Callable[[Problem, Run], Claim]] = {
    Boxes: _box,
    Conjunctions: partial(region.solve, box_branching.search),
    Finite: scans.finite,
    GridHalfspaces: grid_branching.solve,
    Polygons: partial(region.solve, polygon_chains.search),
    Stumps: scans.stump,
}


@dataclass(frozen=True)
class Direct(Solver):
    """The class's own algorithm, in exact arithmetic: the one for realizable data comes first."""

    def unsupported(self, problem: Problem) -> str | None:
        kind = problem.hypotheses
        return None if type(kind) in METHODS else f"it has no method for the class {kind.name}"

    def claim(self, problem: Problem, run: Run) -> Claim:
        return METHODS[type(problem.hypotheses)](problem, run)
