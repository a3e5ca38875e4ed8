"""The linear program of the realizable case."""

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.formulations.coordinates import Coordinates
from ermsolve.classes.halfspace.linear.presolve import distinct
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation
from ermsolve.programs.program import Builder


def formulate(problem: Problem) -> Formulation:
    """Find w and b with yᵢ(w·xᵢ + b) ≥ 1 in every row of positive weight.

    The objective is zero. The solver sees v and c, the weights and the bias for centred and scaled
    columns; without a bias, each row is scaled too. In exact arithmetic the program is feasible if
    and only if some halfspace makes no mistake. In floating point a tiny margin can make it seem
    infeasible, which is why the solver `lp` checks its verdict.
    """
    rows, _, weights = distinct(problem)
    space = Coordinates.of(problem, rows[weights > 0])
    if others := set(space.kind.restrictions()) - {"nonnegative", "nonpositive"}:
        raise InputError(f"a linear program cannot honour {min(others)}; use the formulation milp")
    builder = Builder()
    lower, upper = np.where(space.lower, -np.inf, 0), np.where(space.upper, np.inf, 0)
    builder.variables("v", len(lower), lower, upper)
    scores = {"v": space.A}
    if space.kind.bias:
        builder.variables("c", 1)
        scores["c"] = space.y[:, None]
    builder.constrain(scores, lower=1)
    narrowed = "halfspaces that make no mistake"
    return Formulation(problem, builder.build(), space.read, narrowed=narrowed, views=space.views())
