"""The `local` solver: a good halfspace fast, with no search for a bound."""

from dataclasses import dataclass
from numbers import Real

from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.linear.presolve import independent
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.descent import set_up
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.classes.halfspace.tidy import tidy_claim
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run


@dataclass(frozen=True)
class Local(Solver):
    """Local search: annealed smooth losses, then a walk over the vertices of the arrangement.

    Parameters
    ----------
    effort : float
        The work to spend, in multiples of the quick start that the exact solvers get.
        `math.inf` goes on until the time limit.
    """

    effort: float = 500

    def __post_init__(self) -> None:
        if not (isinstance(self.effort, Real) and self.effort > 0):
            raise InputError(f"effort must be a number above 0, not {self.effort!r}")

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive", "normalise"))

    def load(self, problem: Problem) -> None:
        local.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent = Incumbent(problem, run)
        if system := set_up(incumbent, run, self.effort * local.LARGEST_TURN):
            local.search(independent(system, run), incumbent, run, self.effort)
        return tidy_claim(incumbent, system)
