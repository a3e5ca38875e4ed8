"""SCIP, the one back end that takes indicator constraints."""

import math
from typing import Any

import numpy as np
import pyscipopt
from pyscipopt import SCIP_EVENTTYPE

from ermsolve.programs.backends.base import Report, Settings, Solution, Status, finite
from ermsolve.programs.program import ALWAYS, Program

ENGINE = "SCIP"

_STATUSES: dict[str, Status] = {
    "optimal": "optimal",
    "infeasible": "infeasible",
    "timelimit": "stopped",
}


def solve(program: Program, settings: Settings, report: Report) -> Solution:
    scip, x = _translate(program)

    def best() -> Any:
        if not scip.getNSols():
            return None
        solution = scip.getBestSol()
        return np.array([scip.getSolVal(solution, variable) for variable in x])

    def bound() -> float:
        value = scip.getDualbound()
        return -math.inf if scip.isInfinity(abs(value)) else value

    scip.attachEventHandlerCallback(
        lambda *_: report(Solution("stopped", best())), [SCIP_EVENTTYPE.BESTSOLFOUND]
    )
    scip.attachEventHandlerCallback(
        lambda *_: report(Solution("stopped", bound=bound())), [SCIP_EVENTTYPE.DUALBOUNDIMPROVED]
    )
    if settings.start:
        partial = scip.createPartialSol()
        for j, value in settings.start.items():
            scip.setSolVal(partial, x[j], value)
        scip.addSol(partial)
        # By default SCIP ignores a start that leaves most of the variables open.
        scip.setParam("heuristics/completesol/maxunknownrate", 1.0)
    scip.setParam("limits/time", settings.remaining)
    scip.setParam("randomization/randomseedshift", settings.seed)
    scip.optimizeNogil()  # so that the worker notices if its parent is gone
    word = scip.getStatus()
    status = _STATUSES.get(word, "failed")
    if status in ("infeasible", "failed"):
        return Solution(status, message=word)
    return Solution(status, best(), bound(), nodes=scip.getNTotalNodes())


def _translate(program: Program) -> tuple[pyscipopt.Model, list[pyscipopt.Variable]]:
    scip = pyscipopt.Model()
    scip.hideOutput()
    binary = program.integer & (program.lower == 0) & (program.upper == 1)
    kinds = np.select([binary, program.integer], ["B", "I"], "C")
    columns = (part.tolist() for part in (kinds, program.lower, program.upper, program.cost))
    x = [
        scip.addVar(vtype=kind, lb=finite(lower), ub=finite(upper), obj=cost)
        for kind, lower, upper, cost in zip(*columns, strict=True)
    ]
    rows = (part.tolist() for part in (program.row_lower, program.row_upper, program.unless))
    for i, (lower, upper, switch) in enumerate(zip(*rows, strict=True)):
        total = pyscipopt.quicksum(coefficient * x[j] for j, coefficient in program.row(i))
        if switch == ALWAYS:
            scip.addCons(pyscipopt.ExprCons(total, finite(lower), finite(upper)))
            continue
        for way, side in ((-1, lower), (1, upper)):
            if math.isfinite(side):
                scip.addConsIndicator(way * total <= way * side, x[switch], activeone=False)
    return scip, x
