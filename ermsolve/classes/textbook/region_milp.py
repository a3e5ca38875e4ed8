"""The mistakes of a region in a MILP. Each binary variable (a cut) excludes some rows from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import costs
from ermsolve.programs.program import Builder


def count_mistakes(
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
