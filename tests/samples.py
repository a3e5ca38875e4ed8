"""Seeded samples of the kinds that break solvers, and the trap files with their optima."""

import csv
from pathlib import Path

import numpy as np

TRAPS = Path(__file__).parent / "traps"
with (TRAPS.parent / "trap_optima.csv").open() as file:
    TRAP_OPTIMA = {row["file"]: int(row["mistakes"]) for row in csv.DictReader(file)}

KINDS = ("grid", "decimal", "offset", "thirds", "nudged", "scaled", "dependent", "normal")


def awkward(kind, seed, rows=10, features=3):
    """Up to `rows` points with up to `features` columns, and random labels 1 and -1."""
    rng = np.random.default_rng([KINDS.index(kind), seed])
    m, d = rng.integers(max(rows // 2, 1), rows + 1), rng.integers(1, features + 1)
    grid = rng.integers(-2, 3, (m, d)).astype(float)
    normal = rng.normal(size=(m, d))
    X = {
        "grid": grid,
        "decimal": np.round(grid * 0.1 + 0.3, 1),
        "offset": np.round(grid * 0.1 + 1e9, 1),
        "thirds": np.round(grid / 3, rng.choice([5, 12, 17])),
        "nudged": grid + rng.integers(-1, 2, (m, d)) * 10.0 ** -rng.integers(7, 16),
        "scaled": grid * 10.0 ** rng.integers(-30, 30, d) * 10.0 ** rng.integers(0, 9, (m, 1)),
        "dependent": np.column_stack([normal[:, 1:], normal[:, 1:].sum(axis=1) + 1]),
        "normal": normal,
    }[kind]
    return X, rng.choice([-1, 1], m)


def some_weights(seed, rows):
    """By turns: none, small ones with zeros, and ones of full precision and of many sizes."""
    rng = np.random.default_rng(seed)
    long = rng.random(rows) * 10.0 ** rng.integers(-6, 7, rows)
    return [None, np.r_[1, rng.integers(0, 5, rows - 1)], long][seed % 3]
