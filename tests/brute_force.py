"""The fewest mistakes of a halfspace, by enumeration in fractions. Shares no code with ermsolve."""

from fractions import Fraction
from functools import cache
from itertools import combinations


def signed_rows(X, y, bias=True):
    return [
        tuple(
            int(side) * value for value in [*(Fraction(repr(float(x))) for x in row), *[1] * bias]
        )
        for row, side in zip(X, y, strict=True)
    ]


@cache
def cells(rows):
    """Every pattern of signs that rows·w takes on an open set of w. Zero rows have sign 0.

    The cells of the other rows lie on one side of the last row's hyperplane or are cut by it, and
    those that are cut are the cells of the other rows within that hyperplane.
    """
    if not rows:
        return {(): ()}
    n = len(rows[0])
    *others, last = rows
    found = {signs: w or (Fraction(0),) * n for signs, w in cells(tuple(others)).items()}
    if not any(last):
        return {(*signs, 0): w for signs, w in found.items()}
    k = next(j for j in range(n) if last[j])
    inside = tuple(
        tuple(a[j] - a[k] * last[j] / last[k] for j in range(n) if j != k) for a in others
    )
    points = [w for w in found.values() if _dot(last, w)]
    for u in cells(inside).values():
        w = list(u or (Fraction(0),) * (n - 1))
        w.insert(k, Fraction(0))
        w[k] = -_dot(last, w) / Fraction(last[k])
        steps = [abs(_dot(a, w) / a[k]) / 2 for a in others if a[k] and _dot(a, w)]
        for way in (1, -1):
            points.append((*w[:k], w[k] + way * min(steps, default=1), *w[k + 1 :]))
    patterns = {tuple(_sign(_dot(a, w)) for a in rows): w for w in points}
    return {
        s: w for s, w in patterns.items() if all(s[i] or not any(a) for i, a in enumerate(rows))
    }


def _dot(a, w):
    return sum((p * q for p, q in zip(a, w, strict=True)), Fraction(0))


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
    cells.cache_clear()
    return min(losses, default=None)
