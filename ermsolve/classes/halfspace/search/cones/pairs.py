"""The pair bound: two rows conflict if a positive combination of them is ≤ 0 at every generator.

One row of such a pair is wrong at the cone's centre, so the pairs form a bipartite graph between
the rows that are wrong there ("low") and the rest ("high"). A flow in it is a bound.
"""

from typing import Any

import numpy as np

from ermsolve.classes.halfspace.search.cones.blocks import NUMBERS, VALUES, Pool, Scratch, padded
from ermsolve.classes.halfspace.search.cones.proof_writer import Log, put_group, put_row
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    less_equal,
    load,
    lowest_bit,
    maximum,
    minimum,
    mul,
    splat,
)

GROUP = 512  # rows that are matched together
WORDS = GROUP // 64
MAX_PAIRS = 4 * GROUP
LOW, HIGH, AMOUNT, OWNER, FROM, QUEUE, SETS = range(7)  # the lines of the table `flow`
_FREE, _SEEN, _DEAD = 0, WORDS, 2 * WORDS  # bit sets over the high rows, in the line SETS
HUGE = np.float32(1e30)
_TIE_FACTOR = np.float32(1.00001)  # the filter lets ties through; `conflict` then decides exactly


@bare
def matched(
    pool: Pool,
    weights: Array,
    low_block: tuple[int, int],
    high_block: tuple[int, int],
    need: int,
    scratch: Scratch,
    log: Log,
) -> int:
    """The weight of pairs between two blocks, which is taken off their rows. Stops at `need`.

    `weights` is the pool as int32, and a block is given by its start and its count.
    """
    (low, lows), (high, highs) = low_block, high_block
    n, graph, flow = len(scratch.lines) - VALUES, scratch.graph, scratch.flow
    words = (highs + 63) // 64
    last = (1 << (highs & 63)) - 1 if highs & 63 else -1
    for w in range(words):
        flow[SETS, _FREE + w], flow[SETS, _DEAD + w] = -1, 0
    pairs = found = 0
    for i in range(lows):
        _neighbours(pool, low + i, padded(lows), high, padded(highs), scratch, i)
        graph[i, words - 1] &= last  # the rest is padding
        rest: Any = np.int64(weights[low + i])
        while rest and pairs + highs < MAX_PAIRS:
            j = _free_neighbour(graph, flow, i, words)
            if j >= 0:
                flow[FROM, j] = -1
            else:
                j = _search(graph, flow, i, words)
            if j < 0:
                break
            amount, pairs = _augment(flow, i, j, min(rest, weights[high + j]), pairs)
            weights[high + j] -= amount
            if not weights[high + j]:
                flow[SETS, _FREE + (j >> 6)] &= ~(1 << (j & 63))
            rest -= amount
            found += amount
        weights[low + i] = rest
        if found >= need:
            break
    for p in range(pairs):
        a, b = low + flow[LOW, p], high + flow[HIGH, p]
        if not conflict(pool, n, a, padded(lows), b, padded(highs)):
            found -= flow[AMOUNT, p]
        elif len(log.data) and flow[AMOUNT, p]:
            put_group(log, flow[AMOUNT, p], 2)
            put_row(log, weights[a + NUMBERS * padded(lows)])
            put_row(log, weights[b + NUMBERS * padded(highs)])
    return found


