"""The `logistic` baseline: logistic regression."""

from dataclasses import dataclass

from ermsolve.linear.limits import in_time
from ermsolve.linear.standard import standardise
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.search.convex.surrogates import least_logistic
from ermsolve.solvers.base import Solver, linear_only


@dataclass(frozen=True)
class Logistic(Solver):
    """Minimise the weighted sum of log(1 + exp(-y(w·x + b))), with no penalty on w."""

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def load(self, problem: Problem) -> None:
        import scipy.optimize  # noqa: F401

    def claim(self, problem: Problem, run: Run) -> Claim:
        if not (rows := in_time(run.overtime(0.2), lambda: standardise(problem))):
            return Claim(stop=run.stop(False))
        v, finished = least_logistic(rows.A, rows.costs, rows.signs, run)
        return Claim(rows.hypothesis(v), stop=run.stop(finished))
