"""Which search works on the open rows, and for how long."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ermsolve.analysis.rivals.challenge import Challenge
from ermsolve.analysis.rivals.rivals import Mask, Rivals
from ermsolve.analysis.rivals.shared import Pass, Plant, Shared
from ermsolve.analysis.rivals.walk import Walk
from ermsolve.basics import exact
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.system import linear_class
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.runtime.run import Run

# Takes a forced challenge. Returns a rival if it found one, and whether there is proven to be none.
Force: TypeAlias = Callable[[Challenge, Run], tuple[Hypothesis | None, bool]]

_FIRST_TURN, _FIRST_TRY = 1.0, 0.5  # seconds: for each search, and for one forced row
_GUIDES = 64  # rivals that tell which rows are near


def forcing(plant: Plant) -> Force:
    def force(challenge: Challenge, run: Run) -> tuple[Hypothesis | None, bool]:
        current = Pass(plant(challenge, run.seed), challenge.limit)
        current.advance(run)
        return current.found, current.exhausted

    return force


@dataclass
class Hunt:
    """`plant` gives the shared search. Without one, or if it is slow, rows are forced singly."""

    rivals: Rivals
    plant: Plant | None
    force: Force | None
    walk: Walk | None

    def __post_init__(self) -> None:
        self._tries = np.zeros(len(self.rivals.wrong), int)

    def settle_rows(self, run: Run) -> None:
        rivals, seconds = self.rivals, _FIRST_TURN
        shared = self._shared(lambda: (rivals.leading, 1))
        self._take(rivals.rule, run)
        while rivals.open.any() and not run.over:
            if shared and shared.exhausted(run.part(seconds if self.force else math.inf)):
                rivals.settle(rivals.open)
            elif self.force:
                self.wander(run.part(seconds / 5))
                self._force_rows(self.force, run, run.part(seconds))
            else:
                return
            seconds *= 1.5

    def find_farthest(self, run: Run) -> None:
        """The whole proof takes turns with falling targets, which leave a bound at a limit."""
        rivals, seconds, share = self.rivals, _FIRST_TURN, 1 / 2

        def question(least: int) -> tuple[Mask, int]:
            return ~rivals.stable, max(least, rivals.distance + 1)

        if not (whole := self._shared(partial(question, 0))):
            self.wander(run.part(seconds))
        while whole and rivals.distance < rivals.bound and not (run.over or whole.hopeless):
            if whole.exhausted(run.part(seconds)):
                return rivals.confine(rivals.distance)
            self.wander(run.part(seconds / 5))
            target = rivals.bound - int(share * (rivals.bound - rivals.distance))
            if (part := self._shared(partial(question, target))) and part.exhausted(
                run.part(seconds)
            ):
                rivals.confine(question(target)[1] - 1)
            else:
                share /= 1.5
            seconds *= 1.5

    def wander(self, run: Run) -> None:
        """Walk from the farthest rival and from the latest ones, while that finds anything."""
        rivals = self.rivals
        latest = [rival for rival, _ in rivals.found[:-5:-1]]
        for start in rivals.farthest, *latest:
            if self.walk:
                self.walk.go(start, run, patience=10)

    def _shared(self, question: Callable[[], tuple[Mask, int]]) -> Shared | None:
        return self.plant and Shared(self.rivals, question, self.plant, self._take)

    def _take(self, rival: Hypothesis, run: Run) -> None:
        self.rivals.offer(rival)
        if self.walk:
            self.walk.go(rival, run, patience=2)

    def _force_rows(self, force: Force, run: Run, turn: Run) -> None:
        """The nearest rows first: they are what holds up the shared search."""
        rivals, tries = self.rivals, self._tries
        order = np.lexsort((_gaps(rivals), tries))
        for row in order[rivals.leading[order]]:
            if turn.over:
                return
            if rivals.open[row]:
                only = np.arange(len(tries)) == row
                limited = run.part(_FIRST_TRY * 4 ** min(int(tries[row]), 20))
                # Ties that trap one search may well spare another.
                limited = replace(limited, seed=run.seed + int(tries[row]))
                rival, exhausted = force(Challenge(rivals, only, forced=True), limited)
                tries[row] += 1
                if rival:
                    self._take(rival, run)
                elif exhausted:
                    rivals.settle(only)


def _gaps(rivals: Rivals) -> Floats:
    """How near each row comes to a known rival's boundary, beside that rival's typical row."""
    problem, gaps = rivals.problem, np.full(len(rivals.wrong), np.inf)
    if not isinstance(rivals.rule, Halfspace):
        return gaps
    X = Lifted(linear_class(problem), problem.X, np.arange(len(gaps))).floats(slice(None))
    for rival in (rivals.rule, *(rival for rival, _ in rivals.found[-_GUIDES:])):
        assert isinstance(rival, Halfspace)
        v = exact.floats([*rival.weights, rival.bias])
        with np.errstate(all="ignore"):
            sizes = np.abs(X @ v[:-1] + v[-1])
            gaps = np.fmin(gaps, sizes / np.median(sizes))
    return gaps
