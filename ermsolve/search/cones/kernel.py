"""The depth-first search over cones. Its whole state is in arrays, so it runs in slices."""

import numpy as np

from ermsolve.proofs.format import LEAF, OPEN, SPLIT
from ermsolve.search.compiled import bare
from ermsolve.search.cones.blocks import (
    NUMBERS,
    VALUES,
    Array,
    Pool,
    combine,
    copy_rows,
    padded,
)
from ermsolve.search.cones.conflicts import reaches, room_for_packing
from ermsolve.search.cones.proof_writer import Log, dyadic, put
from ermsolve.search.cones.simd import (
    WIDTH,
    add_size,
    at_most,
    least,
    load,
    lowest,
    most,
    muladd,
    ones,
    splat,
    tally,
    total,
)
from ermsolve.search.cones.splits import chosen_split

# Why `explore` returns: the tree is exhausted; the slice is used up; the centre of the cone at
# the top of the stack looks better than `hope`; or float32 cannot settle the child just taken.
DONE, PAUSED, CANDIDATE, STUCK = range(4)

# A frame is a cone whose children NEXT up to END are still to visit. Frame 0 is the root, whose
# block also has the negated lines: bit k of a child's number says which to take. In every other
# frame, child 0 has p·U + q·V in the place of V, and child 1 has it in the place of U.
# MARK is where the frame's node starts in the log.
BLOCK, COUNT, WRONG, MISSED, _, NEXT, END, U, V, STALLED, MARK, FRAME = range(12)
DEPTH, NODES, WORK, COST, STATE = range(5)

_STALLED, _MOST_STALLED = 3, 4  # splits that decide no row: before a new rule, and a generator
_LARGEST = 2.0**60  # keeps every sum and product of values far from overflow


@bare
def explore(
    pool: Pool,
    integers: Array,
    frames: Array,
    splits: Array,
    state: Array,
    cutoff: int,
    hope: int,
    budget: int,
    log: Log,
    full: int,
    copies: Array,
    caps: Array,
    scales: Array,
    lines: Array,
    masks: Array,
    signs: Array,
    ratios: Array,
    graph: Array,
    flow: Array,
) -> int:
    """Prune cones that cost `cutoff` or more, until `state[WORK]` reaches `budget`.

    `integers` is the pool as int32. `copies[i, side]` is what row i counts towards `caps[side]`,
    and has no rows if there are no caps. The arrays from `scales` on are scratch space.
    The tree goes to `log`, and it also pauses once that has `full` bytes.
    """
    n = len(scales)
    while True:
        depth = state[DEPTH]
        parent = frames[depth]
        if parent[NEXT] >= parent[END]:
            if not depth:
                return DONE
            for _ in range(parent[END], 2):  # these were given away
                put(log, OPEN)
            state[DEPTH] -= 1
            continue
        if state[WORK] >= budget or log[1][0] >= full:
            return PAUSED
        node, size = frames[depth + 1], padded(parent[COUNT])
        _take_child(parent, depth, n, lines)
        state[NODES] += 1
        state[WORK] += 64 + size

        count, wrong = _decide(pool, lines, size, masks)
        node[WRONG] = wrong = wrong + parent[WRONG]
        node[MARK] = log[1][0]
        put(log, LEAF)
        if wrong >= cutoff:
            put(log, 0)
            continue
        node[MISSED], node[MISSED + 1] = parent[MISSED], parent[MISSED + 1]
        if _over_cap(integers, lines[NUMBERS], masks[1], size, copies, caps, node):
            put(log, 0)
            continue
        block = parent[BLOCK] + size * (VALUES + (n + 1 if depth else 2 * n))
        stride = padded(count)
        spare = block + stride * (VALUES + n + 1)
        stalled = parent[STALLED] + 1 if depth and count == parent[COUNT] else 0
        room = spare + room_for_packing(count, n) <= len(pool) and depth + 3 < len(frames)
        if not count or stalled > _MOST_STALLED * n or not room:
            state[COST] = wrong
            return STUCK
        copy_rows(pool, lines, masks[0], size, block, count)

        low_weight = _centre(pool, block, count, scales, masks)
        pruned, work = reaches(
            pool,
            integers,
            block,
            count,
            low_weight,
            cutoff - wrong,
            spare,
            masks,
            lines,
            graph,
            flow,
            log,
        )
        state[WORK] += work
        if pruned:
            put(log, 0)
            continue

        u, v, p, q = chosen_split(pool, n, block, count, stalled >= _STALLED, masks, signs, ratios)
        if not (u != v and p > 0 and q > 0 and p / scales[u] + q / scales[v] < _LARGEST):
            state[COST] = wrong
            return STUCK
        values = block + VALUES * stride
        combine(pool, values + u * stride, values + v * stride, spare - stride, stride, p, q)
        node[BLOCK], node[COUNT], node[STALLED] = block, count, stalled
        node[U], node[V], node[NEXT], node[END] = u, v, 0, 2
        splits[depth + 1, 0], splits[depth + 1, 1] = p, q
        state[DEPTH] += 1
        if len(log[0]):
            log[1][0] = node[MARK]
            for number in (SPLIT, u, v, *dyadic(p), *dyadic(q)):
                put(log, number)

        if wrong + low_weight < hope:
            probe = frames[depth + 2]
            probe[MISSED], probe[MISSED + 1] = node[MISSED], node[MISSED + 1]
            numbers = block + NUMBERS * stride
            if not _over_cap(integers, numbers, masks[1], stride, copies, caps, probe):
                state[COST] = wrong + low_weight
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
            lines[VALUES + lowest(child)] += n * stride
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
            top, bottom = most(value, top), least(value, bottom)
        wrong = at_most(top, zero)
        undecided = (wrong | at_most(zero, bottom)) ^ 0xFFFF
        masks[0, c], masks[1, c] = undecided, wrong
        count += ones(undecided)
        weight += tally(load(pool, lines[0] + c * WIDTH), wrong)
    return count, weight


@bare
def _centre(pool: Pool, block: int, count: int, scales: Array, masks: Array) -> int:
    """The weight of the rows that are wrong (masks[1]) at Σ scales[k]·generator[k]."""
    zero = splat(0.0)
    for k in range(len(scales)):
        sizes = zero
        for i in range(0, count, WIDTH):
            sizes = add_size(sizes, load(pool, block + (VALUES + k) * padded(count) + i))
        scales[k] = 1 / (np.float64(total(sizes)) + 2.0**-60)
    weight = 0
    for i in range(0, count, WIDTH):
        value = zero
        for k in range(len(scales)):
            value = muladd(
                load(pool, block + (VALUES + k) * padded(count) + i), splat(scales[k]), value
            )
        real = (1 << min(count - i, WIDTH)) - 1
        low = at_most(value, zero) & real
        masks[0, i // WIDTH], masks[1, i // WIDTH] = low ^ real, low
        weight += tally(load(pool, block + i), low)
    return weight


@bare
def _over_cap(
    integers: Array, numbers: int, mask: Array, size: int, copies: Array, caps: Array, frame: Array
) -> bool:
    """Add the masked rows to the frame's mistakes of each kind, and test them against the caps."""
    for c in range(size // WIDTH if len(copies) else 0):
        rows = mask[c]
        while rows:
            row = integers[numbers + c * WIDTH + lowest(rows)]  # 0 for padding
            rows &= rows - 1
            frame[MISSED] += copies[row, 0]
            frame[MISSED + 1] += copies[row, 1]
    return frame[MISSED] > caps[0] or frame[MISSED + 1] > caps[1]
