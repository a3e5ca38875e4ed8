"""The depth-first search over cones of directions. It runs in slices, as that of `cones` does."""

from typing import NamedTuple

from ermsolve.classes.halfspace.search.cones.blocks import Array
from ermsolve.classes.halfspace.search.cones.kernel import (
    COST,
    DEPTH,
    DONE,
    END,
    NEXT,
    NODES,
    PAUSED,
    STALLED,
    STUCK,
    WRONG,
    U,
    V,
)
from ermsolve.classes.halfspace.search.directions.matching import Matching, Paths, extended
from ermsolve.classes.halfspace.search.directions.orders import (
    Orders,
    blend,
    intersect,
    measure,
    note_keys,
)
from ermsolve.classes.halfspace.search.directions.splits import chosen_split
from ermsolve.engine.compiled import bare

_MOST_STALLED = 3  # splits in a row that leave the matching as it is, for each generator


class State(NamedTuple):
    """The first index is the depth. A frame's WRONG is the size of its matching.

    Of n generators, the root has the slots up to n, their negatives those up to 2n, and the middle
    of a frame's edge is at 2n + its depth.
    """

    frames: Array
    splits: Array
    counters: Array
    slots: Array  # of the generators
    single: Array  # with the next two, a Matching
    partners: Array
    free: Array
    votes: Array  # not by depth, but by generator


@bare
def explore(state: State, orders: Orders, paths: Paths, cutoff: int, budget: int) -> int:
    """Prune cones with `cutoff` conflicts that share no row, until `budget` nodes are counted."""
    frames, splits, counters, slots = state[:4]
    n = slots.shape[1]
    if not budget:  # the first call
        for a in range(2 * n):
            note_keys(orders, a)
            for b in range(a):
                measure(orders, a, b)
    while True:
        depth = counters[DEPTH]
        parent = frames[depth]
        if parent[NEXT] >= parent[END]:
            if not depth:
                return DONE
            counters[DEPTH] -= 1
            continue
        if counters[NODES] >= budget:
            return PAUSED
        counters[NODES] += 1
        node, own = frames[depth + 1], slots[depth + 1]
        _take_child(state, depth)
        matching = Matching(
            state.single[depth + 1], state.partners[depth + 1], state.free[depth + 1]
        )
        intersect(orders.conflicts, own, paths.graph)
        node[WRONG] = size = extended(matching, parent[WRONG], cutoff, paths)
        if size >= cutoff:
            continue
        node[STALLED] = parent[STALLED] + 1 if depth and size == parent[WRONG] else 0
        if n < 2 or node[STALLED] > _MOST_STALLED * n or depth + 3 > len(frames):
            counters[COST] = size
            return STUCK

        single, middle = matching.single[: len(paths.graph) - size], 2 * n + depth + 1
        u, v, p, q = chosen_split(orders, own, single, matching.free, state.votes)
        blend(orders, own[u], own[v], middle, p, q)
        for slot in own:
            measure(orders, slot, middle)
        node[U], node[V], node[NEXT], node[END] = u, v, 0, 2
        splits[depth + 1, 0], splits[depth + 1, 1] = p, q
        counters[DEPTH] += 1


@bare
def _take_child(state: State, depth: int) -> None:
    """Give the next frame the generators of this one's next child, and its matching."""
    parent, own = state.frames[depth], state.slots[depth + 1]
    child, n = parent[NEXT], len(own)
    parent[NEXT] += 1
    for k in range(n):
        own[k] = state.slots[depth, k] if depth else k + n * (child >> k & 1)
    if depth:
        own[parent[V - child]] = 2 * n + depth
    _hand_down(state.single, depth)
    _hand_down(state.partners, depth)
    _hand_down(state.free, depth)


@bare
def _hand_down(table: Array, depth: int) -> None:
    above, below = table[depth], table[depth + 1]
    for i in range(len(above)):
        below[i] = above[i]
