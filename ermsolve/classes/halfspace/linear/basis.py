"""Changes of a system's basis that lose no labelling."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import TINY
from ermsolve.classes.halfspace.linear.scaling import scaled_integers
from ermsolve.classes.halfspace.linear.system import System
from ermsolve.core.equal import Rows
from ermsolve.runtime.run import Run, brief, in_time

_DEPENDENT = 1e-6  # a column this near the span of the others is replaced by its exact residual
_NARROW = 32  # columns up to which a checkpoint may rely on the basis, so no step is skipped
_LONGEST = 5  # seconds for a call that cannot be interrupted, and that the run can do without
_NOISE = 1e-9  # a smaller entry of a unit vector is taken for rounding, which is only a guess
# Seconds for a step of a factorisation, for a bit of an exact solve, and for a fraction.
_FLOAT, _BIT, _FRACTION = 2e-10, 5e-10, 1e-5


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
    for k, (*w, b), scores in zip(
        factors, rules, exact.many_scores(system.X[:], rules), strict=True
    ):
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
    would take long, or the run ends first, the system comes back as it is.
    """
    run = run or Run()
    # In few columns nothing but the end of the run may change the basis.
    share = run if system.A.shape[1] <= _NARROW else run.part(run.remaining / 4)
    return in_time(share, lambda: _independent(system, run)) or system


def _independent(system: System, run: Run) -> System | None:
    (m, n), free = system.A.shape, np.flatnonzero(system.signs == 0)

    def affordable(seconds: float) -> bool:
        return n <= _NARROW or brief(seconds, run, _LONGEST)

    if not m or not len(free) or not affordable(m * n * min(m, n) * _FLOAT):
        return None
    if m >= len(free):
        gram = (system.A.T @ system.A)[np.ix_(free, free)]
        lengths = np.sqrt(np.maximum(np.diag(gram), TINY))
        if np.linalg.eigvalsh(gram / lengths / lengths[:, None])[0] > _DEPENDENT**2 * len(free):
            return None
    with run.off_the_clock():
        import flint
        from scipy.linalg import qr

    columns = system.A[:, free]
    lengths = np.maximum(np.linalg.norm(columns, axis=0), TINY)
    columns /= lengths
    if system.kind.bias:
        columns[:, -1] *= 2  # so that the bias is the first pivot, and stays
    triangle, order = qr(columns, mode="r", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > _DEPENDENT).sum())
    strong, weak = np.sort(free[order[:rank]]), np.sort(free[order[rank:]])
    if not rank or not len(weak):
        return None
    if n > max(m, _NARROW) and _spanning(system, strong, free, run):
        keep = np.setdiff1d(np.arange(n), weak)
        A, error, signs = system.A.take(keep, axis=1), system.error[:, keep], system.signs[keep]
        basis = tuple(system.basis[k] for k in keep)
        return replace(system, A=A, error=error, basis=basis, signs=signs)
    if not affordable(len(weak) * n * _FRACTION):
        return None

    # Fit the weak columns exactly on `rank` rows; what is left of them is zero or tiny.
    pivots = system.exact(qr(system.A[:, strong].T, mode="r", pivoting=True)[1][:rank])
    if not affordable(rank**3 * len(weak) * np.abs(pivots).max().bit_length() * _BIT):
        return None
    fit = flint.fmpz_mat(pivots[:, strong].tolist()).solve(flint.fmpz_mat(pivots[:, weak].tolist()))
    factors = {
        k: {j: Fraction(int(fit[i, at].p), int(fit[i, at].q)) for i, j in enumerate(strong)}
        for at, k in enumerate(weak)
    }
    return recombined(system, factors, centre=False)


def _spanning(system: System, strong: Rows, free: Rows, run: Run) -> bool:
    """Whether the strong columns provably span the free ones, with no solve for each of the others.

    They do if they are independent, and the free columns' rank is no higher. That is shown
    exactly, on just the rows that take part in a dependence.
    """
    import flint

    columns = system.A[:, strong]
    U, values, _ = np.linalg.svd(columns)
    # No singular value moves by more than the norm of the error; _NOISE is far above the rounding.
    if not values[-1] > np.linalg.norm(system.error[:, strong]) + _NOISE * values[0]:
        return False
    if not (missing := len(U) - len(strong)):
        return True
    rows = np.flatnonzero(np.abs(U[:, -missing:]).max(axis=1) > _NOISE)
    entries = system.exact(rows)[:, free]
    bits = np.abs(entries).max().bit_length()
    if not brief(len(rows) ** 2 * (len(rows) ** 2 + len(free)) * bits * _BIT, run, _LONGEST):
        return False
    matrix = flint.fmpz_mat(entries.tolist())
    return (matrix * matrix.transpose()).rank() <= len(rows) - missing
