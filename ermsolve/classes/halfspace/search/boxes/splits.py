"""Which axis of a box to halve. Any choice is sound; this one makes the tree small."""

import math

import numpy as np

from ermsolve.classes.halfspace.search.boxes.flow import REACHED, Flow
from ermsolve.classes.halfspace.search.boxes.graph import (
    BLOCK,
    CENTRE,
    RADIUS,
    RAY,
    SPREAD,
    WHOLE_BLOCK,
    WORK,
    Graph,
    load,
    splat,
)
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import (
    Array,
    add,
    at,
    div,
    item,
    maximum,
    minimum,
    mul,
    muladd,
    put,
    reduce_add,
    store,
    sub,
    where,
)

_VOTERS = 8  # left rows
_EVEN = 0.02  # the share of the votes that every axis has anyway
_RAY_WIDTH = 0.1  # a ray from the origin is taken to be as wide as this
_FINEST, _FARTHEST = 2.0**-24, 2.0**30  # float32 gains nothing from splits beyond these


@bare
def middle(low: float, high: float) -> float:
    """Where an interval is split. Proofs rely on this rule."""
    if high == np.inf:
        return max(4 * low, 1.0)
    return min(4 * high, -1.0) if low == -np.inf else (low + high) / 2


@bare
def chosen_axis(graph: Graph, flow: Flow, votes: Array) -> int:
    """The axis that does most to keep pairs that could augment the flow from conflicting, or -1.

    `votes` has shape (2, d, BLOCK).
    """
    box, d, marks = graph.box, graph.box.shape[1], graph.scratch[0]
    for j in range(d):
        store(votes, j * BLOCK, splat(0.0))
    for row in range(len(graph.left_order)):
        marks[row] = 0
    for k in range(flow.sizes[REACHED]):
        put(marks, at(flow.reached, k), 1)
    voters = 0
    for row in graph.left_order:
        if at(marks, row):
            _vote(graph, flow, row, votes)
            voters += 1
            if voters == _VOTERS:
                break
    total = 1e-20
    for j in range(d):
        total += reduce_add(load(votes, j * BLOCK))
    best, axis = 0.0, -1
    for j in range(d):
        size = max(abs(box[CENTRE, j]), 1.0)
        width = _RAY_WIDTH / size if box[RAY, j] else box[RADIUS, j]
        # The second factor sees to it that every axis is split in the end.
        share = reduce_add(load(votes, j * BLOCK)) / total
        score = (share + _EVEN) * math.sqrt(width * box[SPREAD, j])
        if score > best and (size < _FARTHEST if box[RAY, j] else width > _FINEST * size):
            best, axis = score, j
    return axis


@bare
def _vote(graph: Graph, flow: Flow, row: int, votes: Array) -> None:
    """Each pair that conflicts at the centre shares a vote among the axes that separate it."""
    box, d = graph.box, graph.box.shape[1]
    score, block = item(graph.left_scores, row), -1
    while item(graph.tops, block + 1) > score:
        block += 1
        if at(flow.dead, block) == WHOLE_BLOCK:
            continue
        reach = splat(1e-20)
        for j in range(d):
            others = load(graph.right_blocks, (block * (d + 1) + j) * BLOCK)
            difference = sub(item(graph.points, row * (d + 1) + j), others)
            up, down = box[RADIUS, j], -box[RADIUS, j]
            if box[RAY, j]:
                up = box[RAY, j] * max(abs(box[CENTRE, j]), np.float32(1))
            term = maximum(mul(difference, up), mul(difference, down))
            store(votes, (d + j) * BLOCK, term)
            reach = add(reach, term)
        inverse = div(1.0, reach)
        lead = maximum(sub(load(graph.right_scores, block * BLOCK), score), 0.0)
        weight = where(at(flow.dead, block), 0.0, mul(minimum(mul(lead, inverse), 1.0), inverse))
        for j in range(d):
            term = load(votes, (d + j) * BLOCK)
            store(votes, j * BLOCK, muladd(weight, term, load(votes, j * BLOCK)))
        graph.counters[WORK] += 3 * d
