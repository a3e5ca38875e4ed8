"""A problem in the form that the kernels read: equal rows merged, and equal questions too."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np

from ermsolve.basics import abandon
from ermsolve.classes.card.questions import Questions
from ermsolve.classes.risk.fit import fitted
from ermsolve.classes.risk.rule import RiskScore
from ermsolve.classes.risk.search.counts import Rows
from ermsolve.classes.risk.search.fit import TOTAL, largest_norm
from ermsolve.classes.risk.search.reals import LANES
from ermsolve.core.problem import Problem
from ermsolve.engine.vectors import Array, zeros


class Design:
    """Its questions are numbered from the weakest up, and most rows answer no to each.

    A *value* is a loss in the kernels' scale, plus the cost of the items beyond the `fewest`.
    With a `step`, only every so many-th row counts, and values only compare with one another.
    """

    def __init__(self, problem: Problem, asked: Questions, step: int = 1) -> None:
        kind, self.problem, self._asked = asked.kind, problem, asked
        self.most_points, self.fewest = kind.points, len(asked.required)
        kept = np.flatnonzero(problem.weights)[::step]
        whole = len(kept) == len(problem.y)
        answers = (asked.answers if whole else asked.answers_of(problem.table[kept])).T
        label, weights = problem.y[kept] > 0, problem.weights[kept]

        total = int(weights.sum())
        scale = Fraction(int(TOTAL), 2 ** total.bit_length())
        first, group = _distinct_rows(answers, label)
        weight = np.bincount(group, (weights / 2 ** total.bit_length()).astype(float)) * TOTAL
        if total >= 2**53:  # then sums are rounded, and a lower weight can only lower a bound
            weight *= 1 - len(kept) * 2.0**-51
        self._per_cost = scale * problem.cost_unit / problem.unit
        self._least_cost = math.floor(problem.item_weight * self.fewest * scale / self._per_cost)
        # An item that costs more than the greatest loss is never worth it.
        self._item_value = float(min(problem.item_weight * scale / step, Fraction(2 * TOTAL)))

        self._per_column = min(kind.per_column or kind.items, kind.items)
        self.restricted = bool(self.fewest) or self._per_column < kind.items
        bits, signs, column = self._distinct_questions(answers, first, label[first], weight)
        self.count, self.items = len(signs), kind.items
        self.never = self.count
        constant = [_in_words(np.full(len(first), answer)) for answer in (False, True)]
        units, masks = zeros((256, LANES)), zeros((256, LANES), np.int32)
        units[:] = np.arange(256)[:, None] >> np.arange(LANES) & 1
        masks[:] = -units
        self.rows = Rows(
            bits=np.array([*bits, *constant]),
            label=label[first].astype(np.int32),
            weight=weight,
            rounded=weight.astype(np.int32),
            signs=np.array([*signs, 0, 0], float),
            column=np.array([*column, -1, -1], np.int64),
            required=self.fewest,
            per_column=self._per_column,
            norm=largest_norm(kind.items, kind.points),
            masks=masks,
            units=units,
        )

    def _distinct_questions(
        self, answers: Array, first: Array, label: Array, weight: Array
    ) -> tuple[list[Array], list[int], list[int]]:
        """Set `copies`: the class's questions that each stands for, with -1 for an opposite."""
        asked, sides = self._asked, np.array([weight * label, weight * ~label])
        places = {column: place for place, column in enumerate(asked.required)}
        copies: dict[tuple[bytes, int, int], list[tuple[int, int]]] = {}
        losses = {}
        for k, own in enumerate(abandon.pausing(answers)):
            yes = own[first]
            turn = -1 if 2 * np.count_nonzero(yes) + yes[0] > len(yes) else 1
            yes = yes if turn > 0 else ~yes
            column = places.get(int(asked.column[k]), len(places) + int(asked.column[k]))
            limited = column < len(places) or self._per_column < asked.kind.items
            if yes.any() or column < len(places):
                key = (
                    _in_words(yes).tobytes(),
                    turn * int(asked.signs[k]),
                    column if limited else -1,
                )
                copies.setdefault(key, []).append((k, turn))
                losses[key] = sides[0] @ yes, sides[1] @ yes
        inside = np.array(list(losses.values())).reshape(-1, 2).T
        # Rounded, so that every machine finds the same order.
        loss = (entropies(*inside) + entropies(*(sides.sum(axis=1)[:, None] - inside))) // 1024
        keys = list(copies)
        keys = [keys[k] for k in np.argsort(-loss, kind="stable")]
        self.copies = [copies[key] for key in keys]
        bits = [np.frombuffer(key[0], "<i8") for key in keys]
        return bits, [key[1] for key in keys], [key[2] for key in keys]

    def penalty(self, size: int) -> float:
        return self._item_value * (size - self.fewest)

    def value(self, cost: int) -> float:
        return float(
            (cost - self._least_cost) * self._per_cost.numerator / self._per_cost.denominator
        )

    def cost(self, value: float) -> int:
        """Rounded down."""
        top, bottom = value.as_integer_ratio()
        per_cost = self._per_cost
        return self._least_cost + top * per_cost.denominator // (bottom * per_cost.numerator)

    def allowed_after(self, prefix: Sequence[int], later: Array, more: int) -> Array:
        """Those of the later questions that can be among so many more."""
        if not self.restricted:
            return later
        column, used = self.rows.column[later], Counter(self.rows.column[list(prefix)].tolist())
        missing = [c for c in range(self.fewest) if c not in used]
        if len(missing) > more or not np.isin(missing, column).all():
            return later[:0]
        if len(missing) == more:
            return later[np.isin(column, missing)]
        full = [c for c, count in used.items() if c >= 0 and count >= self._per_column]
        return later[~np.isin(column, full)]

    def with_copies(self, chosen: Sequence[int]) -> Iterator[list[int]]:
        """The set, and the larger ones in which copies add to the points of a question."""
        repeatable = [j for j in chosen if len(self.copies[j]) > 1]
        for extra in range(self.items - len(chosen) + 1):
            for more in combinations_with_replacement(repeatable, extra):
                both = [*chosen, *more]
                columns = Counter(c for c in self.rows.column[both].tolist() if c >= 0)
                enough = all(more.count(j) < len(self.copies[j]) for j in more)
                if enough and max(columns.values(), default=0) <= self._per_column:
                    yield both

    def score(self, chosen: Sequence[int], points: Sequence[int]) -> RiskScore:
        own: Mapping[int, int] = {
            k: turn * worth
            for place, (j, worth) in enumerate(zip(chosen, points, strict=True))
            for k, turn in [self.copies[j][list(chosen[:place]).count(j)]]
        }
        return fitted(self.problem, self._asked.items(own)[0])


