"""Check one tree of cones, in integers: int64 where they provably fit, and otherwise Python's."""

import hashlib
import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.proofs.format import (
    GROUP_SIZES,
    LEAF,
    MAX_BITS,
    MAX_DEPTH,
    OPEN,
    SPLIT,
    dyadic,
    require,
)
from ermsolve.classes.halfspace.proofs.leaves import Leaf, certified
from ermsolve.classes.halfspace.proofs.space import Space

Rays: TypeAlias = bytes  # a digest, so that an open cone takes little memory however deep it is

_INT64 = 2**63
_FEW, _BATCH = 500, 2**18  # sizes of a batch of leaves: to use the fast path, and at most


class Node(NamedTuple):
    """The cone of the vectors generators[k]·2**powers[k]."""

    generators: Integers  # (n, n)
    powers: list[int]
    rows: NDArray[np.intp]  # those that are not yet decided
    values: Integers  # (n, rows), at the generators
    signs: NDArray[np.int8]  # of the values
    sizes: list[int]  # for each generator, a positive bound on its values' size while in int64
    wrong: Integers  # the costs of the rows that are wrong in the whole cone
    held: int  # bits of memory, for this node and those above it


def rays(generators: Integers) -> Rays:
    """A key for a cone, which ignores the order and the lengths of its generators."""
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
    n, zero = len(generators), np.zeros(1 + len(space.most), space.costs.dtype)
    if max(sizes := _sizes(values), default=0) < _INT64:
        values = values.astype(np.int64)
    stack = [Node(generators, [0] * n, space.kept, values, _signs(values), sizes, zero, held)]
    leaves, waiting = list[Leaf](), 0
    while stack:
        node, kind = _decided(stack.pop(), space), next(nodes)
        if kind == OPEN:
            yield rays(node.generators)
        elif kind == LEAF:
            cost, *counts = node.wrong.tolist()
            over = any(count > most for count, most in zip(counts, space.most, strict=True))
            leaf = Leaf(
                node.rows, node.values, [], [], None if over else target - space.certain - cost
            )
            if node.values.dtype != object and _read(leaf, nodes):
                leaves.append(leaf)
                waiting += 1 + len(leaf.numbers) * n // 8 + leaf.values.size
            else:
                _check_leaf(leaf, space, nodes, unit)
        else:
            require(kind == SPLIT, "a node is of no known kind")
            require(len(stack) < MAX_DEPTH, "a tree is too deep")
            stack += _halves(node, space, nodes)
        if waiting > _BATCH or not stack:
            many = sum(len(leaf.numbers) for leaf in leaves) > _FEW
            sure = certified(leaves, space, unit) if many else np.zeros(len(leaves), bool)
            for k in np.flatnonzero(~sure):
                _check_leaf(leaves[k], space, iter([0]), unit)
            leaves, waiting = [], 0


def _read(leaf: Leaf, nodes: Iterator[int]) -> bool:
    """Take a leaf's groups from the stream, unless there are too many to keep."""
    numbers, starts = leaf.numbers, leaf.starts
    for code in islice(nodes, _BATCH // GROUP_SIZES):
        if not code:
            return True
        starts.append(len(numbers))
        numbers.append(code)
        numbers += islice(nodes, 2 + 3 * (code % GROUP_SIZES))
    return False


def _check_leaf(leaf: Leaf, space: Space, rest: Iterator[int], unit: int) -> None:
    weight = _groups(leaf, space, chain(leaf.numbers, rest), unit)
    if leaf.need is not None and weight < leaf.need:
        raise RefutedClaim("a cone of the proof does not reach the bound")


def _sizes(values: Integers) -> list[int]:
    return list(abs(values).max(axis=1, initial=1).tolist())


def _signs(values: Integers) -> NDArray[np.int8]:
    return np.sign(values).astype(np.int8)


def _decided(node: Node, space: Space) -> Node:
    """Count the rows that are ≤ 0 at every generator, and drop those that are ≥ 0 as well."""
    can_be_right = node.signs.max(axis=0, initial=0) > 0
    keep = (can_be_right & (node.signs.min(axis=0, initial=0) < 0)).nonzero()[0]
    rows, wrong = node.rows, node.wrong
    if len(lost := rows[~can_be_right]):
        wrong = wrong + space.costs.take(lost, axis=0).sum(axis=0)
    values, signs = node.values.take(keep, axis=1), node.signs.take(keep, axis=1)
    return Node(
        node.generators, node.powers, rows[keep], values, signs, node.sizes, wrong, node.held
    )


def _halves(node: Node, space: Space, nodes: Iterator[int]) -> Iterator[Node]:
    """The cones with p·u + q·v in the place of u and of v. Together they are the node's."""
    u, v, (p, e), (q, f) = next(nodes), next(nodes), dyadic(nodes), dyadic(nodes)
    require(u != v and max(u, v) < len(node.powers), "a split names no edge")
    e, f = e + node.powers[u], f + node.powers[v]
    power = min(e, f)
    require(abs(e - f) <= MAX_BITS, "a number is too long")
    p, q = p << e - power, q << f - power
    pu, qv = p * node.generators[u], q * node.generators[v]
    pointers = 64 * (node.values.size + node.generators.size)  # the halves share the other values
    held = space.reserve(node.held + pointers, len(node.rows) + len(pu), pu.tolist() + qv.tolist())
    known, bounds = node.values, node.sizes
    if known.dtype != object and p * bounds[u] + q * bounds[v] >= _INT64:
        bounds = _sizes(known)  # the rows that are left are mostly far smaller
        known = known if p * bounds[u] + q * bounds[v] < _INT64 else known.astype(object)
    middle, line, size = pu + qv, p * known[u] + q * known[v], p * bounds[u] + q * bounds[v]
    line_signs = _signs(line)
    for k in (u, v):
        generators, powers = node.generators.copy(), node.powers.copy()
        values, signs, sizes = known.copy(), node.signs.copy(), bounds.copy()
        sizes[k] = min(size, _INT64)
        generators[k], powers[k], values[k], signs[k] = middle, power, line, line_signs
        yield Node(generators, powers, node.rows, values, signs, sizes, node.wrong, held)


def _groups(leaf: Leaf, space: Space, nodes: Iterator[int], unit: int) -> int:
    """The weight of a leaf's groups. Each has a wrong row; any excess load is subtracted."""
    if not (code := next(nodes)):
        return 0
    rows, merged = leaf.rows.tolist(), space.merged
    values = dict(zip(rows, leaf.values.T.tolist(), strict=True))
    left = dict(zip(rows, space.costs[leaf.rows, 0].tolist(), strict=True))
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
