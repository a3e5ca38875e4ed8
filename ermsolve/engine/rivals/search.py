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
from ermsolve.engine.rivals.joint import JointSearch, Pass, TreeFactory
from ermsolve.engine.rivals.probes import ProbeProblem
from ermsolve.engine.rivals.rivals import Mask, Rivals
from ermsolve.runtime.run import Run

# Takes a problem with a forced probe. Returns a rival if it found one, and whether there is proven
# to be none.
Force: TypeAlias = Callable[[ProbeProblem, Run], tuple[Hypothesis | None, bool]]

_FIRST_TURN, _FIRST_TRY = 1.0, 0.5  # seconds: for each search, and for one forced row


def by_solving(probed: ProbeProblem, run: Run) -> tuple[Hypothesis | None, bool]:
    """Solve until it is known on which side of the limit the optimum lies."""
    own, most = run.aside(), probed.limit * probed.unit

    def decided() -> bool:
        _, loss, bound = own.history[-1]
        return bound > float(most) or (loss is not None and loss <= float(most))

    claim = Auto().claim(probed, own.part(until=decided))
    if claim.hypothesis and probed.cost(claim.hypothesis) <= probed.limit:
        return claim.hypothesis, False
    proven = claim.lower_bound > most or claim.stop == "infeasible"
    return None, proven and claim.evidence == "exact"


def forcing(make_tree: TreeFactory) -> Force:
    def force(probed: ProbeProblem, run: Run) -> tuple[Hypothesis | None, bool]:
        current = Pass(make_tree(probed, run.seed), probed.limit)
        current.advance(run)
        return current.found, current.exhausted

    return force


class RivalSearch:
    """It forces one row at a time to its other side. A class may prepare something quicker."""

    def __init__(self, rivals: Rivals, run: Run) -> None:
        self.rivals = rivals
        self.make_tree: TreeFactory | None = None  # for a search that decides many rows at once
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

    def decide_rows(self, run: Run) -> None:
        rivals, seconds = self.rivals, _FIRST_TURN
        joint = self._joint(lambda: (rivals.representatives, 1))
        self._accept(rivals.rule, run)
        while rivals.open.any() and not run.over:
            if joint and joint.exhausted(run.part(seconds if self.force else math.inf)):
                rivals.mark_stable(rivals.open)
            elif self.force:
                self.walk_from_known(run.part(seconds / 5))
                self._force_rows(self.force, run, run.part(seconds))
            else:
                return
            seconds *= 1.5

    def find_farthest(self, run: Run) -> None:
        """The whole proof takes turns with falling targets, which leave a bound at a limit."""
        rivals, seconds, share = self.rivals, _FIRST_TURN, 1 / 2

        def question(least: int) -> tuple[Mask, int]:
            return ~rivals.stable, max(least, rivals.distance + 1)

        if not (whole := self._joint(partial(question, 0))):
            self.walk_from_known(run.part(seconds))
        while whole and rivals.distance < rivals.bound and not (run.over or whole.incomplete):
            if whole.exhausted(run.part(seconds)):
                return rivals.limit_distance(rivals.distance)
            self.walk_from_known(run.part(seconds / 5))
            target = rivals.bound - int(share * (rivals.bound - rivals.distance))
            if (part := self._joint(partial(question, target))) and part.exhausted(
                run.part(seconds)
            ):
                rivals.limit_distance(question(target)[1] - 1)
            else:
                share /= 1.5
            seconds *= 1.5

    def walk_from_known(self, run: Run) -> None:
        """Walk from the farthest rival and from the latest ones, while that finds anything."""
        rivals = self.rivals
        latest = [rival for rival, _ in rivals.found[:-5:-1]]
        for start in rivals.farthest, *latest:
            self.walk(start, run, patience=10)

    def _joint(self, question: Callable[[], tuple[Mask, int]]) -> JointSearch | None:
        return self.make_tree and JointSearch(self.rivals, question, self.make_tree, self._accept)

    def _accept(self, rival: Hypothesis, run: Run) -> None:
        self.rivals.offer(rival)
        self.walk(rival, run, patience=2)

    def _force_rows(self, force: Force, run: Run, turn: Run) -> None:
        """The nearest rows first: they slow the joint search most."""
        rivals, tries = self.rivals, self._tries
        order = np.lexsort((self.distances(), tries))
        for row in order[rivals.representatives[order]]:
            if turn.over:
                return
            if rivals.open[row]:
                only = np.arange(len(tries)) == row
                limited = run.part(_FIRST_TRY * 4 ** min(int(tries[row]), 20))
                # Ties that stall the search under one seed may not under another.
                limited = replace(limited, seed=run.seed + int(tries[row]))
                rival, exhausted = force(ProbeProblem(rivals, only, forced=True), limited)
                tries[row] += 1
                if rival:
                    self._accept(rival, run)
                elif exhausted:
                    rivals.mark_stable(only)