def entropies(positive: Array, negative: Array) -> Array:
    """The least loss of each cell."""
    p, n = np.maximum(positive, 1e-30), np.maximum(negative, 1e-30)
    return p * np.log1p(n / p) + n * np.log1p(p / n)


def _in_words(mask: Array) -> Array:
    packed = np.packbits(mask, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<i8")


def _distinct_rows(answers: Array, label: Array) -> tuple[Array, Array]:
    """One of each set of equal rows, and the set of each row.

    They are sorted by a hash. If two of those collide, equal rows may stay apart, which is safe.
    """
    lines = np.zeros((len(answers) // 16 + 1, len(label)), np.uint16)
    for j, own in enumerate(abandon.pausing([*answers, label])):
        lines[j // 16] |= own.astype(np.uint16) << j % 16
    keys: Array = np.zeros(len(label), np.int64)
    for line in abandon.pausing(lines):
        keys = (keys ^ keys >> 29) * 6364136223846793005 + line
    order = np.argsort(keys)
    new = np.arange(len(order)) == 0
    for line in abandon.pausing(lines):
        new[1:] |= np.diff(line[order]) != 0
    # In the order of the table, which every machine agrees on and which is quick to gather.
    first = np.minimum.reduceat(order, np.flatnonzero(new))
    group = np.empty_like(order)
    group[order] = np.argsort(np.argsort(first))[new.cumsum() - 1]
    return np.sort(first), group
