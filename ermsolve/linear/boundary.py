"""Move a halfspace off the rows that lie on it. Such rows are wrong, so none loses."""

import math
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Numbers, Signs
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.problem import Problem


def off_the_boundary(
    problem: Problem, kind: LinearClass, X: Numbers, rule: Halfspace
) -> tuple[Halfspace, int]:
    """The rule after nudging one coefficient after another, and its cost. X is lifted."""

    def cost(sides: Signs) -> int:
        return int(problem.weights[sides != problem.y].sum())

    sides, d = exact.signs(X, rule.weights, rule.bias), X.shape[1]
    for j in [d] if kind.bias else sorted(range(d), key=lambda j: not rule.weights[j]):
        if sides.all():
            break
        column = X[:, j] if j < d else np.ones(len(sides))
        push = np.sign(column).astype(np.int8) * (sides == 0)
        for way in sorted((1, -1), key=lambda way: cost(sides + way * push)) if push.any() else ():
            moved = kind.build(*_nudged(X, rule, j, way, column, sides + way * push))
            if not problem.violation(moved):
                rule, sides = moved, sides + way * push
                break
    return rule, cost(sides)


def _nudged(
    X: Numbers, start: Halfspace, j: int, way: int, column: Numbers, wanted: Signs
) -> tuple[list[Fraction], Fraction]:
    coefficients = [*start.weights, start.bias]
    size = max(map(abs, coefficients)) or Fraction(1)
    places, stride = 1 - exact.exponent(size / exact.rational(np.abs(column).max())), 1
    while True:
        *w, b = (c + way * Fraction(10) ** -places * (k == j) for k, c in enumerate(coefficients))
        if (exact.signs(X, w, b) == wanted).all():
            return w, b
        places, stride = places + stride, math.ceil(stride * 1.5)
