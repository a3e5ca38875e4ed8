"""The `logistic` baseline: logistic regression."""

import warnings
from dataclasses import dataclass, replace

from ermsolve.basics.exact import Integers
from ermsolve.basics.text import counted
from ermsolve.classes.halfspace.linear.standard import standardise
from ermsolve.classes.halfspace.search.convex.ridge import ridge_claim
from ermsolve.classes.halfspace.search.convex.surrogates import least_smooth
from ermsolve.classes.halfspace.search.descent.losses import logistic_loss
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run, in_time

_CHECK = 10  # seconds for the check of separation, unless a sixth of the limit is more


@dataclass(frozen=True)
class Logistic(Solver):
    """Minimise the weighted sum of log(1 + exp(-y(w·x + b))), with no penalty on w.

    It warns if the rows are separated, so that there is no minimum.
    """

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def load(self, problem: Problem) -> None:
        import scipy.optimize  # noqa: F401

        import ermsolve.classes.halfspace.search.convex.overlap  # noqa: F401

    def claim(self, problem: Problem, run: Run) -> Claim:
        from ermsolve.classes.halfspace.search.convex.overlap import Directions

        claim = self.fit(problem, run)
        directions = Directions(problem, part := run.part(max(_CHECK, run.time_limit / 6)))
        if not (split := in_time(part, directions.split)):
            verdict = "undecided"
            text = "there was no time to check that logistic regression has a finite estimate"
        elif rows := len(split.separated):
            verdict = "complete" if rows == len(directions.rows) else "quasi-complete"
            text = (
                f"logistic regression has no finite estimate, owing to {verdict} separation of "
                f"{counted(rows, 'row')}; some weights are only where the search stopped"
            )
        else:
            return replace(claim, details={"separation": "overlap"})
        if split or not run.over:
            warnings.warn(f"{text}; `ermsolve separation` says more", stacklevel=3)
        return replace(claim, details={"separation": verdict})

    def baseline(self, problem: Problem, folds: Integers, run: Run) -> Claim:
        """For `evaluate`: within the caps, and with a penalty that these folds choose."""
        return ridge_claim(problem, folds, run)

    def fit(self, problem: Problem, run: Run) -> Claim:
        if not (rows := in_time(run.overtime(0.2), lambda: standardise(problem))):
            return Claim(stop=run.stop(False))
        A, shares = rows.A, rows.costs / rows.costs.sum()
        v, finished = least_smooth(lambda v: logistic_loss(A, shares, A @ v), rows.signs, run)
        return Claim(rows.hypothesis(v), stop=run.stop(finished))
