"""Move a halfspace off the rows that lie on it. Such rows are wrong, so the loss cannot rise."""

import math
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.problem import Problem

_NUDGED = 1e7  # entries; moving w = 0 off the rows can take a pass over them for each column


def repaired(kind: LinearClass, problem: Problem, rule: Halfspace) -> tuple[Halfspace, int]:
    large = len(problem.y) * len(problem.features) ** 2 >= _NUDGED
    if large and kind.normalise is None and not any(rule.weights):
        return rule, problem.cost(rule)
    return off_the_boundary(problem, rule)


def off_the_boundary(problem: Problem, rule: Halfspace) -> tuple[Halfspace, int]:
    """The rule after nudging one coefficient after another, and its cost.

    Where features are counted, one more is used only to lower the cost or to meet a cap.
    """

    def cost(sides: Signs) -> int:
        return int(problem.weights[sides != problem.y].sum())

    rule = normalised(problem, rule)
    kind, sides, d = linear_class(problem), rule.sides(problem.X), len(rule.weights)
    if kind.bias:
        X, movable = problem.X, [d]
    else:
        X = kind.lift(problem.X)
        touched = np.flatnonzero(X.any(axis=0, where=(sides == 0)[:, None])).tolist()
        movable = sorted(touched, key=lambda j: not rule.weights[j])
    for j in movable:
        if sides.all():
            break
        column = np.ones(len(sides)) if kind.bias else X[:, j]
        push = np.sign(column).astype(np.int8) * (sides == 0)
        for sign in (
            sorted((1, -1), key=lambda sign: cost(sides + sign * push)) if push.any() else ()
        ):
            moved = _divided(problem, _nudged(problem, rule, j, sign, column, sides + sign * push))
            needless = cost(sides + sign * push) == cost(sides) and (
                kind.complexity(moved, problem.features) > kind.complexity(rule, problem.features)
            )
            if not problem.violation(moved) and not (needless and not problem.violation(rule)):
                rule, sides = moved, sides + sign * push
                break
    return rule, cost(sides)


def normalised(problem: Problem, rule: Halfspace) -> Halfspace:
    """The rule with 1 for the weight that the class normalises. A weight of 0 is first raised."""
    j = linear_class(problem).unit_column(problem.features)
    if j is not None and not rule.weights[j]:
        sides, column = rule.sides(problem.X), problem.X[:, j]
        rule = _nudged(problem, rule, j, 1, column, np.where(sides, sides, np.sign(column)))
    return _divided(problem, rule)


def _divided(problem: Problem, rule: Halfspace) -> Halfspace:
    j = linear_class(problem).unit_column(problem.features)
    if j is None or (unit := rule.weights[j]) <= 0:
        return rule
    return Halfspace(tuple(weight / unit for weight in rule.weights), rule.bias / unit)


def _nudged(
    problem: Problem, start: Halfspace, j: int, sign: int, column: Floats, wanted: Signs
) -> Halfspace:
    coefficients = [*start.weights, start.bias]
    size = max(map(abs, coefficients)) or Fraction(1)
    places, stride = 1 - exact.exponent(size / exact.rational(np.abs(column).max() or 1)), 1
    while True:
        *w, b = (
            c + sign * Fraction(10) ** -places if k == j else c for k, c in enumerate(coefficients)
        )
        if ((moved := linear_class(problem).build(w, b)).sides(problem.X) == wanted).all():
            return moved
        places, stride = places + stride, math.ceil(stride * 1.5)
