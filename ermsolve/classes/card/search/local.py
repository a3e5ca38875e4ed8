"""A local search for cards: take an item off, and put the best one on in its place."""

import itertools

import numpy as np

from ermsolve.classes.card.search.cells import sums_by_cell
from ermsolve.classes.card.search.costs import BITS
from ermsolve.classes.card.search.monotone import INFINITE
from ermsolve.classes.card.search.presolve import Points, Presolved
from ermsolve.engine.compiled import bare
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    add,
    at,
    less_equal,
    load,
    maximum,
    minimum,
    splat,
    store,
    sub,
    where,
)
from ermsolve.runtime.run import Run

_POINTS = 20  # the most that it gives; a step's time grows with it
_STEP = 40_000  # the work of a step, besides its loops
_INFEASIBLE = 1 << BITS  # plus the mistakes beyond the caps, the cost of a card that breaks one


class LocalSearch:
    """Iterated local search, which can be resumed."""

    def __init__(self, data: Presolved, incumbent: Incumbent, seed: int) -> None:
        self._data, self._incumbent = data, incumbent
        self._random, model = np.random.default_rng(seed), data.model
        shift = max(int(data.task.weights.sum()).bit_length() - BITS + 2, 0)
        nets = [model.loss.net >> shift, *(cap.net for cap in model.caps)]
        self._nets = np.array(nets).astype(np.int32)
        caps = (cap.base - most for cap, most in zip(model.caps, model.most, strict=True))
        self._bases = np.array([model.loss.base >> shift, *caps])
        self._item = data.task.item_weight >> shift
        self._points = min(data.points(data.items), _POINTS)
        self._current: tuple[int, Points] | None = None
        self._infinite, self._work = INFINITE * (self._item + 1), 0
        self._best: tuple[int, Points] = self._infinite, {}

    def search(self, run: Run, work: float) -> None:
        """Go on until it has had this much work in all."""
        before = offered = self._best
        unclosed = run.part(until=lambda: self._incumbent.closed)
        while self._work < work and not unclosed.over and self._data.items:
            cost, card = self._current or self._best
            trial = self._descended(self._perturbed(card), unclosed)
            if trial[0] <= cost or self._random.random() < 0.1:
                self._current = trial
            self._work += _STEP
            if self._best is not offered:
                self._data.offer((offered := self._best)[1], self._incumbent)
        if self._best is not before:
            self._data.offer(self._simplified(self._best[1], run.overtime(0.1)), self._incumbent)

    def _simplified(self, card: Points, run: Run) -> Points:
        """Drop items, and lower points, while that costs nothing."""
        while (best := self._data.cost(card)) and card:
            top = max(map(abs, card.values()))
            options = itertools.chain(
                (card | {j: 0} for j in card),
                ({j: round(w * k / top) for j, w in card.items()} for k in range(1, top)),
                (card | {j: w - (w > 0) + (w < 0)} for j, w in card.items()),
            )
            for option in options:
                simpler = {j: w for j, w in option.items() if w}
                if run.over:
                    return card
                found = not self._missing(simpler) and self._data.cost(simpler)
                if found and found[0] <= best[0]:
                    card = simpler
                    break
            else:
                break
        return card

    def _perturbed(self, card: Points) -> Points:
        """Without some items, at another scale, or with a question picked at random."""
        if not card:
            return card
        random, data = self._random, self._data
        kept = random.permutation(list(card))[random.integers(1, min(len(card), 4) + 1) :].tolist()
        card = {j: card[j] for j in kept}
        if card and random.random() < 0.5:
            scale = random.uniform(1, self._points + 1) / max(map(abs, card.values()))
            card = {j: (int(abs(w) * scale) or 1) * (1 if w > 0 else -1) for j, w in card.items()}
        if len(allowed := np.flatnonzero(self._allowed(card))):
            j = int(random.choice(allowed))
            sign = int(data.rows.signs[j] or random.choice((-1, 1)))
            card[j] = sign * int(random.integers(1, self._points + 1))
        return card

    def _descended(self, card: Points, run: Run) -> tuple[int, Points]:
        """Add items while they pay, and then replace each in turn until none gains."""
        totals = np.zeros(self._nets.shape[1], np.int64)
        for j, worth in card.items():
            totals += self._data.answers(j) * np.int64(worth)
        cost, idle, growing = self._infinite, 0, True
        while idle <= len(card) and not run.over:
            if card and not (growing and len(card) < self._data.items):
                j = next(iter(card))
                totals -= self._data.answers(j) * np.int64(card.pop(j))
            before, (cost, j, worth) = cost, self._step(card, totals)
            if worth:
                card[j] = worth
                totals += self._data.answers(j) * np.int64(worth)
            if self._missing(card):
                cost = before
                continue
            growing, idle = cost < before, 0 if cost < before else idle + 1
            rank = cost, len(card), sum(map(abs, card.values()))
            if rank < (self._best[0], len(self._best[1]), sum(map(abs, self._best[1].values()))):
                self._best = cost, dict(card)
        return cost, card

    def _missing(self, card: Points) -> set[int]:
        return set(range(len(self._data.task.required))) - set(self._data.rows.column[list(card)])

    def _allowed(self, card: Points) -> Array:
        column = self._data.rows.column
        used = np.bincount(column[list(card)], minlength=column.max() + 1)
        allowed = (used < self._data.task.per_column)[column]
        if missing := self._missing(card):
            allowed &= np.isin(column, list(missing))
        allowed[: self._data.first] = allowed[list(card)] = False
        return allowed

    def _step(self, card: Points, totals: Array) -> tuple[int, int, int]:
        """The cost after the best addition, its question and its points, which may be 0."""
        rows, q, level = self._data.rows, self._data.stop, totals - totals.min() + 1
        levels = int(level.max()) + 1
        sums = np.array([sums_by_cell(rows.yes, level, net, levels) for net in self._nets])
        sums = sums.cumsum(axis=1, dtype=np.int32)
        costs, worths = np.empty((2, q), np.int32)
        _best_points(sums, self._bases, rows.signs, self._points, costs, worths)
        self._work += _STEP + len(sums) * (rows.yes.size + 4 * self._points * sums[0].size // WIDTH)
        self._work += 3 * len(level)
        costs[~self._allowed(card)] = INFINITE
        j = int(self._random.choice(np.flatnonzero(costs == costs.min())))
        cost = int(costs[j]) + self._item * (len(card) + 1)
        loss, *counts = sums[:, :, q] + self._bases[:, None]
        excess = np.maximum(counts, 0).sum(axis=0)
        without = int(np.where(excess, _INFEASIBLE + excess, loss).min()) + self._item * len(card)
        # An item that gains nothing may open the way for another.
        adds = self._missing(card) or (cost <= without and costs[j] < INFINITE)
        return (cost, j, int(worths[j])) if adds else (without, 0, 0)


@bare
def _best_points(
    sums: Array, bases: Array, signs: Array, points: int, costs: Array, worths: Array
) -> None:
    """`sums` has the nets up to each total, by cost function, total and question."""
    (functions, levels, width), q, zero = sums.shape, len(signs), splat(0)
    for b in range(0, q, WIDTH):
        best, chosen, sign = splat(INFINITE), zero, load(signs, b)
        for step in range(2, 2 * points + 2):
            worth, low = (step >> 1) * (1 - 2 * (step & 1)), splat(INFINITE)
            for threshold in range(min(worth, 0), levels + max(worth, 0)):
                no, yes = (
                    min(max(threshold, 0), levels - 1),
                    min(max(threshold - worth, 0), levels - 1),
                )
                cost = excess = zero
                for t in range(functions - 1, -1, -1):
                    excess = add(excess, maximum(cost, zero))
                    cost = splat(at(bases, t) + at(sums, (t * levels + no) * width + q))
                    cost = sub(cost, load(sums, (t * levels + no) * width + b))
                    cost = add(cost, load(sums, (t * levels + yes) * width + b))
                low = minimum(
                    low, where(less_equal(excess, zero), cost, add(excess, splat(_INFEASIBLE)))
                )
            better = ~less_equal(best, low) & (
                less_equal(zero, sign) if worth > 0 else less_equal(sign, zero)
            )
            best, chosen = where(better, low, best), where(better, splat(worth), chosen)
        store(costs, b, best)
        store(worths, b, chosen)
