"""Every risk score on a small table, fitted all at once in NumPy. It uses nothing of ermsolve."""

from itertools import combinations, product

import numpy as np
from scipy.special import expit

from tests.classes.card.every_card import questions


def least_losses(positive, negative):
    """For each row of weights by total, the least loss of a logistic curve that does not fall."""
    t, weight = np.arange(positive.shape[1]), positive + negative
    rises = (positive @ t) * negative.sum(axis=1) > (negative @ t) * positive.sum(axis=1)

    def losses(z, rows):
        return (positive[rows] * np.logaddexp(0, -z) + negative[rows] * np.logaddexp(0, z)).sum(1)

    z, live = np.zeros(weight.shape), np.arange(len(weight))
    loss, tiny = losses(z, live), 1e-13 * weight[0].sum()
    while len(live):
        p, q = expit(z[live]), expit(-z[live])
        first, second = negative[live] * p - positive[live] * q, weight[live] * (p * q + 1e-15)
        centred = t - (second @ t / second.sum(1))[:, None]
        turn = rises[live] * (first * centred).sum(1) / ((second * centred**2).sum(1) + 1e-300)
        step = (first.sum(1) / second.sum(1))[:, None] + turn[:, None] * centred
        gain, moved = (first * step).sum(1), []
        while (going := gain > tiny).any():
            live, step, gain = live[going], step[going], gain[going]
            trial = losses(z[live] - step, live)
            good = trial <= loss[live] - gain / 4
            z[live[good]] -= step[good]
            loss[live[good]] = trial[good]
            moved.extend(live[good])
            step, gain = step / 2, gain / 2 * ~good
        live = np.array(moved, int)
    return loss


def every_score(X, y, weights, items, points, **options):
    """The loss, the number of items, the sum of points and the splits of each score, best first.

    Two questions are the same split if they divide the rows that have weight alike.
    """
    weights, scores, sums = np.asarray(weights, float), [], []
    span, worths = 2 * items * points + 1, [p for p in range(-points, points + 1) if p]
    up, down = options.get("nonnegative", ()), options.get("nonpositive", ())
    for size in range(items + 1):
        for chosen in combinations(questions(X), size):
            columns = [j for j, _, _ in chosen]
            crowd = max(map(columns.count, columns), default=0)
            if crowd > options.get("per_column", size) or {*options.get("require", ())} - {
                *columns
            }:
                continue
            signs = [way * ((j in up) - (j in down)) for j, _, way in chosen]
            own = list(product(*([p for p in worths if p * sign >= 0] for sign in signs)))
            answers = np.array([yes for _, yes, _ in chosen], int).reshape(size, len(y))
            totals = np.array(own, int).reshape(len(own), size) @ answers
            slots = 2 * (totals - totals.min(axis=1)[:, None] + span * np.c_[: len(own)]) + y
            sums.append(np.bincount(slots.ravel(), np.tile(weights, len(own)), 2 * span * len(own)))
            splits = frozenset(tuple(yes ^ yes[0]) for yes in answers[:, weights > 0])
            scores += [(size, sum(map(abs, worth)), splits) for worth in own]
    sums = np.concatenate(sums).reshape(len(scores), span, 2)[:, : items * points + 1]
    distinct, place = np.unique(sums, axis=0, return_inverse=True)
    losses = least_losses(distinct[..., 1], distinct[..., 0])[place.ravel()]
    cost = float(options.get("item_cost", 0))
    ranked = [(loss + cost * score[0], *score) for loss, score in zip(losses, scores, strict=True)]
    return sorted(ranked, key=lambda score: score[:3])


def real_loss(answers, y, weights):
    """At least the least loss of any real coefficients for these answers, and very near it."""
    X, beta = np.column_stack([np.ones(len(y)), *answers]), np.zeros(len(answers) + 1)

    def loss(beta):
        return weights @ np.logaddexp(0, np.where(y, -1, 1) * (X @ beta))

    for _ in range(25):
        p = expit(X @ beta)
        hessian = (X.T * weights * p * (1 - p)) @ X + 1e-12 * weights.sum() * np.eye(len(beta))
        step = np.linalg.solve(hessian, X.T @ (weights * (p - y)))
        if abs(step).max() < 1e-4:
            break
        beta = min((beta - step / 4**k for k in range(3)), key=loss)
    return loss(beta)
