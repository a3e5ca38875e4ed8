"""Where to split a cone. Any choice is sound; these make the tree small.

A split is at a row's zero or at a simple fraction, so that it lands on ties.
"""

import math

import numpy as np

from ermsolve.classes.halfspace.search.cones.blocks import VALUES, Pool, Scratch, padded
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import WIDTH, Array, bit_count, less_equal, load, lowest_bit, splat

WORDS = 8  # edges are compared on this many times 64 rows, which come shuffled
SAMPLES = 23  # crossing rows, of which the median is taken
# Extra votes of a row that is wrong at the centre, and of one wrong at all generators but one.
_LOW, _NEARLY = 3, 8
_SMALL = 2**10


@bare
def chosen_split(
    pool: Pool, block: int, count: int, stalled: bool, scratch: Scratch
) -> tuple[int, int, float, float]:
    """An edge (u, v), its better end first, and float32 values p and q for its point p·u + q·v.

    This is the edge that the most rows cross, at the median one. If that has stalled, it is the
    zero of the row that has the most zeros already, which soon decides that row.
    """
    stride, values = padded(count), block + VALUES * padded(count)
    n, signs, ratios = len(scratch.lines) - VALUES, scratch.signs, scratch.ratios
    words = _record_signs(pool, n, values, stride, scratch.masks, signs)
    row = _most_zeros(pool, n, values, count) if stalled else -1
    u, v = _most_crossed_edge(n, words, signs, row)
    us, vs = values + u * stride, values + v * stride
    low = high = 0.0
    if not stalled:
        row, low, high = _median(pool, us, vs, words, u, v, signs, ratios)
    p, q = _terms(abs(pool[vs + row]), abs(pool[us + row]), low, high)
    return u, v, p, q


@bare
def _record_signs(pool: Pool, n: int, values: int, stride: int, masks: Array, signs: Array) -> int:
    """Bit sets of the rows with each sign at each generator, and of those with extra votes."""
    size, zero = min(stride, 64 * WORDS), splat(0.0)
    words = (size + 63) // 64
    for w in range(words):
        once = twice = low = 0
        for k in range(n):
            plus = minus = 0
            for i in range(64 * w, min(size, 64 * w + 64), WIDTH):
                value = load(pool, values + k * stride + i)
                plus |= (less_equal(value, zero) ^ 0xFFFF) << (i & 63)
                minus |= (less_equal(zero, value) ^ 0xFFFF) << (i & 63)
            signs[w, 2 * k], signs[w, 2 * k + 1] = plus, minus
            once, twice = once | plus, twice | once & plus
        for i in range(64 * w, min(size, 64 * w + 64), WIDTH):
            low |= masks[1, i // WIDTH] << (i & 63)
        signs[w, 2 * n], signs[w, 2 * n + 1] = low, once & ~twice
    return words


@bare
def _crossing(signs: Array, w: int, u: int, v: int) -> int:
    return signs[w, 2 * u] & signs[w, 2 * v + 1] | signs[w, 2 * u + 1] & signs[w, 2 * v]


@bare
def _most_crossed_edge(n: int, words: int, signs: Array, row: int) -> tuple[int, int]:
    """Among the edges that `row` crosses, or among all if it is -1."""
    best = 0
    for u in range(n):
        for v in range(u):
            if row < 0 or _crossing(signs, 0, u, v) >> row & 1:
                votes = 0
                for w in range(words):
                    rows = _crossing(signs, w, u, v)
                    votes += bit_count(rows) + _LOW * bit_count(rows & signs[w, 2 * n])
                    votes += _NEARLY * bit_count(rows & signs[w, 2 * n + 1])
                best = max(best, votes << 40 | u << 20 | v)
    u, v = best >> 20 & 0xFFFFF, best & 0xFFFFF
    return (u, v) if bit_count(signs[0, 2 * u + 1]) <= bit_count(signs[0, 2 * v + 1]) else (v, u)


@bare
def _most_zeros(pool: Pool, n: int, values: int, count: int) -> int:
    best = 0
    for i in range(min(count, 64)):
        zeros = 0
        for k in range(n):
            zeros += pool[values + k * padded(count) + i] == 0
        best = max(best, zeros << 8 | i)
    return best & 0xFF


@bare
def _median(
    pool: Pool, us: int, vs: int, words: int, u: int, v: int, signs: Array, ratios: Array
) -> tuple[int, float, float]:
    """A row that crosses near the median, preferably a tied one, and a range of good ratios."""
    taken = 0
    for w in range(words):
        rows = _crossing(signs, w, u, v)
        while rows and taken < SAMPLES:
            row = 64 * w + lowest_bit(rows)
            rows &= rows - 1
            ratios[0, taken], ratios[1, taken] = -pool[vs + row] / pool[us + row], row
            taken += 1
    best, low, high = 0, np.inf, 0.0
    for i in range(taken):
        less = same = 0
        for j in range(taken):
            less += ratios[0, j] < ratios[0, i]
            same += ratios[0, j] == ratios[0, i]
        off = abs(2 * less + same - taken)
        best = max(best, (taken + 2 * same - off) << 16 | same << 8 | i)
        if 4 * off <= taken:
            low, high = min(low, ratios[0, i]), max(high, ratios[0, i])
    tied = 5 * (best >> 8 & 0xFF) > taken
    return int(ratios[1, best & 0xFF]), low, 0.0 if tied else high


@bare
def _terms(a: np.float32, b: np.float32, low: float, high: float) -> tuple[float, float]:
    """The ratio a/b, scaled to about 1. Whole numbers are kept whole and small, and so exact."""
    p, q = float(np.float64(a)), float(np.float64(b))
    if p == np.floor(p) and q == np.floor(q) and p + q < 2**24:
        common = math.gcd(int(p), int(q))
        p, q = p / common, q / common
        if low < high:
            p, q = _simplest(low, high, p, q)
        if p + q < _SMALL:
            return p, q
    scale = math.ldexp(1.0, -math.frexp(max(p, q))[1])
    return np.float64(np.float32(p * scale)), np.float64(np.float32(q * scale))


@bare
def _simplest(low: float, high: float, a: float, b: float) -> tuple[float, float]:
    """The fraction with the smallest terms between two positive numbers, or a/b if no larger."""
    p, q, p_before, q_before = 1.0, 0.0, 0.0, 1.0
    while p + q < a + b:
        whole = np.floor(low)
        done = whole == low or whole + 1 <= high
        term = np.ceil(low) if done else whole
        p, q, p_before, q_before = term * p + p_before, term * q + q_before, p, q
        if done:
            break
        low, high = 1 / (high - whole), 1 / (low - whole)
    return (p, q) if p + q < a + b else (a, b)
