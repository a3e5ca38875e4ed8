"""The `perceptron` solver: w ← w + y·x at each mistake."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Numbers
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.solvers.base import Solver, linear_only


@dataclass(frozen=True)
class Perceptron(Solver):
    """Go round the rows in order from w = 0, and add y·(x, 1) at each mistake.

    It returns the best weights that it saw. It cannot tell slow from non-separable, so it
    either separates the rows or stops at a limit. `details["updates"]` counts the updates.

    Parameters
    ----------
    max_updates : int
        `math.inf` goes on until the time limit.
    trace : bool
        List the row of each update in `details["trace"]`.
    """

    max_updates: float = 1_000_000
    trace: bool = False

    def __post_init__(self) -> None:
        most = self.max_updates
        if not (isinstance(most, Real) and most >= 0 and (most == math.inf or not most % 1)):
            raise InputError(f"max_updates must be a whole number, 0 or more, not {most!r}")
        check_switch("trace", self.trace)

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem)

    def load(self, problem: Problem) -> None:
        from ermsolve.search.convex import perceptron

        perceptron.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        from ermsolve.search.convex.perceptron import Walk

        kind, rows = problem.hypotheses, np.flatnonzero(problem.weights)
        assert isinstance(kind, LinearClass)
        X, y, weights = kind.lift(problem.X[rows]), problem.y[rows], problem.weights[rows]
        points, unit = _floats(np.column_stack([X, np.full(len(X), int(kind.bias))]))
        # Floats add whole weights exactly up to 2**53; larger ones only rank the weights seen.
        costs = np.maximum(weights // (1 + int(weights.max()) // 2**53), 1).astype(np.float64)
        walk = Walk(points * y[:, None], costs)
        trace: list[int] = []
        best, least, seen = _hypothesis(kind, walk.best, unit), weights.sum(), walk.best_cost
        wrong = np.arange(len(X))
        while least and walk.updates < self.max_updates and not run.over:
            if missed := walk.clean:
                updated = wrong[[np.searchsorted(wrong, walk.row) % len(wrong)]]
                walk.correct(int(updated[0]))
            else:
                updated = walk.advance(self.max_updates - walk.updates)
            trace += rows[updated].tolist() if self.trace else []
            if missed or walk.best_cost < seen:
                latest, seen = _hypothesis(kind, walk.best, unit), walk.best_cost
                wrong = np.flatnonzero(exact.signs(X, latest.weights, latest.bias) != y)
                if (cost := weights[wrong].sum()) < least:
                    best, least = latest, cost
                    run.report(loss=int(cost) * problem.unit)
        details: dict[str, Any] = {"trace": trace} if self.trace else {}
        return Claim(best, stop=run.stop(not least), details={"updates": walk.updates, **details})


def _floats(points: Numbers) -> tuple[Floats, Fraction]:
    """The points in one unit, which changes no update.

    Short decimals become integers, which floats add and multiply without error up to 2**53.
    """
    if short := exact.short_decimals(points.ravel()):
        return short[0].reshape(points.shape).astype(np.float64), Fraction(1, short[1])
    largest = np.abs(points).max()
    if points.dtype == object:
        return (points / (largest or 1)).astype(np.float64), Fraction(largest)
    exponent = math.frexp(largest)[1]
    return np.ldexp(points, -exponent), Fraction(2) ** exponent


def _hypothesis(kind: LinearClass, v: Floats, unit: Fraction) -> Halfspace:
    *w, b = (Fraction(exact.to_digits(Fraction(value) * unit)) for value in v.tolist())
    return kind.build(w, b)
