"""The textbook mixed-integer program, on a general solver."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.programs import backends
from ermsolve.programs.backends.base import Solution
from ermsolve.programs.formulation import Formulation, check_margin, formulate
from ermsolve.runtime.run import Run, Stop

_VISIBLE = "the rules that the back end's tolerances can see"
_START_EFFORT = 10  # of the local search; some hundredths of a second


@dataclass(frozen=True, kw_only=True)
class MILP(Solver):
    """Solve the formulation "milp" of the problem's class.

    Parameters
    ----------
    backend : "highs", "scipy", "cvxpy", "pulp" or "scip"
    margin : float, optional
        For halfspaces: the least margin, on scaled features. 1e-4 by default.
    indicators : bool
        For halfspaces on "scip": indicator constraints in place of big M.
    warm_start : bool
        On "highs" or "scip": start from the rule of a short run of the solver "local".
    """

    backend: str = "highs"
    margin: float | None = None
    indicators: bool = False
    warm_start: bool = False

    def __post_init__(self) -> None:
        backends.check(self.backend)
        check_margin(self.margin)
        check_switch("indicators", self.indicators)
        if self.indicators and self.backend != "scip":
            raise InputError("only SCIP takes indicator constraints; use the solver milp:scip")
        check_switch("warm_start", self.warm_start)
        if self.warm_start and self.backend not in backends.WARM_STARTED:
            raise InputError(f"{self.name} takes no warm start; use milp:highs or milp:scip")

    @property
    def name(self) -> str:
        return f"milp:{self.backend}"

    def unsupported(self, problem: Problem) -> str | None:
        kind = problem.hypotheses
        if "milp" not in kind.formulations:
            return f"the class {kind.name} has no mixed-integer linear program"
        if self._options.keys() - signature(resolve_name(kind.formulations["milp"])).parameters:
            return f"the option {min(self._options)} is for halfspaces"
        if self.warm_start and "local" not in kind.solvers:
            return f"a warm start comes from the solver local, which the class {kind.name} lacks"
        if self.warm_start and (reason := _heuristic(problem).unsupported(problem)):
            return f"a warm start comes from the solver local, and {reason}"
        return None

    def load(self, problem: Problem) -> None:
        backends.load(self.backend, problem.hypotheses.formulations["milp"].partition(":")[0])
        if self.warm_start:
            _heuristic(problem).load(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        start = None
        if self.warm_start:
            start = _heuristic(problem).claim(problem, run.part(run.remaining / 2)).hypothesis
        started = run.seconds
        build = partial(formulate, problem, "milp", **self._options)
        formulation = backends.prepare(build, self.backend, run)
        built = run.seconds - started
        if formulation is None:
            details = {"backend": self.backend, "backend_status": "stopped", "build_seconds": built}
            return Claim(start, stop=run.stop(False), details=details)
        claim = solve_formulation(formulation, self.backend, run, start)
        if rule := claim.hypothesis:
            # A back end's first points are often worse than a constant rule.
            constants = (other for other in problem.fallbacks if not problem.violation(other))
            rule = min([rule, *constants], key=problem.cost)
            claim = replace(claim, hypothesis=problem.hypotheses.tidied(problem, rule, run))
        return replace(claim, details={**claim.details, "build_seconds": built})

    @property
    def _options(self) -> dict[str, Any]:
        options = {"margin": self.margin, "indicators": self.indicators}
        return {name: value for name, value in options.items() if value}


def _heuristic(problem: Problem) -> Solver:
    return resolve_name(problem.hypotheses.solvers["local"])(effort=_START_EFFORT)


def _indicators_of(formulation: Formulation, hypothesis: Hypothesis) -> dict[int, float]:
    """The mistake variables of a rule, by position. The back end finds weights to go with them."""
    wrong = formulation.problem.wrong(hypothesis)
    [(name, rows)] = formulation.views.get("z", {"z": sparse.eye_array(len(wrong))}).items()
    values = np.minimum(rows.T @ wrong.astype(float), 1)  # equal rows share a variable
    return dict(enumerate(values.tolist(), formulation.program.blocks[name].start))


def solve_formulation(
    formulation: Formulation, backend: str, run: Run, start: Hypothesis | None = None
) -> Claim:
    """The back end's best point by an exact recount, and its bound for what the model covers."""
    problem, trusted = formulation.problem, formulation.trusted
    best, least = start, problem.cost(start) if start else math.inf

    def note(update: Solution) -> None:
        nonlocal best, least
        found = None if update.x is None else formulation.read(formulation.program.values(update.x))
        # A point that leans on the tolerances can break a cap, or cost more than an earlier one.
        if found and not problem.violation(found) and (cost := problem.cost(found)) <= least:
            best, least = found, cost
            run.report(loss=cost * problem.unit)
        if trusted:
            run.report(bound=formulation.loss_bound(update.bound))

    partial_solution = _indicators_of(formulation, start) if start else None
    solution = backends.solve(formulation.program, backend, run, note, partial_solution)
    note(solution)
    details: dict[str, Any] = {
        "backend": solution.engine or backend,
        "backend_status": solution.status,
    }
    if solution.nodes:
        details["nodes"] = solution.nodes
    if start:
        details["start_loss"] = float(problem.cost(start) * problem.unit)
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
