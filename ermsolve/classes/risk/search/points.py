"""The whole points of one set of questions, by a depth-first branch and bound.

A node fixes the points of the first items, which then share one slope, and leaves the others real.
A *chain* is a node with all its siblings on one side, whose last fixed points rise or fall by 1.
"""

import math
from collections.abc import Sequence

import numpy as np

from ermsolve.classes.risk.search.counts import Rows, label_cells
from ermsolve.classes.risk.search.fit import (
    CONVERGED,
    TOTAL,
    Fit,
    answers_to,
    expand_patterns,
    feature_sum,
    minimise,
    sum_error,
    workspace,
)
from ermsolve.classes.risk.search.reals import LANES, routine, splat
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, muladd, store

_ROUGH = 1e-5 * TOTAL  # the precision of a fit that only guides the search
# A chain is a row of the stack: these entries, the points, and its parent's coefficients.
_DEPTH, _DIRECTION, _INTERCEPT, _POINTS = range(4)


class Points:
    """One thread's workspace for sets of up to `items` questions."""

    def __init__(self, rows: Rows, items: int, most: int) -> None:
        self._rows, self._most, m = rows, most, len(rows.label)
        cells = min(2**items, m)
        self._fit = workspace(cells, items + 2)
        self._cell, self._pattern = np.zeros(m, np.int32), np.zeros(3 * cells, np.int32)
        self._positive = rows.weight * rows.label
        self._negative = rows.weight - self._positive

    def relax(self, chosen: Sequence[int], limit: float) -> tuple[list[int], Array, int]:
        """The set with its strongest questions first, its stack of chains, and the work."""
        fit, size = self._fit, len(chosen)
        work = self._count(chosen)
        expand_patterns(fit, self._cells, size)
        fit.coefficients[:], fit.signs[1 : size + 1] = 0, self._rows.signs[list(chosen)]
        _, bound, more = minimise(fit, self._cells, size + 1, self._rows.norm, limit, _ROUGH)
        order = np.argsort(-np.abs(fit.coefficients[1 : size + 1]), kind="stable")
        real = fit.coefficients[order + 1]
        side = fit.signs[order[0] + 1] or math.copysign(1, real[0])
        chain = np.concatenate([[0, -side, fit.coefficients[0]], [side * self._most] * size, real])
        return [chosen[j] for j in order], chain[None][: int(bound < limit)], work + more

    def start(self, chosen: Sequence[int], stack: Array) -> None:
        self._count(chosen)
        self._signs = self._rows.signs[list(chosen)]
        self._stack = np.zeros((2 * len(chosen) + 2, _POINTS + 2 * len(chosen)))
        self._stack[: len(stack)], self._top = stack, len(stack)

    @property
    def stack(self) -> Array:
        return self._stack[: self._top]

    def advance(
        self, limit: float, tie: float, fewest: int, budget: int
    ) -> tuple[list[int], float, float, int]:
        """Go on to the next points whose loss may be below `limit`, or for so much work.

        For points that add up to less than `fewest`, signs aside, the limit is `tie`. Returns the
        points, if any, with their loss and their bound, and the work.
        """
        found = np.zeros(len(self._signs), np.int64)
        problem = self._fit, self._cells, self._signs, self._most, self._rows.norm
        self._top, loss, bound, work = _advance(
            *problem, self._stack, self._top, limit, tie, fewest, budget, found
        )
        return found.tolist() if found[0] else [], loss, bound, work

    def _count(self, chosen: Sequence[int]) -> int:
        fit, asked = self._fit, np.array(chosen, np.int64)
        self._cells = cells = label_cells(self._rows, asked, len(asked), self._cell, self._pattern)
        fit.pattern[:cells] = self._pattern[:cells]
        fit.positive[: cells + LANES] = np.bincount(self._cell, self._positive, cells + LANES)
        fit.negative[: cells + LANES] = np.bincount(self._cell, self._negative, cells + LANES)
        return 20_000 + len(self._cell) * (len(chosen) + 4)


@bare
def _push(stack: Array, top: int, signs: Array, most: int, value: int) -> int:
    """Keep the chain in row `top` from this value on, unless it has ended. Returns the new top."""
    depth = int(stack[top, _DEPTH])
    value += int(stack[top, _DIRECTION]) * (value == 0)
    stack[top, _POINTS + depth] = value
    return top + (abs(value) <= most and value * signs[depth] >= 0)


