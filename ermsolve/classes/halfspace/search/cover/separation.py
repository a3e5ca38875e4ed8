"""Cut separation: find violated conflicts among the vertices of {λ ≥ 0, Σ λᵢaᵢ = 0, Σ λᵢ = 1}.

The rows with λᵢ > 0 at a vertex are a conflict. All of this is in plain floats: `check` decides.
A tableau has one line for each equation, and its last two columns are λ and a perturbed λ, which
keeps the simplex method from cycling on tied data.
"""

from typing import NamedTuple

import numpy as np

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.search.cover.dense import eliminate
from ermsolve.engine.compiled import inlined, kernel

_PIVOT = 1e-7  # a smaller pivot would spoil the tableau
_ZERO = 1e-10  # a smaller λ is rounding noise
_PERTURBATION = 1e-8  # above that noise, and below the λ of all but nearly tied data
_VIOLATED = 0.98  # a conflict with more z than this hardly moves the bound
_SMOOTH = 0.15  # a λ below this share of the mean is priced as if it were about to leave
_LEAVING_PENALTY = 1.3  # multiplies the price of a row that leaves the basis
_ESCAPE_PENALTY, _ESCAPE_SHARE = 3.0, 0.2  # the same for a random share of rows at a local minimum


class Vertex(NamedTuple):
    tableau: Floats
    basis: Integers  # the column that is basic in each line
    rows: Integers  # the row of the system that each column stands for


class _Found(NamedTuple):
    cuts: Integers
    keys: Integers
    scores: Floats


@inlined
def _random(state: Integers) -> float:
    state[0] = (state[0] * 1103515245 + 12345) & 0x7FFFFFFF
    return state[0] / 0x80000000


@kernel
def _leaving(tableau: Floats, j: int) -> int:
    best, least = -1, np.inf
    for r in range(len(tableau)):
        if tableau[r, j] > _PIVOT and max(tableau[r, -1], 0.0) < least * tableau[r, j]:
            best, least = r, max(tableau[r, -1], 0.0) / tableau[r, j]
    return best


@kernel
def find_vertex(tableau: Floats, basis: Integers, state: Integers, first: int, last: int) -> int:
    """Phase one, from step `first` to `last`. Returns 1: found; -1: none; 0: not yet."""
    n, m = len(tableau) - 1, tableau.shape[1] - 2
    for step in range(first, last):
        r, j = min(step, n), 0
        line = tableau[r]
        for other in range(m):
            if (abs(line[other]) > abs(line[j])) if r < n else (line[other] > line[j]):
                j = other
        if r < n:  # λ = 0 meets all equations but the last, in any basis
            basis[r] = j
            if abs(line[j]) > _PIVOT:
                eliminate(tableau, r, j)
            else:  # the equation follows from the others
                line[:] = 0
            continue
        if step == n:
            for r in range(n):
                tableau[r, -1] = _PERTURBATION * (1 + _random(state))
        r = _leaving(tableau, j)
        if r < 0 or not line[j] > _PIVOT:
            return -1
        eliminate(tableau, r, j)
        basis[r] = j
        if r == n:
            return 1
    return 0


@kernel
def find_conflicts(
    vertex: Vertex, z: Floats, cost: Floats, steps: int, state: Integers, cuts: Integers
) -> int:
    """Write the cheapest conflicts met with Σ z < 1 into `cuts`, and count them.

    A conflict costs a row's full price however small its λ, so the search descends a concave
    function of λ. As in tabu search, rows get dearer when they leave the basis or sit in a local
    minimum.
    """
    tableau, basis, rows = vertex
    n, m = len(tableau), len(rows)
    price, reduced, length = np.empty(m), np.empty(m), np.empty(m)
    for j in range(m):
        price[j] = cost[rows[j]]
    found = _Found(cuts, np.zeros(len(cuts), np.int64), np.zeros(len(cuts)))
    count = 0
    for _ in range(steps):
        count = _keep(vertex, z, cost, found, count)
        j = _entering(tableau, basis, price, reduced, length)
        if j < 0:
            for r in range(n):
                if tableau[r, m] > _ZERO and _random(state) < _ESCAPE_SHARE:
                    price[basis[r]] *= _ESCAPE_PENALTY
            continue
        r = _leaving(tableau, j)
        if r < 0:
            break
        price[basis[r]] *= _LEAVING_PENALTY
        eliminate(tableau, r, j)
        basis[r] = j
    return count


@kernel
def _keep(vertex: Vertex, z: Floats, cost: Floats, found: _Found, count: int) -> int:
    """Keep this vertex if it is violated and new, in place of the dearest if need be."""
    (tableau, basis, rows), (cuts, keys, scores) = vertex, found
    total, score, key = 0.0, 0.0, 0
    for r in range(len(tableau)):
        if tableau[r, -2] > _ZERO:
            i = rows[basis[r]]
            total, score = total + z[i], score + cost[i]
            key += ((i + 1) * 2654435761 & 0x7FFFFFFF) ** 2 >> 12  # a collision only loses a cut
    if not total < _VIOLATED:
        return count
    place = 0
    for c in range(count):
        if keys[c] == key:
            return count
        if scores[c] > scores[place]:
            place = c
    if count < len(cuts):
        place, count = count, count + 1
    elif score >= scores[place]:
        return count
    keys[place], scores[place] = key, score
    for r in range(len(tableau)):
        cuts[place, r] = rows[basis[r]] if tableau[r, -2] > _ZERO else len(z) - 1
    return count


@kernel
def _entering(
    tableau: Floats, basis: Integers, price: Floats, reduced: Floats, length: Floats
) -> int:
    """The steepest edge down Σ priceᵢ log(_SMOOTH + nλᵢ), or -1 at a local minimum."""
    n, m = len(tableau), len(price)
    for j in range(m):
        reduced[j], length[j] = price[j] / _SMOOTH, 1.0
    for r in range(n):
        slope = price[basis[r]] / (_SMOOTH + n * max(tableau[r, m], 0.0))
        for j in range(m):
            reduced[j] -= slope * tableau[r, j]
            length[j] += tableau[r, j] * tableau[r, j]
    for r in range(n):
        reduced[basis[r]] = 0
    for j in range(m):
        reduced[j] *= abs(reduced[j]) / length[j]
    best, least = -1, -_ZERO
    for j in range(m):
        if reduced[j] < least:
            best, least = j, reduced[j]
    return best
