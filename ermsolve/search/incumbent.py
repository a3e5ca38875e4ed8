"""The best halfspace and the best bound so far, shared by the searches of one run."""

import math
import threading
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Signs
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.problem import Problem
from ermsolve.result import Claim, Evidence
from ermsolve.runtime.run import Run


class Incumbent:
    """Costs and bounds are integers: losses of the whole problem, in multiples of its unit.

    Every offer is recounted exactly, so searches may offer whatever looks good in floats.
    """

    def __init__(self, problem: Problem, run: Run) -> None:
        assert isinstance(problem.hypotheses, LinearClass)
        self.problem, self.kind, self.run = problem, problem.hypotheses, run
        self.X = self.kind.lift(problem.X)
        self.hypothesis: Halfspace | None = None
        self.cost = int(problem.weights.sum()) + 1  # a bound this high says that the class is empty
        self.bound = 0
        self.evidence: Evidence = "exact"
        self._lock = threading.Lock()
        for fallback in self.kind.fallbacks(problem.X):
            assert isinstance(fallback, Halfspace)
            self.offer(fallback)

    @property
    def closed(self) -> bool:
        return self.bound >= self.cost

    def offer(self, hypothesis: Halfspace) -> bool:
        """Keep a hypothesis if it is in the class and better, after moving it off any rows."""
        sides = exact.signs(self.X, hypothesis.weights, hypothesis.bias)
        if not sides.all():
            hypothesis, sides = self._off_the_boundary(hypothesis, sides)
        cost = self._cost(sides)
        if cost >= self.cost or self.problem.violation(hypothesis):
            return False
        with self._lock:
            if cost >= self.cost:
                return False
            self.hypothesis, self.cost = hypothesis, cost
            self.run.report(loss=cost * self.problem.unit)
        return True

    def prove(self, bound: int, evidence: Evidence = "exact") -> None:
        """Note that no member of the class costs less than `bound`."""
        with self._lock:
            if bound > self.bound or (bound == self.bound and evidence == "exact"):
                self.bound, self.evidence = bound, evidence
                self.run.report(bound=bound * self.problem.unit)

    def claim(self, **details: Any) -> Claim:
        empty = self.hypothesis is None and self.closed
        return Claim(
            self.hypothesis,
            lower_bound=0 if empty else self.bound * self.problem.unit,
            evidence=self.evidence,
            stop="infeasible" if empty else self.run.stop(self.closed or not self.run.over),
            details=details,
        )

    def _cost(self, sides: Signs) -> int:
        return int(self.problem.weights[sides != self.problem.y].sum())

    def _off_the_boundary(self, hypothesis: Halfspace, sides: Signs) -> tuple[Halfspace, Signs]:
        """Nudge one coefficient after another. A row on the boundary is wrong, so none loses."""
        for j in self._movable(hypothesis):
            column = self.X[:, j] if j < self.X.shape[1] else np.ones(len(sides))
            push = np.sign(column).astype(np.int8) * (sides == 0)
            if not push.any():
                continue
            for way in sorted((1, -1), key=lambda way: self._cost(sides + way * push)):
                moved = self._nudged(hypothesis, j, way, column, sides + way * push)
                if not self.problem.violation(moved):
                    hypothesis, sides = moved, sides + way * push
                    break
        return hypothesis, sides

    def _movable(self, hypothesis: Halfspace) -> Iterable[int]:
        d = len(hypothesis.weights)
        if self.kind.bias:
            return [d]
        return sorted(range(d), key=lambda j: not hypothesis.weights[j])

    def _nudged(self, start: Halfspace, j: int, way: int, column: Any, wanted: Signs) -> Halfspace:
        coefficients = [*start.weights, start.bias]
        size = max(map(abs, coefficients)) or Fraction(1)
        reach = size / exact.rational(np.abs(column).max())
        places, stride = len(str(reach.denominator)) - len(str(reach.numerator)) + 1, 1
        while True:
            *w, b = (
                c + way * Fraction(10) ** -places * (k == j) for k, c in enumerate(coefficients)
            )
            if (exact.signs(self.X, w, b) == wanted).all():
                return self.kind.build(w, b)
            places, stride = places + stride, math.ceil(stride * 1.5)
