"""The labellings that each class gives some points, in fractions. Shares no code with ermsolve."""

import math
from fractions import Fraction
from itertools import combinations, product

from tests.brute_force import cells


def least_loss(kind, X, y, weights=None):
    points = [tuple(Fraction(repr(float(x))) for x in row) for row in X]
    weights = [1] * len(y) if weights is None else [Fraction(str(w)) for w in weights]
    positives = sorted({p for p, label in zip(points, y, strict=True) if label > 0})
    return min(
        sum(w for w, side, label in zip(weights, sides, y, strict=True) if side != label)
        for sides in LABELLINGS[kind.name](kind, points, positives)
    )


def _signs(truths):
    return [1 if truth else -1 for truth in truths]


def _boxes(kind, points, positives):
    yield [-1] * len(points)
    ranges = [
        [(low, high) for low in set(column) for high in set(column) if low <= high]
        for column in zip(*positives, strict=True)
    ]
    insides = {frozenset(range(len(points)))}
    for j, choices in enumerate(ranges):
        slabs = {frozenset(i for i, p in enumerate(points) if a <= p[j] <= b) for a, b in choices}
        insides = {inside & slab for inside in insides for slab in slabs}
    for inside in insides:
        yield _signs(i in inside for i in range(len(points)))


def _conjunctions(kind, points, positives):
    for literals in product([{0}, {1}, {0, 1}, set()], repeat=len(points[0])):
        yield _signs(all(x in bits for x, bits in zip(p, literals, strict=True)) for p in points)


def _turn(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _in_simplex(p, corners):
    if len(corners) < 3:
        return not _turn(corners[0], corners[-1], p) and corners[0] <= p <= corners[-1]
    a, b, c = corners
    area = _turn(a, b, c)
    return area and all(area * _turn(u, v, p) >= 0 for u, v in ((a, b), (b, c), (c, a)))


def _polygons(kind, points, positives):
    """A hull is the union of the points, segments and triangles on its corners."""
    simplices = {
        corners: {i for i, p in enumerate(points) if _in_simplex(p, corners)}
        for size in (1, 2, 3)
        for corners in combinations(positives, size)
    }
    for size in range(len(positives) + 1):
        for chosen in combinations(positives, size):
            parts = (simplices[part] for k in (1, 2, 3) for part in combinations(chosen, k))
            inside = set().union(*parts)
            yield _signs(i in inside for i in range(len(points)))


def _stumps(kind, points, positives):
    for column in zip(*points, strict=True):
        for threshold, above in product(column, (True, False)):
            yield _signs((x > threshold) == above for x in column)


def _polynomials(kind, points, positives):
    powers = product(range(kind.degree + 1), repeat=len(points[0]))
    powers = [e for e in powers if sum(e) <= kind.degree]
    return cells(tuple(tuple(math.prod(map(pow, p, e)) for e in powers) for p in points))


def _grid(kind, points, positives):
    values = [k * kind.step for k in range(-int(1 / kind.step), int(1 / kind.step) + 1)]
    for *w, b in product(*[values] * len(points[0]), values if kind.bias else [0]):
        if sum(c * c for c in (*w, b)) <= 1:
            scores = (sum(c * x for c, x in zip(w, p, strict=True)) + b for p in points)
            yield [(score > 0) - (score < 0) for score in scores]


def _finite(kind, points, positives):
    return (_signs(member[int(p[0])] == "1" for p in points) for member in kind.members)


LABELLINGS = {
    "box": _boxes,
    "conjunction": _conjunctions,
    "polygon": _polygons,
    "stump": _stumps,
    "polynomial": _polynomials,
    "grid": _grid,
    "finite": _finite,
}
