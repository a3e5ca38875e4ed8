"""Lower bounds on many small logistic regressions at once, for the check of a bound.

Take a cell with weights p and n of the two labels, and any r from -p to n. At every logit z, its
loss is at least r·z plus the entropy of (p + r, n - r). If the r are orthogonal to the design's
columns, the terms r·z cancel, and the entropies add up to a bound. Floats only suggest the r:
they are integers, and both conditions are checked in integers.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, expit

from ermsolve.basics.exact import Floats

SCALE = 2**52  # the total weight, as an integer
_GRID = 2**40  # and for r, so that elimination in floats gives its integers exactly
_ENTROPY_ERROR = 1e-12  # 400 terms below 1, each right to a few units of 1e-16
_CONVERGED = 1e-14  # a Newton decrement
_NEGLIGIBLE = 1e-11, 1e-8  # where rows are separated, r must be 0 and is only small
_MOST_STEPS = 100


@dataclass(frozen=True)
class Regressions:
    """N regressions on c cells and d columns."""

    design: NDArray[np.int64]  # (N, c, d), with entries below 2**8
    signs: Floats  # (N, d): that a coefficient must have, or 0
    negative: NDArray[np.int64]  # (N, c)
    positive: NDArray[np.int64]

    def solve(self, needed: float) -> tuple[Floats, Floats]:
        """Lower bounds on the least losses, and losses that are attained, as shares of SCALE."""
        A = self.design * (self.negative + self.positive > 0)[:, :, None].astype(float)
        n, p = self.negative / SCALE, self.positive / SCALE
        logits, todo = np.zeros(n.shape), np.arange(len(A))
        while len(todo):  # a column whose coefficient has the wrong sign is left out
            coefficients = _newton(A[todo], n[todo], p[todo])
            logits[todo] = _times(A[todo], coefficients)
            excess = self.signs[todo] * coefficients * A[todo].any(axis=1)
            wrong = excess.min(axis=1) < -1e-9
            todo = todo[wrong]
            A[todo, :, excess[wrong].argmin(axis=1)] = 0
        r = n * expit(logits) - p * expit(-logits)
        slack = (n + p) * expit(-np.abs(logits))
        bounds = np.zeros(len(A))
        for negligible in _NEGLIGIBLE:
            todo = np.flatnonzero(bounds < needed)
            moved = _orthogonal(A[todo], np.where(abs(r) < negligible, 0, r)[todo], slack[todo])
            bounds[todo] = self._certified(todo, moved)
        return bounds, _loss(logits, n, p)

    def _certified(self, which: NDArray[np.intp], moved: Floats) -> Floats:
        """All that the bounds rest on. An r that fails is replaced by 0, which cannot."""
        n, p = self.negative[which], self.positive[which]
        r = np.clip(np.nan_to_num(moved), -_GRID, _GRID).astype(np.int64) * (SCALE // _GRID)
        inside = ((-p <= r) & (r <= n)).all(axis=1)  # so the next sums do not overflow
        products = np.einsum("nc,ncd->nd", r, self.design[which])
        # With a coefficient of one sign, it is enough that the terms r·z cannot be negative.
        cancel = ((products == 0) | (self.signs[which] * products > 0)).all(axis=1)
        r[~(inside & cancel)] = 0
        entropies = entr((p + r) / SCALE) + entr((n - r) / SCALE) - entr((p + n) / SCALE)
        return entropies.sum(axis=1) - _ENTROPY_ERROR


def _times(A: Floats, x: Floats) -> Floats:
    return (A @ x[:, :, None])[:, :, 0]


def _loss(logits: Floats, n: Floats, p: Floats) -> Floats:
    curved = np.log1p(np.exp(-np.abs(logits)))
    return ((n + p) * curved + np.maximum(n * logits, -p * logits)).sum(axis=1)


def _newton(A: Floats, n: Floats, p: Floats) -> Floats:
    """The coefficients with the least loss."""
    count, _, d = A.shape
    found, todo, x = np.zeros((count, d)), np.arange(count), np.zeros((count, d))
    for _ in range(_MOST_STEPS):
        logits, columns = _times(A, x), A.transpose(0, 2, 1)
        risk, rest = expit(logits), expit(-logits)
        gradient = _times(columns, n * risk - p * rest)
        hessian = columns * ((n + p) * risk * rest)[:, None] @ A
        hessian += np.eye(d) * (1e-13 * hessian + 1e-18)  # columns may be dependent
        step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
        gain, loss = (gradient * step).sum(axis=1), _loss(logits, n, p)
        long = np.flatnonzero(gain > _CONVERGED)
        while len(long):
            lower = _loss(_times(A[long], x[long] - step[long]), n[long], p[long])
            long = long[(lower > loss[long] - gain[long] / 4) & (gain[long] > _CONVERGED)]
            step[long], gain[long] = step[long] / 2, gain[long] / 2
        going = gain > _CONVERGED
        found[todo] = x = x - step * going[:, None]
        todo, x, A, n, p = (part[going] for part in (todo, x, A, n, p))
        if not len(todo):
            break
    return found


def _orthogonal(A: Floats, r: Floats, slack: Floats) -> Floats:
    """Near r · _GRID, whole numbers that are orthogonal to the columns of A.

    Elimination pivots on the cells with the most slack, which then make up for the others. Those
    become multiples of the determinant, so that the pivots' own values are whole.
    """
    each, determinant = np.arange(len(A)), np.ones(len(A))
    steps: list[tuple[Any, Any]] = []
    for _ in range(A.shape[2]):
        cell = np.where(np.abs(A).max(axis=2) > 1e-7, slack, -1).argmax(axis=1)
        row = A[each, cell]
        column = np.abs(row).argmax(axis=1)
        live = np.abs(row[each, column]) > 1e-7
        pivot = np.where(live, row[each, column], 1)
        factors = A[each, :, column] / pivot[:, None] * live[:, None]
        A, determinant = A - factors[:, :, None] * row[:, None], determinant * pivot
        steps.append((cell, factors))
    multiple = np.maximum(np.rint(np.abs(determinant)), 1)[:, None]
    whole = np.trunc(r * _GRID / multiple) * multiple
    for cell, factors in reversed(steps):
        whole[each, cell] -= np.rint((factors * whole).sum(axis=1))
    return whole
