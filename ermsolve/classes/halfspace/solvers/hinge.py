"""The `hinge` baseline: the halfspace with the least hinge loss."""

from dataclasses import dataclass

import numpy as np

from ermsolve.classes.halfspace.linear.standard import standardise
from ermsolve.classes.halfspace.search.convex.surrogates import least_hinge
from ermsolve.classes.halfspace.search.descent import is_large
from ermsolve.classes.halfspace.search.descent.losses import Descent
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run, in_time

_STEPS = 50  # of a logistic regression


@dataclass(frozen=True)
class Hinge(Solver):
    """Minimise the weighted sum of max(0, 1 - y(w·x + b)), an LP, with no penalty on w."""

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def claim(self, problem: Problem, run: Run) -> Claim:
        if not (rows := in_time(run.overtime(0.2), lambda: standardise(problem))):
            return Claim(stop=run.stop(False))
        # An LP that is cut short has no useful weights, so large data first gets others.
        steps = _STEPS * is_large(problem)
        guess = Descent(rows.A, rows.costs, rows.signs, run).logistic(steps)
        v, finished = least_hinge(rows.A, rows.costs, rows.signs, run)
        if not finished:
            v = min(v, guess, key=lambda u: rows.costs @ np.maximum(1 - rows.A @ u, 0))
        return Claim(rows.hypothesis(v), stop=run.stop(finished))
