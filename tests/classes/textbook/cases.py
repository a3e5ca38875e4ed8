"""Samples of the classes whose labellings `enumeration` lists."""

from functools import partial

import numpy as np

from ermsolve.core.hypothesis_class import classes
from tests.classes.textbook.enumeration import LABELLINGS, least_loss
from tests.contract import Case
from tests.samples import KINDS, awkward, some_weights


def sample(name, seed):
    """A class, and awkward rows that it takes: unweighted, or with small or very long weights."""
    rng = np.random.default_rng(seed)
    rows, features = {"box": (14, 4), "polynomial": (7, 2), "grid": (10, 2)}.get(name, (11, 3))
    X, y = awkward(KINDS[seed % len(KINDS)], seed, rows, features)
    options = {}
    if name == "conjunction":
        X, y = rng.integers(0, 2, (25, rng.integers(1, 5))), rng.choice([-1, 1], 25)
    elif name == "polygon":
        X = np.column_stack([X[:, 0], X[:, 1] if X.shape[1] > 1 else rng.permutation(X[:, 0])])
    elif name == "polynomial":
        options = {"degree": int(rng.integers(1, 5)) if X.shape[1] == 1 else 2}
    elif name == "grid":
        options = {"step": [0.3, 0.25, "1/3", 1][seed % 4], "bias": seed % 5 > 0}
    elif name == "finite":
        X, options = rng.integers(0, 6, (len(y), 1)), {"members": rng.integers(0, 2, (9, 6))}
    return classes()[name](**options), X, y, some_weights(seed, len(y))


CASES = [
    Case(name, partial(sample, name), least_loss, seeds=12 if name == "polynomial" else 48)
    for name in LABELLINGS
]
