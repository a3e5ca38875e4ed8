"""The `margin` baseline: the separator with the widest Euclidean margin, in the user's units."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Numbers, Signs
from ermsolve.classes.halfspace.linear.limits import too_large
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.convex import gordan
from ermsolve.classes.halfspace.search.convex.separate import contradiction, separate
from ermsolve.classes.halfspace.search.convex.widest import widest
from ermsolve.classes.halfspace.search.descent import first_rule
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.classes.halfspace.solvers.hinge import Hinge
from ermsolve.core.conflict import Conflict
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, in_time

# Floats are trusted with a margin of at least this share of the largest entry, which rounding then
# moves by about 1e-8 of itself. Narrower margins are found in integers.
_RESOLVED = 1e-7
_TOLERANCE = 1e-7  # how far below the widest a margin from floats may be, relatively
_RANGE = 1e150  # entries from 1 / _RANGE to _RANGE can be multiplied without overflow

Solved: TypeAlias = tuple[list[Fraction], Fraction, float]  # w, b and the margin


class Separator(NamedTuple):
    hypothesis: Halfspace
    margin: float


@dataclass(frozen=True)
class Margin(Solver):
    """The hard-margin support vector machine. `details["margin"]` is its margin.

    Without a separator it gives a conflict and the weights of `hinge`, the limit of a soft margin.
    """

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        first_rule(incumbent := Incumbent(problem, run), run)  # in case time runs out
        found = None if too_large(problem, run) else in_time(run, lambda: max_margin(problem, run))
        if isinstance(found, Separator):
            details = {"margin": found.margin} if math.isfinite(found.margin) else {}
            return Claim(found.hypothesis, loss=0, details=details)
        if found is None:
            return Claim(incumbent.hypothesis, stop=run.stop(False))
        return replace(Hinge().claim(problem, run), conflict=found)


def max_margin(
    problem: Problem, run: Run | None = None, *, bias_in_norm: bool = False
) -> Separator | Conflict | None:
    """The separator with the greatest min y(w·x + b) / |w|, a conflict, or None if `run` is over.

    With `bias_in_norm` the divisor is |(w, b)|, as in the perceptron's bound. Rows of no weight
    are left out. With one label and a bias outside the norm, the margin is infinite.
    """
    kind, run = linear_class(problem), run or Run()
    assert not kind.restrictions()
    system = presolve(problem)
    verdict = contradiction(problem) if system.certain else separate(system, run)
    if not isinstance(verdict, list):
        return verdict
    X, y, d = system.X[:], system.y, system.X.shape[1]
    free = kind.bias and not bias_in_norm
    if free and (y == y[0]).all():
        return Separator(kind.build([Fraction(0)] * d, Fraction(int(y[0]))), math.inf)
    if kind.bias and bias_in_norm:
        X = np.column_stack([X, np.ones(len(X), X.dtype)])
    if not (solved := _in_floats(X, y, free, run) or _in_integers(X, y, free, run)):
        return None
    w, b, margin = solved
    return Separator(kind.build(w[:d], sum(w[d:], b)), margin)


def _in_floats(X: Numbers, y: Signs, free: bool, run: Run) -> Solved | None:
    if not 1 / _RANGE < (largest := np.abs(X).max()) < _RANGE:
        return None
    size, n = float(largest), X.shape[1]
    A = X.astype(np.float64) * (y[:, None] / size)
    groups = [A[y > 0], A[y < 0]] if free else [A]
    v, share = widest(groups, np.zeros(n, np.int8), A.mean(axis=0), run, tolerance=_TOLERANCE / 10)
    lowest = [float((rows @ v).min()) for rows in groups]
    half = sum(lowest) / len(groups)
    if share < 1 - _TOLERANCE or (margin := half / float(np.linalg.norm(v))) < _RESOLVED:
        return None
    w = list(map(exact.rational, v / (half * size)))
    return w, exact.rational(1 - lowest[0] / half), margin * size


def _in_integers(X: Numbers, y: Signs, free: bool, run: Run) -> Solved | None:
    """The same search as `widest`, with one point of the hull after another."""
    integers, scale = exact.integer_column(X.ravel())
    A = integers.reshape(X.shape) * y[:, None].astype(object)
    groups = [A[y > 0], A[y < 0]] if free else [A]
    points, signs = [sum(rows[0] for rows in groups)], np.zeros(X.shape[1], np.int8)
    while verdict := gordan.decide(np.array(points), signs, range(len(points)), run, widest=True):
        v = np.array(verdict[1], object)
        nearest = [rows[np.argmin(rows @ v)] for rows in groups]
        points = [points[i] for i in verdict[0]]
        if sum(nearest) @ v < points[0] @ v:
            points.append(sum(nearest))
            continue
        half = Fraction(points[0] @ v, len(groups))
        margin = float(exact.to_digits((half / scale) ** 2 / (v @ v)).sqrt())
        return [value * scale / half for value in v], 1 - nearest[0] @ v / half, margin
    return None
