"""What is known so far about the rules within a limit of cost."""

import numpy as np
from numpy.typing import NDArray

from ermsolve.core.equal import distinct, equal_points
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem

Mask = NDArray[np.bool_]


class Rivals:
    """The members of the class that cost at most `limit`, as they differ from one of them.

    Every offer is recounted exactly. A rival *flips* a row if it is right where `rule` is wrong, or
    the reverse. Its *distance* counts those rows, except any that lie on its own boundary.
    """

    def __init__(self, problem: Problem, rule: Hypothesis, limit: int) -> None:
        self.problem, self.rule, self.limit = problem, rule, limit
        self.slack = limit - problem.cost(rule)
        self.wrong = problem.wrong(rule)
        self.other_side = np.where(self.wrong, problem.y, -problem.y)
        self.found: list[tuple[Hypothesis, Mask]] = []  # each with the rows that it flips
        self.flipped, self.stable = np.zeros((2, len(problem.y)), bool)
        self.farthest, self.distance = rule, 0
        self._bound = len(problem.y)
        self.rows, self.places, self.weights = distinct(problem, equal_points(problem.table.values))
        for fallback in problem.fallbacks:
            self.offer(fallback)

    @property
    def open(self) -> Mask:
        return ~(self.flipped | self.stable)

    @property
    def representatives(self) -> Mask:
        """The open rows that are the first with their point and label."""
        return self.open & (self.rows[self.places] == np.arange(len(self.places)))

    def mark_stable(self, rows: Mask) -> None:
        """Note that no rival flips these rows, nor therefore their copies."""
        self.stable |= np.isin(self.places, self.places[rows])

    @property
    def bound(self) -> int:
        """No rival is at a greater distance."""
        return min(self._bound, int((~self.stable).sum()))

    def limit_distance(self, bound: int) -> None:
        assert bound >= self.distance
        self._bound = min(self._bound, bound)

    def offer(self, rival: Hypothesis) -> bool:
        """Keep a rival that flips a new row, or is the farthest."""
        problem, sides = self.problem, rival.sides(self.problem.X)
        flipped, distance = (sides != problem.y) != self.wrong, (sides == self.other_side).sum()
        new, far = (flipped & ~self.flipped).any(), distance > self.distance
        if not (new or far) or problem.cost(rival) > self.limit or problem.violation(rival):
            return False
        assert not (flipped & self.stable).any()
        self.found.append((rival, flipped))
        self.flipped |= flipped
        if far:
            self.farthest, self.distance = rival, int(distance)
        return True
