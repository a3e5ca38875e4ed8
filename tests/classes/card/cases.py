import numpy as np

from ermsolve import Cards
from tests.classes.card import every_card
from tests.contract import Case


def sample(seed):
    X, y = every_card.sample(seed, 14, 2, 4, missing=seed % 3 / 8)
    y[:2] = 0, 1
    weights = np.random.default_rng(seed).integers(1, 5, len(y)) if seed % 2 else None
    return Cards(items=2, points=1 + seed // 6, cuts="all"), X, 2 * y - 1, weights


def least_loss(kind, X, y, weights):
    weights = np.ones(len(y), int) if weights is None else weights
    return every_card.best_card(X, (y + 1) // 2, weights, items=kind.items, points=kind.points)[0]


CASES = [Case("card", sample, least_loss, exact=("auto", "cards"))]
