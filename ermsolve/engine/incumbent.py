"""The best hypothesis and the best bound so far, shared by the searches of one run."""

import threading
from typing import Any

from ermsolve.classes.card.rule import Card, Cards
from ermsolve.classes.halfspace.linear.boundary import off_the_boundary
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run

_NUDGED = 1e7  # entries; moving w = 0 off the rows can take a pass over them for each column


class Incumbent:
    """Costs and bounds are integers: losses of the whole problem, in multiples of its unit.

    Every offer is recounted exactly, so searches may offer whatever looks good in floats.
    """

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.hypothesis: Any = None
        items = problem.hypotheses.items if isinstance(problem.hypotheses, Cards) else 0
        # A bound this high says that the class is empty.
        self.cost = int(problem.weights.sum()) + problem.item_weight * items + 1
        self.bound = 0
        self._lock = threading.Lock()
        small = len(problem.y) * len(problem.features) ** 2 < _NUDGED
        for fallback in problem.fallbacks:
            if small or getattr(problem.hypotheses, "normalise", None) is not None:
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

    @property
    def complexity(self) -> tuple[int, int]:
        return self._complexity(self.hypothesis)

    def is_beaten_by(self, cost: int, complexity: tuple[int, int]) -> bool:
        """Among equal costs, fewer items or features are better, and then fewer whole points."""
        return cost < self.cost or (cost == self.cost and complexity < self.complexity)

    def offer(self, hypothesis: Hypothesis) -> bool:
        """Keep a hypothesis if it is in the class and better. A halfspace first moves off rows."""
        if isinstance(hypothesis, Halfspace):
            return self._keep(*off_the_boundary(self.problem, hypothesis))
        return self._keep(hypothesis, self.problem.cost(hypothesis))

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
            self.run.report(loss=cost * self.problem.unit)
        return True

    def _complexity(self, hypothesis: Hypothesis | None) -> tuple[int, int]:
        points: list[int] = []
        if isinstance(hypothesis, Card):
            points = hypothesis.plain_points()
        elif isinstance(hypothesis, Halfspace) and self.kind.integer_weights:
            points = [int(weight) for weight in hypothesis.weights if weight]
        elif isinstance(hypothesis, Halfspace) and self.kind.max_features is not None:
            return self.kind.counted(hypothesis, self.problem.features), 0
        return len(points), sum(map(abs, points))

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
