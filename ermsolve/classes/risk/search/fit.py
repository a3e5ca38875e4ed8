"""Logistic regression on a few cells by Newton's method, with a rigorous bound from its dual.

A cell has positive and negative weight. Moving an amount μ from its negatives to its positives
gives, for every logit z, loss ≥ entropy(positive + μ, negative - μ) + μ z. The sum of μ z over the
cells is the coefficients times the *residual* Xᵀμ, which a Newton step makes nearly zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ermsolve.classes.risk.search.reals import (
    LANES,
    cholesky,
    exp,
    load,
    log,
    padded,
    routine,
    solve_lower,
    solve_upper,
    splat,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    Array,
    absolute,
    bit_and,
    convert,
    greater,
    item,
    maximum,
    minimum,
    muladd,
    reduce_add,
    reduce_max,
    shift_right,
    store,
    where,
    zeros,
)

TOTAL = 2.0**30  # the weights are scaled to add up to between half of this and this
STEEPEST = 44  # a greater slope lowers a loss by at most exp(-22) of the total weight
ALLOWANCE = TOTAL * 2.0**-28  # taken off every bound, for that and for the rounding of exp and log
CONVERGED = TOTAL * 1e-10  # a Newton decrement
EPSILON = 2.0**-52
_MOST_STEPS = 150
_DAMPING = 1e-3  # least curvature for each unit of gradient, so that a misfit cell's step is finite


class Fit(NamedTuple):
    """A workspace. Feature 0 is the intercept, and every feature lies between -1 and 1."""

    x: Array  # (features, cells)
    pattern: Array  # of each cell: bit j is its answer to question j
    positive: Array
    negative: Array
    logit: Array
    moved: Array  # μ
    curvature: Array
    change: Array  # of the logits, in a step
    signs: Array  # of each coefficient: 1 if it is ≥ 0, -1 if ≤ 0, else 0
    coefficients: Array
    step: Array
    hessian: Array


def workspace(cells: int, features: int, dense: bool = True) -> Fit:
    cells, width = (cells // LANES + 2) * LANES, (features // 32 + 1) * 32
    x, pattern = zeros((features * dense, cells)), zeros((cells,), np.int32)
    by_cell, by_feature = zeros((6, cells)), zeros((3, width))
    return Fit(x, pattern, *by_cell, *by_feature, zeros((features, width)))  # type: ignore[call-arg]


def largest_norm(items: int, points: int) -> float:
    """Of the intercept and the items' coefficients in L1, when the slope is at most STEEPEST."""
    return float((2 * items + 3) * points * STEEPEST)


@bare
def clear_padding(fit: Fit, cells: int) -> None:
    store(fit.positive, cells, splat(0.0))
    store(fit.negative, cells, splat(0.0))


@bare
def answers_to(pattern: Array, cell: int, question: int) -> Any:
    return convert(bit_and(shift_right(load(pattern, cell), question), 1), np.float64)


@routine
def expand_patterns(fit: Fit, cells: int, questions: int) -> None:
    for c in range(0, cells, LANES):
        store(fit.x, c, splat(1.0))
        for j in range(questions):
            store(fit.x, (j + 1) * fit.x.shape[1] + c, answers_to(fit.pattern, c, j))


@bare
def risks(z: Any) -> tuple[Any, Any, Any]:
    """The risk and its complement, each to full relative precision, and 1 + exp(-|z|)."""
    odds = exp(maximum(absolute(z) * -1.0, -60.0))
    high = 1.0 / (odds + 1.0)
    up = greater(z, 0.0)
    return where(up, high, odds * high), where(up, odds * high, high), odds + 1.0


@routine
def evaluate(fit: Fit, cells: int, damping: float) -> float:
    """The loss of the logits. Each cell's gradient goes to `moved`, and its curvature is set."""
    loss = splat(0.0)
    for c in range(0, cells, LANES):
        z, positive, negative = load(fit.logit, c), load(fit.positive, c), load(fit.negative, c)
        p, q, normaliser = risks(z)
        weight, gradient = positive + negative, negative * p - positive * q
        loss = loss + weight * log(normaliser) + maximum(z * negative, z * positive * -1.0)
        store(fit.moved, c, gradient)
        store(fit.curvature, c, maximum(weight * p * q, absolute(gradient) * damping))
    return float(reduce_add(loss))


@bare
def _x_log_x(x: Any) -> Any:
    return x * log(x + 1e-30)


@routine
def entropy(positive: Array, negative: Array, cells: int) -> float:
    """The least loss of any function of the cell, less the allowance."""
    total = splat(0.0)
    for c in range(0, cells, LANES):
        p, n = load(positive, c), load(negative, c)
        total = total + _x_log_x(p + n) - _x_log_x(p) - _x_log_x(n)
    return float(reduce_add(total)) - ALLOWANCE


