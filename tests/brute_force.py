"""The fewest mistakes of a halfspace, by exact enumeration. Shares no code with ermsolve."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import gcd, lcm
from operator import mul


def signed_rows(X, y, bias=True):
    return [
        tuple(
            int(side) * value for value in [*(Fraction(repr(float(x))) for x in row), *[1] * bias]
        )
        for row, side in zip(X, y, strict=True)
    ]


def cells(rows):
    """Every pattern of signs that rows·w takes on an open set of w. Zero rows have sign 0."""
    return _cells(tuple(map(_whole, rows)))


@cache
def _cells(rows):
    """The cells of the other rows lie on one side of the last row's hyperplane or are cut by it.

    Those that are cut are the cells of the other rows within that hyperplane.
    """
    if not rows:
        return {(): ()}
    n = len(rows[0])
    *others, last = rows
    found = {signs: w or (0,) * n for signs, w in _cells(tuple(others)).items()}
    if not any(last):
        return {(*signs, 0): w for signs, w in found.items()}
    k = next(j for j in range(n) if last[j])
    pivot, way = abs(last[k]), _sign(last[k])
    inside = tuple(
        _whole([a[j] * pivot - a[k] * last[j] * way for j in range(n) if j != k]) for a in others
    )
    patterns = {(*signs, _sign(_dot(last, w))): w for signs, w in found.items() if _dot(last, w)}
    far = 1 + max(abs(a[k]) for a in rows)  # so far out, a step of 1 changes no other sign
    for signs, u in _cells(inside).items():
        u = list(u or (0,) * (n - 1))
        u.insert(k, 0)
        w = [far * pivot * x for x in u]
        for step in (1, -1):
            w[k] = step - far * way * _dot(last, u)
            pattern = (s or _sign(a[k] * step) for s, a in zip((*signs, 0), rows, strict=True))
            patterns.setdefault(tuple(pattern), tuple(w))
    return patterns


def _whole(row):
    """A positive multiple in the smallest whole numbers."""
    scale = lcm(*(x.denominator for x in row))
    row = [int(x * scale) for x in row]
    common = gcd(*row) or 1
    return tuple(x // common for x in row)


def _dot(a, w):
    return sum(map(mul, a, w))


def _sign(value):
    return (value > 0) - (value < 0)


def least_loss(
    X,
    y,
    weights=None,
    *,
    bias=True,
    max_features=None,
    nonnegative=(),
    nonpositive=(),
    max_false_positives=None,
    max_false_negatives=None,
    groups=(),
):
    """The least loss over halfspaces for y in {1, -1}, or None if the restrictions leave none."""
    weights = [1] * len(y) if weights is None else [Fraction(str(w)) for w in weights]
    usable = [j for j in range(len(X[0])) if not (j in nonnegative and j in nonpositive)]
    size = len(usable) if max_features is None else min(max_features, len(usable))
    caps = {-1: max_false_positives, 1: max_false_negatives}
    losses = []
    for subset in combinations(usable, size):
        rows = signed_rows([[row[j] for j in subset] for row in X], y, bias)
        rows = [tuple(map(Fraction, row)) for row in rows]
        walls = [
            tuple(Fraction(way * (k == position)) for k in range(size + bias))
            for way, columns in ((1, nonnegative), (-1, nonpositive))
            for position, j in enumerate(subset)
            if j in columns
        ]
        for signs in cells((*walls, *rows)):
            wrong = [i for i, sign in enumerate(signs[len(walls) :]) if sign <= 0]
            if any(sum(rows[i] for i in wrong) > most for rows, most in groups):
                continue
            if all(sign > 0 for sign in signs[: len(walls)]) and all(
                cap is None or sum(y[i] == side for i in wrong) <= cap for side, cap in caps.items()
            ):
                losses.append(sum(weights[i] for i in wrong))
    _cells.cache_clear()
    return min(losses, default=None)
