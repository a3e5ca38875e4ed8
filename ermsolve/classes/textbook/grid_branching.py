"""The best halfspace on a grid, by branch and bound over ranges of its coefficients."""

import math
from typing import NamedTuple

import numpy as np

from ermsolve.basics.exact import EPSILON, TINY, Integers
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.textbook.grid import GridHalfspaces
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run


class _Node(NamedTuple):
    bound: int
    low: Integers  # coefficients, counted in steps
    high: Integers


class _Ball:
    """Bounds for ranges of coefficients. Floats will do, as only certain mistakes are counted."""

    def __init__(self, problem: Problem, kind: GridHalfspaces) -> None:
        self.weights, self.squared = problem.weights, math.floor(1 / kind.step**2)
        A = np.column_stack([problem.X, np.ones(len(problem.y))]) * problem.y[:, None]
        A = np.ldexp(A, -np.frexp(np.abs(A).max(axis=1, keepdims=True))[1])  # no sum overflows
        # A term carries the rounding of x, of the product and of the sum; zeros stay exact.
        error = np.abs(A) * ((3 * A.shape[1] + 4) * EPSILON) + TINY
        error[:, :-1] *= problem.X != 0
        self.parts = np.hstack([np.maximum(A, 0), np.minimum(A, 0), error])
        radius = math.isqrt(self.squared)
        self.reach = np.array([radius] * problem.X.shape[1] + [radius * kind.bias])

    def nodes(self, low: Integers, high: Integers) -> list[_Node]:
        """The part of a range that is in the ball, with the cost of the rows wrong throughout."""
        nearest = np.clip(0, low, high)
        if (spare := self.squared - nearest @ nearest) < 0:
            return []
        room = np.array([math.isqrt(spare + k * k) for k in nearest.tolist()])
        low, high = np.maximum(low, -room), np.minimum(high, room)
        highest = self.parts @ np.concatenate([high, low, np.maximum(high, -low)])
        return [_Node(int(self.weights[highest <= 0].sum()), low, high)]


def solve(problem: Problem, run: Run) -> Claim:
    kind = problem.hypotheses
    assert isinstance(kind, GridHalfspaces)
    ball, best = _Ball(problem, kind), min(kind.fallbacks(problem), key=problem.cost)
    least, stack = problem.cost(best), ball.nodes(-ball.reach, ball.reach)
    while stack and not run.over:
        bound, low, high = stack.pop()
        if bound >= least:
            continue
        middle = (low + high) // 2
        if any(node.bound < least for node in ball.nodes(middle, middle)):
            *w, b = (k * kind.step for k in middle.tolist())
            if (cost := problem.cost(member := Halfspace(tuple(w), b))) < least:
                best, least = member, cost
                run.report(loss=least * problem.unit)
        if (low < high).any():
            split = np.arange(len(low)) == (high - low).argmax()
            halves = ball.nodes(low, np.where(split, middle, high))
            halves += ball.nodes(np.where(split, middle + 1, low), high)
            stack += sorted(halves, key=lambda node: -node.bound)
    bound = min([least, *(node.bound for node in stack)])
    return Claim(best, lower_bound=bound * problem.unit, stop=run.stop(not stack))
