"""Net weights of cells, for sixteen questions at a time.

A prefix of d questions cuts the rows into 2^d cells; bit i of a cell's number is its answer to the
question at depth i + 1. The *sheet* of a later question a has a line for each cell, which holds
for each b after a the net weight of the cell's rows that affirm both. When z joins the prefix, only
the rows with z and a are read, and the other half of the sheet follows by subtraction.

A place in the prefix may hold a *run* of questions. The rows on which they differ are left out.
"""

from typing import Any, NamedTuple

import numpy as np

from ermsolve.search.cards.lanes import (
    WIDTH,
    add,
    at,
    load,
    lowest,
    ones,
    put,
    splat,
    store,
    sub,
    where,
)
from ermsolve.search.cards.task import Array
from ermsolve.search.compiled import bare, kernel

_CACHE = 2**23  # values in the sheets of one thread


class Rows(NamedTuple):
    """The merged rows and q questions. Question q, which every row affirms, gives cells' totals."""

    yes: Array  # int16 (row, block): a bit for each question
    bits: Array  # int64 (question, word): a bit for each row
    net: Array
    signs: Array
    column: Array  # the required columns are 0, 1, ..., and their questions come first
    ends: Array  # of the questions of each required column; then q
    reach: Array  # (k, j): no k questions from j on can mend more
    apart: Array  # a running sum of the share of the weight on which neighbours differ
    chain: Array  # equal for neighbours of which the later implies the earlier


class Cells(NamedTuple):
    """Cell c of depth d has the line 2^d + c of a sheet that holds several depths.

    `lines` starts with the sheet of question q. Two spare sheets of the last depth follow, and
    then slots for the other questions' sheets of the depths before. Early questions share a slot.
    """

    lines: Array
    stamps: Array  # (slot, depth): for which visit to that depth, and which a, a sheet was made
    visits: Array  # counts the prefixes of each depth
    cell: Array  # (depth, row)
    kept: Array  # (depth, word): the rows that are not left out
    read: Array  # (depth, word): the rows that affirm this depth's question, or leave here
    plus: Array  # (depth, question): the positive nets of the kept rows that affirm it
    listed: Array  # rows


