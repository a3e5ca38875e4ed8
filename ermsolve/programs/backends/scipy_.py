"""SciPy's `milp` and `linprog`, which carry their own copy of HiGHS."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ermsolve.programs.backends.base import Report, Settings, Solution, Status
from ermsolve.programs.program import Program

ENGINE = "HiGHS through SciPy"

_STATUSES: dict[int, Status] = {0: "optimal", 1: "stopped", 2: "infeasible"}


@dataclass(eq=False)  # not frozen, as += assigns to the field
class Model:
    """Keyword arguments for `milp` and `linprog`, and the positions of each block in x."""

    milp: dict[str, Any]
    linprog: dict[str, Any]
    variables: dict[str, NDArray[np.intp]]


def translate(program: Program) -> Model:
    def shared() -> dict[str, Any]:
        integrality = program.integer.astype(int)
        return {"c": program.cost.copy(), "integrality": integrality, "options": {"mip_rel_gap": 0}}

    rows = program.matrix.copy(), program.row_lower.copy(), program.row_upper.copy()
    milp = {
        "bounds": optimize.Bounds(program.lower.copy(), program.upper.copy()),
        "constraints": [optimize.LinearConstraint(*rows)],
    }
    linprog = dict(zip(("A_ub", "b_ub", "A_eq", "b_eq"), program.one_sided(), strict=True))
    linprog["bounds"] = np.column_stack([program.lower, program.upper])
    positions = {name: np.arange(at.start, at.stop) for name, at in program.blocks.items()}
    return Model(shared() | milp, shared() | linprog, positions)


def solve(program: Program, settings: Settings, report: Report) -> Solution:
    model = translate(program)
    mixed = program.integer.any()
    method, arguments = (optimize.milp, model.milp) if mixed else (optimize.linprog, model.linprog)
    # Threads are left alone: SciPy gives no way to change their number after a first solve.
    arguments["options"] |= {"time_limit": settings.remaining, "random_seed": settings.seed}
    answer = method(**arguments)
    status = _STATUSES.get(answer.status, "failed")
    if status == "infeasible" and "infeasible" not in answer.message:
        status = "failed"  # a model that HiGHS refuses gets the same number
    bound = answer.get("mip_dual_bound") if mixed else answer.fun if status == "optimal" else None
    return Solution(status, answer.x, -math.inf if bound is None else bound, message=answer.message)
