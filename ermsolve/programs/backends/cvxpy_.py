"""cvxpy, which drives HiGHS."""

from dataclasses import dataclass
from typing import Any

import cvxpy
import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.programs.backends import highs_
from ermsolve.programs.backends.base import Report, Settings, Solution
from ermsolve.programs.program import Program

ENGINE = "HiGHS through cvxpy"

_WORDS = {
    cvxpy.OPTIMAL: "kOptimal",
    cvxpy.INFEASIBLE: "kInfeasible",
    cvxpy.USER_LIMIT: "kTimeLimit",
}


@dataclass(eq=False)  # not frozen, as += assigns to the field
class Model:
    """The parts of a `cvxpy.Problem`, and a vector variable for each block."""

    objective: cvxpy.Minimize
    constraints: list[cvxpy.Constraint]
    variables: dict[str, cvxpy.Variable]

    @property
    def x(self) -> Floats | None:
        values: list[Any] = [variable.value for variable in self.variables.values()]
        return None if any(value is None for value in values) else np.concatenate(values)


def translate(program: Program) -> Model:
    variables = {
        name: cvxpy.Variable(
            block.stop - block.start,
            name=name,
            integer=bool(program.integer[block].all()),
            bounds=[program.lower[block], program.upper[block]],
        )
        for name, block in program.blocks.items()
        if block.stop > block.start
    }
    x = cvxpy.hstack(list(variables.values()))
    G, h, E, f = program.one_sided()
    constraints = [G @ x <= h] if len(h) else []
    if len(f):
        constraints.append(E @ x == f)
    return Model(cvxpy.Minimize(program.cost @ x), constraints, variables)


def solve(program: Program, settings: Settings, report: Report) -> Solution:
    model = translate(program)
    problem = cvxpy.Problem(model.objective, model.constraints)
    problem.get_problem_data(cvxpy.HIGHS)  # compiles it, so that the time left is known
    with highs_.reporting(settings, report) as options:
        problem.solve(cvxpy.HIGHS, **options)
    word = _WORDS.get(problem.status, problem.status)
    return highs_.conclude(program, word, problem.solver_stats.extra_stats, model.x)
