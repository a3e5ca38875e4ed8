"""Which search works on the open rows, and for how long."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.engine.auto import Auto
from ermsolve.engine.rivals.challenge import Challenge
from ermsolve.engine.rivals.rivals import Mask, Rivals
from ermsolve.engine.rivals.shared import Pass, Shared, TreeFactory
from ermsolve.runtime.run import Progress, Run

# Takes a forced challenge. Returns a rival if it found one, and whether there is proven to be none.
Force: TypeAlias = Callable[[Challenge, Run], tuple[Hypothesis | None, bool]]

_FIRST_TURN, _FIRST_TRY = 1.0, 0.5  # seconds: for each search, and for one forced row


def by_solving(challenge: Challenge, run: Run) -> tuple[Hypothesis | None, bool]:
    """Solve until it is plain on which side of the limit the optimum lies."""
    history, most = [Progress(0, None, 0)], challenge.limit * challenge.unit

    def plain() -> bool:
        _, loss, bound = history[-1]
        return bound > float(most) or (loss is not None and loss <= float(most))

    claim = Auto().claim(challenge, replace(run.part(until=plain), history=history))
    if claim.hypothesis and challenge.cost(claim.hypothesis) <= challenge.limit:
        return claim.hypothesis, False
    proven = claim.lower_bound > most or claim.stop == "infeasible"
    return None, proven and claim.evidence == "exact"


def forcing(make_tree: TreeFactory) -> Force:
    def force(challenge: Challenge, run: Run) -> tuple[Hypothesis | None, bool]:
        current = Pass(make_tree(challenge, run.seed), challenge.limit)
        current.advance(run)
        return current.found, current.exhausted

    return force


class RivalSearch:
    """It forces one row at a time to its other side. A class may prepare something quicker."""

    def __init__(self, rivals: Rivals, run: Run) -> None:
        self.rivals = rivals
        self.make_tree: TreeFactory | None = None  # for a search that settles many rows at once
        self.force: Force | None = by_solving  # for when there is none, or it is slow
        self._tries = np.zeros(len(rivals.wrong), int)

    def prepare(self, method: object, run: Run) -> bool:
        """Choose the searches by the `method` that proved the optimum. False if none is exact."""
        return True

    def walk(self, start: Hypothesis, run: Run, patience: int) -> None:
        """Look for rivals near this one, until so many steps in a row have found none."""

    def distances(self) -> Floats:
        """How far each row is from changing sides, by any measure."""
        return np.zeros(len(self._tries))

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
            self.walk(start, run, patience=10)

    def _shared(self, question: Callable[[], tuple[Mask, int]]) -> Shared | None:
        return self.make_tree and Shared(self.rivals, question, self.make_tree, self._take)

    def _take(self, rival: Hypothesis, run: Run) -> None:
        self.rivals.offer(rival)
        self.walk(rival, run, patience=2)

    def _force_rows(self, force: Force, run: Run, turn: Run) -> None:
        """The nearest rows first: they are what holds up the shared search."""
        rivals, tries = self.rivals, self._tries
        order = np.lexsort((self.distances(), tries))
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
