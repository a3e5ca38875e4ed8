import numpy as np

from ermsolve import RiskScores
from tests.classes.card import every_card
from tests.classes.risk.scores import least_loss
from tests.contract import Case

_OPTIONS = (
    {},
    {"nonnegative": [0], "nonpositive": [1]},
    {"item_cost": "0.5"},
    {"require": [1], "per_column": 1},
)


def sample(seed):
    """A third of them have missing values, and about as many are separated."""
    X, y = every_card.sample(seed, 16, 3 - (seed % 3 == 1), 3, 0.15 * (seed % 3 == 1))
    rng = np.random.default_rng(seed)
    weights = 10.0 ** rng.integers(-6, 7, len(y)) if seed % 5 == 2 else None
    return RiskScores(items=2, points=2, cuts="all", **_OPTIONS[seed % 4]), X, y, weights


CASES = [Case("risk", sample, least_loss, exact=("auto", "risk"), seeds=8)]
