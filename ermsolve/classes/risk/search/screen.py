"""A bound for a prefix with any two more questions, from one Newton step at the prefix's fit.

The step moves each cell's risk p by p (1 - p) t, where t is the change of its logit. If that uses
at most a share τ < 1 of the way to 0 or 1, the moved risks are a dual point, and the loss falls by
at most (1/2 + τ/6 + τ²/3) times the Newton decrement squared. Eight last questions go at once.
"""

from typing import Any, NamedTuple

import numpy as np

from ermsolve.classes.risk.search.fit import (
    ALLOWANCE,
    TOTAL,
    Fit,
    combine,
    evaluate,
    newton_step,
    risks,
    sum_error,
)
from ermsolve.classes.risk.search.reals import LANES, load, routine, splat
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    Array,
    absolute,
    convert,
    greater,
    item,
    less_equal,
    maximum,
    muladd,
    reduce_max,
    store,
    where,
)

_LONGEST = 64.0  # L1 norm of a step, which τ is made to limit, since rounding errors grow with it
PRECISION = 1e-6 * TOTAL  # of the prefix's fit. A cell with about so little loss is left out
# The rows of `Screen.terms`. From _PROJECTION on they hold L⁻¹ Xᵀ D x, for the prefix's factor L.
_GRADIENT, _VARIANCE, _RISE, _FALL, _PROJECTION = range(5)


class Screen(NamedTuple):
    risk: Array  # of each cell of the prefix
    safety: Array  # 1 - risk
    metric: Array  # risk · safety, or 0 for a cell that is left out
    terms: Array  # (_PROJECTION + features, questions)
    weights: Array  # (cells, LANES): of the rows that say yes
    regression: Array  # (features, LANES): of the questions on the prefix


def new_screen(cells: int, features: int, width: int) -> Screen:
    risk, safety, metric = np.zeros((3, cells + LANES))
    terms, weights = np.zeros((_PROJECTION + features, width)), np.zeros((cells, LANES))
    return Screen(risk, safety, metric, terms, weights, np.zeros((features, LANES)))


@bare
def _ridge(cells: int, n: int) -> float:
    """More than all rounding in the Hessian and its factor, which thus stays positive definite."""
    return 4 * (n + 2) * sum_error(cells + 4 * n)


@routine
def anchor(screen: Screen, fit: Fit, cells: int, n: int, norm: float) -> tuple[float, float, float]:
    """Take the prefix's own step. Returns its loss less allowances, its decrement squared and τ."""
    size = combine(fit.x, fit.coefficients, n, fit.logit, cells)
    for c in range(0, cells, LANES):
        p, q, _ = risks(load(fit.logit, c))
        store(screen.risk, c, p)
        store(screen.safety, c, q)
    for c in range(cells):
        if fit.positive[c] * screen.safety[c] + fit.negative[c] * screen.risk[c] < 4 * PRECISION:
            fit.positive[c] = fit.negative[c] = screen.risk[c] = screen.safety[c] = 0
        screen.metric[c] = screen.risk[c] * screen.safety[c]
    loss, length = evaluate(fit, cells, 0.0), 0.0
    for j in range(n):
        fit.signs[j] = 0
    decrement = newton_step(fit, cells, n, 0.0, _ridge(cells, n))
    combine(fit.x, fit.step, n, fit.change, cells)
    shares = splat(0.0)
    for c in range(0, cells, LANES):
        shares = maximum(shares, absolute(load(fit.change, c)))
    for j in range(n):
        size += abs(fit.coefficients[j])
        length += abs(fit.step[j])
    residual = 2 * _ridge(cells, n) * _LONGEST
    loss -= ALLOWANCE + residual * (norm + size + _LONGEST)
    return loss, decrement, max(reduce_max(shares), length / _LONGEST)


@bare
def weights_at(table: Array, index: int) -> Any:
    return convert(load(table, index), np.float64)


@routine
def describe(
    screen: Screen, fit: Fit, cells: int, n: int, slots: Array, table: Array, width: int
) -> None:
    """Set the terms of each question. Cell c has its negatives in row slots[c] of the table."""
    terms, stride, x = screen.terms, screen.terms.shape[1], fit.x
    regression, factor = screen.regression, fit.hessian
    for b in range(0, width, LANES):
        gradient = splat(0.0)
        for c in range(cells):
            place = item(slots, c) * width + b
            negative, positive = weights_at(table, place), weights_at(table, place + width)
            gradient = (
                gradient + positive * item(screen.safety, c) - negative * item(screen.risk, c)
            )
            store(screen.weights, LANES * c, positive + negative)
        variance = splat(_ridge(cells, n))
        for j in range(n):
            total = splat(0.0)
            for c in range(cells):
                scale = item(screen.metric, c) * item(x, j * x.shape[1] + c)
                total = muladd(load(screen.weights, LANES * c), scale, total)
            gradient = gradient - total * fit.step[j]
            if j == 0:
                variance = variance + total
            for k in range(j):
                total = total - load(regression, LANES * k) * factor[j, k]
            total = total * factor[j, j]
            variance = variance - total * total
            store(regression, LANES * j, total)
            store(terms, (_PROJECTION + j) * stride + b, total)
        length = splat(1.0)
        for j in range(n - 1, -1, -1):
            total = load(regression, LANES * j)
            for k in range(j + 1, n):
                total = total - load(regression, LANES * k) * factor[k, j]
            store(regression, LANES * j, total * factor[j, j])
            length = length + absolute(total * factor[j, j])
        rise = fall = length * (1 / _LONGEST)
        for c in range(cells):
            no = splat(0.0)  # the change of the logit of a row that says no, for a coefficient of 1
            for j in range(n):
                no = muladd(load(regression, LANES * j), -item(x, j * x.shape[1] + c), no)
            yes = where(greater(load(screen.weights, LANES * c), 0.0), no + 1.0, no)
            p, q = item(screen.risk, c), item(screen.safety, c)
            rise = maximum(rise, maximum(yes * p, no * -q))
            fall = maximum(fall, maximum(yes * q, no * -p))
        store(terms, _GRADIENT * stride + b, gradient)
        store(terms, _VARIANCE * stride + b, variance)
        store(terms, _RISE * stride + b, rise)
        store(terms, _FALL * stride + b, fall)


@bare
def excluded(
    screen: Screen, n: int, a: int, b: int, gram: Any, decrement: float, share: float, room: float
) -> int:
    """The mask of the questions from b on that, with question a, gain no more than `room`."""
    terms, stride = screen.terms, screen.terms.shape[1]
    for j in range(_PROJECTION, _PROJECTION + n):
        gram = muladd(load(terms, j * stride + b), -item(terms, j * stride + a), gram)
    inverse, first = 1 / item(terms, _VARIANCE * stride + a), item(terms, _GRADIENT * stride + a)
    ratio = gram * inverse
    variance = load(terms, _VARIANCE * stride + b) - ratio * gram
    gradient = load(terms, _GRADIENT * stride + b) - ratio * first
    step_b = gradient / variance
    step_a = first * inverse - ratio * step_b
    rise, fall = item(terms, _RISE * stride + a), item(terms, _FALL * stride + a)
    tau = maximum(step_a * rise, step_a * -fall) + share
    rises, falls = load(terms, _RISE * stride + b), load(terms, _FALL * stride + b)
    tau = tau + maximum(step_b * rises, step_b * falls * -1.0)
    squared = muladd(gradient, step_b, first * first * inverse + decrement)
    gain = squared * muladd(muladd(tau, 1 / 3, 1 / 6), tau, 0.5)
    return int(less_equal(tau, 0.999) & less_equal(gain, room))
