"""Simulated annealing over the vertices of the arrangement, with a line search along each edge.

Row i counts as right when aᵢ·v ≥ εᵢ. The perturbations εᵢ are tiny, positive and random, so no
vertex is degenerate even on tied data, and the rows that meet at a vertex are strictly right there.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.engine.compiled import bare, inlined

_PERTURBATION = 1e-9  # far above the rounding of a walk, far below the cells of most data
_PARALLEL = 1e-7  # a unit row that changes less along a unit edge would make an unstable pivot
_TIGHT = 1e-30  # the slack of a row that meets the vertex: right, and safe to divide by
_SOFTENING = 0.03  # wrong rows within this angle of the boundary all pull about equally
_MAX_PULL = 0.9  # the pull on one step never makes up for a whole mistake
_STAY_PENALTY = 2.0  # staying at a vertex is e² times less likely than an equally good move


class Moves(NamedTuple):
    """How the next vertex is drawn. Temperature and pull are in units of a row's weight."""

    temperature: float  # a vertex that costs this much more is e times less likely
    pull: float  # how strongly wrong rows attract the boundary
    window: int  # about how many vertices of each edge are compared


class _Rows(NamedTuple):
    columns: Floats  # (n, m); the rows, transposed
    weights: Floats
    pulls: Floats  # empty if wrong rows do not pull


class _Vertex(NamedTuple):
    """Moving along column k of `edges` releases the row tight[k], and keeps the others tight."""

    v: Floats
    moved: Floats  # from the start
    slack: Floats  # of each row, above its perturbation
    edges: Floats
    tight: NDArray[np.int64]  # -1 where no row has been met yet


class _Line(NamedTuple):
    """The search along one edge."""

    edge: Floats  # (n,); of length 1
    field: Floats  # (n,); the pull of the wrong rows
    entering: Floats  # (n,); the row that is met, over its slope
    factors: Floats  # (n - 1,); its products with the edges
    slope: Floats  # (m,); of each row's slack
    rate: Floats  # (m,); one over the distance at which each row is crossed
    times: Floats  # where the near rows are crossed
    odds: Floats  # of stopping at each of them, in order
    near: NDArray[np.int64]  # the rows that are crossed soonest
    order: NDArray[np.int64]  # places in `near`, by time


