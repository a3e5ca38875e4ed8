"""Finding equal rows."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Integers
from ermsolve.core.problem import Problem

Rows: TypeAlias = NDArray[np.intp]


def equal_points(X: Floats) -> Rows:
    """For each row, the first one that is equal to it."""
    bits = np.ascontiguousarray(X).view(np.uint64)
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64)
    # A short number has only high bits, which a product would push out.
    hashes = [(bits[b] ^ (bits[b] >> np.uint64(32))) @ factors for b in exact.blocks(*X.shape)]
    firsts = _firsts(np.concatenate(hashes))
    later = np.flatnonzero(firsts != np.arange(len(X)))
    pairs = ((X[later[b]], X[firsts[later[b]]]) for b in exact.blocks(len(later), X.shape[1]))
    if all(np.array_equal(*pair) for pair in pairs):
        return firsts
    return _firsts(bits.view(f"V{bits[0].nbytes}")[:, 0])  # two hashes collided


def distinct(problem: Problem, points: Rows | None = None) -> tuple[Rows, Rows, Integers]:
    """The first row with each point and label; for every row its place among them; their weights.

    `points` are the `equal_points`, if those are known or only some columns count.
    """
    everyone = np.arange(len(problem.y))
    k = len(problem.labels)
    keys = k * (equal_points(problem.X) if points is None else points) + problem.places
    firsts = np.full(k * len(keys), len(keys))
    np.minimum.at(firsts, keys, everyone)
    leading = firsts[keys] == everyone
    places = (np.cumsum(leading) - 1)[firsts[keys]]
    return everyone[leading], places, totals(problem.weights, places, leading.sum())


def totals(values: Integers, groups: Rows, count: int) -> Integers:
    """The exact sum of the values in each of so many groups."""
    sums = np.zeros(count, values.dtype)
    np.add.at(sums, groups, values)
    return sums


def _firsts(keys: NDArray[np.generic]) -> Rows:
    order = np.argsort(keys)
    starts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
    firsts = np.empty_like(order)
    firsts[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(keys)))
    return firsts
