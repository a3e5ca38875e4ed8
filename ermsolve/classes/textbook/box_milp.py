"""The MILP for boxes, over the ranks of the values."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from ermsolve.basics.exact import Floats
from ermsolve.classes.textbook.box import Box
from ermsolve.classes.textbook.region_milp import count_mistakes
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation
from ermsolve.programs.program import Builder


def formulate(problem: Problem, *, two_way: bool = False) -> Formulation:
    """Say of each distinct value of each feature whether it is `below` or `above` the box.

    Both blocks list the values feature by feature, in rising order. z[i] = 1 is a mistake.

        minimise    Σ weightᵢ zᵢ
        subject to  below[k] ≥ below[k + 1] and above[k] ≤ above[k + 1]   within a feature
                    zᵢ ≥ below[k] and zᵢ ≥ above[k] for each value k      of a positive row
                    zᵢ + Σ (below[k] + above[k]) ≥ 1 over the values      of a negative row

    All variables are binary and no value enters a coefficient, so there is no big-M and the
    optimum is that of the class. `two_way` adds the rows that make zᵢ = 1 force a mistake.
    """
    values, ranks = zip(*(np.unique(c, return_inverse=True) for c in problem.X.T), strict=True)
    units = [sparse.eye_array(len(column), format="csr") for column in values]
    has = sparse.hstack([unit[rank] for unit, rank in zip(units, ranks, strict=True)])
    steps = sparse.block_diag([unit[1:] - unit[:-1] for unit in units])
    ends = np.cumsum([len(column) for column in values])

    builder = Builder()
    for name, direction in (("below", -1), ("above", 1)):
        builder.binaries(name, int(ends[-1]))
        builder.constrain({name: direction * steps}, lower=0)
    count_mistakes(builder, problem, {"below": has, "above": has}, two_way)

    def read(solution: Mapping[str, Floats]) -> Box:
        within = np.split(solution["below"] + solution["above"] == 0, ends[:-1])
        kept = [column[mask] for column, mask in zip(values, within, strict=True)]
        if not all(map(len, kept)):
            return Box()
        return Box(tuple(column[0] for column in kept), tuple(column[-1] for column in kept))

    return Formulation(problem, builder.build(), read, narrowed=None, two_way=two_way)
