"""The conflict graph of a box: the pairs of rows that none of its directions puts in order.

The rows of the rarer label are on the left, and are right above the threshold. In a box with centre
c and radii r, left row p conflicts with right row n if c·p + Σ rⱼ |pⱼ - nⱼ| ≤ c·n. Edges are
computed only when a search asks for them, for a block of right rows at a time.
"""

from typing import NamedTuple

import numpy as np

from ermsolve.engine import vectors
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    Array,
    absolute,
    add,
    at,
    item,
    less_equal,
    mul,
    muladd,
    put,
    reduce_max,
    store,
    sub,
)

BLOCK = 32  # rows; four AVX2 registers hide the latency of a multiply-add
WHOLE_BLOCK = 2**BLOCK - 1
BUCKETS = 256
CENTRE, RADIUS, SLACK, RAY, SPREAD, BOX_LINES = range(6)  # the lines of `Graph.box`
# The places in `Graph.counters`. An edge list is valid while it has the present STAMP.
WORK, SORTED_AT, STAMP, STORED, FINITE, RAYS, COUNTERS = range(7)

_UNIT_ROUNDOFF = 2.0**-24
_SORT_AFTER = 32  # work for each row, which keeps sorting to about a tenth of the time

load, splat = vectors.loader(BLOCK), vectors.broadcaster(np.float32, BLOCK)


class Graph(NamedTuple):
    """Left rows are numbered first. A right row also has a *place*, by roughly falling score."""

    points: Array  # (rows, d + 1): the coordinates, and then a bound on the sum of their errors
    left_blocks: Array  # (blocks, d + 1, BLOCK): the same, transposed
    right_blocks: Array  # by place
    box: Array  # (BOX_LINES, d); RAY is the sign of an interval's infinite end, or 0
    axes: Array  # (2, d): those with a radius, and those with a ray
    left_scores: Array  # upper bounds on c·p, with all the rounding of a pair that is due to p
    right_scores: Array  # lower bounds likewise, by place
    tops: Array  # for each block, the highest score from there on
    left_order: Array  # by roughly rising score
    right_rows: Array  # at each place
    places: Array  # by row
    lists: Array  # for each left row: its stamp, start in `edges`, first block computed, and end
    edges: Array  # a mask of places for each block of a list
    scratch: Array  # (3, rows + BUCKETS)
    counters: Array


@bare
def enter(graph: Graph, low: Array, high: Array) -> bool:
    """Make it the graph of this box. True if the right rows have new places."""
    box, counters, d = graph.box, graph.counters, len(low)
    counters[STAMP] += 1
    counters[STORED] = counters[FINITE] = counters[RAYS] = 0
    for j in range(d):
        ray = int(high[j] == np.inf) - int(low[j] == -np.inf)
        a, b = high[j] if ray < 0 else low[j], low[j] if ray > 0 else high[j]
        box[CENTRE, j], box[RADIUS, j], box[RAY, j] = (a + b) / 2, (b - a) / 2, ray
        # A term of the test passes through at most 2d + 4 roundings, with those of x, c and r.
        box[SLACK, j] = (2 * d + 8) * _UNIT_ROUNDOFF * max(abs(a), abs(b))
        if ray or a < b:
            graph.axes[abs(ray), counters[FINITE + abs(ray)]] = j
            counters[FINITE + abs(ray)] += 1
    _score(graph.left_blocks, box, 1.0, graph.left_scores)
    _score(graph.right_blocks, box, -1.0, graph.right_scores)
    rows = len(graph.points)
    counters[WORK] += rows * d // 16 + 100
    due = counters[WORK] >= counters[SORTED_AT] + _SORT_AFTER * rows
    if due:
        _sort(graph)
    for block in range(len(graph.right_blocks) - 1, -1, -1):
        top = reduce_max(load(graph.right_scores, block * BLOCK))
        graph.tops[block] = max(top, graph.tops[block + 1])
    return bool(due)


@bare
def conflicts(graph: Graph, row: int, block: int) -> int:
    """The mask of the places in a block that conflict with a left row."""
    points, blocks, box = graph.points, graph.right_blocks, graph.box
    d = box.shape[1]
    own, first = row * (d + 1), block * (d + 1) * BLOCK
    reach = splat(item(graph.left_scores, row))
    for k in range(at(graph.counters, FINITE)):
        j = at(graph.axes, k)
        distance = absolute(sub(item(points, own + j), load(blocks, first + j * BLOCK)))
        reach = muladd(distance, item(box, RADIUS * d + j), reach)
    mask = less_equal(reach, load(graph.right_scores, block * BLOCK))
    for k in range(at(graph.counters, RAYS)):  # these coordinates are exact
        j = at(graph.axes, d + k)
        difference = sub(item(points, own + j), load(blocks, first + j * BLOCK))
        mask &= less_equal(mul(difference, item(box, RAY * d + j)), splat(0.0))
    return int(mask)


@bare
def _score(blocks: Array, box: Array, side: float, scores: Array) -> None:
    d = box.shape[1]
    for block in range(len(blocks)):
        first = block * (d + 1) * BLOCK
        score, slack = splat(0.0), load(blocks, first + d * BLOCK)
        for j in range(d):
            x = load(blocks, first + j * BLOCK)
            score = muladd(x, item(box, CENTRE * d + j), score)
            slack = muladd(absolute(x), item(box, SLACK * d + j), slack)
        store(scores, block * BLOCK, add(score, mul(slack, side)))


@bare
def _sort(graph: Graph) -> None:
    """Order both sides by score, so that a left row's edges end after a few blocks."""
    points, rows, blocks = graph.points, graph.right_rows, graph.right_blocks
    order, width = graph.scratch[2, : len(rows)], points.shape[1]
    _bucket_sort(graph.left_scores, 1.0, graph.scratch, graph.left_order)
    _bucket_sort(graph.right_scores, -1.0, graph.scratch, order)
    for place in range(len(rows)):
        put(order, place, at(rows, at(order, place)))
    for place in range(len(rows)):
        row = at(order, place)
        put(rows, place, row)
        put(graph.places, row, place)
        for j in range(width):
            blocks[place >> 5, j, place & 31] = item(points, row * width + j)
    _score(blocks, graph.box, -1.0, graph.right_scores)
    graph.counters[WORK] += 4 * len(points)
    graph.counters[SORTED_AT] = graph.counters[WORK]


@bare
def _bucket_sort(scores: Array, sign: float, scratch: Array, order: Array) -> None:
    count, keys, starts = len(order), scratch[0], scratch[1]
    mean, spread = 0.0, 1e-30
    for i in range(count):
        mean += scores[i]
    mean /= count
    for i in range(count):
        spread += abs(scores[i] - mean)
    scale = sign * count * BUCKETS / 8 / spread
    for key in range(BUCKETS + 1):
        starts[key] = 0
    for i in range(count):
        key = int(min(max((scores[i] - mean) * scale + BUCKETS / 2, 0.0), BUCKETS - 1.0))
        keys[i] = key
        put(starts, key + 1, at(starts, key + 1) + 1)
    for key in range(BUCKETS):
        starts[key + 1] += starts[key]
    for i in range(count):
        place = at(starts, keys[i])
        put(order, place, i)
        put(starts, keys[i], place + 1)
