"""Leaps and bounds: one fit with real coefficients excludes a prefix with any of many questions.

The later questions are put in order, the least useful first. The *tail* is the longest start of
that order whose fit, together with the prefix, cannot get below the limit.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ermsolve.classes.risk.search.counts import BLOCK, Rows, members, pack
from ermsolve.classes.risk.search.fit import (
    TOTAL,
    Fit,
    dual_value,
    evaluate,
    sum_error,
    workspace,
)
from ermsolve.classes.risk.search.reals import (
    LANES,
    cholesky,
    dot,
    load,
    routine,
    solve_lower,
    solve_upper,
    splat,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, at, item, muladd, store

WIDEST = 640  # questions in one fit, whose cost grows with their cube
_MOST_STEPS = 16
_RELATIVE, _RIDGE = 1e-11, 1e-14 * TOTAL
_MARGIN = 2e-4 * TOTAL  # by which the quadratic model must clear the limit
_LONGEST = 6.0  # change of a logit in one step; there is no line search
_DECIDED = 0.02  # a row with less risk of the other label is left out if a step would use that up


class Space(NamedTuple):
    packed: Array
    listed: Array
    sums: Array  # for each feature
    factor: Array  # of the Hessian, under pivoting
    gains: Array
    variances: Array
    origin: Array  # of each feature, before pivoting
    table: Array


class Families:
    """One thread's workspace. The features are the intercept, the prefix, and later questions."""

    def __init__(self, rows: Rows) -> None:
        m, n = len(rows.label), min(len(rows.bits), WIDEST + BLOCK)
        self.rows, self._fit = rows, workspace(m, n, dense=False)
        sums, gains, variances = np.zeros((3, n + BLOCK))
        packed, listed = np.zeros(m * (n + BLOCK) // 8, np.uint8), np.zeros(m, np.int32)
        factor, origin, table = np.zeros((n, n)), np.zeros(n, np.int64), np.zeros(256)
        self._space = Space(packed, listed, sums, factor, gains, variances, origin, table)
        self._positive = rows.weight * rows.label
        self._negative = rows.weight - self._positive
        self.work = 0

    def split(
        self, prefix: list[int], later: Array, limit: float, over: Callable[[], bool]
    ) -> tuple[Array, int, float]:
        """Up to WIDEST later questions in order, the length of the tail, and a bound for it."""
        fit, fixed, m = self._fit, len(prefix) + 1, len(self.rows.label)
        features = np.concatenate([[len(self.rows.bits) - 1, *prefix], later])
        fit.positive[:m], fit.negative[:m] = self._positive, self._negative
        n, stride, self.work = _rank(self.rows, self._space, fit, features, fixed, limit)
        best = 0.0
        for _ in range(_MOST_STEPS * (1 + (limit <= 0))):
            if over() or (n == fixed and later.size and limit > 0):
                break
            n, loss, bound, work = _step(
                self.rows, self._space, fit, features, stride, fixed, n, limit
            )
            self.work += work
            best = max(best, bound) if limit <= 0 else bound
            if bound >= limit > 0 or loss - bound < 1e-7 * TOTAL:
                break
        return features[fixed:], n - fixed if best >= limit else 0, best


@bare
def _units(rows: Rows, packed: Array, byte: int):  # type: ignore[no-untyped-def]
    return load(rows.units, LANES * np.int64(item(packed, byte)))


@routine
def _sum_rows(
    rows: Rows, space: Space, stride: int, count: int, values: Array, n: int, out: Array, start: int
) -> int:
    """Set out[start + j] to the listed rows' values with a yes to feature j. Returns the work."""
    packed, listed = space.packed, space.listed
    for first in range(0, n, BLOCK):
        s0 = s1 = s2 = s3 = splat(0.0)
        for k in range(count):
            i = at(listed, k)
            value, byte = item(values, i), i * stride + (first >> 3)
            s0 = muladd(_units(rows, packed, byte), value, s0)
            s1 = muladd(_units(rows, packed, byte + 1), value, s1)
            s2 = muladd(_units(rows, packed, byte + 2), value, s2)
            s3 = muladd(_units(rows, packed, byte + 3), value, s3)
        store(out, start + first, s0)
        store(out, start + first + LANES, s1)
        store(out, start + first + 2 * LANES, s2)
        store(out, start + first + 3 * LANES, s3)
    return count * (n + 2 * BLOCK) // BLOCK


@routine
def _combine(
    rows: Rows, space: Space, stride: int, coefficients: Array, n: int, out: Array
) -> None:
    """Set out = X · coefficients, with a table of the sums for each byte of the packed rows."""
    table = space.table
    for i in range(len(rows.label)):
        out[np.uint64(i)] = 0
    for byte in range((n + 7) >> 3):
        table[0] = 0
        for bit in range(8):
            value = coefficients[8 * byte + bit] if 8 * byte + bit < n else 0.0
            for k in range(1 << bit):
                table[np.uint64(k + (1 << bit))] = item(table, k) + value
        for i in range(len(rows.label)):
            out[np.uint64(i)] += item(table, item(space.packed, i * stride + byte))


@routine
def _derivatives(
    rows: Rows, space: Space, fit: Fit, features: Array, stride: int, n: int
) -> tuple[float, int]:
    """Set the Hessian, and `sums` to the gradient. Returns the loss and the work."""
    m, hessian = len(rows.label), fit.hessian
    _combine(rows, space, stride, fit.coefficients, n, fit.logit)
    loss, work = evaluate(fit, m, 1e-2), m * (n + 60) // 20
    for j in range(n - 1, -1, -1):
        count = members(rows.bits, features[j], features[j], space.listed)
        work += _sum_rows(
            rows, space, stride, count, fit.curvature, j + 1, hessian, j * hessian.shape[1]
        )
    return loss, work + _sum_rows(rows, space, stride, m, fit.moved, n, space.sums, 0) + n**3 // 80


@routine
def _move(rows: Rows, space: Space, fit: Fit, stride: int, n: int) -> None:
    """Set `change` for the step, and take as much of the step as is safe."""
    _combine(rows, space, stride, fit.step, n, fit.change)
    longest = _LONGEST
    for i in range(len(rows.label)):
        if item(fit.curvature, i) > 0:
            longest = max(longest, abs(item(fit.change, i)))
    for j in range(n):
        fit.coefficients[j] += fit.step[j] * (_LONGEST / longest)


@routine
def _rank(
    rows: Rows, space: Space, fit: Fit, features: Array, fixed: int, limit: float
) -> tuple[int, int, int]:
    """Order the later features by a Cholesky factorisation that pivots on the least gain.

    Returns how many features the quadratic model puts above the limit, their stride and the work.
    """
    n, work, factor = len(features), 0, space.factor
    stride = pack(rows, features, n, space.packed, space.listed)
    for j in range(n):
        fit.coefficients[j] = 0
    for _ in range(_MOST_STEPS):
        work += _derivatives(rows, space, fit, features, stride, fixed)[1]
        cholesky(fit.hessian, fixed, _RELATIVE, _RIDGE)
        for j in range(fixed):
            fit.step[j] = -space.sums[j]
        decrement = solve_lower(fit.hessian, fit.step, fixed)
        solve_upper(fit.hessian, fit.step, fixed)
        _move(rows, space, fit, stride, fixed)
        if decrement < 2e-2 * TOTAL:
            break
    loss, more = _derivatives(rows, space, fit, features, stride, n)
    origin, gains, variances, kept = space.origin, space.gains, space.variances, fixed
    for j in range(n):
        origin[j], gains[j] = j, -space.sums[j]
        variances[j] = fit.hessian[j, j] * (1 + 1e-6) + _RIDGE
    for j in range(n):
        best = j
        for i in range(j + 1, n if j >= fixed else 0):
            if gains[i] ** 2 * variances[best] < gains[best] ** 2 * variances[i]:
                best = i
        for k in range(j):
            factor[j, k], factor[best, k] = factor[best, k], factor[j, k]
        features[j], features[best] = features[best], features[j]
        origin[j], origin[best] = origin[best], origin[j]
        gains[j], gains[best] = gains[best], gains[j]
        variances[j], variances[best] = variances[best], variances[j]
        factor[j, j] = scale = 1 / math.sqrt(max(variances[j], _RIDGE))
        fit.step[j] = gains[j] * scale
        loss -= fit.step[j] ** 2 / 2
        kept += j >= fixed and (loss >= limit or limit <= 0)
        for i in range(j + 1, n):
            entry = fit.hessian[max(origin[i], origin[j]), min(origin[i], origin[j])]
            entry -= dot(factor, i * len(factor), factor, j * len(factor), j)
            factor[i, j] = entry = entry * scale
            gains[i] -= entry * fit.step[j]
            variances[i] -= entry * entry
    solve_upper(factor, fit.step, kept)
    stride = pack(rows, features, kept, space.packed, space.listed)
    _move(rows, space, fit, stride, kept)
    return kept, stride, work + more + len(rows.label) * n // 4


@routine
def _step(
    rows: Rows,
    space: Space,
    fit: Fit,
    features: Array,
    stride: int,
    fixed: int,
    n: int,
    limit: float,
) -> tuple[int, float, float, int]:
    """A Newton step, after dropping the last features until the quadratic model reaches the limit.

    Returns the number of features that are left, the loss before, their bound, and the work.
    """
    m, hessian, beta, step = len(rows.label), fit.hessian, fit.coefficients, fit.step
    loss, work = _derivatives(rows, space, fit, features, stride, n)
    cholesky(hessian, n, _RELATIVE, _RIDGE)
    for j in range(n):
        step[j] = -space.sums[j]
    model, kept = loss - solve_lower(hessian, step, n) / 2, n
    for j in range(n):  # Lᵀβ is added, to solve for the new coefficients themselves
        step[j] += beta[j] / hessian[j, j]
        for i in range(j + 1, n):
            step[j] += hessian[i, j] * beta[i]
    # The model understates what separating features are worth, so only a few go in one step.
    while kept > max(fixed, n - 3 - n // 16) and limit > 0 and model < limit + _MARGIN:
        kept -= 1
        model += step[kept] ** 2 / 2
    solve_upper(hessian, step, kept)
    for j in range(n):
        step[j] = (step[j] if j < kept else 0.0) - beta[j]
    _move(rows, space, fit, stride, n)
    for j in range(kept, n):
        beta[j] = 0
    value, residual = dual_value(fit, m), 0.0
    members(rows.bits, features[0], features[0], space.listed)
    work += _sum_rows(rows, space, stride, m, fit.moved, kept, space.sums, 0) + m * (n + 80) // 20
    for j in range(kept):
        residual = max(residual, abs(space.sums[j]))
    for i in range(m):
        weight = fit.positive[i] + fit.negative[i]
        if fit.moved[i] == 0 and fit.curvature[i] < _DECIDED * weight:
            fit.positive[i] = fit.negative[i] = 0
    return kept, loss, value - rows.norm * (residual + sum_error(m)), work
