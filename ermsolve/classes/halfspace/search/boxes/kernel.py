"""The depth-first search over boxes. It runs in slices, as that of `cones` does."""

from typing import NamedTuple

from ermsolve.classes.halfspace.proofs.format import LEAF, OPEN, SPLIT
from ermsolve.classes.halfspace.search.boxes.flow import TRAIL, Flow, augmented, mark_free, undo
from ermsolve.classes.halfspace.search.boxes.graph import RADIUS, SPREAD, WORK, Graph, enter
from ermsolve.classes.halfspace.search.boxes.splits import chosen_axis, middle
from ermsolve.classes.halfspace.search.cones.proof_writer import Log, put
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import Array

DONE, PAUSED, STUCK = range(3)
# A frame: its flow's value and trail, the children left to do, its split, and its start in the log.
VALUE, UNDO, NEXT, END, AXIS, STALLED, MARK, FIELDS = range(8)
DEPTH, NODES, REPEATED, COUNTERS = range(4)

_MAX_STALLED = 5  # splits in a row that leave the flow as it is, for each axis
_MARGIN = 0.4  # few pairs conflict whose scores differ by less than this share of the mean reach


class State(NamedTuple):
    """The first index is the depth. Frame 0 has the root box as its only child."""

    frames: Array
    boxes: Array  # (depths, 2, d): the lower and the upper ends
    votes: Array
    counters: Array


@bare
def explore(
    state: State, graph: Graph, flow: Flow, log: Log, proven: int, cutoff: int, budget: int
) -> int:
    """Prune the boxes whose flow reaches `cutoff`, until the graph has counted so much work.

    A node is REPEATED if a pass with the cutoff `proven` visits it too.
    """
    frames, boxes, votes, counters = state
    d = boxes.shape[2]
    while True:
        depth = counters[DEPTH]
        parent, node = frames[depth], frames[depth + 1]
        if parent[NEXT] >= parent[END]:
            if not depth:
                return DONE
            for _ in range(parent[END], 2):  # these were given away
                put(log, OPEN)
            counters[DEPTH] -= 1
            continue
        if graph.counters[WORK] >= budget or log.size[0] >= log.full:
            return PAUSED
        counters[NODES] += 1
        counters[REPEATED] += parent[VALUE] < proven
        node[MARK] = log.size[0]
        _take_child(state, graph, flow, depth)
        margin = 0.0
        for j in range(d if not depth or parent[STALLED] < d else 0):
            margin += _MARGIN * graph.box[RADIUS, j] * graph.box[SPREAD, j]
        value = node[VALUE] = augmented(flow, graph, log, parent[VALUE], cutoff, margin)
        node[STALLED] = parent[STALLED] + 1 if depth and value == parent[VALUE] else 0
        go_on = value < cutoff and node[STALLED] <= _MAX_STALLED * d and depth + 3 <= len(frames)
        axis = chosen_axis(graph, flow, votes) if go_on else -1
        if value >= cutoff:
            put(log, LEAF)
            continue
        if axis < 0:
            return STUCK
        put(log, SPLIT)
        put(log, axis)
        node[UNDO], node[NEXT], node[END], node[AXIS] = flow.sizes[TRAIL], 0, 2, axis
        counters[DEPTH] += 1


@bare
def _take_child(state: State, graph: Graph, flow: Flow, depth: int) -> None:
    """Give the next frame this one's next half, and go back to this one's flow."""
    parent, above, below = state.frames[depth], state.boxes[depth], state.boxes[depth + 1]
    for j in range(above.shape[1]):
        below[0, j], below[1, j] = above[0, j], above[1, j]
    if depth:
        j = parent[AXIS]
        below[1 - parent[NEXT], j] = middle(above[0, j], above[1, j])
    parent[NEXT] += 1
    undo(flow, graph, parent[UNDO])
    if enter(graph, below[0], below[1]):
        mark_free(flow, graph)
