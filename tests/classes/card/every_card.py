"""Every card on a small table of numbers, with a cut at each value. It uses nothing of ermsolve."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np


def sample(seed, rows, columns, levels, missing=0.0):
    """Tied values, columns that resemble each other, and labels that depend on some of them."""
    rng = np.random.default_rng(seed)
    X = (levels * rng.random((rows, columns)) ** rng.uniform(0.5, 3, columns)) // 1
    if seed % 3 == 0:
        X[:, -1] = np.where(rng.random(rows) < seed % 2 / 10, X[:, -1], levels - X[:, 0])
    score = X @ rng.normal(size=columns)
    score += rng.normal(size=rows) * score.std() * rng.choice([0, 0.3, 1])
    y = (score > np.quantile(score, rng.uniform(0.2, 0.8))).astype(int)
    return np.where(rng.random(X.shape) < missing, np.nan, X), y


def questions(X):
    """The column, the answers, and 1 if a yes means a higher value, -1 if a lower one."""
    for j, values in enumerate(X.T):
        missing = np.isnan(values)
        cuts = np.unique(values[~missing])[:-1]
        yield from ((j, values > cut, 1) for cut in cuts)
        if missing.any():
            yield from ((j, values <= cut, -1) for cut in cuts)
            yield j, missing, 0


@cache
def rules(size, points):
    """For each threshold rule with given signs: its calls on the cells, the signs, least points."""
    cells = np.array(list(product((0, 1), repeat=size)), int)
    worths = [w for w in range(-points, points + 1) if w]
    found = {}
    for w in sorted(product(worths, repeat=size), key=lambda w: sum(map(abs, w))):
        totals = cells @ np.array(w, int)
        for threshold in [totals.min() - 1, *set(totals)]:
            found.setdefault((tuple(totals > threshold), tuple(np.sign(w))), sum(map(abs, w)))
    calls, signs = (np.array(part, int) for part in zip(*found, strict=True))
    return calls, signs, np.array(list(found.values()))


def best_on(answers, y, weights, points, signs=None, caps=()):
    """The least weight of wrong rows with points for each of these answers, and the fewest points.

    A cap is a mask of rows, and how many of them may be wrong.
    """
    calls, ways, sums = rules(len(answers), points)
    cell = sum((yes * 2**k for k, yes in enumerate(answers[::-1])), np.zeros(len(y), int))

    def wrong(weights):
        sides = np.zeros((2, calls.shape[1]), weights.dtype)
        np.add.at(sides, (y, cell), weights)
        return calls @ (sides[0] - sides[1]) + sides[1].sum()

    fit = (ways * (signs or 0) >= 0).all(axis=1)
    for rows, most in caps:
        fit &= wrong(rows.astype(int)) <= most
    if not fit.any():
        return None
    costs = wrong(weights)[fit]
    return int(costs.min()), int(sums[fit][costs == costs.min()].min())


def best_card(X, y, weights, *, items, points, caps=(), **more):
    """The least (loss, items, sum of points), or None."""
    caps, best = list(caps), []
    for side, name in enumerate(("max_false_positives", "max_false_negatives")):
        caps += [(y == side, more[name])] if name in more else []
    up, down = more.get("nonnegative", ()), more.get("nonpositive", ())
    for size in range(items + 1):
        for chosen in combinations(questions(X), size):
            columns = [j for j, _, _ in chosen]
            crowd = max(map(columns.count, columns), default=0)
            if crowd > more.get("per_column", size) or set(more.get("require", ())) - set(columns):
                continue
            signs = [way * ((j in up) - (j in down)) for j, _, way in chosen]
            if found := best_on([yes for _, yes, _ in chosen], y, weights, points, signs, caps):
                best.append((found[0] + size * Fraction(more.get("item_cost", 0)), size, found[1]))
    return min(best, default=None)
