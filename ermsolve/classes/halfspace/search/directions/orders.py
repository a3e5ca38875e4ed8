"""How each generator orders the rows. A slot holds all that is known of one generator.

The rows of the rarer label are on the left, and the others on the right. A left row's place is its
value a·g, and a right row's is -a·g. Where the left row is not above the right one, their values
add up to at most zero whatever the bias, so one of them is wrong.
"""

from typing import NamedTuple

import numpy as np

from ermsolve.classes.halfspace.search.cones.blocks import Array, Pool, combine
from ermsolve.classes.halfspace.search.directions.bits import WORDS, above, load
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import at, bit_and, put, store

SPREAD = 4096  # of the keys: their mean distance from the centre
LARGEST_KEY = 32767


class Orders(NamedTuple):
    """The first index is the slot. A line has the left rows first, and both sides are padded."""

    values: Pool  # flat; upper bounds on a·g
    keys: Array  # int16 that never fall as the place rises; the padding on the right is below all
    centres: Array  # of the places
    spreads: Array  # of the places
    conflicts: Array  # for each left row, the set of the right rows that are not below it
    distances: Array  # between the keys of two slots
    rights: int  # how many rows are on the right


@bare
def blend(orders: Orders, u: int, v: int, to: int, p: float, q: float) -> None:
    """Fill a slot with the generator p·u + q·v. Both factors are float32 values of at most 1/2."""
    keys, conflicts = orders.keys, orders.conflicts
    line, (_, lefts, words) = keys.shape[1], conflicts.shape
    combine(orders.values, u * line, v * line, to * line, line, p, q)
    total = np.int32(0)
    for i in range(line - 64 * words + orders.rights):
        total = np.int32(total + abs(np.int32(keys[u, i]) + np.int32(keys[v, i])))
    share = (total + line) / (2 * SPREAD * (lefts + orders.rights))
    orders.spreads[to] = share * (p * orders.spreads[u] + q * orders.spreads[v])
    orders.centres[to] = p * orders.centres[u] + q * orders.centres[v]
    note_keys(orders, to)

    # Keys cannot tell ties, but what holds at both ends of an edge holds along it.
    size, right = lefts * words, (to + 1) * line - 64 * words
    for i in range(lefts):
        key = at(keys, to * line + i)
        for w in range(words):
            pair = i * words + w
            kept = at(conflicts, u * size + pair) & at(conflicts, v * size + pair)
            put(conflicts, to * size + pair, kept | above(keys, right + 64 * w, key))


@bare
def note_keys(orders: Orders, slot: int) -> None:
    line, (_, lefts, words) = orders.keys.shape[1], orders.conflicts.shape
    centre = np.float32(orders.centres[slot])
    scale = np.float32(SPREAD / (orders.spreads[slot] + 1e-30))
    largest = np.float32(LARGEST_KEY)
    for start, count, sign in ((0, lefts, 1), (line - 64 * words, orders.rights, -1)):
        values, keys = orders.values[slot * line + start :], orders.keys[slot, start:]
        for i in range(count):
            place = (np.float32(sign) * values[i] - centre) * scale
            keys[i] = np.int32(min(max(place, -largest), largest))


@bare
def measure(orders: Orders, a: int, b: int) -> None:
    keys, total = orders.keys, np.int32(0)
    for i in range(keys.shape[1]):
        total = np.int32(total + abs(np.int32(keys[a, i]) - np.int32(keys[b, i])))
    orders.distances[a, b] = orders.distances[b, a] = total


@bare
def intersect(conflicts: Array, slots: Array, graph: Array) -> None:
    """The pairs that conflict at all of these slots, and so in their whole cone."""
    size, last = graph.size, len(slots) - 1
    for k in range(0, len(slots), 4):
        a, b = slots[k], slots[min(k + 1, last)]
        c, d = slots[min(k + 2, last)], slots[min(k + 3, last)]
        for i in range(0, size, WORDS):
            pairs = bit_and(load(conflicts, a * size + i), load(conflicts, b * size + i))
            pairs = bit_and(
                pairs, bit_and(load(conflicts, c * size + i), load(conflicts, d * size + i))
            )
            store(graph, i, bit_and(pairs, load(graph, i)) if k else pairs)
