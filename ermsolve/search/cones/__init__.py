"""Branch and bound over simplicial cones of weight space. docs/cones.md explains the method."""

import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from ermsolve.linear.presolve import presolve
from ermsolve.problem import Problem
from ermsolve.runtime.run import Run
from ermsolve.search.compiled import announced
from ermsolve.search.cones.cone import Space
from ermsolve.search.cones.journal import Journal
from ermsolve.search.cones.roots import Roots
from ermsolve.search.cones.sweep import Serve, Sweep
from ermsolve.search.cones.walker import Walker
from ermsolve.search.incumbent import Incumbent

WORK_PER_SECOND = 4e8  # roughly, on one core. Plans use work, not the clock, so that they repeat
_NEAR = 0.35  # of the incumbent's cost; rungs further below it say little about the whole proof
_GROWTH = 5  # each rung of the ladder should take about this many times the work of the last


def load() -> None:
    problem = Problem([[0], [1]], [0, 1])
    cone = next(Space(presolve(problem), 0).orthants())
    with announced():
        Walker(cone, Incumbent(problem, Run())).advance(cutoff=0, hope=0, work=0)


class Search:
    """Proves the incumbent optimal over the roots, carrying on from the journal's checkpoint."""

    def __init__(self, roots: Roots, journal: Journal) -> None:
        self._roots, self._journal, self._incumbent = roots, journal, journal.incumbent
        self._whole = Sweep(roots, journal, self._incumbent.cost)
        self._rung: Sweep | None = None  # the one in hand
        self._rungs = [(0, 0)]  # targets that are proven, and the work that each took
        self._ceiling = math.inf
        self._spent: Counter[str] = Counter()  # on earlier rungs
        self.serve: Serve | None = None  # set to search on a cluster
        self.polished = 0.0  # seconds of the heuristic's longest turn
        if state := journal.resumed:
            self._whole.restore(state["whole"])
            if state["rung"]:
                self._rung = Sweep(roots, journal, 0)
                self._rung.restore(state["rung"])
            self._rungs = [(target, work) for target, work in state["rungs"]]
            self._ceiling = math.inf if state["ceiling"] is None else state["ceiling"]
            self._spent, self.polished = Counter(state["spent"]), state["polished"]

    @property
    def counts(self) -> Counter[str]:
        return self._spent + self._whole.counts + (self._rung.counts if self._rung else Counter())

    def save(self) -> None:
        """Write a checkpoint, if the journal keeps one."""
        if self._journal.checkpoint:
            state = {
                "whole": self._whole.state(),
                "rung": self._rung and self._rung.state(),
                "rungs": self._rungs,
                "ceiling": None if self._ceiling == math.inf else self._ceiling,
                "spent": dict(self._spent),
                "polished": self.polished,
            }
            self._journal.save(state)

    def attempt(self, run: Run, seconds: float = math.inf) -> None:
        """Go on with the whole proof, for about this many seconds' work."""
        self._advance(self._whole, run, self._whole.counts["work"] + seconds * WORK_PER_SECOND)

    def climb(self, run: Run, seconds: float = math.inf) -> bool:
        """Prove rising targets, until the whole proof looks within reach (True) or time is up.

        A depth-first pass that is cut short proves nothing, so this is what a limit leaves.
        """
        incumbent = self._incumbent
        until = self.counts["work"] + seconds * WORK_PER_SECOND
        # A search that can be resumed has all the time that it needs.
        plan = replace(run, time_limit=math.inf) if self._journal.checkpoint else run
        while not (run.over or incumbent.closed):
            if not self._rung:
                if (target := self._next_target(plan)) >= incumbent.cost:
                    return True
                if self.counts["work"] >= until:
                    break
                self._rung = Sweep(self._roots, self._journal, target)
            rung, target = self._rung, self._rung.target
            # If a long step proves too bold, a shorter one is tried.
            patience = max(30 * self._rungs[-1][1], WORK_PER_SECOND / 4)
            if self._advance(rung, run, patience if target > incumbent.bound + 1 else math.inf):
                self._rungs.append((target, rung.counts["work"] + 1))
                self._ceiling = math.inf
            elif run.over:
                break
            else:
                self._ceiling = (2 * incumbent.bound + target) // 3
            self._spent, self._rung = self._spent + rung.counts, None
        return incumbent.closed

    def _advance(self, sweep: Sweep, run: Run, work: float) -> bool:
        """Go on with a pass until it has had this much work in all. True if it ends."""
        while not sweep.advance(run, work - sweep.counts["work"], self.serve):
            if run.over or self._incumbent.closed or sweep.counts["work"] >= work:
                return False
            self.save()
        return True

    def _next_target(self, run: Run) -> int:
        """Extrapolate the logarithm of the work, which errs on the high side."""
        cost, bound = self._incumbent.cost, self._incumbent.bound
        # Steps are shares of the cost, which may be too long for a float.
        step = (cost - bound) / cost / 8
        if len(self._rungs) > 2:
            (before, less), (last, work) = self._rungs[-2:]
            stride, rest = max((last - before) / cost, 1e-9), (cost - last) / cost
            slope = max(math.log(work / less), 0.1) / stride
            speed = run.threads * WORK_PER_SECOND
            reach = min(2 * run.time_limit * speed, 3000 * work)
            if rest < _NEAR and slope * rest < math.log(reach / work):
                return cost
            growth = min(_GROWTH, max(run.remaining * speed / work / 1.5, 1))
            step = min(math.log(growth) / slope, 2 * stride, 3 * step)
        return max(int(min(bound + int(Fraction(step) * cost), self._ceiling)), bound + 1)
