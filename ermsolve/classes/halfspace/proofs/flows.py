"""The compiled walk over one tree of boxes. It keeps the flow, and filters pairs in floats.

It accepts a pair only with a margin above every rounding. The caller checks all others exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.classes.halfspace.proofs.format import (
    CONE,
    LEAF,
    MAX_DEPTH,
    MAX_NOTES,
    OPEN,
    PATH,
    SPLIT,
)
from ermsolve.engine.compiled import inlined, kernel

SOUND, MALFORMED, NO_CONFLICT, OVERLOADED, SHORT = range(5)  # verdicts
DOUBT = -1  # the kind of a note, beside OPEN and CONE
LARGEST_AMOUNT = 2**61
FARTHEST = 2.0**100  # of the finite ends of intervals

_ROUNDING = 2.0**-45  # of the terms' sizes; a term passes through at most MAX_AXES + 5 roundings
_UNDERFLOW = 2.0**-900
_FIRST, _SECOND, _AMOUNT, _BEFORE, _LOAD = range(5)  # the fields of a change


class Points(NamedTuple):
    """By row of the problem."""

    merged: NDArray[np.int64]  # the row that stands for it
    labels: NDArray[np.int64]
    capacities: NDArray[np.int64]
    values: NDArray[np.float64]  # (rows, d): y·x on the axes, correctly rounded, or NaN
    ranks: NDArray[np.int64]  # (rows, d): the sum for a pair has the sign of the sum of its values


class _Flow(NamedTuple):
    changes: NDArray[np.int64]  # a stack; each has the new amount of a pair
    latest: NDArray[np.int64]  # for each row, the last change in which it comes first, or -1
    loads: NDArray[np.int64]


@kernel
def walk(
    tree: NDArray[np.uint8], box: NDArray[np.float64], points: Points, need: int, notes: Any
) -> tuple[int, int]:
    """The verdict and the number of notes. A note is its kind, two rows, and the ends of its box.

    `box` has shape (2, d), and is changed.
    """
    rows, d = points.values.shape
    flow = _Flow(np.empty((len(tree), 5), np.int64), np.full(rows, -1), np.zeros(rows, np.int64))
    waiting, resumed = np.empty((MAX_DEPTH, 2, d)), np.empty((MAX_DEPTH, 2), np.int64)
    at = depth = changes = total = count = 0
    while True:
        kind, at = _number(tree, at)
        if kind > PATH:
            amount, at = _number(tree, at)
            if not 0 < amount <= LARGEST_AMOUNT:
                return MALFORMED, count
            start = second = -1
            for _ in range(kind - PATH):
                earlier = second
                first, at = _number(tree, at)
                second, at = _number(tree, at)
                if not (0 <= first < rows and 0 <= second < rows) or count == MAX_NOTES:
                    return MALFORMED, count
                first, second = points.merged[first], points.merged[second]
                if earlier < 0:
                    start = first
                elif _change(flow, changes, first, earlier, -amount):
                    changes += 1
                else:
                    return OVERLOADED, count
                if points.labels[first] == points.labels[second]:
                    return NO_CONFLICT, count
                if not _surely_conflict(points, box, first, second):
                    _note(notes[count], DOUBT, first, second, box)
                    count += 1
                if not _change(flow, changes, first, second, amount):
                    return OVERLOADED, count
                changes += 1
            # Each row inside the path gained as much as it lost.
            for end in (start, second):
                if flow.loads[end] > points.capacities[end]:
                    return OVERLOADED, count
            total = min(total + amount, LARGEST_AMOUNT)
        elif kind == SPLIT:
            j, at = _number(tree, at)
            if not 0 <= j < d or depth == MAX_DEPTH:
                return MALFORMED, count
            cut = _cut(box[0, j], box[1, j])
            if not (box[0, j] <= cut <= box[1, j] and abs(cut) <= FARTHEST):
                return MALFORMED, count
            _copy(box, waiting[depth])
            waiting[depth, 0, j] = box[1, j] = cut
            resumed[depth, 0], resumed[depth, 1] = changes, total
            depth += 1
        else:
            if kind == LEAF and total < need:
                return SHORT, count
            if kind < 0 or count == MAX_NOTES:
                return MALFORMED, count
            if kind in (OPEN, CONE):
                _note(notes[count], kind, 0, 0, box)
                count += 1
            if not depth:
                return SOUND if at == len(tree) else MALFORMED, count
            depth -= 1
            _copy(waiting[depth], box)
            _take_back(flow, changes, resumed[depth, 0])
            changes, total = resumed[depth, 0], resumed[depth, 1]


@inlined
def _number(tree: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The next LEB128 number and the position after it. One that is cut off or too long is -1."""
    number = shift = 0
    while at < len(tree) and shift < 63:
        byte = np.int64(tree[at])
        number, at, shift = number | int(byte & 127) << shift, at + 1, shift + 7
        if byte < 128:
            return number, at
    return -1, at


