"""Seeded problems under one or two restrictions, and a brute force for integer weights."""

from fractions import Fraction
from itertools import combinations, pairwise, product

import numpy as np

from ermsolve import Halfspaces, Problem
from tests.samples import awkward

RESTRICTIONS = {
    "bias": False,
    "max_features": 1,
    "nonnegative": [0],
    "nonpositive": [0],
    "max_false_positives": 1,
    "max_false_negatives": 0,
    "weights": None,
}
CHOICES = [names for size in (0, 1, 2) for names in combinations(RESTRICTIONS, size)]


def least_integer_loss(X, y, weights, size, bias=True, max_features=None, **rest):
    """Try every vector of weights with every threshold, in fractions."""
    rows = [[Fraction(repr(float(x))) for x in row] for row in X]
    caps = {-1: rest.get("max_false_positives"), 1: rest.get("max_false_negatives")}
    losses = []
    for w in product(range(-size, size + 1), repeat=len(rows[0])):
        if (
            (max_features is not None and sum(map(bool, w)) > max_features)
            or any(w[j] < 0 for j in rest.get("nonnegative", ()))
            or any(w[j] > 0 for j in rest.get("nonpositive", ()))
        ):
            continue
        scores = [sum(a * x for a, x in zip(w, row, strict=True)) for row in rows]
        ladder = sorted({min(scores) - 1, *scores, max(scores) + 1})
        for cut in [(a + b) / 2 for a, b in pairwise(ladder)] if bias else [0]:
            wrong = [i for i, score in enumerate(scores) if int(y[i]) * (score - cut) <= 0]
            if any(sum(mask[i] for i in wrong) > most for mask, most in rest.get("groups", ())):
                continue
            if all(c is None or sum(y[i] == s for i in wrong) <= c for s, c in caps.items()):
                losses.append(sum(Fraction(str(weights[i])) for i in wrong))
    return min(losses, default=None)


def restricted(kind, seed, names, **more):
    X, y = awkward(kind, seed)
    weights = np.ones(len(y))
    if "weights" in names:
        weights[1:] = np.random.default_rng(seed).choice([0, 0.5, 1, 2.3], len(y) - 1)
    fields = {name: RESTRICTIONS[name] for name in names if name != "weights"}
    problem = Problem(
        X, y, positive=1, hypotheses=Halfspaces(**fields, **more), sample_weight=weights
    )
    return problem, (X, y, weights), fields
