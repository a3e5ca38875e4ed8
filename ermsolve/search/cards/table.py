"""A task in the form that the kernels read: equal rows merged, and the questions in order."""

import math
from collections.abc import Mapping

import numpy as np

from ermsolve.search.cards.cells import WIDTH, Rows, sums_by_cell
from ermsolve.search.cards.tallies import Tallies
from ermsolve.search.cards.task import Array, Task
from ermsolve.search.incumbent import Incumbent

MOST_LISTED = 9  # items, up to which sets of questions are listed; each more doubles the cells
_MOST_POINTS = 2**24  # for int32 and sums of many; `narrowed` tells when that leaves cards out


class Table:
    """Its questions have the positions `first` to `stop`, a multiple of WIDTH."""

    def __init__(self, task: Task) -> None:
        self.task, q = task, task.answers.shape[1]
        packed = _packed(task.answers, 2)
        kept, group = _distinct(packed)
        yes = packed[kept]
        self.tallies = Tallies(task.problem, group, yes, task.items)
        net = self.tallies.rough.net

        # A question is turned round so that a yes can mend little.
        sides = np.array([np.maximum(net, 0), np.maximum(-net, 0)])
        inside = np.vstack([_sums(yes, side)[:q] for side in sides])
        outside = sides.sum(axis=1)[:, None] - inside
        turned = outside.max(axis=0) < inside.max(axis=0)
        signs = np.where(turned, -task.signs, task.signs)
        mends = np.where(turned, outside, inside)
        reach = np.maximum(mends[0] * (signs >= 0), mends[1] * (signs <= 0))
        answers = np.unpackbits(yes.view(np.uint8), axis=1, count=q, bitorder="little").view(bool)
        answers ^= turned

        places = {column: place for place, column in enumerate(task.required)}
        column = np.array([places.get(c, len(places) + c) for c in task.column.tolist()], int)
        part = np.minimum(column, len(places))
        order = _order(task, turned, mends, part)
        bits = _packed(answers.T, 8)
        order = order[_needed(task, bits[order], len(net), signs[order], column[order])]
        self.first = -len(order) % WIDTH or WIDTH
        self.stop = self.first + len(order)
        self.items = min(task.items, len(order))

        def placed(values: Array, dtype: type = np.int64) -> Array:
            padding = np.zeros((self.first, *values.shape[1:]), dtype)
            return np.concatenate([padding, values[order].astype(dtype)])

        self.origin, self._turned = placed(np.arange(q)), placed(turned)
        # After the last question comes one that every row affirms.
        bits = np.vstack([placed(bits), _packed(np.ones((1, len(net)), bool), 8)])
        self._bits = bits.view(np.uint8)
        answers = np.unpackbits(self._bits, axis=1, count=len(net), bitorder="little").view(bool)
        yes = _packed(answers.T, 2)
        steps = _sums(_packed((answers[:-1] ^ np.roll(answers[:-1], 1, 0)).T, 2), np.abs(net))
        self.rows = Rows(
            yes=yes,
            bits=bits,
            net=net.astype(np.int32),
            signs=placed(signs, np.int32),
            column=placed(column),
            ends=self.first + np.searchsorted(part[order], np.arange(len(places) + 1), "right"),
            reach=_largest_sums(placed(reach)),
            apart=steps.cumsum() / max(np.abs(net).sum(), 1),
            chain=np.append(0, (bits[1:-1] & ~bits[:-2]).any(axis=1).cumsum()),
        )

    def answers(self, position: int) -> Array:
        return np.unpackbits(self._bits[position], count=len(self.rows.net), bitorder="little")

    def points(self, items: int) -> int:
        """The largest that a card of so many items needs."""
        enough = enough_points(min(items, 30)) * (len(self.task.required) + 1)
        return min(self.task.points, enough, _MOST_POINTS)

    def narrowed(self, items: int) -> bool:
        return self.points(items) == _MOST_POINTS < self.task.points

    def offer(self, points: Mapping[int, int], incumbent: Incumbent) -> None:
        """Give these points for these positions their best threshold, and offer the card."""
        totals = np.zeros(len(self.rows.net), np.int64)
        for position, worth in points.items():
            totals += self.answers(position) * np.int64(worth)
        if not (best := self.tallies.best_threshold(totals)):
            return
        cost = best[0] + self.task.problem.item_weight * len(points)
        if incumbent.is_beaten_by(cost, (len(points), sum(map(abs, points.values())))):
            own = {int(self.origin[j]): -w if self._turned[j] else w for j, w in points.items()}
            threshold = best[1] - sum(w for j, w in points.items() if self._turned[j])
            incumbent.offer(self.task.build(own, threshold))


def enough_points(items: int) -> int:
    """Points of this size give every threshold rule on so many questions, by Hadamard's bound."""
    return max(math.isqrt((items + 1) ** (items + 1)) >> items, 1)


def _order(task: Task, turned: Array, mends: Array, part: Array) -> Array:
    """Required columns first, and then the strongest. Nested cuts stay together, narrowing."""
    joins = task.nested[1:] & task.nested[:-1] & (np.diff(task.column) == 0) & ~np.diff(turned)
    chain = np.append(0, np.cumsum(~joins))[: len(turned)]
    strength = np.zeros(len(turned), np.int64)
    np.maximum.at(strength, chain, mends.max(axis=0))
    within = np.arange(len(turned)) * np.where(turned, -1, 1)
    return np.lexsort((within, chain, -strength[chain], part))


def _needed(task: Task, bits: Array, rows: int, signs: Array, column: Array) -> Array:
    """Not the constant questions, nor copies, unless one of them lacks the points of two."""
    count = np.bitwise_count(bits.view(np.uint64)).sum(axis=1)
    needed = (count % rows > 0) | (column < len(task.required))
    if not task.required and task.points >= enough_points(min(max(task.items - 1, 0), 30)):
        kind = 3 * column * (task.per_column < task.items) + signs
        needed &= np.isin(np.arange(len(bits)), _distinct(np.column_stack([bits, kind]))[0])
    return needed


def _largest_sums(values: Array) -> Array:
    """At (k, j), the sum of the k largest values from j on."""
    sums = np.zeros((MOST_LISTED + 1, len(values) + 1), np.int64)
    for k in range(MOST_LISTED):
        sums[k + 1, :-1] = np.maximum.accumulate((values + sums[k, 1:])[::-1])[::-1]
    return sums


def _packed(masks: Array, size: int) -> Array:
    """Each row as bits, in integers of `size` bytes, of which there is at least one."""
    packed = np.packbits(masks, axis=1, bitorder="little")
    room = np.zeros((len(masks), max(-(-packed.shape[1] // size), 1) * size), np.uint8)
    room[:, : packed.shape[1]] = packed
    return room.view(f"<i{size}")


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The first of each set of equal rows, and the set of each row."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _sums(yes: Array, weights: Array) -> Array:
    return sums_by_cell(yes, np.zeros(len(yes), np.int64), weights, 1)[0].astype(np.int64)
