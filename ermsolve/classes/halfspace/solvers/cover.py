"""The `cover` solver: branch and cut over conflicts, for many features and few mistakes."""

from dataclasses import dataclass

from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.classes.halfspace.steps import Scheduled, Shape
from ermsolve.core.problem import Problem
from ermsolve.engine.schedule import Step


@dataclass(frozen=True, kw_only=True)
class Cover(Scheduled):
    """The lightest set of rows that meets every conflict. Its bound is exact.

    It has the options `heuristic`, `proof`, `checkpoint` and `client`, as `cones` does.
    """

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive", "normalise"))

    def schedule(self, shape: Shape) -> list[Step]:
        return [Step("local", 0.0025), Step("cover")]
