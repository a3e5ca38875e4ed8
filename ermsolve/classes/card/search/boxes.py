"""The best points for one set of questions: a branch and bound over boxes of points.

A positive cell that cannot score above a negative one, anywhere in the box, is in conflict with it.
A matching of such pairs is the bound. Cells that outweigh the remaining slack must be right, and
pairs of those narrow the box.
"""

from typing import NamedTuple

import numpy as np

from ermsolve.classes.card.search.cells import Rows
from ermsolve.classes.card.search.costs import LIMB
from ermsolve.classes.card.search.presolve import MOST_LISTED, Presolved
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, at, lowest_bit, put

# The set that is being searched, its boxes and cells, and what the class and the incumbent ask.
SET, TOP, CELLS, NODES, WORK, LEAST, MOST, POINTS, PER_COLUMN, LIMBS, LISTED = range(11)
ITEMS, SUM, STATE = range(11, 14)
LOW, HIGH, KEY, ORDER, LEFT, LIVE, SCRATCH = range(7)  # the last are for each cell

_DEPTH = 256  # boxes
_PAIRS = 2**22  # that one box looks at, so that it ends soon on any table


class _State(NamedTuple):
    state: Array
    stack: Array  # (box, LOW or HIGH, question)
    masks: Array  # (cell, word): its answers
    nets: Array  # (cell, cost function)
    cells: Array  # (LOW to LIVE, cell)
    codes: Array  # of each row, its answers
    counts: Array
    sums: Array  # of each cost function; the first is that of the cells' minorities


