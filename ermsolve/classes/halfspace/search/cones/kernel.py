"""The depth-first search over cones. Its whole state is in arrays, so it can pause."""

from typing import NamedTuple

import numpy as np

from ermsolve.classes.halfspace.proofs.format import LEAF, OPEN, SPLIT
from ermsolve.classes.halfspace.search.cones.blocks import (
    NUMBERS,
    VALUES,
    Pool,
    Scratch,
    combine,
    copy_rows,
    padded,
)
from ermsolve.classes.halfspace.search.cones.conflicts import reaches, room_for_conflicts
from ermsolve.classes.halfspace.search.cones.proof_writer import Log, dyadic, put
from ermsolve.classes.halfspace.search.cones.splits import chosen_split
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    absolute,
    add,
    bit_count,
    less_equal,
    load,
    lowest_bit,
    masked_sum,
    maximum,
    minimum,
    muladd,
    reduce_add,
    splat,
)

# Why `explore` returns: the tree is exhausted; the work budget is spent; the centre of the cone at
# the top of the stack costs less than `to_beat`; or float32 cannot resolve the current child.
DONE, PAUSED, CANDIDATE, STUCK = range(4)

# A frame is a cone whose children NEXT up to END are still to visit. Frame 0 is the root, whose
# block also has the negated lines: bit k of a child's number says which to take. In every other
# frame, child 0 has p·U + q·V in the place of V, and child 1 has it in the place of U.
# MARK is where the frame's node starts in the log. From MISSED on is its count towards each cap.
BLOCK, COUNT, WRONG, NEXT, END, U, V, STALLED, MARK, MISSED = range(10)
DEPTH, NODES, WORK, COST, COUNTERS = range(5)

_STALLED, _MAX_STALLED = 3, 4  # splits that decide no row: before the rule changes; per generator
_LARGEST = 2.0**60  # keeps every sum and product of values far from overflow


class State(NamedTuple):
    pool: Pool
    integers: Array  # the pool as int32
    frames: Array
    splits: Array  # p and q of each frame
    counters: Array
    scales: Array  # of the generators, at the centre of the top cone
    cap_counts: Array  # what the row with each number counts towards each cap
    cap_limits: Array


@bare
def explore(
    state: State, scratch: Scratch, log: Log, cutoff: int, to_beat: int, budget: int
) -> int:
    """Prune cones that cost `cutoff` or more, until `budget` is spent or the log is full."""
    pool, integers, frames, splits, counters, scales = state[:6]
    n, lines, masks = len(scales), scratch.lines, scratch.masks
    while True:
        depth = counters[DEPTH]
        parent = frames[depth]
        if parent[NEXT] >= parent[END]:
            if not depth:
                return DONE
            for _ in range(parent[END], 2):  # another worker took these
                put(log, OPEN)
            counters[DEPTH] -= 1
            continue
        if counters[WORK] >= budget or log.size[0] >= log.full:
            return PAUSED
        node, size = frames[depth + 1], padded(parent[COUNT])
        _take_child(parent, depth, n, lines)
        counters[NODES] += 1
        counters[WORK] += 64 + size

        count, wrong = _decide(pool, lines, size, masks)
        node[WRONG] = wrong = wrong + parent[WRONG]
        node[MARK] = log.size[0]
        put(log, LEAF)
        if wrong >= cutoff:
            put(log, 0)
            continue
        if _over_cap(state, depth, lines[NUMBERS], masks[1], size):
            put(log, 0)
            continue
        block = parent[BLOCK] + size * (VALUES + (n + 1 if depth else 2 * n))
        stride = padded(count)
        spare = block + stride * (VALUES + n + 1)
        stalled = parent[STALLED] + 1 if depth and count == parent[COUNT] else 0
        room = spare + room_for_conflicts(count, n) <= len(pool) and depth + 3 < len(frames)
        if not count or stalled > _MAX_STALLED * n or not room:
            counters[COST] = wrong
            return STUCK
        copy_rows(pool, lines, masks[0], size, block, count)

        low_weight = _centre(pool, block, count, scales, masks)
        need = cutoff - wrong
        pruned, work = reaches(pool, integers, block, count, low_weight, need, spare, scratch, log)
        counters[WORK] += work
        if pruned:
            put(log, 0)
            continue

        u, v, p, q = chosen_split(pool, block, count, stalled >= _STALLED, scratch)
        if not (u != v and p > 0 and q > 0 and p / scales[u] + q / scales[v] < _LARGEST):
            counters[COST] = wrong
            return STUCK
        values = block + VALUES * stride
        combine(pool, values + u * stride, values + v * stride, spare - stride, stride, p, q)
        node[BLOCK], node[COUNT], node[STALLED] = block, count, stalled
        node[U], node[V], node[NEXT], node[END] = u, v, 0, 2
        splits[depth + 1, 0], splits[depth + 1, 1] = p, q
        counters[DEPTH] += 1
        if len(log.data):
            log.size[0] = node[MARK]
            (p_odd, p_power), (q_odd, q_power) = dyadic(p), dyadic(q)
            for number in (SPLIT, u, v, p_odd, p_power, q_odd, q_power):
                put(log, number)

        cost, numbers = wrong + low_weight, block + NUMBERS * stride
        if cost < to_beat and not _over_cap(state, depth + 1, numbers, masks[1], stride):
            counters[COST] = cost
            return CANDIDATE


