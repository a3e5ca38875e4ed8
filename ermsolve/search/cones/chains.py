"""Conflicts of up to five rows, among those that the pairs left over.

A row is added to the one that it most nearly conflicts with, and the sum is treated as a row.
"""

from typing import Any

import numpy as np

from ermsolve.search.compiled import bare
from ermsolve.search.cones import simd
from ermsolve.search.cones.blocks import NUMBERS, VALUES, Array, Pool, Scratch, padded, rounded_up
from ermsolve.search.cones.pairs import HUGE, conflict, limits
from ermsolve.search.cones.proof_writer import Log, dyadic, put, put_group, put_row
from ermsolve.search.cones.simd import WIDTH, least, load, most, muladd, splat, store

LONGEST = 5
_LARGEST = 2.0**100  # a sum that overflowed would be no upper bound


@bare
def chained(
    pool: Pool,
    weights: Array,
    block: int,
    count: int,
    starts: int,
    need: int,
    worth: float,
    scratch: Scratch,
    log: Log,
) -> tuple[int, int]:
    """The weight of chains from the first `starts` rows, and the number of scans that it took.

    It stops at `need`, or once it looks like staying below `worth`. The rows' weights are used up.
    """
    n, stride, members = len(scratch.lines) - VALUES, padded(count), scratch.flow[0]
    total = block + (VALUES + n) * stride  # a block of one row, without padding
    numbers, factors = block + NUMBERS * stride, members[LONGEST:]
    left = seen = found = scans = 0
    for i in range(starts):
        left += weights[block + i]
    benefit = 2 * left / max(starts, 1)  # of the doubt: as if two more rows had been chained
    for i in range(starts):
        amount: Any = np.int64(weights[block + i])
        if not amount:
            continue
        seen += amount
        members[0] = i
        for k in range(VALUES, VALUES + n):
            pool[total + k] = pool[block + k * stride + i]
        for length in range(1, LONGEST):
            j, nearness, s = _nearest(pool, n, total, block, stride, members[:length])
            scans += 1
            if not nearness > 0:
                break
            members[length], amount = j, min(amount, weights[block + j])
            if nearness >= 1 and conflict(pool, n, total, 1, block + j, stride):
                found += amount
                for member in members[: length + 1]:
                    weights[block + member] -= amount
                if len(log.data):
                    _put_chain(log, amount, weights[numbers:], members[: length + 1], factors)
                break
            if len(log.data):
                # A proof gives factors for the rows as they are, so a scaled row can only be last.
                if (
                    min(log.names[weights[numbers + i]], log.names[weights[numbers + j]]) < 0
                    or not s > 0
                ):
                    break
                factors[2 * length - 2], factors[2 * length - 1] = dyadic(s)
            if not _add(pool, n, total, s, block + j, stride):
                break
        if found >= need or found + (left - seen) * (found + benefit) / (seen + benefit) < worth:
            break
    return found, scans


@bare
def _put_chain(log: Log, amount: int, numbers: Array, members: Array, factors: Array) -> None:
    put_group(log, amount, len(members))
    for member in members:
        put_row(log, numbers[member])
    for k in range(2 * len(members) - 4):
        put(log, factors[k])


@bare
def _add(pool: Pool, n: int, total: int, s: np.float32, row: int, stride: int) -> bool:
    """Replace the sum by s·sum + row, rounded upwards. False if that is of no use."""
    usable = s >= 0
    for k in range(VALUES, VALUES + n):
        value = rounded_up(np.float64(s) * pool[total + k], np.float64(pool[row + k * stride]))
        pool[total + k] = value
        usable &= abs(value) < _LARGEST
    return bool(usable)


@bare
def _nearest(
    pool: Pool, n: int, row: int, block: int, stride: int, taken: Array
) -> tuple[int, np.float32, np.float32]:
    """The row b with weight left for which s·row + b ≤ 0 is nearest to holding; how near; and s.

    The entries limit s from below and above, and nearness is the upper limit over the lower.
    """
    factors = row + VALUES + n
    lows, nearness = factors + 3 * n, factors + 3 * n + stride
    for k in range(n):
        at = factors + 3 * k
        pool[at], pool[at + 1], pool[at + 2] = limits(pool[row + VALUES + k])
    for i in range(0, stride, WIDTH):
        lo, hi = splat(1e-30), splat(HUGE)
        for k in range(n):
            b, r = load(pool, block + (VALUES + k) * stride + i), splat(pool[factors + 3 * k])
            lo = most(muladd(b, r, splat(pool[factors + 3 * k + 1])), lo)
            hi = least(muladd(b, r, splat(pool[factors + 3 * k + 2])), hi)
        store(pool, lows + i, lo)
        store(pool, nearness + i, simd.where_weighty(simd.divide(hi, lo), load(pool, block + i)))
    for member in taken:
        pool[nearness + member] = 0
    tops = splat(0.0)
    for i in range(0, stride, WIDTH):
        tops = most(load(pool, nearness + i), tops)
    best, j = simd.greatest(tops), 0
    for i in range(0, stride, WIDTH):
        hits = simd.at_most(splat(best), load(pool, nearness + i))
        if hits:
            j = i + simd.lowest(hits)
            break
    return j, best, pool[lows + j] * np.sqrt(best)