class Boxes:
    """Searches sets of `size` questions in turn for cards of `least` to `most` items."""

    def __init__(self, data: Presolved, size: int, least: int, most: int) -> None:
        self.data, self.size, nets = data, size, data.model.nets
        listed = size <= MOST_LISTED
        cells = 1 << size if listed else len(nets)
        self._state = _State(
            np.zeros(STATE, np.int64),
            np.zeros((_DEPTH + 3, 2, size), np.int32),
            np.zeros((cells, size // 64 + 1), np.int64),
            np.zeros((cells, nets.shape[1]), np.int64),
            np.zeros((SCRATCH, cells), np.int64),
            np.zeros(len(nets), np.int64),
            np.zeros(data.rows.column.max() + 1, np.int64),
            np.zeros(nets.shape[1], np.int64),
        )
        own = least, most, data.points(most), data.task.per_column, data.model.limbs, listed
        self._state.state[LEAST:ITEMS] = own
        self.start(np.zeros((0, size), np.int64))

    def start(self, sets: Array, box: Array | None = None) -> None:
        """Take up these sets, or a box of one set."""
        self._sets = sets
        self._state.state[[SET, TOP, CELLS]] = 0, box is not None, -1
        if box is not None:
            self._state.stack[0] = box

    @property
    def done(self) -> bool:
        return bool(self._state.state[SET] >= len(self._sets))

    @property
    def full(self) -> bool:
        """Whether it can go on only once its `rest` is taken."""
        return bool(self._state.state[TOP] >= _DEPTH)

    def advance(
        self, limits: Array, complexity: tuple[int, int], budget: int
    ) -> tuple[dict[int, int], int, int]:
        """The points of the next card within the limits, if it came to one, the nodes and the work.

        `limits[k, 1]` is for a card of `least` + k items that is simpler than `complexity`, and
        `limits[k, 0]` for any other. The last k also stands for more.
        """
        state, points = self._state.state, {}
        state[ITEMS:] = complexity
        if _explore(self.data.rows, self.data.model.nets, self._state, self._sets, limits, budget):
            box = self._state.stack[state[TOP], LOW].tolist()
            points = {j: w for j, w in zip(self._sets[state[SET]].tolist(), box, strict=True) if w}
        return points, int(state[NODES]), int(state[WORK])

    def rest(self) -> list[tuple[list[int], list[list[int]] | None]]:
        """The sets, or boxes of sets, that have not been searched, the nearest last."""
        index, top, cells = self._state.state[[SET, TOP, CELLS]].tolist()
        sets = self._sets[index:].tolist()
        begun = [(sets[0], box) for box in self._state.stack[:top].tolist()]
        return [*((each, None) for each in sets[int(cells >= 0 or top > 0) :][::-1]), *begun]


@bare
def _explore(rows: Rows, nets: Array, own: _State, sets: Array, limits: Array, budget: int) -> bool:
    state = own.state
    state[NODES] = state[WORK] = 0
    while state[SET] < len(sets) and state[WORK] < budget and state[TOP] < _DEPTH:
        chosen = sets[state[SET]]
        if state[CELLS] < 0:
            _enter(rows, nets, own, chosen)
        if not state[TOP]:
            state[SET], state[CELLS] = state[SET] + 1, -1
            continue
        state[TOP] -= 1
        state[NODES] += 1
        state[WORK] += (state[CELLS] + 4) * (len(chosen) + 8)
        low, high = own.stack[state[TOP], LOW], own.stack[state[TOP], HIGH]
        items, total = _propagated(rows, own, chosen, low, high)
        if items < 0:
            continue
        simpler = items < state[ITEMS] or (items == state[ITEMS] and total < state[SUM])
        limit = limits[min(items - state[LEAST], len(limits) - 1), int(simpler)]
        _rank(own, low, high)
        slack = _matched(own, low, high, limit[0])
        if slack < 0:
            continue
        if _narrowed(own, low, high, slack):
            state[TOP] += 1
        elif not _branched(own, low, high) and _within(own, limit):
            return True
    return False


@bare
def _enter(rows: Rows, nets: Array, own: _State, chosen: Array) -> None:
    """Merge the rows into the cells of a set, and push its whole box unless there is one."""
    (m, functions), size, words = nets.shape, len(chosen), rows.bits.shape[1]
    count, codes, listed = len(own.masks), own.codes, own.state[LISTED]
    for i in range(own.masks.size):
        put(own.masks, i, i if listed else 0)
    for i in range(own.nets.size):
        put(own.nets, i, 0)
    for row in range(m):
        codes[row] = 0 if listed else row
    for j in range(size):
        for word in range(words):
            bits = rows.bits[chosen[j], word]
            while bits:
                row, bits = 64 * word + lowest_bit(bits), bits & bits - 1
                if listed:
                    put(codes, row, at(codes, row) + (1 << j))
                else:
                    own.masks[row, j >> 6] |= 1 << (j & 63)
    for t in range(functions):
        for row in range(m):
            place = at(codes, row) * functions + t
            put(own.nets, place, at(own.nets, place) + at(nets, row * functions + t))
    own.state[CELLS] = own.sums[0] = 0
    for row in range(m):
        own.sums[0] += max(at(rows.net, row), 0)
    for c in range(count):
        own.sums[0] -= max(own.nets[c, 0], 0)
        some = 0
        for t in range(functions):
            some |= own.nets[c, t]
        own.cells[ORDER, own.state[CELLS]] = c
        own.state[CELLS] += some != 0
    own.state[WORK] += m * (functions + size // 2)
    if not own.state[TOP]:
        own.state[TOP] = 1
        for j in range(size):
            own.stack[0, LOW, j] = -own.state[POINTS] * (rows.signs[chosen[j]] <= 0)
            own.stack[0, HIGH, j] = own.state[POINTS] * (rows.signs[chosen[j]] >= 0)


@bare
def _propagated(rows: Rows, own: _State, chosen: Array, low: Array, high: Array) -> tuple[int, int]:
    """The fewest items and points of the box's cards in the class, or -1 if it has none."""
    state, counts = own.state, own.counts
    items = total = possible = covered = most_per_column = 0
    for j in range(len(chosen)):
        counts[rows.column[chosen[j]]] = 0
    for j in range(len(chosen)):
        if low[j] > high[j]:
            return -1, 0
        if low[j] > 0 or high[j] < 0:
            counts[rows.column[chosen[j]]] += 1
            most_per_column = max(most_per_column, counts[rows.column[chosen[j]]])
            items, total = items + 1, total + max(low[j], -high[j])
    for j in range(len(chosen)):
        column = rows.column[chosen[j]]
        if low[j] <= 0 <= high[j] and (items >= state[MOST] or counts[column] >= state[PER_COLUMN]):
            low[j] = high[j] = 0
        if low[j] or high[j]:
            possible, covered = possible + 1, covered + (column == covered)
    if items > state[MOST] or most_per_column > state[PER_COLUMN]:
        return -1, 0
    if possible < state[LEAST] or covered < len(rows.ends) - 1:
        return -1, 0
    return max(items, state[LEAST]), total + max(state[LEAST] - items, 0)


@bare
def _rank(own: _State, low: Array, high: Array) -> None:
    """Work out the cells' lowest and highest totals, and sort them by the middle of those."""
    cells, count, words = own.cells, own.state[CELLS], own.masks.shape[1]
    order, key = cells[ORDER], cells[KEY]
    for i in range(count):
        c, below, above = at(order, i), 0, 0
        for word in range(words):
            bits = at(own.masks, c * words + word)
            while bits:
                j, bits = 64 * word + lowest_bit(bits), bits & bits - 1
                below, above = below + at(low, j), above + at(high, j)
        put(cells[LOW], c, below)
        put(cells[HIGH], c, above)
        put(key, i, 2 * (below + above) + (at(own.nets, c * own.nets.shape[1]) < 0))
    stride = 1
    while 8 * stride < count:
        stride = 3 * stride + 1
    while stride:  # Shell's sort, since the last box's order is close
        for i in range(stride, count):
            c, value, k = at(order, i), at(key, i), i
            while k >= stride and at(key, k - stride) > value:
                put(order, k, at(order, k - stride))
                put(key, k, at(key, k - stride))
                k -= stride
            put(order, k, c)
            put(key, k, value)
        stride //= 3


@bare
def _largest_difference(own: _State, low: Array, high: Array, p: int, n: int) -> int:
    """The most by which cell p scores above cell n in the box."""
    difference, words = at(own.cells[HIGH], p) - at(own.cells[LOW], n), own.masks.shape[1]
    for word in range(words):
        bits = at(own.masks, p * words + word) & at(own.masks, n * words + word)
        while bits:
            j, bits = 64 * word + lowest_bit(bits), bits & bits - 1
            difference -= at(high, j) - at(low, j)
    return difference


@bare
def _matched(own: _State, low: Array, high: Array, slack: int) -> int:
    """Match each positive cell with the nearest negatives above it. Returns the slack left."""
    order, left, live = own.cells[ORDER], own.cells[LEFT], own.cells[LIVE]
    below, above, count, pairs = own.cells[LOW], own.cells[HIGH], own.state[CELLS], 0
    for i in range(count):
        put(left, at(order, i), at(own.nets, at(order, i) * own.nets.shape[1]))
    slack, waiting = slack - own.sums[0], 0
    for i in range(count - 1, -1, -1):
        p = at(order, i)
        net, k = at(left, p), waiting
        put(live, waiting, p)
        waiting += net < 0
        while net > 0 and k and slack >= 0 and pairs < _PAIRS:
            k, pairs = k - 1, pairs + 1
            n = at(live, k)
            may = (
                (at(left, n) < 0) & (at(below, p) <= at(below, n)) & (at(above, p) <= at(above, n))
            )
            if may and _largest_difference(own, low, high, p, n) <= 0:
                paid = min(net, -at(left, n))
                net, slack = net - paid, slack - paid
                put(left, n, at(left, n) + paid)
        put(left, p, net)
    own.state[WORK] += 3 * pairs
    return slack


@bare
def _narrowed(own: _State, low: Array, high: Array, slack: int) -> bool:
    """Narrow the box so that the cells heavier than `slack` can be right. True if it changed."""
    order, left, live, count = own.cells[ORDER], own.cells[LEFT], own.cells[LIVE], own.state[CELLS]
    words, widest, waiting, pairs = own.masks.shape[1], 0, 0, 0
    for j in range(len(low)):
        widest = max(widest, high[j] - low[j])
    for i in range(count if widest else 0):
        put(live, waiting, at(order, i))
        waiting += at(left, at(order, i)) < -slack
    for i in range(count):
        p = at(order, i)
        for k in range(waiting if at(left, p) > slack and pairs < _PAIRS else 0):
            n, pairs, changed = at(live, k), pairs + 1, False
            spare = _largest_difference(own, low, high, p, n) - 1
            for j in range(len(low) if spare < widest else 0):
                if high[j] - low[j] > spare:
                    in_p = at(own.masks, p * words + (j >> 6)) >> (j & 63) & 1
                    in_n = at(own.masks, n * words + (j >> 6)) >> (j & 63) & 1
                    if in_p > in_n:
                        low[j], changed = high[j] - max(spare, -1), True
                    elif in_n > in_p:
                        high[j], changed = low[j] + max(spare, -1), True
            if changed:
                own.state[WORK] += 6 * pairs
                return True
    own.state[WORK] += 6 * pairs
    return False


@bare
def _branched(own: _State, low: Array, high: Array) -> bool:
    """Push the parts of the box, by the first open sign or the widest range, if it has parts."""
    best, top, by_sign = -1, own.state[TOP], False
    for j in range(len(low)):
        if low[j] < high[j] and not by_sign:
            by_sign = low[j] <= 0 <= high[j]
            if by_sign or best < 0 or high[j] - low[j] > high[best] - low[best]:
                best = j
    if best < 0:
        return False
    start, stop = np.int64(low[best]), np.int64(high[best])
    middle = (start + stop) // 2
    for part in range(3):  # the last is taken up first
        if by_sign:
            lower, upper = (start, -1) if part == 0 else (1, stop) if part == 1 else (0, 0)
        else:
            lower, upper = (middle + 1, stop) if (part == 0) == (start > 0) else (start, middle)
        if lower <= upper and (part < 2 or (by_sign and own.state[LEAST] < len(low))):
            for j in range(len(low)):
                own.stack[top, LOW, j], own.stack[top, HIGH, j] = low[j], high[j]
            own.stack[top, LOW, best], own.stack[top, HIGH, best] = lower, upper
            top += 1
    own.state[TOP] = top
    return True


@bare
def _within(own: _State, limit: Array) -> bool:
    """Whether a box of one card has a threshold at which the exact limit and the caps are met."""
    order, sums, limbs, count = own.cells[ORDER], own.sums, own.state[LIMBS], own.state[CELLS]
    for t in range(1, len(sums)):
        sums[t] = 0
    for i in range(count + 1):
        if i in (0, count) or own.cells[LOW, order[i - 1]] < own.cells[LOW, order[i]]:
            over = 0
            for t in range(1, limbs + 1):  # rounded up, the carry keeps the sign of the excess
                over = over + sums[t] - limit[t] + (1 << LIMB) - 1 >> LIMB
            for t in range(limbs + 1, len(sums)):
                over = max(over, sums[t] - limit[t])
            if over <= 0:
                return True
        for t in range(1, len(sums) if i < count else 0):
            sums[t] += own.nets[order[i], t]
    return False
