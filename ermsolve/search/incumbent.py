"""The best hypothesis and the best bound so far, shared by the searches of one run."""

import threading
from typing import Any

from ermsolve.hypotheses.base import Hypothesis
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.linear.boundary import off_the_boundary
from ermsolve.linear.system import linear_class
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run

_NUDGED = 1e7  # entries; moving w = 0 off the rows can take a pass over them for each column


class Incumbent:
    """Costs and bounds are integers: losses of the whole problem, in multiples of its unit.

    Every offer is recounted exactly, so searches may offer whatever looks good in floats.
    """

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.hypothesis: Any = None
        self.cost = int(problem.weights.sum()) + 1  # a bound this high says that the class is empty
        self.bound = 0
        self._lock = threading.Lock()
        for fallback in problem.hypotheses.fallbacks(problem.X):
            if problem.X.size * problem.X.shape[1] < _NUDGED:
                self.offer(fallback)
            else:
                self._keep(fallback, problem.cost(fallback))

    @property
    def kind(self) -> LinearClass:
        """For the searches of halfspaces."""
        return linear_class(self.problem)

    @property
    def closed(self) -> bool:
        return self.bound >= self.cost

    def offer(self, hypothesis: Hypothesis) -> bool:
        """Keep a hypothesis if it is in the class and better. A halfspace first moves off rows."""
        if isinstance(hypothesis, Halfspace):
            return self._keep(*off_the_boundary(self.problem, hypothesis))
        return self._keep(hypothesis, self.problem.cost(hypothesis))

    def _keep(self, hypothesis: Hypothesis, cost: int) -> bool:
        if cost >= self.cost or self.problem.violation(hypothesis):
            return False
        with self._lock:
            if cost >= self.cost:
                return False
            self.hypothesis, self.cost = hypothesis, cost
            self.run.report(loss=cost * self.problem.unit)
        return True

    def prove(self, bound: int) -> None:
        """Note that no member of the class costs less than `bound`, by an exact argument."""
        with self._lock:
            if bound > self.bound:
                self.bound = bound
                self.run.report(bound=bound * self.problem.unit)

    def claim(self, **details: Any) -> Claim:
        empty = self.hypothesis is None and self.closed
        return Claim(
            self.hypothesis,
            lower_bound=0 if empty else self.bound * self.problem.unit,
            stop="infeasible" if empty else self.run.stop(self.closed or not self.run.over),
            details=details,
        )
