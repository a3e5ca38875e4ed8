"""Passes over the rows: their cells under some questions, and their weight under all others."""

from typing import NamedTuple

import numpy as np

from ermsolve.classes.risk.search.reals import LANES, load, routine
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, add, at, bit_and, item, lowest_bit, put, splat, store

BLOCK = 32  # questions; a packed row has a whole number of blocks


class Rows(NamedTuple):
    """The distinct rows. The last two questions are `never` and `always`, which are constant."""

    bits: Array  # int64 (questions, words): the rows that answer yes
    label: Array  # int32: 1 for a positive row, else 0
    weight: Array  # float64, and never above the true weight in the same scale
    rounded: Array  # int32: that weight, rounded down
    signs: Array  # float64 for each question: 1 if its points are ≥ 0, -1 if ≤ 0, else 0
    column: Array  # of each question: the required columns come first, and -1 is none
    required: int
    per_column: int
    norm: float  # see `largest_norm`
    masks: Array  # int32 (256, 8): the bits of each byte, as 0 and -1
    units: Array  # float64 (256, 8): the same, as 0 and 1


@bare
def answer(rows: Rows, question: int, row: int) -> int:
    return int(at(rows.bits, question * rows.bits.shape[1] + (row >> 6)) >> (row & 63) & 1)


@routine
def members(bits: Array, first: int, second: int, out: Array) -> int:
    """List the rows that answer yes to both questions, and count them."""
    count, words = 0, bits.shape[1]
    for w in range(words):
        word = at(bits, first * words + w) & at(bits, second * words + w)
        while word:
            put(out, count, 64 * w + lowest_bit(word))
            count += 1
            word &= word - 1
    return count


@routine
def pack(rows: Rows, questions: Array, count: int, packed: Array, listed: Array) -> int:
    """Give each row its answers to the first `count` questions, as bits. Returns its bytes."""
    stride = (count + BLOCK - 1) // BLOCK * (BLOCK // 8)
    for k in range(stride * len(rows.label)):
        put(packed, k, 0)
    for j in range(count):
        for k in range(members(rows.bits, questions[j], questions[j], listed)):
            place = at(listed, k) * stride + (j >> 3)
            put(packed, place, at(packed, place) | 1 << (j & 7))
    return stride


@routine
def label_cells(rows: Rows, questions: Array, count: int, cell: Array, pattern: Array) -> int:
    """Number the cells that hold rows, and count them. `pattern` needs room for thrice as many."""
    cells, room = 1, len(pattern) // 3
    pattern[0] = 0
    for i in range(len(rows.label)):
        put(cell, i, 0)
    for j in range(count):
        # Each old cell keeps its number for the answer that is met first.
        for k in range(2 * cells):
            pattern[room + k] = -1
        for i in range(len(rows.label)):
            old, yes = at(cell, i), answer(rows, questions[j], i)
            key = room + 2 * old
            if at(pattern, key + yes) < 0:
                new = old if pattern[key + 1 - yes] < 0 else cells
                cells += new == cells
                pattern[key + yes], pattern[new] = new, pattern[old] & ~(1 << j) | yes << j
            put(cell, i, at(pattern, key + yes))
    return cells


@routine
def tally(
    rows: Rows,
    packed: Array,
    stride: int,
    listed: Array,
    count: int,
    slot: Array,
    slots: int,
    table: Array,
    start: int,
    width: int,
) -> None:
    """Set table[start + slot · width + j] to the listed rows' weight with a yes to question j."""
    for k in range(start, start + slots * width, 2 * LANES):
        store(table, k, splat(0))
    for k in range(count):
        i = at(listed, k)
        place, weight = start + at(slot, i) * width, at(rows.rounded, i)
        for byte in range(i * stride, i * stride + (width >> 3)):
            yes = bit_and(load(rows.masks, LANES * np.int64(item(packed, byte))), weight)
            store(table, place, add(load(table, place), yes))
            place += LANES


@routine
def is_allowed(rows: Rows, chosen: Array, count: int, more: int) -> bool:
    """Whether the first `count` questions and so many more can keep the limits on columns."""
    missing = rows.required
    if not missing and rows.per_column >= count:
        return True
    for j in range(count):
        column, earlier = rows.column[chosen[j]], 0
        for k in range(j):
            earlier += rows.column[chosen[k]] == column
        if column >= 0 and earlier >= rows.per_column:
            return False
        missing -= 0 <= column < rows.required and earlier == 0
    return missing <= more
