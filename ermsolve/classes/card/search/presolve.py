"""A task in the form that the kernels read: equal rows merged, and the questions in order."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics import abandon
from ermsolve.classes.card.search.cells import WIDTH, Rows, sums
from ermsolve.classes.card.search.costs import CostModel
from ermsolve.classes.card.search.task import Task
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.vectors import Array

Points: TypeAlias = dict[int, int]  # by the question's position

MOST_LISTED = 9  # items, up to which sets of questions are listed; each more doubles the cells
_MOST_POINTS = 2**24  # for int32 and sums of many; `narrowed` tells when that leaves cards out


class Presolved:
    """Its questions have the positions `first` to `stop`, a multiple of WIDTH."""

    def __init__(self, task: Task) -> None:
        self.task, (q, m) = task, task.answers.shape
        yes = _in_blocks(task.answers, q, m)
        kept, group = _distinct(yes)
        yes = yes.take(kept, axis=1)
        self.model = CostModel(task, group, yes)
        net = self.model.rounded.net

        # Each question is complemented if that lowers the most loss that an item on it can save.
        sides = np.array([np.maximum(net, 0), np.maximum(-net, 0)])
        inside = np.array([sums(yes, side)[:q] for side in sides], np.int64)
        outside = sides.sum(axis=1)[:, None] - inside
        complemented = outside.max(axis=0) < inside.max(axis=0)
        signs = np.where(complemented, -task.signs, task.signs)
        savings = np.where(complemented, outside, inside)
        savable = np.maximum(savings[0] * (signs >= 0), savings[1] * (signs <= 0))
        bits = np.empty((q, -(-len(net) // 64)), np.int64)
        for j in range(q):
            abandon.pause()
            bits[j] = _in_words((yes[j // WIDTH] >> j % WIDTH & 1) != complemented[j])

        places = {column: place for place, column in enumerate(task.required)}
        column = np.array([places.get(c, len(places) + c) for c in task.column.tolist()], int)
        part = np.minimum(column, len(places))
        order = _order(task, complemented, savings, part)
        order = order[_needed(task, bits[order], len(net), signs[order], column[order])]
        self.first = -len(order) % WIDTH or WIDTH
        self.stop = self.first + len(order)
        self.items = min(task.items, len(order))

        def placed(values: Array, dtype: type = np.int64) -> Array:
            padding: Any = np.zeros((self.first, *values.shape[1:]), dtype)
            return np.concatenate([padding, values[order].astype(dtype)])

        self.origin, self.complemented = placed(np.arange(q)), placed(complemented)
        # After the last question comes one that every row answers with yes.
        bits = np.vstack([placed(bits), _in_words(np.ones(len(net), bool))])
        self._bits, self._rows = bits.view(np.uint8), len(net)
        yes = _in_blocks(map(self.answers, range(len(bits))), len(bits), len(net))
        steps = sums(yes ^ (yes << 1 | np.roll(yes, 1, 0) >> WIDTH - 1 & 1), np.abs(net))
        ranked, differs = _ranked(yes.view(np.uint16))
        self.rows = Rows(
            yes=yes,
            bits=bits,
            net=net.astype(np.int32),
            signs=placed(signs, np.int32),
            column=placed(column),
            ends=self.first + np.searchsorted(part[order], np.arange(len(places) + 1), "right"),
            savable=_largest_sums(placed(savable)),
            distance=steps.cumsum(dtype=float) / max(np.abs(net).sum(), 1),
            chain=np.append(0, (bits[1:-1] & ~bits[:-2]).any(axis=1).cumsum()),
            ranked=ranked,
            differs=differs,
        )

    def answers(self, position: int) -> Array:
        return np.unpackbits(self._bits[position], count=self._rows, bitorder="little")

    def points(self, items: int) -> int:
        """The largest that a card of so many items needs."""
        enough = enough_points(min(items, 30)) * (len(self.task.required) + 1)
        return min(self.task.points, enough, _MOST_POINTS)

    def narrowed(self, items: int) -> bool:
        return self.points(items) == _MOST_POINTS < self.task.points

    def cost(self, points: Points) -> tuple[int, int] | None:
        """The least cost with these points, and its threshold. None if each breaks a cap."""
        totals = np.zeros(self._rows, np.int64)
        for position, worth in points.items():
            totals += self.answers(position) * np.int64(worth)
        best = self.model.best_threshold(totals)
        return best and (best[0] + self.task.item_weight * len(points), best[1])

    def offer(self, points: Points, incumbent: Incumbent) -> None:
        size = len(points), sum(map(abs, points.values()))
        if (best := self.cost(points)) and incumbent.is_beaten_by(best[0], size):
            own = {
                int(self.origin[j]): -w if self.complemented[j] else w for j, w in points.items()
            }
            threshold = best[1] - sum(w for j, w in points.items() if self.complemented[j])
            incumbent.offer(self.task.build(own, threshold))


def enough_points(items: int) -> int:
    """Points of this size give every threshold rule on so many questions, by Hadamard's bound."""
    return max(math.isqrt((items + 1) ** (items + 1)) >> items, 1)