def anneal(
    rows: Floats,
    weights: Floats,
    v: Floats,
    steps: int,
    radius: float,
    moves: Moves,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The last and the best point of a walk within `radius` of the unit vector v."""
    m, n = rows.shape
    # A reflection that takes v to an axis takes the other axes to a basis of its tangent plane.
    mirror, axes = v.copy(), rng.permutation(n)
    mirror[axes[0]] += math.copysign(1, v[axes[0]])
    edges = (np.eye(n) - np.outer(mirror, mirror / abs(mirror[axes[0]]))).take(axes[1:], axis=1)
    slack = rows @ v - rng.uniform(_PERTURBATION, 2 * _PERTURBATION, m)
    pulls = rng.standard_exponential((m,)) ** 2 * moves.pull if moves.pull else np.empty(0)
    vertex, best = _Vertex(v.copy(), np.zeros(n), slack, edges, np.full(n, -1)), v.copy()
    line = _Line._make(
        [*np.zeros((3, n)), np.empty(n - 1), *np.empty((4, m)), *np.empty((2, m), np.int64)]
    )
    given = _Rows(np.ascontiguousarray(rows.T), weights, pulls)
    draws = rng.random((steps, 2))
    _anneal(given, vertex, line, draws, float(radius), float(moves.temperature), moves.window, best)
    return vertex.v, best


@bare
def _anneal(
    rows: _Rows,
    vertex: _Vertex,
    line: _Line,
    draws: Floats,
    radius: float,
    temperature: float,
    window: int,
    best: Floats,
) -> None:
    columns, weights, pulls = rows
    v, moved, slack, edges, tight = vertex
    edge, field, entering, factors, slope, rate, times, odds, near, order = line
    n, m = columns.shape
    cost = least = 0.0
    threshold = 1 / radius

    for step in range(len(draws)):
        if len(pulls) and step % 8 == 0:
            _attraction(rows, slack, step // 64, field)
        k = step if step < n - 1 else int(draws[step, 0] * (n - 1))
        for j in range(n):
            edge[j] = edges[j, k]
        scale = 1 / math.sqrt(_dot(edge, edge))
        for j in range(n):
            edge[j] *= scale
        _product(columns, edge, slope)
        for j in range(n - 1):
            if tight[j] >= 0 and j != k:
                slope[tight[j]] = 0.0
        for i in range(m):
            rate[i] = abs(slope[i] / slack[i]) if abs(slope[i]) > _PARALLEL else 0.0
        threshold = _threshold(rate, threshold, 0.5 / radius, window)
        count = _crossings(line, threshold, slack)

        # The cost at each crossing, up to a constant.
        along, force = _dot(edge, moved), _dot(edge, field)
        room = along * along + radius * radius - _dot(moved, moved)
        level = 0.0
        for c in range(count):
            i, t = near[order[c]], times[order[c]]
            level -= weights[i] * (slope[i] > 0)
            odds[c] = (level - min(max(force * t, -_MAX_PULL), _MAX_PULL)) / temperature
            odds[c] += _STAY_PENALTY * (i == tight[k]) if (t + along) ** 2 <= room else math.inf
            level += weights[i] * (slope[i] < 0)
        chosen = _draw(odds, count, draws[step, 1])
        if chosen < 0 or near[order[chosen]] == tight[k]:
            continue

        row, t = near[order[chosen]], times[order[chosen]]
        for c in range(count):
            cost -= weights[near[c]] * (slack[near[c]] < 0)
        for i in range(m):
            slack[i] += t * slope[i]
        slack[row], tight[k] = _TIGHT, row
        for c in range(count):
            cost += weights[near[c]] * (slack[near[c]] < 0)
        for j in range(n):
            v[j] += t * edge[j]
            moved[j] += t * edge[j]
            entering[j] = columns[j, row] / slope[row]
        _pivot(edges, k, edge, entering, factors)
        if cost < least:
            least = cost
            for j in range(n):
                best[j] = v[j]


@inlined
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@bare
def _product(columns: Floats, v: Floats, out: Floats) -> None:
    """out = v @ columns, four terms to a pass."""
    n, m = columns.shape
    for i in range(m):
        out[i] = 0.0
    for j in range(0, n - 3, 4):
        a, b, c, d = v[j], v[j + 1], v[j + 2], v[j + 3]
        p, q, r, s = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        for i in range(m):
            out[i] += a * p[i] + b * q[i] + c * r[i] + d * s[i]
    for j in range(n - n % 4, n):
        a, p = v[j], columns[j]
        for i in range(m):
            out[i] += a * p[i]


@inlined
def _attraction(rows: _Rows, slack: Floats, turn: int, field: Floats) -> None:
    """The direction in which wrong rows pull. `turn` rotates their random strengths."""
    columns, weights, pulls = rows
    n, m = columns.shape
    for j in range(n):
        field[j] = 0.0
    for i in range(m):
        if slack[i] < 0:
            strength = weights[i] * pulls[(i + turn) % m] / (_SOFTENING - slack[i])
            for j in range(n):
                field[j] += strength * columns[j, i]


@inlined
def _threshold(rate: Floats, guess: float, least: float, window: int) -> float:
    """A rate of at least `least` that `window` to 2·`window` rows exceed, if there is one."""
    low, high = 0.0, math.inf
    for _ in range(40):
        count = 0
        for i in range(len(rate)):
            count += rate[i] > guess
        if count > 2 * window:
            low = guess
        elif count < window and guess > least:
            high = guess
        else:
            break
        if low and high < math.inf:
            guess = math.sqrt(low * high)
        else:
            guess = max(guess * ((count + 0.5) / (1.4 * window)), least)
    return guess


@inlined
def _crossings(line: _Line, threshold: float, slack: Floats) -> int:
    """List the rows that the edge crosses soonest either way, when it does, and in what order."""
    slope, rate, times, near, order = line.slope, line.rate, line.times, line.near, line.order
    count = 0
    for i in range(len(rate)):
        near[count] = i
        count += rate[i] > threshold
    for c in range(count):
        times[c], order[c] = -slack[near[c]] / slope[near[c]], c
    for c in range(count):  # on so few, counting without branches beats a sort
        rank, t = 0, times[c]
        for other in range(count):
            rank += times[other] < t
        order[rank] = c
    return count


@inlined
def _draw(energies: Floats, count: int, uniform: float) -> int:
    """An index with odds exp(-energy), or -1 if none has any. Overwrites the energies."""
    lowest, total = math.inf, 0.0
    for c in range(count):
        lowest = min(lowest, energies[c])
    for c in range(count):
        if energies[c] - lowest < 12:  # the rest are too unlikely to be worth an exponential
            total += math.exp(lowest - energies[c])
        energies[c] = total
    passed = 0
    for c in range(count):
        passed += energies[c] <= uniform * total
    return passed if passed < count else -1


@inlined
def _pivot(edges: Floats, k: int, edge: Floats, entering: Floats, factors: Floats) -> None:
    """Update the other edges so that the row which edge k has reached stays tight along them."""
    _product(edges, entering, factors)
    for j in range(len(edge)):
        line, share = edges[j], edge[j]
        for other in range(len(factors)):
            line[other] -= factors[other] * share
        line[k] = share
