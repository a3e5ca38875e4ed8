"""The `lp` solver: is there a halfspace that makes no mistake?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.convex.separate import contradiction, decide
from ermsolve.classes.halfspace.search.convex.surrogates import least_hinge
from ermsolve.classes.halfspace.search.descent import set_up
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.classes.halfspace.tidy import tidy_claim
from ermsolve.core.problem import Problem, float_weights
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, brief

_SAMPLE = 2000  # rows for the hypothesis that goes with a conflict, which must not delay it


@dataclass(frozen=True)
class LP(Solver):
    """A separator or a conflict, verified exactly.

    With a conflict comes a quick fit, which need not be the best hypothesis.

    Parameters
    ----------
    backend : "highs", "scipy", "cvxpy", "pulp" or "scip"
        HiGHS gets a few rows at a time. The others get the whole formulation "lp", and their
        answer stands if it is a separator. Any other answer is decided again, exactly.
    """

    backend: str = "highs"

    def __post_init__(self) -> None:
        if self.backend != "highs":  # the back ends import SciPy, which "highs" does without
            from ermsolve.programs import backends

            backends.check(self.backend)

    @property
    def name(self) -> str:
        return f"lp:{self.backend}"

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=("nonnegative", "nonpositive"))

    def load(self, problem: Problem) -> None:
        if self.backend != "highs":
            from ermsolve.programs import backends, formulation  # noqa: F401

            backends.load(self.backend, "ermsolve.classes.halfspace.formulations.lp")

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent = Incumbent(problem, run)
        system = set_up(incumbent, run, work=0)
        details = {} if self.backend == "highs" else self._ask_backend(incumbent, run)
        conflict = contradiction(problem) if incumbent.bound else None
        if system and not incumbent.closed:
            found = decide(system, incumbent, run)
            for v in _fits(system, run) if found else ():
                incumbent.offer(system.hypothesis(v))
            conflict = conflict or found
        stop = run.stop(incumbent.closed or conflict is not None)
        return replace(tidy_claim(incumbent, system, **details), conflict=conflict, stop=stop)

    def _ask_backend(self, incumbent: Incumbent, run: Run) -> dict[str, Any]:
        from ermsolve.programs import backends
        from ermsolve.programs.backends.base import Solution
        from ermsolve.programs.formulation import formulate

        started = run.seconds
        formulation = backends.prepare(
            partial(formulate, incumbent.problem, "lp"), self.backend, run
        )
        built = run.seconds - started
        solution = Solution("stopped")
        if formulation:
            solution = backends.solve(formulation.program, self.backend, run)
        if formulation and solution.x is not None:
            hypothesis = formulation.read(formulation.program.values(solution.x))
            assert hypothesis
            incumbent.offer(hypothesis)
        return {
            "backend": solution.engine or self.backend,
            "backend_status": solution.status,
            "build_seconds": built,
        }


def _fits(system: System, run: Run) -> Iterator[Floats]:
    """The least hinge loss, and least squares, as the first is often a constant on noisy rows."""
    rows = np.flatnonzero(system.weights)[:: 1 + len(system.A) // _SAMPLE]
    A, costs = system.A[rows], float_weights(system.weights[rows])
    yield least_hinge(A, costs, system.signs, run)[0]
    if not run.over and brief(A.size * min(A.shape) * 1e-9, run):
        yield np.linalg.lstsq(A * np.sqrt(costs)[:, None], np.sqrt(costs))[0].astype(np.float64)
