"""The bound of one node: a fractional packing of conflicts, grown by column generation."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import TINY, Floats, Integers
from ermsolve.classes.halfspace.search.cover import separation, simplex
from ermsolve.classes.halfspace.search.cover.model import (
    DROPPED,
    FREE,
    PROVEN,
    REJECTED,
    UNCHECKED,
    Model,
    Node,
)
from ermsolve.runtime.run import Run

_LARGEST_BASIS = 700  # its inverse still takes a fraction of a second
_ROUNDING = 1e-9  # above the relative error of any sum of positive floats here
_SLICE = 5 * 10**7  # entries that one call to a kernel may touch, to keep to the time limit
_PIVOTS = 500  # of the packing LP in one round
_STEPS = 150  # of the cut separation in one round, or five for each column if that is more
_CUTS = 40  # that one round adds, at most
_LENGTH_PENALTY = 0.005  # the cost of a free row with no z: short conflicts stay useful for longer
# Added to that cost as the packing loads the row, since z stays 0 until the row is tight. The root
# builds a whole packing, and does best to spread it over many rows.
_LOAD_PENALTY, _ROOT_LOAD_PENALTY = 0.03, 0.2
_MARGIN = 1e-6  # a packing this far past the goal is still past it when it is rounded down


class Relaxation:
    """The LP of a node while it is being solved. Its duals z say how far each row is dropped."""

    def __init__(self, model: Model, node: Node, run: Run, seed: int) -> None:
        self.model, self.run, self.state = model, run, node.state.copy()
        self.random = np.array([seed], np.int64)
        self.free, dropped = self.state == FREE, self.state == DROPPED
        self.root = bool(self.free[: model.m].all())
        self.fixed_cost = model.system.certain + int(model.costs[dropped[: model.m]].sum())
        self.cuts, self.status = node.cuts, node.status.copy()
        self.members = model.members(self.cuts)
        # A conflict is worth nothing once one of its rows is dropped.
        self.value = (~dropped[self.members].any(axis=1) & (self.status != REJECTED)).astype(float)
        self.unproven = False  # whether floats suggested a conflict that could not be proven
        self.infeasible = False  # whether the forced rows hold a conflict
        self._check_feasible(0)
        self._packing = np.empty(0, np.int64), np.empty(0)  # what `certify` counted

        size = min(len(self.state), _LARGEST_BASIS)
        self.k = len(node.tight)
        self.basic, self.tight = np.arange(size), np.zeros(size, np.int64)
        self.tight[: self.k] = node.tight
        self.inverse, self.y = np.empty((size, size)), np.zeros(size)
        if not simplex.factor(self.members, self.tight, self.k, len(self.state), self.inverse):
            self.k = 0
        self.z, self.total = np.zeros(len(self.state)), 0.0
        self.inequalities = np.flatnonzero(~dropped[model.owner[:-1]])
        self._vertex: separation.Vertex | None = None

    def room(self, cost: int) -> float:
        """A packing larger than this shows that nothing here is cheaper than `cost`."""
        return (cost - 1 - self.fixed_cost) / self.model.unit * (1 + _ROUNDING) + TINY

    def optimise(self, enough: float) -> None:
        if self.infeasible:
            return
        pivots = min(_PIVOTS, 1 + _SLICE // (5 * len(self.z) + self.cuts.size))
        lp = simplex.Packing(self.members, self.value, self.model.capacity, self.free)
        basis = simplex.Basis(self.basic, self.tight, self.inverse, self.y, self.z)
        self.k, self.total = simplex.optimise(lp, basis, self.k, pivots, enough * (1 + _MARGIN))

    def vertex(self, rows: Integers) -> separation.Vertex | None:
        """A starting vertex for `separation`, unless these rows look separable."""
        tableau = np.zeros((self.model.width, len(rows) + 2))
        tableau[:, :-2], tableau[-1, -2:] = self.model.equations[:, rows], 1
        basis, steps = np.zeros(len(tableau), np.int64), 1 + _SLICE // tableau.size
        for first in range(0, 50 * len(tableau) if len(rows) else 0, steps):
            last = min(first + steps, 50 * len(tableau))
            if (
                outcome := separation.find_vertex(tableau, basis, self.random, first, last)
            ) or self.run.over:
                return separation.Vertex(tableau, basis, rows) if outcome > 0 else None
        return None

    def cut(self) -> int:
        """Add conflicts that z violates, and count them."""
        self._vertex = self._vertex or self.vertex(self.inequalities)
        if not self._vertex:
            return 0
        tableau = self._vertex.tableau
        found = np.empty((_CUTS, self.model.width), np.uint32)
        steps = min(max(_STEPS, 5 * len(tableau)), 1 + _SLICE // tableau.size)
        z, weights = np.maximum(self.z, 0) * self.free, self.model.weights
        full = np.minimum(self._load(self._amounts()), weights) / (weights + TINY)
        penalty = _ROOT_LOAD_PENALTY if self.root else _LOAD_PENALTY
        # The power favours a few rows with much z over many with little.
        cost = z**0.7 + self.free * (_LENGTH_PENALTY + penalty * full**2)
        z, cost = z[self.model.owner], cost[self.model.owner]
        count = separation.find_conflicts(self._vertex, z, cost, steps, self.random, found)
        self.add(found[:count], UNCHECKED)
        return count

    def add(self, cuts: Integers, status: int) -> None:
        first = len(self.cuts)
        self.cuts = np.concatenate([self.cuts, cuts])
        self.members = np.concatenate([self.members, self.model.members(cuts)])
        self.status = np.concatenate([self.status, np.full(len(cuts), status, np.int8)])
        self.value = np.concatenate([self.value, np.ones(len(cuts))])
        self._check_feasible(first)

    def certify(self) -> tuple[float, Floats]:
        """The size of a proven packing, and what dropping each row would add; both rounded down.

        Any y ≥ 0 will do, once the load beyond each free row's weight is taken off.
        """
        self._check(self.basic[: self.k][self._amounts() > 0])
        y = self._amounts()
        load = self._load(y)
        weights = self.model.weights * (1 - _ROUNDING)
        left = np.where(self.free, weights - load * (1 + _ROUNDING), 0)
        size = y.sum() * (1 - _ROUNDING) + left[left < 0].sum() * (1 + _ROUNDING) - TINY
        if not 0 < size < math.inf:
            return 0.0, weights
        self._packing = self.basic[: self.k], y
        return size, left

    def evidence(self) -> tuple[Integers, Floats]:
        """For a proof: the conflicts that the bound rests on, and their amounts."""
        if self.infeasible:  # a conflict of forced rows takes more than all rows weigh
            forced_only = ~self.free[self.members].any(axis=1) & (self.value > 0)
            return self.cuts[forced_only][:1], np.array([self.model.m + 1.0])
        which, y = self._packing
        return self.cuts[which[y > 0]], y[y > 0]

    def cost(self, size: float) -> int:
        """The bound that a packing of this size gives."""
        return self.fixed_cost + math.ceil(Fraction(size) * self.model.unit)

    def covered(self) -> Floats:
        """Σ z over each conflict."""
        return self.z[self.members].sum(axis=1)

    def node(self, bound: int) -> Node:
        """This node, with only the conflicts that its children are likely to need."""
        basic = self.basic[: self.k]
        nonbasic: NDArray[np.bool_] = self.value > 0
        nonbasic[basic] = False
        others = np.flatnonzero(nonbasic)[np.argsort(self.covered()[nonbasic])]
        kept = np.concatenate([basic, others[: 2 * self.k + 10]])
        tight = self.tight[: self.k].copy()
        return Node(bound, self.state, self.cuts[kept], self.status[kept], tight)

    def _amounts(self) -> Floats:
        """y for each basic conflict, or 0 where it may not count."""
        y = self.y[: self.k]
        return np.where((y > 0) & (self.value[self.basic[: self.k]] > 0), y, 0)

    def _load(self, amounts: Floats) -> Floats:
        rows = self.members[self.basic[: self.k]].ravel()
        return np.asarray(np.bincount(rows, amounts.repeat(self.model.width), len(self.z)), float)

    def _check_feasible(self, first: int) -> None:
        """A conflict with no free row makes the node infeasible, and the LP unbounded."""
        forced_only = ~self.free[self.members[first:]].any(axis=1) & (self.value[first:] > 0)
        if forced_only.any():
            which = first + np.flatnonzero(forced_only)
            self._check(which)
            self.infeasible |= bool(self.value[which].any())

    def _check(self, which: Integers) -> None:
        which = which[self.status[which] == UNCHECKED]
        proven = self.model.checker.conflicts(self.cuts[which], self.run)
        self.status[which] = np.where(proven, PROVEN, REJECTED)
        self.value[which] *= proven
        self.unproven |= not proven.all()
