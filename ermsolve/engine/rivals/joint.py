"""One branch and bound that decides for many rows at once whether a rival flips them.

The class's own tree searches a `ProbeProblem`. While it finds nothing, what it prunes holds no
rival of interest. When it finds one, the constraint tightens, and the search resumes from the
subproblems that were open at its last snapshot.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.tree import WORK_PER_SECOND, Tree
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.rivals.probes import ProbeProblem
from ermsolve.engine.rivals.rivals import Mask, Rivals
from ermsolve.runtime.run import Run

TreeFactory: TypeAlias = Callable[[Any, int], Tree[Any]]  # from a problem and a seed

_SHORTEST, _LONGEST = WORK_PER_SECOND / 40, WORK_PER_SECOND  # work between snapshots


class Pass(Frontier):
    """A search for any member of a tree that costs at most `limit`."""

    def __init__(self, tree: Tree[Any], limit: int, saved: Any = None) -> None:
        incumbent, pieces = Incumbent(tree.problem, Run()), [tree.root()]
        if incumbent.cost > limit + 1:  # so that no tree offers costlier ones, or looks for ties
            incumbent.hypothesis, incumbent.cost = None, limit + 2
        with suppress(InputError):  # the pieces were in other coordinates
            pieces = pieces if saved is None else tree.from_json(saved)
        super().__init__(tree, incumbent, limit + 1, pieces)
        self._limit = limit

    @property
    def found(self) -> Hypothesis | None:
        return self.incumbent.hypothesis if self.incumbent.cost <= self._limit else None

    @property
    def exhausted(self) -> bool:
        """Whether there is proven to be none."""
        return self.bound > self._limit

    def advance(self, run: Run) -> None:
        super().advance(run.part(until=lambda: self.incumbent.cost <= self._limit))


class JointSearch:
    """Is there a rival that puts so many of some rows on their other side?

    `question` gives the rows and that number. Its answer may only narrow, and must rule out each
    rival that is given to `accept`.
    """

    def __init__(
        self,
        rivals: Rivals,
        question: Callable[[], tuple[Mask, int]],
        make_tree: TreeFactory,
        accept: Callable[[Hypothesis, Run], object],
    ) -> None:
        self._rivals = rivals
        self._question = question
        self._make_tree = make_tree
        self._accept = accept
        self._saved: Any = None  # pieces that hold every rival that is still wanted
        self._asked: tuple[Mask, int] = np.zeros(0, bool), 0
        self._stride = _SHORTEST
        self.incomplete = False  # the tree cannot search a part of the class

    def exhausted(self, run: Run) -> bool:
        """Go on until there is proven to be none left (True), or the run is over."""
        while True:
            rows, least = self._question()
            if rows.sum() < least:
                return True
            if run.over or self.incomplete:
                return False
            if least != self._asked[1] or not np.array_equal(rows, self._asked[0]):
                self._begin(rows, least, run.seed)
            self._advance(self._pass, run)
            if self._pass.exhausted:
                return True

    def _begin(self, rows: Mask, least: int, seed: int) -> None:
        if self._saved is None:  # later on the probes stay, and with them the tree's coordinates
            self._probed = ProbeProblem(self._rivals, rows)
        self._probed.ask(rows, least)
        self._pass = Pass(self._make_tree(self._probed, seed), self._rivals.limit, self._saved)
        self._asked = rows, least

    def _advance(self, current: Pass, run: Run) -> None:
        work = current.counts["work"] + self._stride
        current.pausing = lambda: current.counts["work"] >= work
        current.advance(run)
        if rival := current.found:
            self._accept(rival, run)
            self._stride = max(self._stride / 2, _SHORTEST)
        elif current.cutoff <= self._rivals.limit:
            self.incomplete = True
        elif not current.finished:
            self._saved = current.tree.to_json(current.unfolded())
            self._stride = min(2 * self._stride, _LONGEST)
