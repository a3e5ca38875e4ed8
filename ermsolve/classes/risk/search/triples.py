"""All sets of a prefix and three more questions, c, a and b, at falling positions of an order.

Each set meets the screen, then its entropy, and then Newton's method, until one excludes it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ermsolve.classes.risk.search.counts import (
    BLOCK,
    Rows,
    is_allowed,
    label_cells,
    members,
    pack,
    tally,
)
from ermsolve.classes.risk.search.fit import (
    Fit,
    clear_padding,
    entropy,
    expand_patterns,
    minimise,
    workspace,
)
from ermsolve.classes.risk.search.reals import (
    LANES,
    Array,
    item,
    load,
    padded,
    routine,
    splat,
    zeros,
)
from ermsolve.classes.risk.search.screen import (
    PRECISION,
    Screen,
    anchor,
    describe,
    excluded,
    new_screen,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import add, at, convert, lowest_bit, muladd, put, store, sub

_CACHED = 2**21  # entries of the tables that are kept for all c
_FOUND = 64  # sets that one call may return
# The entries of `Space.state`.
_C, _A, _B, _CELLS, _STRIDE, _SETS, _FITS, _WORK, _NEWTON = range(9)


class Space(NamedTuple):
    """A slot is a cell of the prefix and a label. A table has a weight for each slot and b."""

    chosen: Array  # the prefix, c, a and b
    state: Array
    packed: Array
    listed: Array
    slot: Array  # of each row
    pattern: Array  # of each cell of the prefix
    totals: Array  # (2, slots): the weight with a no to c, and with a yes
    base: Array  # the table of all rows
    singles: Array  # the tables of the rows with a no to c, and with a yes
    cache: Array  # for each a, the table of the rows with a yes to it
    cached: Array  # whether that is there
    both: Array  # the table of the rows with a yes to c and a
    slots: Array  # for each cell of the prefix and c, its first row in `singles`
    metric: Array  # (cells, 2): the screen's, with a no to c, and what a yes adds
    found: Array
    losses: Array


class Triples:
    """One thread's workspace for sets of one size, which is at least 3."""

    def __init__(self, rows: Rows, size: int) -> None:
        self.rows, m = rows, len(rows.label)
        width, cells = len(rows.bits) + BLOCK, min(2 ** (size - 3), m)
        table = 2 * cells * width

        def whole(*shape: int) -> Array:
            return zeros(shape, np.int32)

        self._space = Space(
            chosen=np.zeros(size, np.int64),
            state=np.zeros(9, np.int64),
            packed=np.zeros(m * (width // 8), np.uint8),
            listed=whole(m),
            slot=whole(m),
            pattern=whole(3 * cells),
            totals=whole(2, 2 * cells),
            base=whole(table),
            singles=whole(2 * table),
            cache=whole(table + min(table * width, _CACHED)),
            cached=whole(width),
            both=whole(table),
            slots=whole(2 * cells + 1),
            metric=np.zeros((cells, 2)),
            found=np.zeros((_FOUND + LANES, size), np.int64),
            losses=np.zeros(_FOUND + LANES),
        )
        self._screen = new_screen(2 * cells, size, width)
        self._fits = workspace(2 * cells, size), workspace(min(2**size, m), size + 1)

    def start(self, prefix: list[int], order: Array, cursor: Sequence[int]) -> None:
        """The cursor is the next c and a, which fall, and b, which rises in steps of LANES."""
        self._order, self._space.chosen[:-3] = order, prefix
        self._space.state[:] = *cursor, 0, 0, 0, 0, 0, 0

    @property
    def cursor(self) -> tuple[int, int, int]:
        c, a, b = self._space.state[:3].tolist()
        return c, a, b

    def advance(
        self, end: tuple[int, int], limit: float, work: int
    ) -> tuple[Array, Array, dict[str, int]]:
        """Go on while (c, a) ≥ `end`. Returns sets whose loss may be below `limit`, with losses."""
        space, (low, last) = self._space, end
        work += len(self.rows.label) * (len(self._order) // 16 + len(space.chosen))  # to set up
        count = _advance(
            self.rows, space, self._screen, *self._fits, self._order, low, last, limit, work
        )
        counts = dict(
            zip(("nodes", "fits", "work", "newton"), space.state[_SETS:].tolist(), strict=True)
        )
        return space.found[:count].copy(), space.losses[:count].copy(), counts


@bare
def _tally(
    rows: Rows, space: Space, first: int, second: int, table: Array, start: int, width: int
) -> None:
    state, count = space.state, members(rows.bits, first, second, space.listed)
    slots, stride = 2 * state[_CELLS], state[_STRIDE]
    tally(rows, space.packed, stride, space.listed, count, space.slot, slots, table, start, width)
    state[_WORK] += rows.bits.shape[1] + (count + slots) * (width + 32) // 40


@routine
def _begin(rows: Rows, space: Space, order: Array) -> None:
    """The tables that hold for every c."""
    state, always, count = space.state, len(rows.bits) - 1, space.state[_C]
    state[_CELLS] = label_cells(
        rows, space.chosen, len(space.chosen) - 3, space.slot, space.pattern
    )
    state[_STRIDE] = pack(rows, order, count, space.packed, space.listed)
    for i in range(len(rows.label)):
        put(space.slot, i, 2 * at(space.slot, i) + at(rows.label, i))
    for a in range(count):
        space.cached[a] = 0
    _tally(rows, space, always, always, space.base, 0, 8 * state[_STRIDE])
    state[_WORK] += len(rows.label) * (count + 4 * len(space.chosen)) // 8


@routine
def _add_c(rows: Rows, space: Space, fit: Fit, width: int) -> int:
    """Make the tables of the prefix and c, fit them, and return the number of their cells."""
    place, slots = len(space.chosen) - 3, 2 * space.state[_CELLS]
    question, totals, singles = space.chosen[place], space.totals, space.singles
    _tally(rows, space, question, question, singles, slots * width, width)
    for s in range(slots):
        totals[0, s] = totals[1, s] = 0
        for b in range(0, width, LANES):
            whole = load(space.base, s * 8 * space.state[_STRIDE] + b)
            store(singles, s * width + b, sub(whole, load(singles, (slots + s) * width + b)))
    for i in range(len(rows.label)):
        yes = at(rows.bits, question * rows.bits.shape[1] + (i >> 6)) >> (i & 63) & 1
        s = yes * totals.shape[1] + at(space.slot, i)
        put(totals, s, at(totals, s) + at(rows.rounded, i))
    cells = 0
    for yes in range(2):
        for s in range(0, slots, 2):
            fit.negative[cells], fit.positive[cells] = totals[yes, s], totals[yes, s + 1]
            fit.pattern[cells] = space.pattern[s >> 1] | yes << place
            space.slots[cells] = yes * slots + s
            cells += totals[yes, s] + totals[yes, s + 1] > 0
    clear_padding(fit, cells)
    expand_patterns(fit, cells, place + 1)
    fit.coefficients[place + 1] = 0
    work = minimise(fit, cells, place + 2, rows.norm, math.inf, PRECISION)[2]
    space.state[_WORK] += work + len(rows.label) // 2 + cells * width * (place + 8) // 40
    return cells


@routine
def _split(space: Space, fit: Fit, parents: int, start: int, a: int, b: int, width: int) -> int:
    """Put the cells of the whole set into the fit, and count them."""
    slots, narrow, bit = 2 * space.state[_CELLS], padded(a), 1 << len(space.chosen) - 3
    cells, singles, positive, negative = 0, space.singles, fit.positive, fit.negative
    for parent in range(parents):
        row = at(space.slots, parent)
        yes = np.int64(row >= slots)
        s = row - yes * slots
        n_ab, p_ab = at(space.both, s * narrow + b), at(space.both, (s + 1) * narrow + b)
        if not yes:
            n_ab = at(space.cache, start + s * narrow + b) - n_ab
            p_ab = at(space.cache, start + (s + 1) * narrow + b) - p_ab
        n_a, p_a = at(singles, row * width + a) - n_ab, at(singles, (row + 1) * width + a) - p_ab
        n_b, p_b = at(singles, row * width + b) - n_ab, at(singles, (row + 1) * width + b) - p_ab
        n_0 = at(space.totals, yes * space.totals.shape[1] + s) - n_a - n_b - n_ab
        p_0 = at(space.totals, yes * space.totals.shape[1] + s + 1) - p_a - p_b - p_ab
        pattern = at(space.pattern, s >> 1) + yes * bit
        for n, p in (n_0, p_0), (n_a, p_a), (n_b, p_b), (n_ab, p_ab):
            negative[np.uint64(cells)], positive[np.uint64(cells)] = n, p
            put(fit.pattern, cells, pattern)
            cells += n + p > 0
            pattern += 2 * bit
    clear_padding(fit, cells)
    return cells


@routine
def _fitted_loss(
    rows: Rows, space: Space, prefix: Fit, fit: Fit, cells: int, limit: float
) -> float:
    """The loss of the set with real coefficients, or inf if it is proven to reach `limit`."""
    size, state = len(space.chosen), space.state
    state[_FITS] += 1
    state[_WORK] += 10 + 2 * cells
    if entropy(fit.positive, fit.negative, cells) >= limit:
        return math.inf
    state[_NEWTON] += 1
    expand_patterns(fit, cells, size)
    fit.coefficients[0] = prefix.coefficients[0]
    for j in range(1, size + 1):
        fit.signs[j] = rows.signs[space.chosen[j - 1]]
        start = prefix.coefficients[j] if j < size - 1 else 0.0
        fit.coefficients[j] = start if start * fit.signs[j] >= 0 else 0.0
    loss, bound, work = minimise(fit, cells, size + 1, rows.norm, limit, PRECISION)
    state[_WORK] += work
    return math.inf if bound >= limit else loss


@bare
def _table_of_a(rows: Rows, space: Space, a: int, question: int) -> int:
    """Where it starts in the cache. Those that do not fit share the first place."""
    slots, widest = 2 * space.state[_CELLS], 8 * space.state[_STRIDE]
    width = padded(a)
    start = slots * (
        widest + width * (2 * a - 2 - width + LANES) // 2
    )  # after the widths of 1 to a - 1
    start *= start + slots * width <= len(space.cache)
    if not (start and space.cached[a]):
        _tally(rows, space, question, question, space.cache, start, padded(a))
        space.cached[a] = 1
    return start


@bare
def _gram(space: Space, start: int, b: int, width: int):  # type: ignore[no-untyped-def]
    """The screen's metric, summed over the rows with a yes to a and to each b."""
    no, yes = splat(0.0), splat(0.0)
    for cell in range(space.state[_CELLS]):
        place = 2 * cell * width + b
        weight = add(load(space.cache, start + place), load(space.cache, start + place + width))
        no = muladd(convert(weight, np.float64), item(space.metric, 2 * cell), no)
        weight = add(load(space.both, place), load(space.both, place + width))
        yes = muladd(convert(weight, np.float64), item(space.metric, 2 * cell + 1), yes)
    return no + yes


@routine
def _advance(
    rows: Rows,
    space: Space,
    screen: Screen,
    prefix: Fit,
    fit: Fit,
    order: Array,
    low: int,
    last: int,
    limit: float,
    budget: int,
) -> int:
    state, chosen, size, found = space.state, space.chosen, len(space.chosen), 0
    state[_SETS] = state[_FITS] = state[_WORK] = state[_NEWTON] = 0
    if not state[_CELLS]:
        _begin(rows, space, order)
        for j in range(size):
            prefix.coefficients[j] = 0
    while state[_C] >= low:
        chosen[size - 3], width = order[state[_C]], padded(state[_C])
        if is_allowed(rows, chosen, size - 2, 2):
            cells = _add_c(rows, space, prefix, width)
            loss, decrement, share = anchor(screen, prefix, cells, size - 1, rows.norm)
            describe(screen, prefix, cells, size - 1, space.slots, space.singles, width)
            _set_metric(space, screen, cells)
            while state[_A] >= (last if state[_C] == low else 1):
                a = state[_A]
                chosen[size - 2] = order[a]
                if is_allowed(rows, chosen, size - 1, 1):
                    start = _table_of_a(rows, space, a, order[a])
                    _tally(rows, space, order[state[_C]], order[a], space.both, 0, padded(a))
                    for b in range(state[_B], a, LANES):
                        gram, lanes = _gram(space, start, b, padded(a)), min(a - b, LANES)
                        left = ~excluded(
                            screen, size - 1, a, b, gram, decrement, share, loss - limit
                        )
                        left &= (1 << lanes) - 1
                        state[_SETS] += lanes
                        state[_WORK] += 6 + state[_CELLS] * 3 // 4
                        while left:
                            lane = b + lowest_bit(left)
                            left &= left - 1
                            chosen[size - 1] = order[lane]
                            if is_allowed(rows, chosen, size, 0):
                                count = _split(space, fit, cells, start, a, lane, width)
                                value = _fitted_loss(rows, space, prefix, fit, count, limit)
                                space.losses[found] = value
                                for j in range(size):
                                    space.found[found, j] = chosen[j]
                                found += value < math.inf
                        if found >= _FOUND or state[_WORK] > budget:
                            state[_B] = b + LANES
                            return found
                state[_A], state[_B] = a - 1, 0
        state[_C], state[_A], state[_B] = state[_C] - 1, state[_C] - 2, 0
    return found


@bare
def _set_metric(space: Space, screen: Screen, cells: int) -> None:
    parents, metric = space.state[_CELLS], space.metric
    for cell in range(parents):
        metric[cell, 0] = metric[cell, 1] = 0
    for c in range(cells):
        yes, cell = divmod(space.slots[c] >> 1, parents)
        metric[cell, yes] = screen.metric[c]
    for cell in range(parents):
        metric[cell, 1] -= metric[cell, 0]
