"""Whether a rival flips some rows, stated as an ordinary problem that any search can take."""

import copy
from typing import Self

import numpy as np

from ermsolve.core.caps import Cap
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.engine.rivals.rivals import Mask, Rivals


class ProbeProblem(Problem):
    """The problem's own rows, and then a *probe* for each row that is `watched` for a change.

    A probe is a copy of its row, with the label of the side that the rule does not put it on.
    With `forced` it outweighs the limit, so every rival here gets it right. Otherwise it weighs
    nothing, and `ask` sets a last cap over the probes.
    """

    def __init__(self, rivals: Rivals, watched: Mask, forced: bool = False) -> None:
        origin = rivals.problem
        vars(self).update(vars(origin))
        self.origin, self.source, self._watched = origin, None, watched
        self.limit, self.slack, self.forced = rivals.limit, rivals.slack, forced
        self.rows = np.append(np.arange(len(watched)), np.flatnonzero(watched))
        self.table = origin.table[self.rows]
        self.X = origin.hypotheses.member.view(self.table)
        self.y = np.append(origin.y, rivals.other_side[watched])
        count, weight = int(watched.sum()), (rivals.limit + 1) * forced
        kind = np.int64 if int(origin.weights.sum()) + count * weight < 2**62 else object
        self.weights = np.append(origin.weights.astype(kind), np.full(count, weight, kind))
        self._asked: list[Cap] = []

    def ask(self, rows: Mask, least: int) -> None:
        """Admit only the members that put so many of these watched rows on their other side."""
        assert not (rows & ~self._watched).any()
        self._asked = [Cap(np.pad(rows[self._watched], (len(rows), 0)), int(rows.sum()) - least)]

    @property
    def caps(self) -> list[Cap]:
        own, probes = self.origin.caps, len(self.y) - len(self.origin.y)
        return [*(Cap(np.pad(cap.rows, (0, probes)), cap.most) for cap in own), *self._asked]

    def over(self, hypotheses: HypothesisClass) -> Self:
        other = copy.copy(self)
        other.hypotheses, other.origin = hypotheses, self.origin.over(hypotheses)
        return other

    def violation(self, hypothesis: Hypothesis) -> str | None:
        """The class is that of the problem's own rows, which give a card its cuts."""
        wrong, origin = self.wrong(hypothesis), self.origin
        if any(wrong[cap.rows].sum() > cap.most for cap in self.caps):
            return "it breaks a cap"
        return self.hypotheses.violation(self.named(hypothesis), origin.X, origin.y)
