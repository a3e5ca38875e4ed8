"""The textbook mixed-integer program, on a general solver."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from pkgutil import resolve_name
from typing import Any

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.programs import backends
from ermsolve.programs.backends.base import Solution
from ermsolve.programs.formulate import formulate
from ermsolve.programs.formulation import Formulation, check_margin
from ermsolve.runtime.run import Run, Stop

_VISIBLE = "the rules that the back end's tolerances can see"


@dataclass(frozen=True, kw_only=True)
class MILP(Solver):
    """Solve the formulation "milp" of the problem's class, with no start and no help.

    Parameters
    ----------
    backend : "highs", "scipy", "cvxpy", "pulp" or "scip"
    margin : float, optional
        For halfspaces: the least margin, on scaled features. 1e-4 by default.
    indicators : bool
        For halfspaces on "scip": indicator constraints in place of big M.
    """

    backend: str = "highs"
    margin: float | None = None
    indicators: bool = False

    def __post_init__(self) -> None:
        backends.check(self.backend)
        check_margin(self.margin)
        check_switch("indicators", self.indicators)
        if self.indicators and self.backend != "scip":
            raise InputError("only SCIP takes indicator constraints; use the solver milp:scip")

    @property
    def name(self) -> str:
        return f"milp:{self.backend}"

    def unsupported(self, problem: Problem) -> str | None:
        kind = problem.hypotheses
        if "milp" not in kind.formulations:
            return f"the class {kind.name} has no mixed-integer program"
        if self._options.keys() - signature(resolve_name(kind.formulations["milp"])).parameters:
            return f"the option {min(self._options)} is for halfspaces"
        return None

    def load(self, problem: Problem) -> None:
        backends.load(self.backend, problem.hypotheses.formulations["milp"].partition(":")[0])

    def claim(self, problem: Problem, run: Run) -> Claim:
        started = run.seconds
        build = partial(formulate, problem, "milp", **self._options)
        formulation = backends.prepare(build, self.backend, run)
        built = run.seconds - started
        if formulation is None:
            details = {"backend": self.backend, "backend_status": "stopped", "build_seconds": built}
            return Claim(stop=run.stop(False), details=details)
        claim = solve_formulation(formulation, self.backend, run)
        if rule := claim.hypothesis:
            claim = replace(claim, hypothesis=problem.hypotheses.tidied(problem, rule, run))
        return replace(claim, details={**claim.details, "build_seconds": built})

    @property
    def _options(self) -> dict[str, Any]:
        options = {"margin": self.margin, "indicators": self.indicators}
        return {name: value for name, value in options.items() if value}


def solve_formulation(formulation: Formulation, backend: str, run: Run) -> Claim:
    """The back end's best point by an exact recount, and its bound for what the model covers."""
    problem, trusted = formulation.problem, formulation.trusted
    best: Hypothesis | None = None
    least: float = math.inf

    def note(news: Solution) -> None:
        nonlocal best, least
        found = None if news.x is None else formulation.read(formulation.program.values(news.x))
        # A point that leans on the tolerances can break a cap, or cost more than an earlier one.
        if found and not problem.violation(found) and (cost := problem.cost(found)) <= least:
            best, least = found, cost
            run.report(loss=cost * problem.unit)
        if trusted:
            run.report(bound=formulation.loss_bound(news.bound))

    solution = backends.solve(formulation.program, backend, run, note)
    note(solution)
    details = {"backend": solution.engine or backend, "backend_status": solution.status}
    if solution.status == "failed":
        warnings.warn(f"the back end {backend} failed: {solution.message}", stacklevel=2)
        return Claim(best, stop=run.stop(False), details=details)
    if solution.status == "infeasible":
        stop: Stop = "infeasible" if trusted else "finished"
        return Claim(best, stop=stop, evidence="floating-point", details=details)
    bound = formulation.loss_bound(solution.bound)
    claim = Claim(best, stop=run.stop(solution.status == "optimal"), details=details)
    claim = replace(claim, model_bound=bound, model=formulation.scope or _VISIBLE)
    return replace(claim, lower_bound=bound, evidence="floating-point") if trusted else claim
