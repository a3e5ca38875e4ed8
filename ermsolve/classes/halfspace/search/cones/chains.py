"""Conflicts of up to five rows, among those that the pairs left over.

A chain grows greedily: a row is added to the one that it most nearly conflicts with, and the sum
is then treated as a row.
"""

from typing import Any

import numpy as np

from ermsolve.classes.halfspace.search.cones.blocks import (
    NUMBERS,
    VALUES,
    Pool,
    Scratch,
    padded,
    rounded_up,
)
from ermsolve.classes.halfspace.search.cones.pairs import HUGE, conflict, sort_limits
from ermsolve.classes.halfspace.search.cones.proof_writer import (
    Log,
    dyadic,
    put,
    put_group,
    put_row,
)
from ermsolve.engine.compiled import bare, inlined
from ermsolve.engine.vectors import (
    WIDTH,
    Array,
    add,
    arange,
    bit_and,
    bit_or,
    bitcast,
    load,
    maximum,
    minimum,
    mul,
    nonzero,
    reduce_max,
    shift_right,
    splat,
    sub,
    where,
)

LONGEST = 5
_POSITIONS = 1024  # rows that `_ratio_keys` can tell apart
_TIE = 0.99999  # a nearness from which the exact test is tried
_INSIDE = 0.75  # of its upper limit: such an s leaves the sum's positive entries well below zero
_LARGEST = 2.0**100  # a sum that overflowed would be no upper bound


@bare
def chained(
    pool: Pool,
    weights: Array,
    block: int,
    count: int,
    starts: int,
    need: int,
    useful: float,
    scratch: Scratch,
    log: Log,
) -> tuple[int, int]:
    """The weight of chains from the first `starts` rows, and the number of scans that it took.

    The block's count is a multiple of two vectors, and at most `_POSITIONS`.
    It stops at `need`, or if projected to stay below `useful`. It consumes the rows' weights.
    """
    n, stride, members = len(scratch.lines) - VALUES, padded(count), scratch.flow[0]
    total = block + (VALUES + n) * stride  # a block of one row, without padding
    numbers, factors = block + NUMBERS * stride, members[2 * LONGEST :]
    held = members[LONGEST:]  # the members' weights, which are hidden so that none is taken twice
    left = seen = found = scans = 0
    for i in range(starts):
        left += weights[block + i]
    prior = 2 * left / max(starts, 1)  # smooths the rate: as if two more rows had been chained
    for i in range(starts):
        amount: Any = np.int64(weights[block + i])
        if not amount:
            continue
        seen += amount
        members[0], held[0], weights[block + i] = i, amount, 0
        for k in range(VALUES, VALUES + n):
            pool[total + k] = pool[block + k * stride + i]
        size, gain = 1, 0
        for length in range(1, LONGEST):
            j, nearness, s = _nearest(pool, weights, total, block, stride, scratch)
            scans += 1
            if not nearness > 0:
                break
            members[length], held[length], size = j, weights[block + j], length + 1
            amount, weights[block + j] = min(amount, held[length]), 0
            if nearness >= _TIE and conflict(pool, n, total, 1, block + j, stride):
                gain = amount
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
        found += gain
        for k in range(size):
            weights[block + members[k]] = held[k] - gain
        if found >= need or found + (left - seen) * (found + prior) / (seen + prior) < useful:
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
    pool: Pool, weights: Array, row: int, block: int, stride: int, scratch: Scratch
) -> tuple[int, np.float32, np.float32]:
    """The row b with weight left for which s·row + b ≤ 0 is nearest to holding; how near; and s.

    The entries limit s from below and above, and nearness is the upper limit over the lower.
    """
    lines, factors = scratch.lines, scratch.ratios[0]
    n = len(lines) - VALUES
    below = sort_limits(pool, row, 1, block, stride, lines, factors)
    tops = zero = splat(0.0)
    for i in range(0, stride, 2 * WIDTH):
        lo0 = lo1 = splat(1e-30)
        hi0 = hi1 = splat(HUGE)
        for k in range(below):
            r, at = splat(factors[k]), lines[k] + i
            lo0 = maximum(mul(load(pool, at), r), lo0)
            lo1 = maximum(mul(load(pool, at + WIDTH), r), lo1)
        for k in range(below, n):
            r, at = splat(factors[k]), lines[k] + i
            hi0 = minimum(mul(load(pool, at), r), hi0)
            hi1 = minimum(mul(load(pool, at + WIDTH), r), hi1)
        first = _ratio_keys(maximum(hi0, zero), lo0, i)
        second = _ratio_keys(maximum(hi1, zero), lo1, i + WIDTH)
        first = where(nonzero(load(pool, block + i)), first, zero)
        second = where(nonzero(load(pool, block + i + WIDTH)), second, zero)
        tops = maximum(maximum(first, second), tops)
    pool[row] = reduce_max(tops)  # in the place of the sum's weight, to read its bits
    j = weights[row] % _POSITIONS
    lo, hi = np.float32(1e-30), HUGE * np.float32(weights[block + j] > 0)
    for k in range(below):
        lo = max(lo, pool[lines[k] + j] * factors[k])
    for k in range(below, n):
        hi = min(hi, pool[lines[k] + j] * factors[k])
    near: Any = hi / lo
    return j, near, hi * np.float32(_INSIDE + (_TIE - _INSIDE) * min(near, 1))


@inlined
def _ratio_keys(a: Any, b: Any, first: int) -> Any:
    """For a, b ≥ 0, positive floats that rise roughly as a / b, and reach 2 where a reaches b.

    A float's bits approximate its logarithm. A key's lowest bits hold `first` plus its lane.
    """
    log_ratio = sub(bitcast(a, np.int32), bitcast(b, np.int32))
    key = bit_and(add(shift_right(log_ratio, 2), 2**30), -_POSITIONS)
    return bitcast(bit_or(key, arange(first)), np.float32)
