"""A maximum flow through the conflicts: a matching in which a row has room for its weight.

A box has all the conflicts of its parent, so it augments the parent's flow. A trail undoes that.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from ermsolve.classes.halfspace.proofs.format import PATH
from ermsolve.classes.halfspace.search.boxes.graph import (
    BLOCK,
    FINITE,
    STAMP,
    STORED,
    WHOLE_BLOCK,
    WORK,
    Graph,
    conflicts,
)
from ermsolve.classes.halfspace.search.cones import proof_writer
from ermsolve.classes.halfspace.search.cones.proof_writer import Log
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array, at, item, lowest_bit, operation, put

LEFT, AMOUNT, NEXT, ARC = range(4)  # the fields of an arc, and their number
TRAIL, REACHED = range(2)  # the places in `Flow.sizes`
_PAIR_BYTES = 10  # at most, in the log
_LOG_RESERVE = 4096  # bytes to finish the tree with
_VISIT = 12  # the work of following a left row; that of a block is its number of axes


@operation(types.int64)
def _highest_bit(builder: Any, mask: Any) -> Any:
    return builder.sub(mask.type(63), builder.ctlz(mask, ir.IntType(1)(0)))


class Flow(NamedTuple):
    # Each row's unused weight, then each right row's first arc or 0, and then the arcs.
    cells: Array
    trail: Array  # pairs of a cell and its former value
    sizes: Array
    free: Array  # masks of the places with unused weight
    seen: Array  # masks of the places that the present search has reached
    dead: Array  # and of those that lead to no free place
    queue: Array  # of places
    came_from: Array  # for each place: the left row that reached it, and the place before or -1
    reached: Array  # left rows that lead to no free place


@bare
def augmented(flow: Flow, graph: Graph, log: Log, value: int, need: int, margin: float) -> int:
    """The flow's value once it is a maximum, or has reached `need`.

    Blocks that score less than `margin` above a left row are taken to hold no edge of it.
    """
    for block in range(len(flow.dead)):
        flow.dead[block] = flow.seen[block] = 0
    flow.sizes[REACHED] = 0
    for row in graph.left_order:
        while at(flow.cells, row) and value < need:
            end = _path_end(flow, graph, row, margin)
            amount = _push(flow, graph, log, row, end) if end >= 0 else 0
            if not amount:
                break
            value += amount
        if value >= need:
            break
    return value


@bare
def undo(flow: Flow, graph: Graph, size: int) -> None:
    """Go back to when the trail was so long."""
    lefts, rows = len(graph.left_order), len(graph.points)
    for k in range(flow.sizes[TRAIL] - 1, size - 1, -1):
        cell = at(flow.trail, 2 * k)
        put(flow.cells, cell, at(flow.trail, 2 * k + 1))
        if lefts <= cell < rows:
            place = at(graph.places, cell)
            put(flow.free, place >> 5, at(flow.free, place >> 5) | 1 << (place & 31))
    flow.sizes[TRAIL] = size


@bare
def mark_free(flow: Flow, graph: Graph) -> None:
    rows = graph.right_rows
    for block in range(len(flow.free)):
        mask = 0
        for place in range(block * BLOCK, min(block * BLOCK + BLOCK, len(rows))):
            mask |= int(at(flow.cells, at(rows, place)) > 0) << (place & 31)
        flow.free[block] = mask


@bare
def _path_end(flow: Flow, graph: Graph, row: int, margin: float) -> int:
    """A free place that an alternating path from a left row reaches, or -1. Breadth first."""
    cells, _, sizes, free, seen, dead, queue, came_from, reached = flow
    lists, edges, counters = graph.lists, graph.edges, graph.counters
    through, arc, head, tail, count, work = -1, 0, 0, 0, at(sizes, REACHED), 0
    while True:
        if at(lists, 4 * row) != at(counters, STAMP):
            _start_list(graph, row, margin)
        start, computed = at(lists, 4 * row + 1), at(lists, 4 * row + 2)
        work += _VISIT
        # The lowest scores first, which leaves the high ones to rows that have no others.
        for block in range(at(lists, 4 * row + 3) - 1, -1, -1):
            if block < computed:
                alive = at(dead, block) != WHOLE_BLOCK
                put(edges, start + block, conflicts(graph, row, block) if alive else 0)
                put(lists, 4 * row + 2, block)
                work += at(counters, FINITE) + 1 if alive else 1
            fresh = at(edges, start + block) & ~at(seen, block)
            if fresh & at(free, block):
                place = block * BLOCK + _highest_bit(fresh & at(free, block))
                put(came_from, 2 * place, row)
                put(came_from, 2 * place + 1, through)
                for k in range(tail):
                    put(seen, at(queue, k) >> 5, at(dead, at(queue, k) >> 5))
                counters[WORK] += work
                return int(place)
            put(seen, block, at(seen, block) | fresh)
            while fresh:
                place = block * BLOCK + lowest_bit(fresh)
                fresh &= fresh - 1
                put(came_from, 2 * place, row)
                put(came_from, 2 * place + 1, through)
                put(queue, tail, place)
                tail += 1
        put(reached, count, row)
        count = min(count + 1, len(reached) - 1)
        if not arc:
            if head == tail:
                break
            through, head = at(queue, head), head + 1
            arc = at(cells, len(graph.points) + at(graph.right_rows, through))  # it is not free
        row, arc = at(cells, arc + LEFT), at(cells, arc + NEXT)
    for k in range(tail):
        put(dead, at(queue, k) >> 5, at(seen, at(queue, k) >> 5))
    sizes[REACHED] = count
    counters[WORK] += work
    return -1


@bare
def _start_list(graph: Graph, row: int, margin: float) -> None:
    counters, lowest, end = graph.counters, item(graph.left_scores, row) + margin, 0
    while item(graph.tops, end) >= lowest:
        end += 1
    if at(counters, STORED) + end > len(graph.edges):  # forget all lists, to bound the memory
        counters[STAMP] += 1
        counters[STORED] = 0
    put(graph.lists, 4 * row, at(counters, STAMP))
    put(graph.lists, 4 * row + 1, at(counters, STORED))
    put(graph.lists, 4 * row + 2, end)
    put(graph.lists, 4 * row + 3, end)
    counters[STORED] += end


@bare
def _push(flow: Flow, graph: Graph, log: Log, source: int, end: int) -> int:
    """Send what fits along the path that was found. That is 0 if the trail or the log is full."""
    cells, came_from, rights, rows = flow.cells, flow.came_from, graph.right_rows, len(graph.points)
    sink, place, pairs = at(rights, end), end, 1
    amount = min(at(cells, source), at(cells, sink))
    while at(came_from, 2 * place + 1) >= 0:
        left, place = at(came_from, 2 * place), at(came_from, 2 * place + 1)
        arc = at(cells, _link(cells, rows + at(rights, place), left))
        amount, pairs = min(amount, at(cells, arc + AMOUNT)), pairs + 1
    if flow.sizes[TRAIL] + 2 * pairs + 1 > len(flow.trail) // 2:
        return 0
    if len(log.data) and log.size[0] + _PAIR_BYTES * pairs + _LOG_RESERVE > len(log.data):
        return 0

    _set(flow, source, at(cells, source) - amount)
    _set(flow, sink, at(cells, sink) - amount)
    if not at(cells, sink):
        put(flow.free, end >> 5, at(flow.free, end >> 5) & ~(1 << (end & 31)))
    proof_writer.put(log, PATH + pairs)
    proof_writer.put(log, amount)
    place = end
    while place >= 0:
        left, right = at(came_from, 2 * place), at(rights, place)
        proof_writer.put(log, at(log.names, right))
        proof_writer.put(log, at(log.names, left))
        _add(flow, rows, left, right, amount)
        place = at(came_from, 2 * place + 1)
        if place >= 0:
            _add(flow, rows, left, at(rights, place), -amount)
    graph.counters[WORK] += 2 * _VISIT * pairs
    return int(amount)


@bare
def _link(cells: Array, link: int, left: int) -> int:
    """The cell that points to a left row's arc in a list, or to none at the end of the list."""
    while at(cells, link) and at(cells, at(cells, link) + LEFT) != left:
        link = at(cells, link) + NEXT
    return link


@bare
def _add(flow: Flow, rows: int, left: int, right: int, amount: int) -> None:
    cells = flow.cells
    link = _link(cells, rows + right, left)
    arc = at(cells, link)
    if not arc:
        arc = 2 * rows + ARC * flow.sizes[TRAIL]  # so undoing the trail frees the arc
        put(cells, arc + LEFT, left)
        put(cells, arc + AMOUNT, amount)
        put(cells, arc + NEXT, 0)
        _set(flow, link, arc)
    elif at(cells, arc + AMOUNT) + amount:
        _set(flow, arc + AMOUNT, at(cells, arc + AMOUNT) + amount)
    else:
        _set(flow, link, at(cells, arc + NEXT))


@bare
def _set(flow: Flow, cell: int, value: int) -> None:
    size = at(flow.sizes, TRAIL)
    put(flow.trail, 2 * size, cell)
    put(flow.trail, 2 * size + 1, at(flow.cells, cell))
    put(flow.sizes, TRAIL, size + 1)
    put(flow.cells, cell, value)
