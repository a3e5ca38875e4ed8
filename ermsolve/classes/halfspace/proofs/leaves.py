"""A floating-point filter for many leaves at once. `tree` checks exactly any that do not pass."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.proofs.format import GROUP_SIZES
from ermsolve.classes.halfspace.proofs.space import Space

_WHOLE = 2**52  # whole numbers up to here are exact as floats
_SHORT = 2**25  # two different ratios of such numbers are different as floats
_RANGE = 60  # factors from 2**-60 to 2**60 keep a group's sum clear of overflow and underflow
_ROUNDING = 2.0**-45  # of the sum of the terms' sizes; above all that a group's sum can lose


class Leaf(NamedTuple):
    rows: NDArray[np.intp]  # those that are undecided, in rising order
    values: Integers  # (n, rows), as int64
    numbers: list[int]  # its groups, as in the proof, without the last 0
    starts: list[int]  # of each group among them
    need: int | None  # what the groups must weigh, unless a cap is broken


def certified(leaves: list[Leaf], space: Space, unit: int) -> NDArray[np.bool_]:
    """Which leaves provably have only conflicts as groups, and enough weight in them."""
    m, count, sure = len(space.merged), len(leaves), np.zeros(len(leaves), bool)
    listed, firsts = list[int](), []
    for leaf in leaves:
        firsts.append(len(listed))
        listed += leaf.numbers
    if max(listed) >= _WHOLE or unit >= _WHOLE or int(space.costs[:, 0].sum()) >= _WHOLE:
        return sure
    numbers, merged = np.array(listed, np.int64), np.array([*space.merged, -1])
    owner = np.arange(count).repeat([len(leaf.starts) for leaf in leaves])  # of each group
    starts = np.array([at for leaf in leaves for at in leaf.starts]) + np.array(firsts)[owner]
    weights, extras = numbers[starts] // GROUP_SIZES * float(unit), numbers[starts] % GROUP_SIZES
    rows = np.concatenate([leaf.rows for leaf in leaves])
    leaf_of = np.arange(count).repeat([len(leaf.rows) for leaf in leaves])  # of each of those
    values = np.concatenate([leaf.values for leaf in leaves], axis=1).astype(float)
    if not len(rows) or weights.sum() * (GROUP_SIZES + 1) >= _WHOLE:
        return sure

    keys, load, failures = leaf_of * m + rows, np.zeros(len(rows)), np.zeros(count)
    for extra in np.unique(extras).tolist():
        which = np.flatnonzero(extras == extra)
        table = numbers[starts[which] + np.arange(1, 3 + 3 * extra)[:, None]]
        members = merged[table[: 2 + extra].clip(max=m)]
        places = np.searchsorted(keys, wanted := owner[which] * m + members).clip(max=len(keys) - 1)
        counted = (keys[places] == wanted).all(axis=0)  # a group with a decided row is skipped
        weights[which] *= counted
        for line in places:
            load += np.bincount(line, weights[which], len(rows))
        a, code = table[2 + extra :: 2], table[3 + extra :: 2].clip(max=4 * _RANGE)
        factors = np.ldexp(a, np.where(code % 2, -(code + 1) // 2, code // 2).astype(np.intc))
        in_range = (members >= 0).all(axis=0) & (code < 4 * _RANGE).all(axis=0)
        in_range &= ((factors >= 2.0**-_RANGE) & (factors <= 2.0**_RANGE)).all(axis=0)
        sound = _conflicts([values.take(line, axis=1) for line in places], factors) | ~counted
        failures += np.bincount(owner[which], ~(in_range & sound), count)
    excess = np.maximum(load - space.costs[rows, 0].astype(float), 0)
    totals = np.bincount(owner, weights, count) - np.bincount(leaf_of, excess, count)
    enough = [int(total) >= (leaf.need or 0) for total, leaf in zip(totals, leaves, strict=True)]
    return np.array(enough) & (failures == 0)


def _conflicts(lines: list[Floats], factors: Floats) -> NDArray[np.bool_]:
    """For each column, whether provably t·a + b ≤ 0 for some t ≥ 0, or a ≤ 0.

    b is the last line, and a is no less than the sum of the others. Rounding keeps the order of
    two ratios or makes them equal, so only a tie needs more care.
    """
    a, b, size = lines[0], lines[-1], abs(lines[0])
    longest = np.max([abs(line).max(axis=0) for line in lines], axis=0)
    with np.errstate(all="ignore"):  # the caller rejects factors that may overflow
        for factor, line in zip(factors, lines[1:-1], strict=True):
            a, size = factor * a + line, factor * size + abs(line)
        if len(factors):
            a = a + _ROUNDING * size
        ratio, above = b / abs(a), a > 0
        most = -np.where(above, ratio, -np.inf).max(axis=0)
        least = np.where(~above & (b > 0), ratio, 0).max(axis=0)
    tied = (least == most) & (longest < _SHORT) & (not len(factors))
    return ((least < most) | tied | ~above.any(axis=0)) & (longest < _WHOLE)
