"""The tree that takes a challenge in each class, and the rivals that matter by lying on a row."""

from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.analysis.rivals.challenge import Challenge
from ermsolve.analysis.rivals.rivals import Rivals
from ermsolve.analysis.rivals.shared import Pass, Plant
from ermsolve.classes.card.search.table import Table
from ermsolve.classes.card.search.task import task_of
from ermsolve.classes.card.search.tree import CardTree
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.halfspace.search.integers.tree import IntegerTree
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run


def card_trees(problem: Problem) -> Plant:
    """The questions are those of the problem's own rows."""
    task = task_of(problem)

    def plant(challenge: Challenge, _: int) -> CardTree:
        own = replace(
            task,
            answers=np.ascontiguousarray(task.answers[:, challenge.rows]),
            positive=challenge.y > 0,
            weights=challenge.weights,
            caps=challenge.caps,
            item_weight=challenge.item_weight,
        )
        return CardTree(challenge, Table(own))

    return plant


def on_boundaries(rivals: Rivals, plant: Plant, run: Run) -> bool:
    """Find the rivals that get a row wrong by lying on it, and cannot be moved past it.

    A probe sees only the others. True if none is left.
    """
    problem, kind = rivals.problem, rivals.problem.hypotheses
    if not isinstance(kind, Halfspaces) or kind.bias:
        return True
    if kind.integer_weights is not None:
        if not (tree := IntegerTree(problem)).searchable:
            return False
        every = Frontier(tree, _Collector(rivals), rivals.limit + 1, [tree.root()])
        every.advance(run.part(until=lambda: not rivals.open.any()))
        return every.bound > rivals.limit or not rivals.open.any()
    if not (kind.nonnegative or kind.nonpositive or kind.max_features is not None):
        return True
    # A real weight that is not zero can move either way. So the row is zero wherever w is not.
    zeros, left = problem.X == 0, ~rivals.wrong & (problem.X == 0).any(axis=1)
    if (unit := kind.unit_column(problem.features)) is not None:
        left &= zeros[:, unit]
    while (left := left & rivals.open).any():
        free = zeros[np.argmax(zeros.sum(axis=1) * left)]
        held = np.flatnonzero(~free).tolist()
        signs: Any = {
            name: [*getattr(kind, name), *held] for name in ("nonnegative", "nonpositive")
        }
        current = Pass(plant(problem.over(replace(kind, **signs)), run.seed), rivals.limit)
        current.advance(run)
        if current.found:
            rivals.offer(current.found)
        elif current.exhausted:
            left &= zeros[:, held].any(axis=1)
        else:
            return False
    return True


class _Collector(Incumbent):
    """Its cost never falls. Without a bias, the integer search then offers every cheaper vector."""

    def __init__(self, rivals: Rivals) -> None:
        self._rivals = rivals
        super().__init__(rivals.problem, Run())
        self.hypothesis, self.cost = None, rivals.limit + 1

    def offer(self, hypothesis: Hypothesis) -> bool:
        with self._lock:
            self._rivals.offer(hypothesis)
        return False
