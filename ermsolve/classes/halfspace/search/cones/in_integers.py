"""The same search in Python integers, for the cones that float32 cannot resolve.

It always splits where the row with the fewest nonzero values is zero. That row loses a nonzero
value in both halves, so it is soon decided, and the search ends on any data.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ermsolve.classes.halfspace.proofs.format import GROUP_SIZES, LEAF, SPLIT
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.cones.cone import Cone, Vector, split

_MAX_PAIRED = 200  # rows; keeps a node short enough for the time limit


class _Row(NamedTuple):
    cost: Vector  # its weight, and what it counts towards each cap
    values: Vector
    name: int  # its row in the problem


def cells(
    cone: Cone, cutoff: Callable[[], int], note: Callable[..., object]
) -> Iterator[tuple[int, Halfspace] | None]:
    """Yield each cell that costs less than `cutoff()`, with its cost, and None between nodes.

    `note` is called with the numbers of each node, as a proof has them.
    """
    space = cone.space
    caps = space.system.cap_limits.tolist()
    stack = [(cone.generators, *_rows(cone))]
    while stack:
        yield None
        generators, cost, rows = stack.pop()
        wrong = [row.cost for row in rows if max(row.values, default=0) <= 0]
        cost = tuple(map(sum, zip(cost, *wrong, strict=True)))
        rows = [row for row in rows if row.values and min(row.values) < 0 < max(row.values)]
        capped = any(count > most for count, most in zip(cost[1:], caps, strict=True))
        if (pairs := [] if capped else _paired(rows, cutoff() - cost[0])) is not None:
            note(LEAF, *pairs, 0)
        elif rows:
            u, v, p, q = _chosen_split(rows)
            note(SPLIT, v, u, q, 0, p, 0)  # the stack takes the second half first
            for half, k in zip(split(generators, u, v, p, q), (v, u), strict=True):
                moved = [_Row(c, (*x[:k], p * x[u] + q * x[v], *x[k + 1 :]), i) for c, x, i in rows]
                stack.append((half, cost, moved))
        else:
            note(LEAF, 0)
            yield cost[0], Cone(space, generators).centre()


def _rows(cone: Cone) -> tuple[Vector, list[_Row]]:
    """The cost of the rows that are certainly wrong, and the exact values of those in doubt."""
    space = cone.space
    values, errors, _ = space.enclosures(cone.generators)
    wrong = (values + errors <= 0).all(axis=0)
    right = (values - errors >= 0).all(axis=0) & (values - errors > 0).any(axis=0)
    doubtful = np.flatnonzero(~wrong & ~right)
    costs = np.column_stack([space.weights, space.cap_counts[1:]])
    exact: Any = space.exact_values(doubtful, cone.generators).T if len(doubtful) else []
    parts = zip(costs[doubtful].tolist(), exact, space.names[doubtful].tolist(), strict=True)
    rows = [_Row(tuple(c), tuple(v), name) for c, v, name in parts]
    return tuple(map(int, costs[wrong].sum(axis=0))), rows


def _paired(rows: list[_Row], need: int) -> list[int] | None:
    """A greedy choice of conflicting pairs, as a proof has them, if it weighs `need`."""
    rest = [row.cost[0] for row in rows]
    if need <= 0 or 2 * need > sum(rest):
        return [] if need <= 0 else None
    pairs = []
    plus = [sum((x > 0) << k for k, x in enumerate(row.values)) for row in rows[:_MAX_PAIRED]]
    for i in range(len(plus)):
        for j in range(i):
            amount = min(rest[i], rest[j])
            if amount and not plus[i] & plus[j] and _conflict(rows[i].values, rows[j].values):
                rest[i], rest[j], need = rest[i] - amount, rest[j] - amount, need - amount
                pairs += [amount * GROUP_SIZES, rows[i].name, rows[j].name]
    return pairs if need <= 0 else None


def _conflict(a: Vector, b: Vector) -> bool:
    p, q = 1, 0
    for x, y in zip(a, b, strict=True):
        if x > 0 and p * x + q * y > 0:
            p, q = -y, x
    return p >= 0 and q > 0 and all(p * x + q * y <= 0 for x, y in zip(a, b, strict=True))


def _chosen_split(rows: list[_Row]) -> tuple[int, int, int, int]:
    chosen = max((row.values for row in rows), key=lambda values: values.count(0))
    u, v = max(
        ((u, v) for u, x in enumerate(chosen) if x > 0 for v, y in enumerate(chosen) if y < 0),
        key=lambda edge: sum(row.values[edge[0]] * row.values[edge[1]] < 0 for row in rows),
    )
    common = math.gcd(chosen[u], chosen[v])
    return u, v, -chosen[v] // common, chosen[u] // common
