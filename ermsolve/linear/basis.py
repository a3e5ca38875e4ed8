"""Changes of a system's basis that lose no labelling."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import TINY
from ermsolve.linear.scaling import scaled_integers
from ermsolve.linear.system import System
from ermsolve.runtime.run import Run

_DEPENDENT = 1e-6  # a column this near the span of the others is replaced by its exact remainder
_NARROW = 32  # columns up to which a checkpoint may rely on the basis, so no effort is spared
_FLOATS = 2e9  # rows times columns squared: a QR factorisation of some tenths of a second
_INTEGERS = 5e6  # products of Python integers in the same time


def recombined(
    system: System, factors: Mapping[int, Mapping[int, Fraction]], centre: bool
) -> System:
    """Take factors[k][j] times column j from each column k, exactly. Drop those that vanish."""
    n = len(system.basis)
    rules = [
        system.coefficients((j == k) - factors[k].get(j, 0) for j in range(n)) for k in factors
    ]
    A, error, basis = system.A.copy(), system.error.copy(), list(system.basis)
    keep = np.ones(n, bool)
    for k, (*w, b), scores in zip(factors, rules, exact.many_scores(system.X, rules), strict=True):
        if column := scaled_integers(*scores, centre):
            values, error[:, k], shift, scale = column
            A[:, k] = values * system.y
            basis[k] = {j: c * scale for j, c in enumerate([*w, b - shift]) if c}
        else:
            keep[k] = False
    return replace(
        system,
        A=np.ascontiguousarray(A[:, keep]),
        error=error[:, keep],
        basis=tuple(vector for vector, kept in zip(basis, keep, strict=True) if kept),
        signs=system.signs[keep],
    )


def independent(system: System, run: Run | None = None) -> System:
    """Drop the free columns that depend on others, and magnify those that nearly do.

    The result reaches the same labellings, but a column may now mix several features. Where that
    would take long, or the run is over, the system comes back as it is.
    """
    (m, n), free = system.A.shape, np.flatnonzero(system.signs == 0)
    late = max(m, n) * n * n > _FLOATS or (run is not None and run.over)
    if not m or not len(free) or (n > _NARROW and late):
        return system
    columns = system.A[:, free]
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), TINY)
    if np.linalg.eigvalsh(columns.T @ columns)[0] > _DEPENDENT**2 * len(free):
        return system
    import flint
    from scipy.linalg import qr

    if system.kind.bias:
        columns[:, -1] *= 2  # so that the bias is the first pivot, and stays
    triangle, order = qr(columns, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > _DEPENDENT).sum())
    strong, weak = np.sort(free[order[:rank]]), np.sort(free[order[rank:]])
    # An exact factor has about `rank` times the digits of the data.
    work = len(weak) * rank * (m + 5 * rank) * (1 + rank / 20)
    if not rank or not len(weak) or (n > _NARROW and work > _INTEGERS):
        return system

    # Fit the weak columns exactly on `rank` rows; what is left of them is zero or tiny.
    pivots = system.exact(qr(system.A[:, strong].T, mode="r", pivoting=True)[1][:rank])
    fit = flint.fmpz_mat(pivots[:, strong].tolist()).solve(flint.fmpz_mat(pivots[:, weak].tolist()))
    factors = {
        k: {j: Fraction(int(fit[i, at].p), int(fit[i, at].q)) for i, j in enumerate(strong)}
        for at, k in enumerate(weak)
    }
    return recombined(system, factors, centre=False)
