"""The weight in each cell of a prefix and three more questions c, a and b, for all b at once.

A *slot* is a cell of the prefix and a label, and a *table* has a weight for each slot and b. Only
the rows with a yes to both c and a are read for a pair. The other cells follow by subtraction.
"""

from typing import Any, NamedTuple

import numpy as np

from ermsolve.classes.risk.search.counts import BLOCK, Rows, label_cells, members, pack, tally
from ermsolve.classes.risk.search.fit import TOTAL, Fit, clear_padding
from ermsolve.classes.risk.search.reals import (
    LANES,
    in_lane,
    load,
    padded,
    rough_log,
    routine,
    splat,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    Array,
    add,
    at,
    convert,
    greater,
    item,
    muladd,
    put,
    store,
    sub,
    zeros,
)

_CACHED = 2**21  # entries of the tables that are kept for all c
SLOTS, _WIDEST, _WIDTH, CELLS, WORK = range(5)  # the entries of `Tallies.sizes`


class Tallies(NamedTuple):
    sizes: Array
    packed: Array
    listed: Array
    slot: Array  # of each row
    pattern: Array  # of each cell of the prefix
    base: Array  # the table of all rows
    cache: Array  # for each a, the table of the rows with a yes to it
    cached: Array  # whether that is there
    totals: Array  # the weight of each slot with a no to c, and then with a yes
    singles: Array  # likewise, the tables
    places: Array  # in those, of each cell of the prefix and c that has weight
    both: Array  # the table of the rows with a yes to c and a


