"""Where to split a cone of directions. Any choice is sound; this one makes the tree small."""

import math

from ermsolve.classes.halfspace.search.cones.blocks import Array
from ermsolve.classes.halfspace.search.directions.bits import WORDS, load, occupied, size
from ermsolve.classes.halfspace.search.directions.orders import Orders
from ermsolve.engine.compiled import bare
from ermsolve.engine.vectors import and_not, bit_and, bit_or

_SAMPLE = 24  # left rows that vote
_EVEN = 0.05  # the share of the votes that every edge has anyway


@bare
def chosen_split(
    orders: Orders, slots: Array, single: Array, free: Array, votes: Array
) -> tuple[int, int, float, float]:
    """An edge (u, v), its better end first, and factors p and q for a point near its middle.

    A pair of unmatched rows that conflicts at all but a few generators votes for those. The edge
    is a long one with many votes.
    """
    total = _vote(orders.conflicts, slots, single[:_SAMPLE], free, votes)
    best, u, v = -1.0, 0, 1
    for a in range(len(slots)):
        for b in range(a):
            length = orders.distances[slots[a], slots[b]]
            score = length * length * (votes[a] + votes[b] + _EVEN * total)
            if score > best:
                best, u, v = score, a, b
    if votes[u] < votes[v]:
        u, v = v, u
    first, second = orders.spreads[slots[u]] + 1e-30, orders.spreads[slots[v]] + 1e-30
    return u, v, _short(min(second / first, 1.0)) / 2, _short(min(first / second, 1.0)) / 2


@bare
def _vote(conflicts: Array, slots: Array, rows: Array, free: Array, votes: Array) -> int:
    """Count the votes of each generator, and return one more than the number of voters."""
    _, lefts, words = conflicts.shape
    total = 1
    votes[:] = 0
    for row in rows:
        for w in range(0, words, WORDS):
            # The pairs that are in order at no generator so far, and at up to one, two and three.
            none = one = two = three = load(free, w)
            for slot in slots:
                pairs = load(conflicts, (slot * lefts + row) * words + w)
                three, two = bit_or(bit_and(three, pairs), two), bit_or(bit_and(two, pairs), one)
                one, none = bit_or(bit_and(one, pairs), none), bit_and(none, pairs)
            if occupied(three):
                total += size(three)
                for k in range(len(slots)):
                    votes[k] += size(
                        and_not(three, load(conflicts, (slots[k] * lefts + row) * words + w))
                    )
    return total


@bare
def _short(ratio: float) -> float:
    """Rounded to three bits, which keeps the generators' exact form short."""
    fraction, power = math.frexp(max(ratio, 2.0**-100))
    return math.ldexp(round(8 * fraction) / 8, power)
