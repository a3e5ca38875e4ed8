"""Convex surrogates for the 0-1 loss, minimised over v for rows A with costs."""

from typing import Any

import numpy as np

from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.halfspace.linear.standard import Matrix
from ermsolve.classes.halfspace.search.convex.highs import ENTRY, DenseLP
from ermsolve.classes.halfspace.search.descent.lbfgs import Loss
from ermsolve.runtime.run import Run, brief

_FEW = 2000  # rows that one LP takes in a few hundredths of a second
_FLAT = 1e-9  # a gradient or a row's loss this small moves no weight by a digit that matters
_ITERATIONS = 10_000  # of L-BFGS; well-posed data needs a few hundred


def least_hinge(A: Matrix, costs: Floats, signs: Signs, run: Run) -> tuple[Floats, bool]:
    """The v with the least Σ costs·max(0, 1 - A·v), and whether the search finished.

    HiGHS is slow on many rows, and then cannot be stopped. So a fit to a sample picks the rows
    near the hinge. Of the others, those past it are left out and those short of it are averaged
    into one. That underestimates the loss, except at a v that leaves them all on their sides.
    """
    if len(costs) <= (few := max(_FEW, 10 * len(signs))):
        return _hinge_lp(A, costs, signs, run)
    guess, _ = least_hinge(A[::4], costs[::4], signs, run)
    scores = A @ guess
    short, nearest = scores < 1, np.argsort(np.abs(scores - 1), kind="stable")
    kept = np.zeros(len(costs), bool)
    fresh = nearest[:few]
    while not run.over:
        kept[fresh] = True
        pooled = costs * (short & ~kept)
        mean = pooled @ A / (pooled.sum() or 1)
        rows, weights = _stacked(A[kept], mean), np.append(costs[kept], pooled.sum())
        v, optimal = _hinge_lp(rows, weights, signs, run)
        if not optimal:
            break
        crossed = ~kept & ((A @ v - 1) * np.where(short, 1, -1) > _FLAT)
        if not len(fresh := nearest[crossed[nearest]][:few]):
            return v, True
    return guess, False


def _stacked(A: Matrix, row: Floats) -> Matrix:
    if isinstance(A, np.ndarray):
        return np.vstack([A, row])
    from scipy import sparse

    return sparse.vstack([A, sparse.csr_array(row[None])], format="csr")


def _hinge_lp(A: Matrix, costs: Floats, signs: Signs, run: Run) -> tuple[Floats, bool]:
    """v is the multipliers of the dual, max Σα with Aᵀα = 0 and 0 ≤ α ≤ costs: a small basis."""
    if not A.size or not brief(A.size * ENTRY, run):
        return np.zeros(len(signs)), not A.size
    lp = DenseLP(np.full(len(costs), -1.0), np.zeros(len(costs)), costs, run)
    lp.add(A.T, np.where(signs > 0, -np.inf, 0), np.where(signs < 0, np.inf, 0))
    solution, optimal = lp.solve()
    v = -np.array(solution.row_dual) if solution.dual_valid else np.zeros(len(signs))
    return np.where(v * signs < 0, 0, v), optimal


def least_smooth(loss: Loss, signs: Signs, run: Run) -> tuple[Floats, bool]:
    """The v with the least convex loss, given with its gradient, and whether it finished."""
    from scipy.optimize import Bounds, minimize

    def watch(_: Any) -> None:
        if run.over:
            raise StopIteration

    found = minimize(
        loss,
        np.zeros(len(signs)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)),
        callback=watch,
        options={"gtol": _FLAT, "ftol": 0, "maxiter": _ITERATIONS, "maxcor": 30},
    )
    return found.x, found.status != 1 and not run.over  # 1 is the limit on iterations