@inlined
def _cut(low: float, high: float) -> float:
    if high == np.inf:
        return max(4 * low, 1.0)
    if low == -np.inf:
        return min(4 * high, -1.0)
    return (low + high) / 2


@inlined
def _surely_conflict(points: Points, box: NDArray[np.float64], a: int, b: int) -> bool:
    """Whether the values of two rows add up to at most 0 in all of the box."""
    most, size, bounded = _UNDERFLOW, 0.0, True
    for j in range(box.shape[1]):
        low, high, x, y = box[0, j], box[1, j], points.values[a, j], points.values[b, j]
        if high == np.inf:
            bounded, high = bounded and points.ranks[a, j] + points.ranks[b, j] <= 0, low
        elif low == -np.inf:
            bounded, low = bounded and points.ranks[a, j] + points.ranks[b, j] >= 0, high
        most += max(low * (x + y), high * (x + y))
        size += max(abs(low), abs(high)) * (abs(x) + abs(y))
    return bounded and most + _ROUNDING * size <= 0


@inlined
def _change(flow: _Flow, top: int, first: int, second: int, amount: int) -> bool:
    """Add to a pair's amount. False if that makes it negative, or a load too large to add to."""
    changes, known = flow.changes, flow.latest[first]
    while known >= 0 and changes[known, _SECOND] != second:
        known = changes[known, _BEFORE]
    changes[top, _FIRST], changes[top, _SECOND], changes[top, _LOAD] = first, second, amount
    changes[top, _AMOUNT] = amount + (changes[known, _AMOUNT] if known >= 0 else 0)
    changes[top, _BEFORE], flow.latest[first] = flow.latest[first], top
    flow.loads[first] += amount
    flow.loads[second] += amount
    load = max(flow.loads[first], flow.loads[second])
    return bool(changes[top, _AMOUNT] >= 0 and load <= 2 * LARGEST_AMOUNT)


@inlined
def _take_back(flow: _Flow, top: int, down_to: int) -> None:
    changes = flow.changes
    for k in range(top - 1, down_to - 1, -1):
        flow.latest[changes[k, _FIRST]] = changes[k, _BEFORE]
        flow.loads[changes[k, _FIRST]] -= changes[k, _LOAD]
        flow.loads[changes[k, _SECOND]] -= changes[k, _LOAD]


@inlined
def _copy(source: NDArray[np.float64], target: NDArray[np.float64]) -> None:
    for j in range(source.shape[1]):
        target[0, j], target[1, j] = source[0, j], source[1, j]


@inlined
def _note(note: NDArray[np.float64], kind: int, a: int, b: int, box: NDArray[np.float64]) -> None:
    d = box.shape[1]
    note[0], note[1], note[2] = kind, a, b
    for j in range(d):
        note[3 + j], note[3 + d + j] = box[0, j], box[1, j]
