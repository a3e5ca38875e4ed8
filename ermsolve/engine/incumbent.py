"""The best hypothesis and the best bound so far, shared by the searches of one run."""

import threading
from typing import Any

from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run


class Incumbent:
    """Costs and bounds are integers: losses of the whole problem, in multiples of `unit`.

    Every offer is recounted exactly, so searches may offer whatever looks good in floats.
    """

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.hypothesis: Any = None
        self.unit, loss = problem.cost_unit, problem.hypotheses.loss
        self.cost = loss.highest_cost(problem) + 1  # a bound this high says that the class is empty
        self.bound = 0
        # Half of the tolerance, so that the gap is also closed in a reader's rounded arithmetic.
        self._slack = loss.tolerance(problem.total_weight) // (2 * self.unit)
        self._lock = threading.Lock()
        for fallback in problem.fallbacks:
            self.offer(fallback)

    @property
    def kind(self) -> Any:
        return self.problem.hypotheses

    @property
    def cutoff(self) -> int:
        """A bound this high closes the gap."""
        return max(self.cost - self._slack, 0)

    @property
    def closed(self) -> bool:
        return self.bound >= self.cutoff

    @property
    def complexity(self) -> tuple[int, int]:
        return self._complexity(self.hypothesis)

    def is_beaten_by(self, cost: int, complexity: tuple[int, int]) -> bool:
        """Among equal costs, fewer items or features are better, and then fewer whole points."""
        return cost < self.cost or (cost == self.cost and complexity < self.complexity)

    def offer(self, hypothesis: Hypothesis) -> bool:
        """Keep a hypothesis if it is in the class and better."""
        return self._keep(*self.kind.repaired(self.problem, hypothesis))

    def adopt(self, tidied: Hypothesis | None) -> None:
        """Put a member that is no worse in the place of the best one, once all search is over."""
        if tidied:
            self.hypothesis, self.cost = tidied, self.problem.cost(tidied)

    def _keep(self, hypothesis: Hypothesis, cost: int) -> bool:
        complexity = self._complexity(hypothesis)
        if not self.is_beaten_by(cost, complexity) or self.problem.violation(hypothesis):
            return False
        with self._lock:
            if not self.is_beaten_by(cost, complexity):
                return False
            self.hypothesis, self.cost = hypothesis, cost
            self.run.report(loss=cost * self.unit)
        return True

    def _complexity(self, hypothesis: Hypothesis | None) -> tuple[int, int]:
        return self.kind.complexity(hypothesis, self.problem.features) if hypothesis else (0, 0)

    def prove(self, bound: int) -> None:
        """Note that no member of the class costs less than `bound`, by an exact argument."""
        with self._lock:
            if bound > self.bound:
                self.bound = bound
                self.run.report(bound=bound * self.unit)

    def claim(self, **details: Any) -> Claim:
        empty = self.hypothesis is None and self.closed
        return Claim(
            self.hypothesis,
            lower_bound=0 if empty else self.bound * self.unit,
            stop="infeasible" if empty else self.run.stop(self.closed or not self.run.over),
            details=details,
        )
