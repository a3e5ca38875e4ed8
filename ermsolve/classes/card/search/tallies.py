"""What a card costs, as sums over merged rows.

A tally gives each merged row a *net*: the weight of its positives less that of its negatives. A
card then costs the tally's `base` plus the nets of the rows that it calls negative.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics import abandon
from ermsolve.basics.exact import Integers
from ermsolve.classes.card.search.cells import WIDTH, sums_by_cell
from ermsolve.classes.card.search.task import Array, Task

BITS = 29  # of the total weight that bounds count, so that sums and differences fit int32
LIMB = 31  # bits of each part of a weight that is too long for one int64
_FINE = 16  # a cap's price is a multiple of 1 / _FINE


class Tally(NamedTuple):
    net: Integers
    base: int

    @property
    def certain(self) -> int:
        """What every rule costs, as equal rows have both labels."""
        return self.base + int(np.minimum(self.net, 0).sum())


class Tallies:
    """The `true` weights, the rows of each of the `caps`, and the `rough` weights of the bounds.

    Those are the true ones plus a price for each row under a cap, rounded down if they are long.
    """

    def __init__(self, task: Task, group: Array, yes: Array) -> None:
        self._task, self._group, self._caps = task, group, task.caps
        self._total = int(task.weights.sum())
        self.true = self._merged(task.weights)
        self.caps = [self._merged(cap.rows.astype(np.int64)) for cap in self._caps]
        self.most = [cap.most for cap in self._caps]
        self._prices = self._best_prices(yes, task.items)
        self.rough, self._shift = self._priced(self._prices)
        self.limbs = self._total.bit_length() // LIMB + 1
        exact = [*self._in_limbs(self.true.net), *(cap.net for cap in self.caps)]
        self.nets = np.column_stack([self.rough.net, *exact]).astype(np.int64)

    def rough_limit(self, cost: int) -> int:
        """If the wrong rows weigh at most `cost`, the most rough weight that is lost by choice."""
        priced = min(cost, self._total) * (_FINE if self._caps else 1) + self._paid(self._prices)
        return max(min(priced >> self._shift, 1 << BITS) - self.rough.certain, -1)

    def limits(self, cost: int) -> list[int]:
        """The same for each column of `nets`, though the others limit sums over negative calls."""
        true: Any = self._in_limbs(max(min(cost, self._total), -1) - self.true.base)
        caps = (most - cap.base for most, cap in zip(self.most, self.caps, strict=True))
        return [self.rough_limit(cost) if cost >= 0 else -1, *true, *caps]

    def best_threshold(self, totals: Array) -> tuple[int, int] | None:
        """The least weight of wrong rows for these totals within the caps, and its threshold."""
        order = np.argsort(totals)
        ladder = np.append(totals[order[0]] - 1, totals[order])
        fit = np.append(np.diff(ladder) > 0, True)
        costs, *counts = (
            np.append(0, tally.net[order].cumsum()) + tally.base
            for tally in (self.true, *self.caps)
        )
        for count, most in zip(counts, self.most, strict=True):
            fit &= count <= most
        if not fit.any():
            return None
        return int(costs[fit].min()), int(ladder[fit][costs[fit].argmin()])

    def _in_limbs(self, value: Integers | int) -> list[Integers | int]:
        """The lowest first. Only the last may be negative."""
        parts = [value >> LIMB * k for k in range(self.limbs)]
        return [part & (1 << LIMB) - 1 for part in parts[:-1]] + parts[-1:]

    def _merged(self, weights: Integers) -> Tally:
        net, positive = np.zeros(self._group.max() + 1, weights.dtype), self._task.positive
        np.add.at(net, self._group, np.where(positive, weights, -weights))
        return Tally(net, int(weights[~positive].sum()))

    def _paid(self, prices: Sequence[int]) -> int:
        return sum(price * most for price, most in zip(prices, self.most, strict=True))

    def _priced(self, prices: Sequence[int]) -> tuple[Tally, int]:
        weights = self._task.weights
        if self._caps:
            small = self._total * _FINE + sum(prices) * len(weights) < 2**62
            kind = np.int64 if small else object
            extra = (cap.rows.astype(kind) * p for cap, p in zip(self._caps, prices, strict=True))
            weights = sum(extra, weights.astype(kind) * _FINE)
        shift = max(int(weights.sum()).bit_length() - BITS, 0)
        return self._merged((weights >> shift).astype(np.int64)), shift

    def _best_prices(self, yes: Array, items: int) -> list[int]:
        """Any prices give true bounds. These give the highest one for a greedy choice of items."""
        if not self._caps:
            return []
        unit = -(-self._total // len(self._group))
        # Higher prices would round the true weights away.
        rows = sum(int(cap.rows.sum()) for cap in self._caps) + 1
        highest = max(1 << BITS - 2, 64 * _FINE * self._total) // rows

        def bound(prices: list[int]) -> int:
            (net, base), shift = self._priced(prices)
            return (base + _greedy(yes, net, min(items, 5)) << shift) - self._paid(prices)

        prices = [0 if most else min(highest, _FINE * self._total) for most in self.most]
        priced = [j for j, most in enumerate(self.most) if most]
        # Caps that pull against each other gain only when their prices rise together.
        moves = [[j] for j in priced[:4]] + [priced] * (len(priced) > 1)
        best = bound(prices) if priced else 0
        for move in moves * min(len(moves), 2):
            start, failures = prices, 0
            for rise in (round(1.5**power) * unit for power in range(2, 30)):
                trial = [min(p + rise * (j in move), highest) for j, p in enumerate(start)]
                if (value := bound(trial)) > best:
                    prices, best, failures = trial, value, 0
                else:  # what a small rise does may be the luck of the greedy choice
                    failures += rise > max(start) + _FINE * unit
                if failures > 2:
                    break
        return prices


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