@bare
def _take_child(parent: Array, depth: int, n: int, lines: Array) -> None:
    """Point `lines` at the parent's lines that make up its next child."""
    child, stride = parent[NEXT], padded(parent[COUNT])
    parent[NEXT] += 1
    for k in range(VALUES + n):
        lines[k] = parent[BLOCK] + k * stride
    if depth:
        lines[VALUES + parent[V - child]] = parent[BLOCK] + (VALUES + n) * stride
    else:
        while child:
            lines[VALUES + lowest_bit(child)] += n * stride
            child &= child - 1


@bare
def _decide(pool: Pool, lines: Array, size: int, masks: Array) -> tuple[int, int]:
    """The number of undecided rows (masks[0]) and the weight of the wrong ones (masks[1])."""
    count = weight = 0
    zero = splat(0.0)
    for c in range(size // WIDTH):
        top = bottom = zero
        for k in range(VALUES, len(lines)):
            value = load(pool, lines[k] + c * WIDTH)
            top, bottom = maximum(value, top), minimum(value, bottom)
        wrong = less_equal(top, zero)
        undecided = (wrong | less_equal(zero, bottom)) ^ 0xFFFF
        masks[0, c], masks[1, c] = undecided, wrong
        count += bit_count(undecided)
        weight += masked_sum(load(pool, lines[0] + c * WIDTH), wrong)
    return count, weight


@bare
def _centre(pool: Pool, block: int, count: int, scales: Array, masks: Array) -> int:
    """The weight of the rows that are wrong (masks[1]) at Σ scales[k]·generator[k]."""
    zero = splat(0.0)
    for k in range(len(scales)):
        sizes = zero
        for i in range(0, count, WIDTH):
            sizes = add(sizes, absolute(load(pool, block + (VALUES + k) * padded(count) + i)))
        scales[k] = 1 / (np.float64(reduce_add(sizes)) + 2.0**-60)
    weight = 0
    for i in range(0, count, WIDTH):
        value = zero
        for k in range(len(scales)):
            value = muladd(
                load(pool, block + (VALUES + k) * padded(count) + i), splat(scales[k]), value
            )
        real = (1 << min(count - i, WIDTH)) - 1
        low = less_equal(value, zero) & real
        masks[0, i // WIDTH], masks[1, i // WIDTH] = low ^ real, low
        weight += masked_sum(load(pool, block + i), low)
    return weight


@bare
def _over_cap(state: State, depth: int, numbers: int, mask: Array, size: int) -> bool:
    """Whether the masked rows and those of a frame break a cap. The next frame gets the counts."""
    for k in range(len(state.cap_limits)):
        count = state.frames[depth, MISSED + k]
        for c in range(size // WIDTH):
            rows = mask[c]
            while rows:
                count += state.cap_counts[state.integers[numbers + c * WIDTH + lowest_bit(rows)], k]
                rows &= rows - 1
        if count > state.cap_limits[k]:
            return True
        state.frames[depth + 1, MISSED + k] = count
    return False