def aligned(*shape: int) -> Array:
    """Zeros whose vectors do not straddle cache lines."""
    size = int(np.prod(shape))
    room = np.zeros(size + WIDTH, np.int32)
    return room[-room.ctypes.data // 4 % WIDTH :][:size].reshape(shape)


def empty_cells(rows: Rows, last: int) -> Cells:
    (m, blocks), words = rows.yes.shape, rows.bits.shape[1]
    slots = max(min(len(rows.signs), _CACHE // (blocks * WIDTH << last)), 1)
    cells = Cells(
        aligned(4 + slots << last, blocks * WIDTH),
        np.full((slots, last + 1), -1),
        np.zeros(last + 1, np.int64),
        np.zeros((last + 1, m), np.int16),
        np.zeros((last + 1, words), np.int64),
        np.zeros((last + 1, words), np.int64),
        aligned(last + 1, blocks * WIDTH),
        np.zeros(m + 8, np.int32),
    )
    weighty = np.packbits(np.resize(rows.net != 0, 64 * words), bitorder="little").view("<i8")
    cells.kept[0] = cells.read[0] = weighty & rows.bits[-1]
    net, together = rows.net.astype(np.int64), np.zeros(m, np.int64)
    cells.lines[1] = sums_by_cell(rows.yes, together, net, 1)
    cells.plus[0] = sums_by_cell(rows.yes, together, np.maximum(net, 0), 1)
    return cells


@kernel
def sums_by_cell(yes: Array, cell: Array, weights: Array, cells: int) -> Array:
    """For each cell and question, the weight of the rows that affirm it."""
    blocks = yes.shape[1]
    sums = np.zeros((cells, blocks * WIDTH), np.int32)
    for row in range(len(yes)):
        weight, line = splat(weights[row]), cell[row] * blocks
        for block in range(blocks):
            before = load(sums, (line + block) * WIDTH)
            after = where(at(yes, row * blocks + block), add(before, weight), before)
            store(sums, (line + block) * WIDTH, after)
    return sums


@bare
def _list(listed: Array, count: int, word: int, bits: int) -> int:
    place, count = count, count + ones(bits)
    while True:  # four at a time, needed or not, to spare the branch predictor
        for step in range(4):
            put(listed, place + step, 64 * word + lowest(bits))
            bits &= bits - 1
        place += 4
        if not bits:
            return count


@bare
def split(rows: Rows, cells: Cells, depth: int, a: int, span: Any, parent: int, into: int) -> int:
    """Make the sheet of a for a `span` of questions, from its parent. Returns the work."""
    lines, listed, words, count = cells.lines, cells.listed, rows.bits.shape[1], 0
    for word in range(words):
        bits = at(cells.read, depth * words + word) & at(rows.bits, a * words + word)
        count = _list(listed, count, word, bits)
    width, blocks, half = lines.shape[1], rows.yes.shape[1], 1 << depth >> 1
    first, stop = span[0] >> 4, span[1] + WIDTH - 1 >> 4
    for block in range(first, stop):
        for line in range(into, into + (1 << depth)):
            store(lines, line * width + block * WIDTH, splat(0))
    for i in range(count):
        row = at(listed, i)
        net = splat(at(rows.net, row))
        start = (into + at(cells.cell, depth * len(rows.net) + row)) * width
        for block in range(first, stop):
            before = load(lines, start + block * WIDTH)
            after = where(at(rows.yes, row * blocks + block), add(before, net), before)
            store(lines, start + block * WIDTH, after)
    for block in range(first, stop):
        for c in range(half):  # so far, a line for no holds the rows that are left out
            no = (into + c) * width + block * WIDTH
            gone = add(load(lines, no), load(lines, no + half * width))
            store(lines, no, sub(load(lines, (parent + c) * width + block * WIDTH), gone))
    return 4 * words + (stop - first) * (count + (1 << depth))


@bare
def sheet(rows: Rows, cells: Cells, a: int, stop: int, into: int) -> int:
    """Make the sheet of a at the last depth, up to question `stop`. Returns the work."""
    stamps, q, last = cells.stamps, len(rows.signs), len(cells.visits) - 1
    slot = max(a + len(stamps) - q, 0)
    start, stale, work = 4 + slot << last, last, 0
    while (
        stale and at(stamps, slot * (last + 1) + stale - 1) != at(cells.visits, stale - 1) * q + a
    ):
        stale -= 1
    for depth in range(stale, last + 1):
        put(stamps, slot * (last + 1) + depth, at(cells.visits, depth) * q + a)
        end, line = (q, start + (1 << depth)) if depth < last else (stop, into)
        work += split(rows, cells, depth, a, (a + 1, end), start + (1 << depth >> 1), line)
    return work


@bare
def extend(rows: Rows, cells: Cells, depth: int, start: int, stop: int) -> int:
    """Put a run of questions in the prefix at `depth`. Returns the work."""
    listed, plus, q, half = cells.listed, cells.plus, len(rows.signs), 1 << depth - 1
    m, words, blocks = len(rows.net), rows.bits.shape[1], rows.yes.shape[1]
    cells.visits[depth] += 1
    count = 0
    for word in range(words):
        every = kept = at(cells.kept, (depth - 1) * words + word)
        some = 0
        for z in range(start, stop):
            every &= at(rows.bits, z * words + word)
            some |= at(rows.bits, z * words + word)
        put(cells.read, depth * words + word, kept & some)
        put(cells.kept, depth * words + word, kept & (every | ~some))
        count = _list(listed, count, word, every)
    for row in range(m):
        put(cells.cell, depth * m + row, at(cells.cell, (depth - 1) * m + row))
    for i in range(count):
        place = depth * m + at(listed, i)
        put(cells.cell, place, at(cells.cell, place) + half)

    count = 0
    for word in range(words if stop > start + 1 else 0):
        gone = at(cells.read, depth * words + word) & ~at(cells.kept, depth * words + word)
        count = _list(listed, count, word, gone)
    for block in range(start + 1 >> 4, blocks):
        left = load(plus, ((depth - 1) * blocks + block) * WIDTH)
        for i in range(count):
            row = at(listed, i)
            less = sub(left, splat(max(at(rows.net, row), 0)))
            left = where(at(rows.yes, row * blocks + block), less, left)
        store(plus, (depth * blocks + block) * WIDTH, left)
    return m // 8 + split(rows, cells, depth, q, (start + 1, q + 1), half, 2 * half)
