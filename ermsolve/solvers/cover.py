"""The `cover` solver: branch and cut over conflicts, for many features and few mistakes."""

from dataclasses import dataclass

from ermsolve.linear.presolve import independent, presolve
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.search import cover, local
from ermsolve.search.incumbent import Incumbent
from ermsolve.solvers.base import Solver, linear_only
from ermsolve.solvers.tidy import tidy_claim

_LOCAL_SHARE = 0.5  # of the time, at most, so that a short run still has a bound


@dataclass(frozen=True)
class Cover(Solver):
    """The lightest set of rows that meets every conflict. Its bound is exact."""

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def load(self, problem: Problem) -> None:
        local.load()
        cover.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        system, incumbent = independent(presolve(problem)), Incumbent(problem, run)
        incumbent.prove(system.certain)
        local.search(system, incumbent, run.part(run.remaining * _LOCAL_SHARE))
        return tidy_claim(incumbent, system, nodes=cover.search(system, incumbent, run))