@routine
def _set_node(fit: Fit, cells: int, signs: Array, stack: Array, row: int) -> int:
    """Feature 1 is the total of the fixed points, over their L1 norm, which is returned.

    The free items follow, and then the last fixed one, which is no part of the fit.
    """
    size, fixed, stride = len(signs), int(stack[row, _DEPTH]) + 1, fit.x.shape[1]
    norm, slope = 0.0, 0.0
    for j in range(fixed):
        norm += abs(stack[row, _POINTS + j])
        slope += abs(stack[row, _POINTS + size + j])
    for c in range(0, cells, LANES):
        total = splat(0.0)
        for j in range(fixed):
            total = muladd(answers_to(fit.pattern, c, j), stack[row, _POINTS + j], total)
        store(fit.x, c, splat(1.0))
        store(fit.x, stride + c, total / norm)
        for j in range(fixed, size):
            store(fit.x, (j - fixed + 2) * stride + c, answers_to(fit.pattern, c, j))
        store(fit.x, (size - fixed + 2) * stride + c, answers_to(fit.pattern, c, fixed - 1))
    fit.coefficients[0], fit.coefficients[1], fit.signs[1] = stack[row, _INTERCEPT], slope, 1
    for j in range(fixed, size):
        fit.coefficients[j - fixed + 2] = stack[row, _POINTS + size + j]
        fit.signs[j - fixed + 2] = signs[j]
    return int(norm)


@routine
def _branch(
    fit: Fit, signs: Array, most: int, stack: Array, row: int, top: int, slope: float
) -> int:
    """Push two chains for the next item of the node in `row`, the more promising one last."""
    size, fixed = len(signs), int(stack[row, _DEPTH]) + 1
    ratio = fit.coefficients[2] / (slope + 1e-30)
    low, high = (1 if signs[fixed] > 0 else -most), (-1 if signs[fixed] < 0 else most)
    ratio = max(float(low), min(float(high), ratio))
    nearest = math.floor(ratio + 0.5)
    side = 1 if nearest >= ratio else -1
    for direction, value in (-side, nearest - side), (side, nearest):
        stack[top, _DEPTH], stack[top, _DIRECTION] = fixed, direction
        stack[top, _INTERCEPT] = fit.coefficients[0]
        for j in range(size):
            stack[top, _POINTS + j] = points = stack[row, _POINTS + j]
            real = points * slope if j < fixed else fit.coefficients[j - fixed + 2]
            stack[top, _POINTS + size + j] = real
        top = _push(stack, top, signs, most, value)
    return top


@routine
def _advance(
    fit: Fit,
    cells: int,
    signs: Array,
    most: int,
    norm: float,
    stack: Array,
    top: int,
    limit: float,
    tie: float,
    fewest: int,
    budget: int,
    found: Array,
) -> tuple[int, float, float, int]:
    size, work, node = len(signs), 0, len(stack) - 1
    while top and work < budget:
        top -= 1
        for j in range(stack.shape[1]):
            stack[node, j] = stack[top, j]
        depth, direction = int(stack[node, _DEPTH]), int(stack[node, _DIRECTION])
        value, free = int(stack[node, _POINTS + depth]), size - depth - 1
        total = _set_node(fit, cells, signs, stack, node)
        own = tie if total + free < fewest else limit
        loss, bound, more = minimise(fit, cells, free + 2, norm, own, _ROUGH if free else CONVERGED)
        bound, work = max(bound, 0.0), work + more + cells * size // 8
        # The same dual point bounds the siblings, if their further points can only add to it.
        residual = direction * feature_sum(fit.x, free + 2, fit.moved, cells) - sum_error(cells)
        beyond = max(bound + norm * min(residual, 0.0), 0.0)
        if beyond < (tie if total - abs(value) + 1 + free < fewest else limit):
            top = _push(stack, top, signs, most, value + direction)
        if bound < own and free:
            top = _branch(fit, signs, most, stack, node, top, fit.coefficients[1] / total)
        elif bound < own:
            for j in range(size):
                found[j] = stack[node, _POINTS + j]
            return top, loss, bound, work
    return top, math.inf, math.inf, work
