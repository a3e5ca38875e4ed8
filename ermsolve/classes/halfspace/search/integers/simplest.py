"""Among the rules that cost no more than the incumbent: fewest features, then smallest weights."""

from dataclasses import replace
from typing import Any

from ermsolve.classes.halfspace.search.integers.boxes import UNBOUNDED
from ermsolve.classes.halfspace.search.integers.neighbours import Neighbours
from ermsolve.classes.halfspace.search.integers.points import Points
from ermsolve.classes.halfspace.search.integers.tree import IntegerTree
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

_GRACE = 0.1  # seconds for the local search after the run is over


class _Shortest(Incumbent):
    """Its `cost` stays just above a rule's, so that a search offers it all that are as good."""

    _tree: IntegerTree | None = None

    def __init__(self, incumbent: Incumbent) -> None:
        super().__init__(incumbent.problem, Run())
        self.hypothesis, self.cost = incumbent.hypothesis, incumbent.cost + 1
        for constant in self.kind.fallbacks(self.problem):
            self.offer(constant)

    def offer(self, hypothesis: Hypothesis) -> bool:
        problem, complexity = self.problem, self._complexity(hypothesis)
        with self._lock:
            shorter = complexity < self.complexity and problem.cost(hypothesis) < self.cost
            if not shorter or problem.violation(hypothesis):
                return False
            self.hypothesis = hypothesis
            if self._tree:
                self._tree.total = complexity[1] - 1
        return True

    def exhaust(self, features: int, run: Run, work: float) -> float:
        """Find the shortest rule with so many features. Returns the work left; 0 if cut short."""
        kind: Any = self.kind
        count, size = self.complexity
        total = size - 1 if features == count else UNBOUNDED
        largest = min(kind.integer_weights, max(total - features + 1, 0))
        narrower = replace(kind, max_features=features, integer_weights=largest)
        if run.over or not (tree := IntegerTree(self.problem.over(narrower))).searchable:
            return 0
        self._tree, tree.total = tree, min(total, UNBOUNDED)
        frontier = Frontier(tree, self, self.cost, [tree.root()])
        frontier.pausing = lambda: frontier.counts["work"] >= work
        frontier.advance(run)
        return max(work - frontier.counts["work"], 1) if frontier.finished else 0


def shorten(points: Points, incumbent: Incumbent, run: Run, seconds: float) -> bool:
    """Shorten the incumbent's rule with about this much work. True if none is shorter."""
    if not incumbent.hypothesis:
        return False
    if (shortest := _Shortest(incumbent)).complexity[0]:
        Neighbours(points, shortest, run.seed).simplify(run.overtime(_GRACE), min(seconds / 2, 1))
    work = seconds * WORK_PER_SECOND * incumbent.closed
    # First the small weights with as many features: those are the fewest vectors to look through.
    count = shortest.complexity[0]
    for features in [count, *range(1, count)]:
        if work and 0 < features <= shortest.complexity[0]:
            work = shortest.exhaust(features, run, work)
    incumbent.hypothesis = shortest.hypothesis
    incumbent.cost = points.problem.cost(shortest.hypothesis)
    return bool(work)
