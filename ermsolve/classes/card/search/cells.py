"""Net weights of cells, for a block of sixteen questions at a time.

A prefix of d questions cuts the rows into 2^d cells; bit i of a cell's number is its answer to the
question at depth i + 1. The pair table of a later question a has a line for each cell, which holds
for each b after a the net weight of the cell's rows that answer yes to both. When z joins the
prefix, only the rows with z and a are read, and the other half follows by subtraction.

A place in the prefix may hold a run of consecutive questions. The rows on which they differ are
left out, which is a relaxation for each of them.
"""

from typing import Any, NamedTuple

import numpy as np

from ermsolve.engine.compiled import bare, kernel
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    add,
    at,
    bit_count,
    load,
    lowest_bit,
    put,
    shift_left,
    shift_right,
    splat,
    store,
    sub,
    where,
    zeros,
)

_CACHE = 2**23  # values in the pair tables of one thread
_SPREAD = 16  # few cells get several totals each, or each addition would wait for the last


class Rows(NamedTuple):
    """The merged rows and q questions. Question q is always yes, and gives cells' totals."""

    yes: Array  # int16 (block, row): a bit for each question
    bits: Array  # int64 (question, word): a bit for each row
    net: Array
    signs: Array
    column: Array  # the required columns are 0, 1, ..., and their questions come first
    ends: Array  # of the questions of each required column; then q
    savable: Array  # (k, j): no k questions from j on can save more loss
    distance: Array  # a running sum of the share of the weight on which neighbours differ
    chain: Array  # equal for neighbours of which the later implies the earlier
    ranked: Array  # the rows, sorted by their answers from the last question back
    differs: Array  # the last question on which each of those differs from the next


class Cells(NamedTuple):
    """Cell c of depth d has the line 2^d + c of a pair table that holds several depths.

    `lines` starts with the table of question q. Two spare tables of the last depth follow, and
    then slots for the other questions' tables of the depths before. Early questions share a slot.
    """

    lines: Array  # (block, line, WIDTH)
    stamps: Array  # (slot, depth): for which visit to that depth, and which a, a table was made
    visits: Array  # counts the prefixes of each depth
    totals: Array  # (line, WIDTH): zeros, to which rows are added; those left out answer no
    cell: Array  # (depth, row): its place in `totals`
    kept: Array  # (depth, word): the rows that are not left out
    read: Array  # (depth, word): the rows with a yes to this depth's question, or left out here
    sums: Array  # (depth, 2, question): the positive and negative nets of kept rows with a yes
    listed: Array  # rows
    shift: int  # 16 if sums are so short that one lane takes those of two blocks, else 0
    high: Array  # the nets for the second block


def aligned(*shape: int) -> Array:
    return zeros(shape, np.int32)