@routine
def dual_value(fit: Fit, cells: int) -> float:
    """Take the step's `change` into `moved`, and return the entropy of the moved weights."""
    total = splat(0.0)
    for c in range(0, cells, LANES):
        p, n = load(fit.positive, c), load(fit.negative, c)
        moved = muladd(load(fit.curvature, c), load(fit.change, c), load(fit.moved, c))
        moved = minimum(maximum(moved, p * -1.0), n)
        store(fit.moved, c, moved)
        total = total + _x_log_x(p + n) - _x_log_x(p + moved) - _x_log_x(n - moved)
    return float(reduce_add(total)) - ALLOWANCE


@bare
def sum_error(terms: int) -> float:
    """Of a sum of so many products of a weight and a feature, in any order."""
    return (terms + 8) * EPSILON * TOTAL


@bare
def feature_sum(x: Array, j: int, values: Array, cells: int) -> float:
    total = splat(0.0)
    for c in range(0, cells, LANES):
        total = muladd(load(x, j * x.shape[1] + c), load(values, c), total)
    return float(reduce_add(total))


@routine
def combine(x: Array, coefficients: Array, n: int, out: Array, cells: int) -> float:
    """Set out = X · coefficients, and return its largest magnitude."""
    largest = splat(0.0)
    for c in range(0, cells, LANES):
        total = splat(0.0)
        for j in range(n):
            total = muladd(load(x, j * x.shape[1] + c), item(coefficients, j), total)
        store(out, c, total)
        largest = maximum(largest, absolute(total))
    return float(reduce_max(largest))


@routine
def newton_step(fit: Fit, cells: int, n: int, relative: float, ridge: float) -> float:
    """Set `step` and the Hessian's factor, and return the Newton decrement squared.

    A coefficient at zero is held there if the gradient or the step would give it the wrong sign.
    """
    x, hessian, step, held = fit.x, fit.hessian, fit.step, 0
    while True:
        for j in range(n):
            step[j] = -feature_sum(x, j, fit.moved, cells)
            held |= _is_blocked(fit, j) << j
            for c in range(0, cells, LANES):
                store(fit.change, c, load(x, j * x.shape[1] + c) * load(fit.curvature, c))
            for k in range(j + 1):
                free = k == j or not (held >> j | held >> k) & 1
                hessian[j, k] = feature_sum(x, k, fit.change, cells) if free else 0.0
            step[j] *= 1 - (held >> j & 1)
        cholesky(hessian, n, relative, ridge)
        decrement, before = solve_lower(hessian, step, n), held
        solve_upper(hessian, step, n)
        for j in range(n):
            held |= _is_blocked(fit, j) << j
        if held == before:
            return decrement


@bare
def _is_blocked(fit: Fit, j: int) -> int:
    return int(fit.coefficients[j] == 0 and fit.signs[j] * fit.step[j] < 0)


@bare
def _dual_bound(fit: Fit, cells: int, n: int, norm: float) -> float:
    value, worst = dual_value(fit, cells), 0.0
    for j in range(n):
        residual = feature_sum(fit.x, j, fit.moved, cells)
        worst = max(worst, -fit.signs[j] * residual if fit.signs[j] else abs(residual))
    return value - norm * (worst + sum_error(padded(cells) // LANES))


@routine
def minimise(
    fit: Fit, cells: int, n: int, norm: float, limit: float, precision: float
) -> tuple[float, float, int]:
    """Improve `coefficients` until the bound reaches `limit`, or the loss is below it and settled.

    Returns the loss, the bound that `moved` gives for coefficients of at most this L1 `norm`, and
    the work. Far from `limit` the bound is not worked out, and is -inf.
    """
    beta, step = fit.coefficients, fit.step
    loss, bound, work = TOTAL * math.log(2), -math.inf, 0
    for j in range(n):
        step[j] = beta[j]  # so that a start that is worse than all zeros is shortened too
    for _ in range(_MOST_STEPS):
        work += 20 + padded(cells) * (n + 6) // 12
        largest = combine(fit.x, beta, n, fit.logit, cells)
        trial = evaluate(fit, cells, _DAMPING)
        if not trial <= loss + CONVERGED / 100:
            for j in range(n):
                step[j] /= 2
                beta[j] -= step[j]
            bound = -math.inf
            continue
        work += n * n * (padded(cells) + 60) // 40
        loss, decrement = trial, newton_step(fit, cells, n, 1e-14, 1e-16 * TOTAL)
        longest = combine(fit.x, step, n, fit.change, cells)
        hopeful = loss - decrement / 2 >= limit or decrement < CONVERGED
        bound = _dual_bound(fit, cells, n, norm) if hopeful else -math.inf
        if bound >= limit or (loss < limit and decrement < precision):
            break
        if decrement < CONVERGED and (loss - bound < 2 * ALLOWANCE or decrement < 1e-6 * CONVERGED):
            break
        scale = min(1.0, (largest + 10) / (longest + 1e-30))
        for j in range(n):
            if (beta[j] + scale * step[j]) * fit.signs[j] < 0:
                scale = -beta[j] / step[j] * (1 + 1e-12)  # as far as its sign allows
        for j in range(n):
            new = beta[j] + scale * step[j]
            new = 0.0 if new * fit.signs[j] < 0 else new
            step[j], beta[j] = new - beta[j], new
    return loss, bound, work
