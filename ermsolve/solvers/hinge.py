"""The `hinge` baseline: the halfspace with the least hinge loss."""

from dataclasses import dataclass

import numpy as np

from ermsolve.linear.standard import standardise
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.search.convex.surrogates import least_hinge
from ermsolve.solvers.base import Solver, linear_only


@dataclass(frozen=True)
class Hinge(Solver):
    """Minimise the weighted sum of max(0, 1 - y(w·x + b)), an LP, with no penalty on w."""

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def claim(self, problem: Problem, run: Run) -> Claim:
        rows = standardise(problem)
        A = rows.A if isinstance(rows.A, np.ndarray) else rows.A.toarray()
        v, finished = least_hinge(A, rows.costs, rows.signs, run)
        return Claim(rows.hypothesis(v), stop=run.stop(finished))