@bare
def _neighbours(
    pool: Pool, row: int, step: int, high: int, stride: int, scratch: Scratch, i: int
) -> None:
    """The high rows b for which some s has s·a + b ≤ 0, as far as float32 can tell."""
    lines, factors = scratch.lines, scratch.ratios[0]
    below = sort_limits(pool, row, step, high, stride, lines, factors)
    for w in range((stride + 63) // 64):
        lo0 = lo1 = lo2 = lo3 = splat(0.0)
        hi0 = hi1 = hi2 = hi3 = splat(HUGE)
        for k in range(below):
            r, at = splat(factors[k]), lines[k] + 64 * w
            lo0 = maximum(mul(load(pool, at), r), lo0)
            lo1 = maximum(mul(load(pool, at + WIDTH), r), lo1)
            lo2 = maximum(mul(load(pool, at + 2 * WIDTH), r), lo2)
            lo3 = maximum(mul(load(pool, at + 3 * WIDTH), r), lo3)
        for k in range(below, len(lines) - VALUES):
            r, at = splat(factors[k] * _TIE_FACTOR), lines[k] + 64 * w
            hi0 = minimum(mul(load(pool, at), r), hi0)
            hi1 = minimum(mul(load(pool, at + WIDTH), r), hi1)
            hi2 = minimum(mul(load(pool, at + 2 * WIDTH), r), hi2)
            hi3 = minimum(mul(load(pool, at + 3 * WIDTH), r), hi3)
        scratch.graph[i, w] = (
            less_equal(lo0, hi0)
            | less_equal(lo1, hi1) << WIDTH
            | less_equal(lo2, hi2) << 2 * WIDTH
            | less_equal(lo3, hi3) << 3 * WIDTH
        )


@bare
def sort_limits(
    pool: Pool, row: int, step: int, block: int, stride: int, lines: Array, factors: Array
) -> int:
    """At a generator, s·a + b ≤ 0 limits s by -b/a: from above if a > 0, else from below.

    Lists the block's lines with their factors -1/a, those from below first, and counts those.
    """
    below, above = np.uint64(0), np.uint64(len(lines) - VALUES - 1)
    for k in range(VALUES, len(lines)):
        a = pool[np.uint64(row + k * step)]
        place = above if a > 0 else below
        lines[place], factors[place] = block + k * stride, np.float32(-1) / (a - np.float32(1e-25))
        below, above = below + np.uint64(a <= 0), above - np.uint64(a > 0)
    return int(np.int64(below))


@bare
def _free_neighbour(graph: Array, flow: Array, i: int, words: int) -> int:
    for w in range(words):
        free = graph[i, w] & flow[SETS, _FREE + w]
        if free:
            return 64 * w + lowest_bit(free)
    return -1


@bare
def _search(graph: Array, flow: Array, start: int, words: int) -> int:
    """The free high row at the end of an augmenting path, or -1. FROM leads back along it."""
    for w in range(words):
        flow[SETS, _SEEN + w] = flow[SETS, _DEAD + w]
    i, through, head, tail = start, -1, 0, 0
    while True:
        for w in range(words):
            fresh = graph[i, w] & ~flow[SETS, _SEEN + w]
            flow[SETS, _SEEN + w] |= fresh
            while fresh:
                j = 64 * w + lowest_bit(fresh)
                fresh &= fresh - 1
                flow[FROM, j] = through
                other = flow[LOW, flow[OWNER, j]]
                end = _free_neighbour(graph, flow, other, words)
                if end >= 0:
                    flow[FROM, end] = j
                    return end
                flow[QUEUE, tail] = j
                tail += 1
        if head == tail:
            for w in range(words):
                flow[SETS, _DEAD + w] = flow[SETS, _SEEN + w]
            return -1
        through = flow[QUEUE, head]
        head += 1
        i = flow[LOW, flow[OWNER, through]]


@bare
def _augment(flow: Array, start: int, end: int, amount: int, pairs: int) -> tuple[int, int]:
    """Push weight along the path to `end`. OWNER is the latest pair of each high row."""
    j = flow[FROM, end]
    while j >= 0:
        amount = min(amount, flow[AMOUNT, flow[OWNER, j]])
        j = flow[FROM, j]
    j = end
    while j >= 0:
        before, i, slot = flow[FROM, j], start, pairs
        if before >= 0:
            old = flow[OWNER, before]
            i = flow[LOW, old]
            flow[AMOUNT, old] -= amount
            if not flow[AMOUNT, old]:
                slot = old
        flow[LOW, slot], flow[HIGH, slot], flow[AMOUNT, slot], flow[OWNER, j] = i, j, amount, slot
        pairs += slot == pairs
        j = before
    return amount, pairs


@bare
def conflict(pool: Pool, n: int, a: int, a_step: int, b: int, b_step: int) -> bool:
    """Exactly: p·a + q·b ≤ 0 throughout, for p ≥ 0 and q > 0 that cancel at the tightest entry."""
    p, q = 1.0, 0.0
    for k in range(VALUES, VALUES + n):
        x, y = np.float64(pool[a + k * a_step]), np.float64(pool[b + k * b_step])
        tighter = (x > 0) & (p * x + q * y > 0)
        p, q = (-y if tighter else p), (x if tighter else q)
    holds: Any = (p >= 0) & (q > 0)
    for k in range(VALUES, VALUES + n):
        # Products of two float32 values are exact, and so is the sign of their rounded sum.
        holds &= p * np.float64(pool[a + k * a_step]) + q * np.float64(pool[b + k * b_step]) <= 0
    return holds
