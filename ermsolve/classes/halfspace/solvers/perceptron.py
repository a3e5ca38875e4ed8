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
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.classes.halfspace.solvers import linear_only
from ermsolve.core.equal import Rows
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run, in_time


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
        from ermsolve.classes.halfspace.search.convex import perceptron

        perceptron.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        from ermsolve.classes.halfspace.search.convex.perceptron import Pocket

        kind, rows = linear_class(problem), np.flatnonzero(problem.weights)
        y, weights = problem.y[rows], problem.weights[rows]
        if not (signed := in_time(run.overtime(0.2), lambda: _signed_rows(problem, rows))):
            return Claim(stop=run.stop(False), details={"updates": 0})
        A, unit = signed
        # Floats add whole weights exactly up to 2**53; larger ones only rank the weights seen.
        costs = np.maximum(weights // (1 + int(weights.max()) // 2**53), 1).astype(np.float64)
        pocket = Pocket(A, costs)
        trace: list[int] = []
        best, least, seen = _hypothesis(kind, pocket.best, unit), weights.sum(), pocket.best_cost
        wrong = np.arange(len(A))
        while least and pocket.updates < self.max_updates and not run.over:
            if missed := pocket.clean:
                updated = wrong[[np.searchsorted(wrong, pocket.row) % len(wrong)]]
                pocket.correct(int(updated[0]))
            else:
                updated = pocket.advance(self.max_updates - pocket.updates)
            trace += rows[updated].tolist() if self.trace else []
            if missed or pocket.best_cost < seen:
                latest, seen = _hypothesis(kind, pocket.best, unit), pocket.best_cost
                wrong = np.flatnonzero(latest.sides(problem.X)[rows] != y)
                if (cost := weights[wrong].sum()) < least:
                    best, least = latest, cost
                    run.report(loss=int(cost) * problem.unit)
        details: dict[str, Any] = {"trace": trace} if self.trace else {}
        return Claim(best, stop=run.stop(not least), details={"updates": pocket.updates, **details})


def _signed_rows(problem: Problem, rows: Rows) -> tuple[Floats, Fraction]:
    """The rows y·(x, 1) in one unit, which changes no update.

    Short decimals become integers, which floats add and multiply without error up to 2**53.
    """
    X = Lifted(kind := linear_class(problem), problem.X, rows)
    A = np.empty((len(X), X.shape[1] + 1))
    scales, largest = [], float(kind.bias)
    for block in exact.blocks(*A.shape):
        A[block, :-1], A[block, -1] = X.floats(block), kind.bias
        A[block] *= problem.y[rows[block], None]
        scales.append((exact.short_decimals(A[block][A[block] != 0]) or (0, math.inf))[1])
        largest = max(largest, np.nanmax(np.abs(A[block])))
    if largest == math.inf:  # a monomial overflows
        points = np.column_stack([X[:], np.full(len(X), int(kind.bias))]) * problem.y[rows, None]
        return (points / (size := np.abs(points).max())).astype(np.float64), Fraction(size)
    if largest < 1e15 / max(scales):
        return np.rint(np.multiply(A, max(scales), out=A), out=A), Fraction(1, int(max(scales)))
    exponent = math.frexp(largest)[1]
    return np.ldexp(A, -exponent, out=A), Fraction(2) ** exponent


def _hypothesis(kind: LinearClass, v: Floats, unit: Fraction) -> Halfspace:
    *w, b = (Fraction(exact.to_digits(Fraction(value) * unit)) for value in v.tolist())
    return kind.build(w, b)