def empty_cells(rows: Rows, last: int) -> Cells:
    (blocks, m), words = rows.yes.shape, rows.bits.shape[1]
    slots = max(min(len(rows.signs), _CACHE // (blocks * WIDTH << last)), 1)
    short = bool(max(rows.net.clip(min=0).sum(), -rows.net.clip(max=0).sum()) < 2**15)
    cells = Cells(
        aligned(blocks, (4 + slots << last) + 1, WIDTH),  # odd, against cache conflict misses
        np.full((slots, last + 1), -1),
        np.zeros(last + 1, np.int64),
        aligned(max(1 << last, _SPREAD), WIDTH),
        np.zeros((last + 1, m), np.int16),
        np.zeros((last + 1, words), np.int64),
        np.zeros((last + 1, words), np.int64),
        aligned(last + 1, 2, blocks * WIDTH),
        np.zeros(m + 8, np.int32),
        16 * short,
        (rows.net << 16) * short,
    )
    nonzero = np.packbits(np.resize(rows.net != 0, 64 * words), bitorder="little").view("<i8")
    cells.kept[0] = cells.read[0] = nonzero & rows.bits[-1]
    cells.lines[:, 1] = sums(rows.yes, rows.net).reshape(-1, WIDTH)
    cells.sums[0] = [sums(rows.yes, np.maximum(side * rows.net, 0)) for side in (1, -1)]
    return cells


def sums(yes: Array, weights: Array) -> Array:
    """For each question, the weight of the rows that answer yes."""
    return sums_by_cell(yes, np.zeros(len(weights), np.int64), weights.astype(np.int32), 1)[0]


def sums_by_cell(yes: Array, cell: Array, weights: Array, cells: int) -> Array:
    into = aligned(cells, len(yes) * WIDTH)
    _add_by_cell(yes, cell, weights, into)
    return into


@kernel
def _add_by_cell(yes: Array, cell: Array, weights: Array, into: Array) -> None:
    blocks, m = yes.shape
    for row in range(m):
        for block in range(blocks):
            place = (at(cell, row) * blocks + block) * WIDTH
            before = load(into, place)
            after = add(before, splat(at(weights, row)))
            store(into, place, where(at(yes, block * m + row), after, before))


@bare
def origin(lines: Array, question: int) -> int:
    """Where a question's value in line 0 is. Each further line is WIDTH on."""
    return (question >> 4) * lines.shape[1] * WIDTH + (question & WIDTH - 1)


@bare
def _list(listed: Array, count: int, word: int, bits: int) -> int:
    place, count = count, count + bit_count(bits)
    while True:  # four at a time, needed or not, to spare the branch predictor
        for step in range(4):
            put(listed, place + step, 64 * word + lowest_bit(bits))
            bits &= bits - 1
        place += 4
        if not bits:
            return count


@bare
def _taken(totals: Array, c: int, depth: int) -> Any:
    """The sum of a cell's totals, which are then zero again."""
    total = splat(0)
    while True:
        total = add(total, load(totals, c * WIDTH))
        store(totals, c * WIDTH, splat(0))
        c += 1 << depth
        if c >= _SPREAD:
            return total


@bare
def _split(rows: Rows, cells: Cells, depth: int, a: int, span: Any, parent: int, into: int) -> int:
    """Make the pair table of a for a `span` of questions, from its parent. Returns the work."""
    lines, listed, words, count = cells.lines, cells.listed, rows.bits.shape[1], 0
    for word in range(words):
        bits = at(cells.read, depth * words + word) & at(rows.bits, a * words + word)
        count = _list(listed, count, word, bits)
    (blocks, m), half, totals = rows.yes.shape, 1 << depth >> 1, cells.totals
    block, stop, work = span[0] >> 4, span[1] + WIDTH - 1 >> 4, 4 * words + count
    while block < stop:
        second = min(block + 1, blocks - 1)
        for i in range(count):
            row = at(listed, i)
            place, own = at(cells.cell, depth * m + row), splat(0)
            own = where(at(rows.yes, block * m + row), splat(at(rows.net, row)), own)
            own = where(at(rows.yes, second * m + row), add(own, splat(at(cells.high, row))), own)
            store(totals, place, add(load(totals, place), own))
        end = min(block + 1 + (cells.shift > 0), stop)
        for c in range(max(half, 1)):
            gone, yes = _taken(totals, c, depth), _taken(totals, c + half, depth)
            if not depth:
                gone, yes = yes, gone
            for k in range(end - block):
                line = (block + k) * lines.shape[1] + c
                low_gone = shift_right(shift_left(gone, cells.shift), cells.shift)
                low_yes = shift_right(shift_left(yes, cells.shift), cells.shift)
                no = sub(load(lines, (line + parent) * WIDTH), add(low_gone, low_yes))
                store(lines, (line + into) * WIDTH, no)
                store(lines, (line + into + half) * WIDTH, low_yes)
                gone, yes = shift_right(sub(gone, low_gone), 16), shift_right(sub(yes, low_yes), 16)
        block, work = end, work + 2 * count + _SPREAD + 4 * half
    return work


@bare
def pair_table(rows: Rows, cells: Cells, a: int, stop: int, into: int) -> int:
    """Make the pair table of a at the last depth, up to question `stop`. Returns the work."""
    stamps, visits, q, last = cells.stamps, cells.visits, len(rows.signs), len(cells.visits) - 1
    slot = max(a + len(stamps) - q, 0)
    start, stale, work = 4 + slot << last, last, 0
    while stale and at(stamps, slot * (last + 1) + stale - 1) != at(visits, stale - 1) * q + a:
        stale -= 1
    for depth in range(stale, last + 1):
        put(stamps, slot * (last + 1) + depth, at(visits, depth) * q + a)
        end, line = (q, start + (1 << depth)) if depth < last else (stop, into)
        work += _split(rows, cells, depth, a, (a + 1, end), start + (1 << depth >> 1), line)
    return work


@bare
def extend(rows: Rows, cells: Cells, depth: int, start: int, stop: int) -> int:
    """Put a run of questions in the prefix at `depth`. Returns the work."""
    listed, q, half = cells.listed, len(rows.signs), 1 << depth - 1
    (blocks, m), words = rows.yes.shape, rows.bits.shape[1]
    put(cells.visits, depth, at(cells.visits, depth) + 1)
    count = 0
    for word in range(words):
        every = kept = at(cells.kept, (depth - 1) * words + word)
        some = 0
        for z in range(start, stop):
            every &= at(rows.bits, z * words + word)
            some |= at(rows.bits, z * words + word)
        put(cells.read, depth * words + word, kept & some)
        put(cells.kept, depth * words + word, kept & (every | ~some))
    block, lane = (start >> 4) * m, 1 << (start & WIDTH - 1)
    for row in range(m):
        step = half * WIDTH if at(rows.yes, block + row) & lane else 0
        step += (row << depth & _SPREAD - 1) * WIDTH
        put(
            cells.cell,
            depth * m + row,
            (at(cells.cell, (depth - 1) * m + row) & half * WIDTH - 1) + step,
        )

    for word in range(words if stop > start + 1 else 0):
        gone = at(cells.read, depth * words + word) & ~at(cells.kept, depth * words + word)
        count = _list(listed, count, word, gone)
    for i in range(count):
        place = depth * m + at(listed, i)
        put(cells.cell, place, at(cells.cell, place) & ~(half * WIDTH))
    for block in range(start + 1 >> 4, blocks):
        place, width = (2 * depth * blocks + block) * WIDTH, blocks * WIDTH
        plus, minus = load(cells.sums, place - 2 * width), load(cells.sums, place - width)
        for i in range(count):
            net, bits = at(rows.net, at(listed, i)), at(rows.yes, block * m + at(listed, i))
            plus = where(bits, sub(plus, splat(max(net, 0))), plus)
            minus = where(bits, add(minus, splat(min(net, 0))), minus)
        store(cells.sums, place, plus)
        store(cells.sums, place + width, minus)
    return (
        m // 4 + count * blocks + _split(rows, cells, depth, q, (start + 1, q + 1), half, 2 * half)
    )


@bare
def with_all_later(rows: Rows, cells: Cells, depth: int, a: int) -> int:
    """The least cost of any rule on the prefix and all the questions from a on."""
    totals, m, words, start = cells.totals, len(rows.net), rows.bits.shape[1], 0
    cost, places = (
        at(cells.sums, 2 * depth * cells.sums.shape[2] + len(rows.signs)),
        (WIDTH << depth) - 1,
    )
    for i in range(m):
        row = at(rows.ranked, i)
        place = at(cells.cell, depth * m + row) & places
        kept = at(cells.kept, depth * words + (row >> 6)) >> (row & 63) & 1
        put(totals, place, at(totals, place) + kept * at(rows.net, row))
        while at(rows.differs, i) >= a and start <= i:
            place = at(cells.cell, depth * m + at(rows.ranked, start)) & places
            cost, start = cost - max(at(totals, place), 0), start + 1
            put(totals, place, 0)
    return cost
