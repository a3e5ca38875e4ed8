"""Newton's method on smooth losses, for rows of unit length."""

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.runtime.run import Run

_FLAT = 1e-14  # a smaller share of the largest eigenvalue is rounding noise
_RIDGE = 1e-4  # keeps logistic regression finite on separable rows
_DAMPING = 0.03  # the least curvature, as a share of the slope, so that steps stay near


def unit(vectors: Floats) -> Floats:
    """Each row, or one vector, at length 1. Zero stays zero."""
    lengths = np.sqrt(np.einsum("...j,...j", vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)


def whitening(A: Floats, run: Run) -> Floats:
    """A basis in which the rows, once at length 1, point about evenly in all directions."""
    basis = np.eye(A.shape[1])
    for _ in range(3):
        if run.over:
            break
        rows = unit(A @ basis)
        values, vectors = np.linalg.eigh(rows.T @ rows)
        basis = basis @ (vectors / np.sqrt(np.maximum(values / (values[-1] or 1), _FLAT)))
    return basis


def logistic(rows: Floats, weights: Floats, run: Run) -> Floats:
    """Roughly the direction of logistic regression. On few columns this beats L-BFGS in time."""
    v = np.zeros(rows.shape[1])
    ridge = _RIDGE * weights.mean() * np.eye(len(v))
    for _ in range(5):
        if run.over:
            break
        wrong = 0.5 - 0.5 * np.tanh(rows @ v / 2)
        hessian = (rows.T * (weights * wrong * (1 - wrong))) @ rows + ridge
        v += np.linalg.solve(hessian, (weights * wrong) @ rows - ridge @ v)
    return unit(v)


def sharpen(rows: Floats, weights: Floats, v: Floats, widths: Floats, run: Run) -> Floats:
    """Continuation: follow a maximum of Σ weight · tanh(a·v / width) on the unit sphere."""
    n = len(v)
    for width in widths:
        z = rows @ v / width
        near = np.flatnonzero(np.abs(z) < 4)
        if len(near) < 2 * n or run.over:
            break
        band, t = rows.take(near, axis=0), np.tanh(z[near])
        band -= np.outer(band @ v, v)
        slope = weights[near] * (1 - t * t)
        # Taking curvatures by their size turns Newton's step uphill at a saddle too.
        values, vectors = np.linalg.eigh((band.T * (2 * slope * t)) @ band)
        curvatures = np.abs(values) + _DAMPING * slope.sum() / n
        step = vectors @ ((slope @ band) @ vectors / curvatures) * width
        gain = weights @ np.tanh(z)
        for length in (1, 0.3, 0.1):
            trial = unit(v + length * step)
            if weights @ np.tanh(rows @ trial / width) > gain:
                v = trial
                break
    return v
