"""Check one tree of cones, in Python integers."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import Integers
from ermsolve.proofs.format import (
    GROUP_SIZES,
    LEAF,
    MOST_BITS,
    MOST_DEPTH,
    OPEN,
    SPLIT,
    dyadic,
    require,
)
from ermsolve.proofs.space import Space

Rays: TypeAlias = bytes  # a digest, so that an open cone takes little memory however deep it is


class Node(NamedTuple):
    """The cone of the vectors generators[k]·2**powers[k]."""

    generators: Integers  # (n, n)
    powers: list[int]
    rows: NDArray[np.intp]  # those that are not yet decided
    values: Integers  # (n, rows), at the generators
    signs: NDArray[np.int8]  # of the values
    wrong: Integers  # the costs of the rows that are wrong in the whole cone
    held: int  # bits of memory, for this node and those above it


def rays(generators: Integers) -> Rays:
    """A name for a cone, which ignores the order and the lengths of its generators."""
    commons = [math.gcd(*g) or 1 for g in generators]
    texts = (" ".join(map(hex, g // c)) for g, c in zip(generators, commons, strict=True))
    return hashlib.sha256(",".join(sorted(texts)).encode()).digest()


def check_tree(
    space: Space,
    generators: Integers,
    values: Integers,
    held: int,
    nodes: Iterator[int],
    unit: int,
    target: int,
) -> Iterator[Rays]:
    """Confirm that every leaf costs `target` or more, and yield the cones that are left open."""
    n, nothing = len(generators), np.zeros(1 + len(space.most), space.costs.dtype)
    stack = [Node(generators, [0] * n, space.kept, values, _signs(values), nothing, held)]
    while stack:
        node, kind = _decided(stack.pop(), space), next(nodes)
        if kind == OPEN:
            yield rays(node.generators)
        elif kind == LEAF:
            cost = space.certain + int(node.wrong[0]) + _groups(node, space, nodes, unit)
            over = (count > most for count, most in zip(node.wrong[1:], space.most, strict=True))
            if cost < target and not any(over):
                raise RefutedClaim("a cone of the proof does not reach the bound")
        else:
            require(kind == SPLIT, "a node is of no known kind")
            require(len(stack) < MOST_DEPTH, "a tree is too deep")
            stack += _halves(node, space, nodes)


def _signs(values: Integers) -> NDArray[np.int8]:
    return np.sign(values).astype(np.int8)


def _decided(node: Node, space: Space) -> Node:
    """Count the rows that are ≤ 0 at every generator, and drop those that are ≥ 0 as well."""
    hope = node.signs.max(axis=0, initial=0) > 0
    keep = (hope & (node.signs.min(axis=0, initial=0) < 0)).nonzero()[0]
    wrong = node.wrong + space.costs[node.rows[~hope]].sum(axis=0)
    values, signs = node.values.take(keep, axis=1), node.signs.take(keep, axis=1)
    return Node(node.generators, node.powers, node.rows[keep], values, signs, wrong, node.held)


def _halves(node: Node, space: Space, nodes: Iterator[int]) -> Iterator[Node]:
    """The cones with p·u + q·v in the place of u and of v. Together they are the node's."""
    u, v, (p, e), (q, f) = next(nodes), next(nodes), dyadic(nodes), dyadic(nodes)
    require(u != v and max(u, v) < len(node.powers), "a split names no edge")
    e, f = e + node.powers[u], f + node.powers[v]
    power = min(e, f)
    require(abs(e - f) <= MOST_BITS, "a number is too long")
    p, q = p << e - power, q << f - power
    pu, qv = p * node.generators[u], q * node.generators[v]
    pointers = 64 * (node.values.size + node.generators.size)  # the halves share the other values
    held = space.reserve(node.held + pointers, len(node.rows) + len(pu), pu.tolist() + qv.tolist())
    middle, line = pu + qv, p * node.values[u] + q * node.values[v]
    line_signs = _signs(line)
    for k in (u, v):
        generators, powers = node.generators.copy(), node.powers.copy()
        values, signs = node.values.copy(), node.signs.copy()
        generators[k], powers[k], values[k], signs[k] = middle, power, line, line_signs
        yield Node(generators, powers, node.rows, values, signs, node.wrong, held)


def _groups(node: Node, space: Space, nodes: Iterator[int], unit: int) -> int:
    """The weight of a leaf's groups. Each has a wrong row; what they overspend is taken off."""
    if not (code := next(nodes)):
        return 0
    rows, merged = node.rows.tolist(), space.merged
    values = dict(zip(rows, node.values.T.tolist(), strict=True))
    left = dict(zip(rows, space.costs[node.rows, 0].tolist(), strict=True))
    total = 0
    while code:
        weight, extra = code // GROUP_SIZES * unit, code % GROUP_SIZES
        members, factors = [merged[next(nodes)], merged[next(nodes)]], []
        if extra:
            members += [merged[next(nodes)] for _ in range(extra)]
            factors = [dyadic(nodes) for _ in range(extra)]
        code = next(nodes)
        try:
            lines = [values[member] for member in members]
        except KeyError:  # a row that is wrong already counts in full
            continue
        if not _conflict(_sum(lines, factors) if extra else lines[0], lines[-1]):
            raise RefutedClaim("a group of rows in the proof is no conflict")
        for member in members:
            left[member] -= weight
        total += weight
    return total + sum(rest for rest in left.values() if rest < 0)


def _sum(lines: list[list[int]], factors: list[tuple[int, int]]) -> list[int]:
    """A positive combination of all lines but the last: each factor s makes s·sum + the next."""
    total, below = lines[0], 0  # the sum is total / 2**below
    for (s, e), line in zip(factors, lines[1:-1], strict=True):
        s, below = s << max(e, 0), below + max(-e, 0)
        total = [s * x + (y << below) for x, y in zip(total, line, strict=True)]
    return total


def _conflict(a: list[int], b: list[int]) -> bool:
    """Whether t·a + b ≤ 0 at every generator for some t ≥ 0, or a ≤ 0, which is t = ∞."""
    p, q, r, s = 0, 1, 1, 0  # the generators so far allow p/q ≤ t ≤ r/s
    for x, y in zip(a, b):  # noqa: B905 (the checker's hottest loop)
        if x > 0:
            if r * x > -s * y:
                r, s = -y, x
        elif y > 0 and p * x > -q * y:
            p, q = y, -x
    return r >= 0 and p * s <= r * q
