"""Another solver's answer: its point, why it stopped, its time and its bound."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.runtime.run import Stop

MAX_BYTES = 256 * 2**20

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)"
_NAME = r"[a-z]+_\d{1,12}"
# HiGHS's "pretty" table has a variable's bounds, its value and its name. In every other file
# the value is the first number after the name.
_PRETTY = re.compile(rf"^ *\d+ +[A-Z]* *\S+ +\S+ +({_NUMBER}) [^_\n]* ({_NAME}) *$", re.M)
_PLAIN = re.compile(rf"^[ *]*(?:\d+ +)?({_NAME})[ \t]+(?:[A-Z*]+ +)?({_NUMBER})(?!\S)", re.M)
_STATUS = re.compile(r"^(?:model |solution )?status:?\s+(.*)|\A(.*) - objective value", re.M | re.I)
_OBJECTIVE = re.compile(rf"^(?:.* - |# )?objective(?: value)?[:= ]+({_NUMBER})", re.M | re.I)
_BOUND = re.compile(rf"^objective[_ ]bound:? +({_NUMBER})", re.M | re.I)
_NOTHING = re.compile(
    r"no solution available|no integer solution|# Primal solution values\s+(None|Infeasible)"
)


@dataclass(frozen=True)
class Answer:
    point: Any  # a vector, values by name as in {"w_0": 1.5}, or None if there is no solution
    status: str = ""  # in the solver's words
    seconds: float = 0
    objective: float | None = None
    dual_bound: float | None = None

    @property
    def stop(self) -> Stop:
        if re.search("interrupt|ctrl-c", self.status, re.I):
            return "interrupted"
        return "limit" if re.search("limit|stopped|inaccurate", self.status, re.I) else "finished"

    @property
    def bound(self) -> float | None:
        """On the objective. A status is none: solvers also say "optimal" within a gap."""
        stated = self.dual_bound is not None and math.isfinite(self.dual_bound)
        return self.dual_bound if stated else None


def answer_of(solved: Any) -> Answer:
    """Libraries are recognised by name, so that none is imported."""
    if isinstance(solved, str | os.PathLike):
        return _from_file(solved)
    for kind in type(solved).__mro__:
        if read := _READERS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return read(solved)
    if hasattr(solved, "problem") and hasattr(solved, "x"):  # from `to_pulp`
        return replace(_from_pulp(solved.problem), point=solved.x)
    return Answer(getattr(solved, "x", solved))


def _from_file(path: FilePath) -> Answer:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for a solution")
    text = text.partition("# Dual solution values")[0]  # which names each variable again
    status = "".join(found.groups("")).strip() if (found := _STATUS.search(text)) else ""
    if _NOTHING.search(text) or re.search("infeasible|unbounded", status, re.I):
        return Answer(None)
    values = {name: float(value) for name, value in _PLAIN.findall(text)}
    values = values or {name: float(value) for value, name in _PRETTY.findall(text)}
    objective, bound = (
        float(m[1]) if (m := p.search(text)) else None for p in (_OBJECTIVE, _BOUND)
    )
    if not values and objective != 0:  # zeros may be left out, and so all of a solution
        raise InputError(
            f"{path} gives no variable of the model a value; "
            "decode takes a solution file of HiGHS, SCIP, CBC or Gurobi, or lines such as `w_0 1.5`"
        )
    return Answer(values, status, objective=objective, dual_bound=bound)


def _from_highs(highs: Any) -> Answer:
    info, status = highs.getInfo(), highs.modelStatusToString(highs.getModelStatus())
    values = dict(zip(highs.allVariableNames(), highs.getSolution().col_value, strict=False))
    point = values or highs.getSolution().col_value
    return _with_info(Answer(point, status, highs.getRunTime()), info)


def _with_info(answer: Answer, info: Any) -> Answer:
    """Add a HighsInfo, whichever library drove HiGHS."""
    return replace(
        answer,
        point=answer.point if info.primal_solution_status == 2 else None,  # 2 is "feasible"
        objective=info.objective_function_value if answer.objective is None else answer.objective,
        dual_bound=info.mip_dual_bound if info.mip_node_count >= 0 else None,
    )


def _from_scip(scip: Any) -> Answer:
    if scip.getStageName() == "PROBLEM" or not scip.getNSols():
        return Answer(None)
    best = scip.getBestSol()
    values = {variable.name: scip.getSolVal(best, variable) for variable in scip.getVars()}
    seconds, objective = scip.getSolvingTime(), scip.getSolObjVal(best)
    return Answer(values, scip.getStatus(), seconds, objective, scip.getDualbound())


def _from_scipy(result: Mapping[str, Any]) -> Answer:
    status = {0: "optimal", 1: "limit"}.get(result.get("status", -1), "")
    bound = result.get("mip_dual_bound")
    return Answer(result.get("x"), status, objective=result.get("fun"), dual_bound=bound)


def _from_cvxpy(problem: Any) -> Answer:
    if problem.status is None or any(v.value is None for v in problem.variables()):
        return Answer(None)
    blocks = ((v.name(), np.ravel(v.value).tolist()) for v in problem.variables())
    values = {f"{name}_{k}": value for name, block in blocks for k, value in enumerate(block)}
    stats = problem.solver_stats
    answer = Answer(values, problem.status, stats.solve_time or 0, problem.value)
    if stats.solver_name == "HIGHS":
        return _with_info(answer, stats.extra_stats)
    if stats.solver_name == "SCIP" and (scip := (stats.extra_stats or {}).get("model")):
        return replace(_from_scip(scip), point=values, objective=problem.value)
    if stats.solver_name == "SCIPY":
        return replace(answer, dual_bound=(stats.extra_stats or {}).get("mip_dual_bound"))
    return answer


def _from_pulp(problem: Any) -> Answer:
    values = {v.name: v.varValue for v in problem.variables() if v.varValue is not None}
    if stats := getattr(problem, "stats", None):  # PuLP 4 returns these, and `to_pulp` keeps them
        found, status, seconds = stats.has_solution, stats.status.name, stats.time
    else:  # PuLP 3 calls any solution "Optimal", and keeps the truth in sol_status
        code, seconds = getattr(problem, "sol_status", None), getattr(problem, "solutionTime", 0)
        found, status = code not in (0, -1), "limit" if code == 2 else ""
    objective = None if problem.objective is None else problem.objective.value()
    engine = answer_of(getattr(problem, "solverModel", None))
    point = values if values and found and (engine.point is not None or not engine.status) else None
    seconds = max(seconds, engine.seconds)
    return Answer(point, engine.status or status, seconds, objective, engine.dual_bound)


_READERS = {
    ("highspy", "Highs"): _from_highs,
    ("pyscipopt", "Model"): _from_scip,
    ("scipy", "OptimizeResult"): _from_scipy,
    ("cvxpy", "Problem"): _from_cvxpy,
    ("pulp", "LpProblem"): _from_pulp,
}
