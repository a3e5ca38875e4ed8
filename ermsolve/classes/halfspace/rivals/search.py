"""The searches for rival halfspaces, and for those that matter only by lying on a row."""

from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.limits import too_large
from ermsolve.classes.halfspace.linear.system import lifted_width, linear_class
from ermsolve.classes.halfspace.rivals.surrogates import ProbeCones
from ermsolve.classes.halfspace.rivals.walk import Walk
from ermsolve.classes.halfspace.rule import Halfspace, Halfspaces
from ermsolve.classes.halfspace.schedule import CONES_QUICK
from ermsolve.classes.halfspace.search.cones import tree as cones
from ermsolve.classes.halfspace.search.cover import tree as cover
from ermsolve.classes.halfspace.search.integers.tree import IntegerTree
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.loading import load_together
from ermsolve.engine.rivals.joint import Pass, TreeFactory
from ermsolve.engine.rivals.rivals import Rivals
from ermsolve.engine.rivals.search import RivalSearch, forcing
from ermsolve.runtime.run import Run

_GUIDES = 64  # rivals that tell which rows are near


class HalfspaceRivals(RivalSearch):
    def __init__(self, rivals: Rivals, run: Run) -> None:
        super().__init__(rivals, run)
        self._real = linear_class(rivals.problem).integer_weights is None
        walks = self._real and not too_large(rivals.problem, run)
        self._walk = Walk(rivals, run.seed) if walks else None

    def prepare(self, method: object, run: Run) -> bool:
        problem, kind = self.rivals.problem, linear_class(self.rivals.problem)
        restricted = problem.caps or kind.max_features is not None
        plain: TreeFactory = _integers  # for a problem without probes
        if not self._real:
            if IntegerTree(problem).searchable:
                self.make_tree, self.force = _integers, forcing(_integers)
        elif restricted or method == "cones" or lifted_width(problem) + kind.bias <= CONES_QUICK:
            load_together(run, cones.load)
            self.make_tree, plain = ProbeCones, cones.ConeTree
            if method != "cover":
                self.force = forcing(ProbeCones)
        else:
            load_together(run, cover.load)
            plain = cover.CoverTree
        return _on_boundaries(self.rivals, plain, run)

    def walk(self, start: Hypothesis, run: Run, patience: int) -> None:
        if self._walk:
            self._walk.go(start, run, patience)

    def distances(self) -> Floats:
        """How near each row comes to a known rival's boundary, beside that rival's typical row."""
        rivals = self.rivals
        problem, least = rivals.problem, np.full(len(rivals.wrong), np.inf)
        X = Lifted(linear_class(problem), problem.X, np.arange(len(least))).floats(slice(None))
        for rival in (rivals.rule, *(rival for rival, _ in rivals.found[-_GUIDES:])):
            assert isinstance(rival, Halfspace)
            v = exact.floats([*rival.weights, rival.bias])
            with np.errstate(all="ignore"):
                sizes = np.abs(X @ v[:-1] + v[-1])
                least = np.fmin(least, sizes / np.median(sizes))
        return least


def _integers(problem: Problem, _: int) -> IntegerTree:
    return IntegerTree(problem)


def _on_boundaries(rivals: Rivals, make_tree: TreeFactory, run: Run) -> bool:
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
        current = Pass(make_tree(problem.over(replace(kind, **signs)), run.seed), rivals.limit)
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
