"""Blocks: the undecided rows of a cone, laid out in one float32 pool.

A block is a matrix with one column for each data row, padded with zeros to `padded(count)` columns.
Its lines (matrix rows) hold the weights and the row numbers, both as int32 bits, and then the
values at each generator. A value is an upper bound on the exact one, and equal to it whenever
float32 can hold it. Upper bounds suffice: they show that a row is wrong, and counting a row as
right never raises a bound.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import WIDTH, Array, bit_count, compress_store, load, splat, store

Pool: TypeAlias = NDArray[np.float32]

WEIGHTS, NUMBERS, VALUES = 0, 1, 2  # the lines of a block
WEIGHT_BITS = 27  # sixteen such weights add up within int32


class Scratch(NamedTuple):
    """Working arrays for one node."""

    lines: Array  # where in the pool each line of the current rows starts
    masks: Array  # two sets of those rows, in sixteen bits a word
    signs: Array  # for the choice of a split
    ratios: Array  # of rows on an edge, or of a row's values
    graph: Array  # for the matching, as is the flow
    flow: Array


@bare
def padded(count: int) -> int:
    return (count + WIDTH - 1) & -WIDTH


@bare
def copy_rows(pool: Pool, lines: Array, masks: Array, size: int, to: int, count: int) -> None:
    """Make a block of the `count` masked rows of some lines, which have `size` entries each.

    Each line spills into the next before that is written, and the last spills past the block.
    """
    for k in range(len(lines)):
        source, at = lines[k], to + k * padded(count)
        for c in range(size // WIDTH):
            compress_store(pool, at, load(pool, source + c * WIDTH), masks[c])
            at += bit_count(masks[c])
        store(pool, at, splat(0.0))


@bare
def combine(pool: Pool, first: int, second: int, to: int, size: int, p: float, q: float) -> None:
    """The line p·first + q·second, rounded upwards. Both p and q are float32 values."""
    us, vs, out = pool[first : first + size], pool[second : second + size], pool[to : to + size]
    for i in range(size):
        out[i] = rounded_up(p * np.float64(us[i]), q * np.float64(vs[i]))


@bare
def rounded_up(a: float, b: float) -> np.float32:
    """A float32 at or just above a + b. Each term is the exact product of two float32 values."""
    near = np.float32(a + b)
    # Taking the larger term away again is exact, so this sees every rounding downwards.
    low = (np.float64(near) - a < b) | (np.float64(near) - b < a)
    step = abs(near) * np.float32(2.0**-23) + np.float32(2.0**-120)  # at least one ulp
    return near + step if low else near
