"""The MILPs for boxes and conjunctions. Each binary variable (a cut) excludes some rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.classes.textbook.box import Box
from ermsolve.classes.textbook.conjunction import Conjunction
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, Values, costs
from ermsolve.programs.program import Builder


def box(problem: Problem, *, two_way: bool = False) -> Formulation:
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
    _count_mistakes(builder, problem, {"below": has, "above": has}, two_way)

    def read(solution: Values) -> Box:
        within = np.split(solution["below"] + solution["above"] == 0, ends[:-1])
        kept = [column[mask] for column, mask in zip(values, within, strict=True)]
        if not all(map(len, kept)):
            return Box()
        return Box(tuple(column[0] for column in kept), tuple(column[-1] for column in kept))

    return Formulation(problem, builder.build(), read, narrowed=None, two_way=two_way)


def conjunction(problem: Problem, *, two_way: bool = False) -> Formulation:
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
    _count_mistakes(builder, problem, cuts, two_way)

    def read(values: Values) -> Conjunction:
        ones, zeros = (tuple(np.flatnonzero(values[name]).tolist()) for name in cuts)
        return Conjunction(ones, zeros)

    return Formulation(problem, builder.build(), read, narrowed=None, two_way=two_way)


def _count_mistakes(
    builder: Builder, problem: Problem, cuts: Mapping[str, Any], two_way: bool
) -> None:
    """Add z and its cost. `cuts[name][i, k]` is 1 if that variable, when set, excludes row i."""
    check_switch("two_way", two_way)
    m, y = len(problem.y), problem.y.astype(float)
    builder.binaries("z", m, cost=costs(problem))
    blocks = {name: sparse.csr_array(block, dtype=float) for name, block in cuts.items()}
    # Row i is outside if out = 1, where out is z for a positive row and 1 - z for a negative one.
    out, constant = sparse.diags_array(y, format="csr"), (1 - y) / 2

    rows = np.flatnonzero((y < 0) | two_way)  # out ≤ the sum of its cuts
    sums = {name: block[rows] for name, block in blocks.items()}
    builder.constrain({**sums, "z": -out[rows]}, lower=constant[rows])

    for name, block in blocks.items():  # out ≥ each of its cuts
        i, k = block.nonzero()
        i, k = (index[(y[i] > 0) | two_way] for index in (i, k))
        each = sparse.eye_array(block.shape[1], format="csr")[k]
        builder.constrain({name: each, "z": -out[i]}, upper=constant[i])
