"""A bound from conflicts: sets of undecided rows of which one is wrong anywhere in the cone.

Conflicts share no weight, so their weights add up. They are sought within groups of rows, which
come shuffled: that keeps the cost linear, and the first group tells whether to go on.
"""

import numpy as np

from ermsolve.classes.halfspace.search.cones.blocks import VALUES, Pool, Scratch, copy_rows, padded
from ermsolve.classes.halfspace.search.cones.chains import chained
from ermsolve.classes.halfspace.search.cones.pairs import GROUP, matched
from ermsolve.classes.halfspace.search.cones.proof_writer import Log
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    bit_count,
    compress_store,
    load,
    masked_sum,
    nonzero,
    splat,
    store,
)

# Empirical ratios for giving up early. They never affect what is proven.
_BEST_SHARE = 0.75  # conflicts seldom weigh more than this much of the low rows
_FROM_PAIRS = 0.1  # chains seldom make up for pairs that give less than this much of `need`
_CHAINED = 0.4  # nor do they join more than this much of the low rows that pairs leave
_OPTIMISM = 0.7  # divided by √(rows seen): how much higher the other groups' rate may be


@bare
def room_for_conflicts(count: int, n: int) -> int:
    """The entries of the pool that `reaches` uses."""
    return (3 * padded(min(count, GROUP)) + 12 * WIDTH) * (VALUES + n)


@bare
def reaches(
    pool: Pool,
    weights: Array,
    block: int,
    count: int,
    low_weight: int,
    need: int,
    low: int,
    scratch: Scratch,
    log: Log,
) -> tuple[bool, int]:
    """Whether conflicts among the rows of a block weigh `need`, and the work that it took to tell.

    masks[1] has the low rows, those wrong at the centre, and masks[0] the others. Every conflict
    holds a low row. The pool is free from `low` on.
    """
    if need > _BEST_SHARE * low_weight and need > 1:
        return False, 0
    lines, masks = scratch.lines, scratch.masks
    n, stride = len(lines) - VALUES, padded(count)
    groups = (count + GROUP - 1) // GROUP
    size = padded((count + groups - 1) // groups)
    found = seen = work = 0
    for start in range(0, count, size):
        end = min(start + size, stride)
        lows = weight = 0
        for i in range(start, end, WIDTH):
            lows += bit_count(masks[1, i // WIDTH])
            weight += masked_sum(load(pool, block + i), masks[1, i // WIDTH])
        highs = min(end, count) - start - lows
        if not (weight and highs):
            continue
        for k in range(VALUES + n):
            lines[k] = block + k * stride + start
        high = low + padded(lows) * (VALUES + n)
        copy_rows(pool, lines, masks[1, start // WIDTH :], end - start, low, lows)
        copy_rows(pool, lines, masks[0, start // WIDTH :], end - start, high, highs)
        quota = (need - found) * (weight / (low_weight - seen))

        pairs = matched(pool, weights, (low, lows), (high, highs), need - found, scratch, log)
        found += pairs
        work += lows * (36 + highs // 7)
        short = pairs < _FROM_PAIRS * quota or pairs + _CHAINED * (weight - pairs) < quota - 2
        if found >= need or (short and quota > 3):
            break
        rest = high + padded(highs) * (VALUES + n)
        rows, starts = _leftovers(pool, n, low, lows, high, highs, rest)
        useful = (quota if end == stride else 0.7 * quota) - pairs
        chains, scans = chained(
            pool, weights, rest, rows, starts, need - found, useful, scratch, log
        )
        found += chains
        seen += weight
        work += scans * (36 + rows // 7)
        projected = (low_weight - seen) * (found / seen + _OPTIMISM / np.sqrt(end))
        if found >= need or found + projected < need:
            break
    return found >= need, work


@bare
def _leftovers(
    pool: Pool, n: int, low: int, lows: int, high: int, highs: int, to: int
) -> tuple[int, int]:
    """Make one block of the rows with weight left, and give its count and the low ones."""
    starts = others = 0
    for i in range(0, lows, WIDTH):
        starts += bit_count(nonzero(load(pool, low + i)))
    for i in range(0, highs, WIDTH):
        others += bit_count(nonzero(load(pool, high + i)))
    count = (starts + others + 2 * WIDTH - 1) & -2 * WIDTH  # chains take two vectors at a time
    for k in range(VALUES + n):
        at = to + k * count
        for block, size in ((low, padded(lows)), (high, padded(highs))):
            for i in range(0, size, WIDTH):
                mask = nonzero(load(pool, block + i))
                compress_store(pool, at, load(pool, block + k * size + i), mask)
                at += bit_count(mask)
        store(pool, at, splat(0.0))
        store(pool, at + WIDTH, splat(0.0))
    return count, starts
