"""A card's loss, and its mistakes under each cap, as linear functions of its labels.

Each gives a merged row a net weight: that of its positives less that of its negatives. Its value
for a card is then its `base` plus the net weights of the rows that the card calls negative.
"""

from collections.abc import Sequence
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics import abandon, exact
from ermsolve.basics.exact import Integers
from ermsolve.classes.card.search.cells import WIDTH, sums_by_cell
from ermsolve.classes.card.search.task import Task
from ermsolve.engine.vectors import Array

BITS = 29  # of the total weight that bounds count, so that sums and differences fit int32
LIMB = 31  # bits of each part of a weight that is too long for one int64
_STEPS = 16  # a cap's Lagrange multiplier is a multiple of 1 / _STEPS


class LinearCost(NamedTuple):
    net: Integers
    base: int
    unavoidable: int  # what every rule costs, as equal rows have both labels


class CostModel:
    """The exact `loss`, the counts under the `caps`, and the `rounded` weights of the bounds.

    Those are the Lagrangian relaxation of the caps, with each row's weight rounded down to fit.
    """

    def __init__(self, task: Task, group: Array, yes: Array) -> None:
        self._task, self._group, self._caps = task, group, task.caps
        self._total = int(task.weights.sum())
        self.loss = self._merged(task.weights)
        self.caps = [self._merged(cap.rows.astype(np.int64)) for cap in self._caps]
        self.most = [cap.most for cap in self._caps]
        self._multipliers = self._best_multipliers(yes, task.items)
        self.rounded, self._shift = self._lagrangian(self._multipliers)
        self._scale = _STEPS if self._caps else 1
        self.limbs = self._total.bit_length() // LIMB + 1
        self.nets = np.empty((len(self.loss.net), 1 + self.limbs + len(self.caps)), np.int64)
        for rows in exact.blocks(*self.nets.shape):
            parts = self._in_limbs(self.loss.net[rows])
            caps = (cap.net[rows] for cap in self.caps)
            self.nets[rows] = np.column_stack([self.rounded.net[rows], *parts, *caps])

    def rounded_limit(self, cost: int) -> int:
        """If the wrong rows weigh at most `cost`, the largest avoidable rounded loss."""
        relaxed = min(cost, self._total) * self._scale + self._offset(self._multipliers)
        return max(min(relaxed >> self._shift, 1 << BITS) - self.rounded.unavoidable, -1)

    def least_loss(self, rounded: int) -> int:
        """The inverse: the least weight of wrong rows with so much avoidable rounded loss."""
        relaxed = rounded + self.rounded.unavoidable << self._shift
        return max(-((self._offset(self._multipliers) - relaxed) // self._scale), 0)

    def limits(self, cost: int) -> list[int]:
        """The same for each column of `nets`, though the others limit sums over negative calls."""
        loss: Any = self._in_limbs(max(min(cost, self._total), -1) - self.loss.base)
        caps = (most - cap.base for most, cap in zip(self.most, self.caps, strict=True))
        return [self.rounded_limit(cost) if cost >= 0 else -1, *loss, *caps]

    def best_threshold(self, totals: Array) -> tuple[int, int] | None:
        """The least weight of wrong rows for these totals within the caps, and its threshold."""
        low, high = int(totals.min()), int(totals.max())
        if high - low < len(totals):
            values, places = np.arange(low, high + 1), totals - low
        else:
            values, places = np.unique(totals, return_inverse=True)
        sums = np.zeros((self.nets.shape[1] - 1, len(values) + 1), np.int64)
        for line, net in zip(sums, self.nets.T[1:], strict=True):
            np.add.at(line[1:], places, net)
        sums, thresholds = sums.cumsum(axis=1), np.append(low - 1, values)
        limbs = sums[: self.limbs].astype(self.loss.net.dtype)
        costs: Any = sum(limb << LIMB * k for k, limb in enumerate(limbs)) + self.loss.base
        counts = (net + cap.base for net, cap in zip(sums[self.limbs :], self.caps, strict=True))
        feasible = np.ones(len(thresholds), bool)
        for count, most in zip(counts, self.most, strict=True):
            feasible &= count <= most
        if not feasible.any():
            return None
        return int(costs[feasible].min()), int(thresholds[feasible][costs[feasible].argmin()])

    def _in_limbs(self, value: Integers | int) -> list[Integers | int]:
        """The lowest first. Only the last may be negative."""
        parts = [value >> LIMB * k for k in range(self.limbs)]
        return [part & (1 << LIMB) - 1 for part in parts[:-1]] + parts[-1:]

    def _merged(self, weights: Integers) -> LinearCost:
        net, positive = np.zeros(self._group.max() + 1, weights.dtype), self._task.positive
        for rows in exact.blocks(len(weights), 1):
            np.add.at(net, self._group[rows], weights[rows] * np.where(positive[rows], 1, -1))
        base, blocks = int(weights[~positive].sum()), exact.blocks(len(net), 1)
        unavoidable = base + sum(int(np.minimum(net[rows], 0).sum()) for rows in blocks)
        return LinearCost(net, base, unavoidable)

    def _offset(self, multipliers: Sequence[int]) -> int:
        return sum(map(mul, multipliers, self.most))

    def _lagrangian(self, multipliers: Sequence[int]) -> tuple[LinearCost, int]:
        weights = self._task.weights
        if self._caps:
            small = self._total * _STEPS + sum(multipliers) * len(weights) < 2**62
            kind = np.int64 if small else object
            extra = map(mul, (cap.rows.astype(kind) for cap in self._caps), multipliers)
            weights = sum(extra, weights.astype(kind) * _STEPS)
        shift = max(int(weights.sum()).bit_length() - BITS, 0)
        return self._merged((weights >> shift).astype(np.int64)), shift

    def _best_multipliers(self, yes: Array, items: int) -> list[int]:
        """Any multipliers give valid bounds. These give the highest for a greedy set of items."""
        if not self._caps:
            return []
        unit = -(-self._total // len(self._group))
        # Larger multipliers would round the rows' own weights away.
        rows = sum(int(cap.rows.sum()) for cap in self._caps) + 1
        highest = max(1 << BITS - 2, 64 * _STEPS * self._total) // rows

        def bound(multipliers: list[int]) -> int:
            (net, base, _), shift = self._lagrangian(multipliers)
            return (base + _greedy(yes, net, min(items, 5)) << shift) - self._offset(multipliers)

        multipliers = [0 if most else min(highest, _STEPS * self._total) for most in self.most]
        relaxed = [j for j, most in enumerate(self.most) if most]
        # Caps that pull against each other gain only when their multipliers rise together.
        moves = [[j] for j in relaxed[:4]] + [relaxed] * (len(relaxed) > 1)
        best = bound(multipliers) if relaxed else 0
        for move in moves * min(len(moves), 2):
            start, failures = multipliers, 0
            for rise in (round(1.5**power) * unit for power in range(2, 30)):
                trial = [min(p + rise * (j in move), highest) for j, p in enumerate(start)]
                if (value := bound(trial)) > best:
                    multipliers, best, failures = trial, value, 0
                else:  # what a small rise does may be noise from the greedy choice
                    failures += rise > max(start) + _STEPS * unit
                if failures > 2:
                    break
        return multipliers


def _greedy(yes: Array, net: Array, count: int) -> int:
    """The sum of the negative cells of so many questions, chosen one by one."""
    cell, cost = np.zeros(len(net), np.int64), min(int(net.sum()), 0)
    for depth in range(count):
        abandon.pause()
        inside = sums_by_cell(yes, cell, net.astype(np.int32), 1 << depth)
        outside = np.bincount(cell, net, 1 << depth).astype(np.int64)[:, None] - inside
        costs = (np.minimum(inside, 0) + np.minimum(outside, 0)).sum(axis=0)
        block, lane = divmod(int(costs.argmin()), WIDTH)
        cell, cost = 2 * cell + (yes[block] >> lane & 1), int(costs.min())
    return cost
