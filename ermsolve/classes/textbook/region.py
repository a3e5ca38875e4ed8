"""The best region so far, for the classes that have a smallest member around any points.

A region gains the weight of the positive rows in it, less that of the negative ones. Its cost is
the weight of all positive rows less its gain, so every search here looks for the greatest gain.
The searches use NumPy alone, and so stay exact when the weights outgrow int64.
"""

from collections.abc import Callable

import numpy as np

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.textbook import RegionClass
from ermsolve.core.equal import equal_points, totals
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run

_ROOMY = 2**59  # a search may add up eight times the total weight


def net_gains(problem: Problem) -> tuple[Floats, Integers]:
    """The distinct points in lexicographic order, and their gains; none of them is zero."""
    gains = totals(problem.weights * problem.y, equal_points(problem.X), len(problem.y))
    gains = gains.astype(np.int64 if np.abs(gains).sum() < _ROOMY else object)
    points, gains = problem.X[gains != 0], gains[gains != 0]
    order = np.lexsort(points.T[::-1])
    return points[order], gains[order]


class BestRegion:
    """`gain` is attained by `hypothesis`, and no member of the class exceeds `ceiling`."""

    def __init__(self, problem: Problem, run: Run) -> None:
        assert isinstance(problem.hypotheses, RegionClass)
        self.kind, self.run, self.unit = problem.hypotheses, run, problem.unit
        self.points, self.gains = net_gains(problem)
        self.positive = self.gains > 0
        self.total = int(problem.weights[problem.y > 0].sum())
        self.hypothesis, self.gain = self.kind.around(self.points[:0]), 0
        self.ceiling = int(self.gains[self.positive].sum())

    @property
    def closed(self) -> bool:
        return self.gain >= self.ceiling

    def offer(self, points: Floats) -> None:
        """Keep the smallest member around these points, if it gains more."""
        hypothesis = self.kind.around(points)
        gain = int(self.gains[hypothesis.sides(self.points) > 0].sum())
        if gain > self.gain:
            self.hypothesis, self.gain = hypothesis, gain
            self.run.report(loss=(self.total - gain) * self.unit)

    def prove(self, ceiling: int) -> None:
        """Note that whatever gains more than `gain` gains at most `ceiling`."""
        self.ceiling = min(self.ceiling, max(int(ceiling), self.gain))
        self.run.report(bound=(self.total - self.ceiling) * self.unit)


def solve_region(search: Callable[[BestRegion, Run], None], problem: Problem, run: Run) -> Claim:
    """Try the smallest member around all positive points, and search only if it errs."""
    best = BestRegion(problem, run)
    best.offer(best.points[best.positive])
    if not best.closed:
        best.prove(best.ceiling - np.abs(best.gains).min())  # every member errs on some point
    if not best.closed:
        search(best, run)
    return Claim(
        best.hypothesis,
        loss=(best.total - best.gain) * problem.unit,
        lower_bound=(best.total - best.ceiling) * problem.unit,
        stop=run.stop(best.closed),
    )