def _order(task: Task, complemented: Array, savings: Array, part: Array) -> Array:
    """Required columns first, and then the strongest. Nested cuts stay together, narrowing."""
    joins = task.nested[1:] & ~np.diff(complemented)
    # A chain ends where the weight has halved, so that the possible savings fall along the order.
    joins &= np.diff(np.frexp(savings.max(initial=0) // np.maximum(savings.max(axis=0), 1))[1]) == 0
    chain = np.append(0, np.cumsum(~joins))[: len(complemented)]
    strength = np.zeros(len(complemented), np.int64)
    np.maximum.at(strength, chain, savings.max(axis=0))
    within = np.arange(len(complemented)) * np.where(complemented, -1, 1)
    return np.lexsort((within, chain, -strength[chain], part))


def _needed(task: Task, bits: Array, rows: int, signs: Array, column: Array) -> Array:
    """No constant question, and no copy if the points suffice for one to replace two."""
    count = np.bitwise_count(bits.view(np.uint64)).sum(axis=1)
    needed = (count % rows > 0) | (column < len(task.required))
    if (
        len(bits)
        and not task.required
        and task.points >= enough_points(min(max(task.items - 1, 0), 30))
    ):
        kind = 3 * column * (task.per_column < task.items) + signs
        needed &= np.isin(np.arange(len(bits)), _distinct(np.vstack([bits.T, kind]))[0])
    return needed


def _largest_sums(values: Array) -> Array:
    """At (k, j), the sum of the k largest values from j on."""
    best = np.zeros((MOST_LISTED + 1, len(values) + 1), np.int64)
    for k in range(MOST_LISTED):
        best[k + 1, :-1] = np.maximum.accumulate((values + best[k, 1:])[::-1])[::-1]
    return best


def _ranked(yes: Array) -> tuple[Array, Array]:
    ranked, differs = np.arange(yes.shape[1]), np.zeros(yes.shape[1], np.int32)
    for line in yes:
        abandon.pause()
        ranked = ranked[np.argsort(line[ranked], kind="stable")]
    for block, line in enumerate(yes):
        changes = line[ranked[1:]] ^ line[ranked[:-1]]
        np.copyto(differs[:-1], block * WIDTH + np.frexp(changes)[1] - 1, where=changes > 0)
    differs[-1] = len(yes) * WIDTH
    return ranked.astype(np.int32), differs


def _in_words(mask: Array) -> Array:
    packed = np.packbits(mask, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<i8")


def _in_blocks(answers: Iterable[Array], q: int, m: int) -> Array:
    yes = np.zeros((q // WIDTH + 1, m), np.uint16)
    for j, own in enumerate(answers):
        abandon.pause()
        yes[j // WIDTH] |= own.astype(np.uint16) << j % WIDTH
    return yes.view(np.int16)


def _distinct(values: Array) -> tuple[Array, Array]:
    """One of each set of equal columns, and the set of each column.

    They are sorted by a hash. If two of those collide, equal columns may stay apart, which is safe.
    """
    keys = np.zeros(values.shape[1], np.int64)
    for line in values:
        keys = (keys ^ keys >> 29) * 6364136223846793005 + line
    abandon.pause()
    order = np.argsort(keys, kind="stable")
    new = np.arange(len(order)) == 0
    for line in values:
        new[1:] |= np.diff(line[order]) != 0
    group = np.empty_like(order)
    group[order] = new.cumsum() - 1
    return order[new], group
