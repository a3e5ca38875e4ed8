"""The MILP for conjunctions."""

from collections.abc import Mapping

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.textbook.conjunction import Conjunction
from ermsolve.classes.textbook.region_milp import count_mistakes
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation
from ermsolve.programs.program import Builder


def formulate(problem: Problem, *, two_way: bool = False) -> Formulation:
    """Choose literals: ones[j] = 1 takes xⱼ, zeros[j] = 1 takes ¬xⱼ, and z[i] = 1 is a mistake.

        minimise    Σ weightᵢ zᵢ
        subject to  zᵢ ≥ each literal that row i contradicts          for positive rows
                    zᵢ + the sum of the literals it contradicts ≥ 1   for negative rows

    All variables are binary, and their settings are exactly the conjunctions, so the optimum is
    that of the class. `two_way` adds the rows that make zᵢ = 1 force a mistake.
    """
    builder = Builder()
    cuts = {"ones": problem.X == 0, "zeros": problem.X == 1}
    for name in cuts:
        builder.binaries(name, problem.X.shape[1])
    count_mistakes(builder, problem, cuts, two_way)

    def read(values: Mapping[str, Floats]) -> Conjunction:
        ones, zeros = (tuple(np.flatnonzero(values[name]).tolist()) for name in cuts)
        return Conjunction(ones, zeros)

    return Formulation(problem, builder.build(), read, narrowed=None, two_way=two_way)