def new_tallies(rows: Rows, cells: int) -> Tallies:
    """For a prefix with up to so many cells."""
    m, width = len(rows.label), len(rows.bits) + BLOCK
    table = 2 * cells * width
    cache = table + min(table * width, _CACHED)
    lengths = m, m, 3 * cells, table, cache, width, 4 * cells, 2 * table, 2 * cells + 1, table
    arrays = (zeros((length,), np.int32) for length in lengths)
    return Tallies(np.zeros(5, np.int64), np.zeros(m * (width // 8), np.uint8), *arrays)


@routine
def _tally(
    rows: Rows, own: Tallies, first: int, second: int, table: Array, start: int, width: int
) -> None:
    count, slots = members(rows.bits, first, second, own.listed), own.sizes[SLOTS]
    stride = own.sizes[_WIDEST] >> 3
    tally(rows, own.packed, stride, own.listed, count, own.slot, slots, table, start, width)
    own.sizes[WORK] += rows.bits.shape[1] + (count + slots) * (width + 48) // 32


@routine
def set_prefix(
    rows: Rows, own: Tallies, chosen: Array, size: int, order: Array, count: int
) -> None:
    """The prefix is `size` chosen questions. Both a and b are among `count` of the order."""
    always = len(rows.bits) - 1
    own.sizes[SLOTS] = 2 * label_cells(rows, chosen, size, own.slot, own.pattern)
    own.sizes[_WIDEST] = 8 * pack(rows, order, count, own.packed, own.listed)
    for i in range(len(rows.label)):
        put(own.slot, i, 2 * at(own.slot, i) + at(rows.label, i))
    for a in range(count):
        own.cached[a] = 0
    _tally(rows, own, always, always, own.base, 0, own.sizes[_WIDEST])
    own.sizes[WORK] += len(rows.label) * (count + 4 * size) // 8


@routine
def set_c(rows: Rows, own: Tallies, question: int, place: int, width: int, fit: Fit) -> None:
    """Make its tables. The cells of the prefix and c go into the fit, with c as bit `place`."""
    slots, totals, singles, cells = own.sizes[SLOTS], own.totals, own.singles, 0
    _tally(rows, own, question, question, singles, slots * width, width)
    for s in range(slots):
        totals[s] = totals[slots + s] = 0
        for b in range(0, width, LANES):
            whole = load(own.base, s * own.sizes[_WIDEST] + b)
            store(singles, s * width + b, sub(whole, load(singles, (slots + s) * width + b)))
    for i in range(len(rows.label)):
        yes = at(rows.bits, question * rows.bits.shape[1] + (i >> 6)) >> (i & 63) & 1
        s = yes * slots + at(own.slot, i)
        put(totals, s, at(totals, s) + at(rows.rounded, i))
    for s in range(0, 2 * slots, 2):
        fit.negative[cells], fit.positive[cells], own.places[cells] = totals[s], totals[s + 1], s
        fit.pattern[cells] = own.pattern[s % slots >> 1] | s // slots << place
        cells += totals[s] + totals[s + 1] > 0
    clear_padding(fit, cells)
    own.sizes[_WIDTH], own.sizes[CELLS] = width, cells
    own.sizes[WORK] += len(rows.label) // 2


@bare
def set_a(rows: Rows, own: Tallies, order: Array, c: int, a: int) -> int:
    """Make its tables, and return where in the cache it starts. What does not fit starts at 0."""
    slots, width = own.sizes[SLOTS], padded(a)
    earlier = width * (2 * a - 2 - width + LANES) // 2  # the sum of the widths from 1 to a - 1
    start = slots * (own.sizes[_WIDEST] + earlier)
    start *= start + slots * width <= len(own.cache)
    if not (start and own.cached[a]):
        _tally(rows, own, order[a], order[a], own.cache, start, width)
        own.cached[a] = 1
    _tally(rows, own, order[c], order[a], own.both, 0, width)
    return start


@bare
def gram(own: Tallies, metric: Array, start: int, a: int, b: int) -> Any:
    """A metric, summed over the rows with a yes to a and to each question from b on.

    For each cell of the prefix, it has its value with a no to c, and then what a yes adds.
    """
    no, yes, width = splat(0.0), splat(0.0), padded(a)
    for s in range(0, own.sizes[SLOTS], 2):
        place = s * width + b
        weight = add(load(own.cache, start + place), load(own.cache, start + place + width))
        no = muladd(convert(weight, np.float64), item(metric, s), no)
        weight = add(load(own.both, place), load(own.both, place + width))
        yes = muladd(convert(weight, np.float64), item(metric, s + 1), yes)
    return no + yes


@bare
def _quarters(own: Tallies, s: int, start: int, a: int, b: int) -> tuple[Any, Any, Any, Any]:
    """The weight at place s with neither a nor b, a alone, b alone and both, for each b."""
    slots, width, narrow = own.sizes[SLOTS], own.sizes[_WIDTH], padded(a)
    if s < slots:
        both = sub(load(own.cache, start + s * narrow + b), load(own.both, s * narrow + b))
    else:
        both = load(own.both, (s - slots) * narrow + b)
    with_a, only_b = at(own.singles, s * width + a), sub(load(own.singles, s * width + b), both)
    return sub(at(own.totals, s) - with_a, only_b), sub(with_a, both), only_b, both


@bare
def _rough_entropy(negative: Any, positive: Any) -> Any:
    n, p = convert(negative, np.float32), convert(positive, np.float32)
    return (n + p) * rough_log(n + p) - n * rough_log(n) - p * rough_log(p)


@routine
def reach_limit(own: Tallies, start: int, a: int, b: int, limit: float) -> int:
    """The mask of the questions from b on whose cells have an entropy of at least `limit`.

    In float32, each x log x is within 1e-5 x, and each addition within 2^-24 of the total weight.
    """
    total, cells = convert(splat(0.0), np.float32), own.sizes[CELLS]
    for cell in range(cells):
        s = at(own.places, cell)
        if at(own.totals, s) and at(own.totals, s + 1):
            n0, n1, n2, n3 = _quarters(own, s, start, a, b)
            p0, p1, p2, p3 = _quarters(own, s + 1, start, a, b)
            total = total + (_rough_entropy(n0, p0) + _rough_entropy(n1, p1))
            total = total + (_rough_entropy(n2, p2) + _rough_entropy(n3, p3))
            own.sizes[WORK] += 12
    return int(greater(convert(total, np.float64), limit + (512 + 2 * cells) * 2.0**-24 * TOTAL))


@routine
def set_b(own: Tallies, start: int, a: int, b: int, place: int, fit: Fit) -> int:
    """Put the cells of the whole set into the fit, and count them."""
    slots, cells, lane = own.sizes[SLOTS], 0, b % LANES
    for cell in range(own.sizes[CELLS]):
        s = at(own.places, cell)
        yes = np.int64(s >= slots)
        pattern = at(own.pattern, s - yes * slots >> 1) | yes << place
        negatives = _quarters(own, s, start, a, b - lane)
        positives = _quarters(own, s + 1, start, a, b - lane)
        for k in range(4):
            n, p = in_lane(negatives[k], lane), in_lane(positives[k], lane)
            fit.negative[np.uint64(cells)], fit.positive[np.uint64(cells)] = n, p
            put(fit.pattern, cells, pattern | k << place + 1)
            cells += n + p > 0
    clear_padding(fit, cells)
    return cells
