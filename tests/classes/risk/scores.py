"""The least logistic loss of a tiny table, by SciPy on every score. It uses nothing of ermsolve."""

from fractions import Fraction
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from tests.classes.card.every_card import questions

_STEEP = 200  # a logit at which a row's loss is 0 in floats


def loss_of(logits, y, weights):
    return weights @ np.logaddexp(0, np.where(y, -logits, logits))


def _root(rising, low, high):
    """Where a convex function with this derivative is least."""
    if rising(low) >= 0:
        return low
    return high if rising(high) <= 0 else brentq(rising, low, high, xtol=1e-9)


@cache
def _fit(rows):
    totals, y, weights = np.array(rows).T
    reach = _STEEP * (1 + totals.max())

    def residuals(logits):
        return weights * np.where(y, -expit(-logits), expit(logits))

    def logits(slope):
        shift = _root(lambda b: residuals(slope * totals + b).sum(), -reach, reach)
        return slope * totals + shift

    def derivative(slope):
        z = logits(slope)
        pivot = totals[np.argmax(weights * expit(z) * expit(-z))]
        return residuals(z) @ (totals - pivot)

    return loss_of(logits(_root(derivative, 0, _STEEP)), y, weights)


def best_fit(totals, y, weights):
    """The least loss with a slope of 0 or more."""
    totals = totals - totals.min()
    sums = np.bincount(2 * (totals // (np.gcd.reduce(totals) or 1)) + y, weights)
    return _fit(tuple((k // 2, k % 2, weight) for k, weight in enumerate(sums) if weight))


def least_loss(kind, X, y, weights):
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    worths, losses = [p for p in range(-kind.points, kind.points + 1) if p], []
    for size in range(kind.items + 1):
        for chosen in combinations(questions(X), size):
            columns = [j for j, _, _ in chosen]
            crowd = max(map(columns.count, columns), default=0)
            if crowd > (kind.per_column or size) or set(kind.require) - set(columns):
                continue
            signs = [
                way * ((j in kind.nonnegative) - (j in kind.nonpositive)) for j, _, way in chosen
            ]
            answers = np.array([yes for _, yes, _ in chosen], int).reshape(size, len(y))
            for points in product(*([p for p in worths if p * sign >= 0] for sign in signs)):
                loss = best_fit(np.array(points, int) @ answers, y, weights)
                losses.append(Fraction(loss) + size * kind.item_cost)
    return min(losses)
