from itertools import combinations, product

import numpy as np
from scipy.optimize import linprog

from ermsolve import Multiclass
from tests.contract import Case


def tied(seed):
    rng = np.random.default_rng(seed)
    k, d = 3 + seed % 2, 1 + (seed % 3 > 0)
    y = rng.permutation([*range(k), *rng.integers(k, size=8 - k)])
    weights = rng.integers(0, 4, 8) + np.eye(8, dtype=int)[0] if seed % 4 > 1 else np.ones(8, int)
    return rng.integers(3, size=(8, d)), y, weights


def least_loss(X, y, weights):
    """The lightest rows without which an LP on these small integers is feasible."""
    k, points = y.max() + 1, np.column_stack([X, np.ones(len(X))])
    for out in sorted(product((0, 1), repeat=len(y)), key=weights.__matmul__):
        kept = [i for i in range(len(y)) if not out[i]]
        if any((X[i] == X[j]).all() and y[i] != y[j] for i, j in combinations(kept, 2)):
            continue
        axes = np.eye(k)
        A = [np.kron(axes[c] - axes[y[i]], points[i]) for i in kept for c in range(k) if c != y[i]]
        if linprog(0 * A[0], A, -np.ones(len(A)), bounds=(None, None)).success:
            return weights @ out


CASES = [
    Case(
        "multiclass",
        lambda seed: (Multiclass(), *tied(seed)),
        lambda _, *rows: least_loss(*rows),
        exact=("auto", "cover"),
        seeds=6,
    )
]
