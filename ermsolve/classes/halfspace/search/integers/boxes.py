"""Depth-first search over boxes of integer weights.

In a box, each row's score lies in an interval. A threshold t calls the scores above it positive,
so a positive row is sure to be wrong if its interval ends at or below t, and a negative one if its
interval starts above t. That end is the row's key. One histogram of the keys bounds the cost and
the caps for all thresholds at once, and leaves an interval (span) of thresholds that may still be
good enough. Rows that the box and the span decide are not looked at again further down.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import EPSILON, Floats, Integers
from ermsolve.classes.halfspace.search.integers.merging import Rows
from ermsolve.engine.compiled import bare

UNBOUNDED = 2**62

_BUCKETS = 128  # at most; a small node has fewer
_CUTS = 64  # places on the stack for splitting the thresholds of one vector
_BELOW_ZERO = -5e-324  # without a bias, a score of 0 is above it for the negative rows
_NARROWEST = 1e-290  # span that can still be divided by
_SAMPLE = 16  # rows that choose the weight to split


class Stack:
    """The open boxes over some rows, at first one: `box` holds its least and its greatest weights.

    Only the first `optional` weights may be zero. If `whole`, all scores are exact integers.
    `noise` is that of `Points`; without it, scores count as they are computed.
    """

    def __init__(
        self,
        rows: Rows,
        box: Integers,
        *,
        bias: bool,
        whole: bool,
        optional: int = UNBOUNDED,
        noise: Floats | None = None,
    ) -> None:
        (n, k), t = rows.A.shape, len(rows.certain)
        depth = sum(int(width).bit_length() + 1 for width in (box[1] - box[0]).tolist()) + _CUTS
        self._boxes, self.height = np.empty((depth, 2, k), np.int64), 1
        spans, sums = np.empty((depth, 2)), np.empty((depth, t + 1), np.int64)
        self._boxes[0], sums[0, :t], sums[0, t] = box, rows.certain, n
        spans[0] = (-math.inf, math.inf) if bias else (0, _BELOW_ZERO)
        # A term carries the roundings of its entry and of k additions, in middle and radius.
        rounding = 0.0 if whole or noise is None else (k + 8) * EPSILON
        self._state = (
            (self._boxes, spans, sums, np.arange(n, dtype=np.uint32)),
            (np.empty(n), np.empty((3, k)), np.empty((t, _BUCKETS + 3), np.int64)),
            (*rows[:3], np.zeros(k) if noise is None else noise),
            (bias, whole, optional, rounding),
        )
        self._floor = 0  # other workers have taken the boxes below

    def __bool__(self) -> bool:
        return self.height > self._floor

    def advance(self, limits: Integers, work: int, total: int = UNBOUNDED) -> tuple[int, int, int]:
        """Search for about so much work, for weights whose sizes add up to at most `total`.

        Returns the nodes, the work and -1. On meeting a `vector` that may keep within the limits,
        it returns at once, with a bound on the cost of some of its thresholds in place of the -1.
        """
        self.height, nodes, spent, cost = _advance(
            *self._state, limits, total, self._floor, self.height, work
        )
        return nodes, spent, cost

    @property
    def vector(self) -> Integers:
        return self._boxes[self.height, 0].copy()

    def take(self, count: int = UNBOUNDED) -> list[Integers]:
        """Remove the oldest boxes, which are the largest."""
        taken = self._boxes[self._floor : min(self._floor + count, self.height)].copy()
        self._floor += len(taken)
        return list(taken)


@bare
def _advance(
    stack: tuple[Integers, Floats, Integers, NDArray[np.uint32]],
    scratch: tuple[Floats, Floats, Integers],
    data: tuple[Floats, NDArray[np.bool_], Integers, Floats],
    settings: tuple[bool, bool, int, float],
    limits: Integers,
    total: int,
    floor: int,
    top: int,
    budget: int,
) -> tuple[int, int, int, int]:
    (boxes, spans, sums, order), (keys, terms, steps) = stack, scratch
    (A, positive, costs, noise), (bias, whole, optional, rounding) = data, settings
    k, t, nodes, work = A.shape[1], len(limits), 0, 0
    single = False  # a paused box forgets its span, so finish one vector's thresholds
    while top > floor and (work < budget or single):
        top -= 1
        if not _tighten(boxes[top], optional, total):
            continue
        nodes += 1
        work += 100 + 10 * k + sums[top, t] * (k + 6) * 2 // 3
        slack, single = 0.0, True
        for j in range(k):
            low, high = boxes[top, 0, j], boxes[top, 1, j]
            terms[0, j] = (low + high) / 2
            terms[1, j] = (high - low) / 2 + rounding * max(high, -low)
            slack += noise[j] * max(high, -low)
            single &= low == high

        first, last, n = spans[top, 0], spans[top, 1], 0
        least, most, cost = math.inf, -math.inf, 0
        for place in range(sums[top, t]):
            i, middle, radius = order[place], 0.0, 0.0
            for j in range(k):
                middle += terms[0, j] * A[i, j]
                radius += terms[1, j] * abs(A[i, j])
            radius += slack if radius > 0 else 0.0
            start, end, up = middle - radius, middle + radius, positive[i]
            least, most = min(least, start), max(most, end)
            wrong = (up & (end <= first)) | (~up & (start > last))
            right = (up & (start > max(first, last))) | (~up & (end <= min(first, last)))
            cost += wrong * costs[i, 0]
            for c in range(1, t):
                sums[top, c] += wrong * costs[i, c]
            order[place], order[n], keys[n] = order[n], i, end if up else start
            n += not (wrong | right)
        sums[top, 0] += cost
        sums[top, t] = n
        alive = True
        for c in range(t):
            alive &= sums[top, c] <= limits[c]
        if not alive:
            continue

        settled = True  # the keys give every threshold of the span the same cost
        if bias and n:
            for place in range(n if single else 0):
                settled &= not first < keys[place] <= last
            first = max(first, min(_before(least, whole), last))
            last = min(last, max(most, first))
            width = math.inf
            while _NARROWEST < last - first < width / 8:
                width = last - first
                work += 4 * n
                first, last = _narrowed(
                    first, last, keys[:n], order, positive, costs, sums[top], limits, steps, whole
                )
            if first > last:
                continue
        if single and (settled or top + 2 > len(boxes)):
            return top, nodes, work, sums[top, 0]

        for j in range(k):
            boxes[top + 1, 0, j], boxes[top + 1, 1, j] = boxes[top, 0, j], boxes[top, 1, j]
        for c in range(t + 1):
            sums[top + 1, c] = sums[top, c]
        spans[top, 0] = spans[top + 1, 0] = first
        spans[top, 1] = spans[top + 1, 1] = last
        if single:
            cut, middle = math.inf, first / 2 + last / 2
            for place in range(n):
                if first < keys[place] <= last and abs(keys[place] - middle) < abs(cut - middle):
                    cut = keys[place]
            if cut > last:  # the span has just shrunk, and one more look will settle it
                top += 1
                continue
            spans[top, 1], spans[top + 1, 0] = _before(cut, whole), cut
        else:
            _split(boxes[top], boxes[top + 1], A, order[:n], terms[2])
        top += 2
    return top, nodes, work, -1


@bare
def _before(value: float, whole: bool) -> float:
    return value - 1 if whole else np.nextafter(value, -math.inf)


@bare
def _tighten(box: Integers, optional: int, total: int) -> bool:
    """Cut off zeros that are not allowed and sizes beyond the total. False if nothing is left."""
    for j in range(box.shape[1]):
        if j >= optional:
            box[0, j] += box[0, j] == 0
            box[1, j] -= box[1, j] == 0
        total -= max(box[0, j], -box[1, j], 0)
        if total < 0 or box[0, j] > box[1, j]:
            return False
    for j in range(box.shape[1]):
        size = total + max(box[0, j], -box[1, j], 0)
        box[0, j], box[1, j] = max(box[0, j], -size), min(box[1, j], size)
        if j >= optional and box[0, j] == 0 == box[1, j]:
            return False
    return True


@bare
def _narrowed(
    first: float,
    last: float,
    keys: Floats,
    order: NDArray[np.uint32],
    positive: NDArray[np.bool_],
    costs: Integers,
    sums: Integers,
    limits: Integers,
    steps: Integers,
    whole: bool,
) -> tuple[float, float]:
    """The part of a span outside which some cost is above its limit; first > last if none is.

    Rounding cannot mislead, because `_bucket` never puts a greater number in an earlier bucket.
    """
    count = min(_BUCKETS, 8 + len(keys) // 2)
    sharp = whole and last - first < count  # each threshold has a bucket of its own
    count, scale = (
        (int(last - first) + 1, 1.0) if sharp else (count, (count - 0.5) / (last - first))
    )
    for c in range(len(limits)):
        for q in range(count + 3):
            steps[c, q] = 0
        running = sums[c]
        for place in range(len(keys)):
            up, amount = positive[order[place]], costs[order[place], c]
            q = _bucket(keys[place], first, scale, count) + (up & (not sharp))
            steps[c, np.uint64(q)] += amount if up else -amount
            running += 0 if up else amount
        for q in range(count + 1):
            running += steps[c, q]
            steps[c, q] = running
    low, high = count + 1, 0
    for q in range(1, count + 1):
        fit = True
        for c in range(len(limits)):
            fit &= steps[c, q] <= limits[c]
        low, high = (min(low, q), q) if fit else (low, high)
    if sharp or not high:
        return (first + low - 1, first + high - 1) if high else (1.0, 0.0)
    below, above = first + (low - 1.01) / scale, first + (high + 0.01) / scale
    if _bucket(above, first, scale, count) > high:
        last = min(last, np.ceil(above) - 1 if whole else above)
    if _bucket(below, first, scale, count) < low:
        first = max(first, np.floor(below) + 1 if whole else below)
    return first, last


@bare
def _bucket(value: float, first: float, scale: float, count: int) -> int:
    return int(min(max((value - first) * scale + 1, 0.0), count + 1.0))


@bare
def _split(
    far: Integers, near: Integers, A: Floats, rows: NDArray[np.uint32], influence: Floats
) -> None:
    """Halve two copies of a box at the weight that moves the undecided rows most."""
    for j in range(len(influence)):
        influence[j] = 0
    for place in range(0, len(rows), 1 + len(rows) // _SAMPLE):
        for j in range(len(influence)):
            influence[j] += abs(A[rows[place], j])
    best, most = 0, -1.0
    for j in range(len(influence)):
        if far[1, j] > far[0, j] and influence[j] * (far[1, j] - far[0, j]) > most:
            best, most = j, influence[j] * (far[1, j] - far[0, j])
    both = far[0, best] + far[1, best]
    if both > 0:
        near[1, best], far[0, best] = both >> 1, (both >> 1) + 1
    else:
        far[1, best], near[0, best] = (both - 1) >> 1, ((both - 1) >> 1) + 1
