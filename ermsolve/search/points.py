"""Integer weights, exactly: try every vector with its best threshold.

With few features or small weights this is far quicker than the mixed-integer program, whose bound
rises slowly, and it needs no limit on the digits of the data.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, islice, product
from typing import TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Integers
from ermsolve.hypotheses.halfspace import Halfspace, Halfspaces
from ermsolve.linear.presolve import distinct
from ermsolve.problem import Problem
from ermsolve.runtime.run import Run
from ermsolve.search.incumbent import Incumbent

_Cuts: TypeAlias = tuple[Integers, list[Integers]]

_BATCH = 50_000  # scores between looks at the clock
_HOPELESS = 10**18  # vectors; counting stops here
_OVERHEAD = 30  # making a vector costs about as much as scoring this many rows


def work(problem: Problem) -> int:
    """About how many scores `search` computes."""
    choices, most = _choices(problem)
    counts = [1] + [0] * most  # of the vectors with each number of weights that are not zero
    for values in choices:
        if sum(counts) > _HOPELESS:
            break
        for k in range(most, 0, -1):
            counts[k] += counts[k - 1] * (values.stop - values.start - 1)
    return sum(counts) * (len(distinct(problem)[0]) + _OVERHEAD)


def search(incumbent: Incumbent, run: Run) -> None:
    """Offer the best halfspace, and prove it best unless the run ends first."""
    problem, kind = incumbent.problem, incumbent.kind
    rows, groups, weights = distinct(problem)
    N, denominator = _integers(problem.X[rows], kind.integer_weights or 1)
    y, tallies, caps = problem.y[rows], [weights], []
    for side, cap in ((-1, kind.max_false_positives), (1, kind.max_false_negatives)):
        if cap is not None:
            tallies.append(np.bincount(groups) * (y == side))
            caps.append(cap)

    vectors = _vectors(*_choices(problem))
    least = incumbent.cost
    while batch := list(islice(vectors, 1 + _BATCH // (len(rows) + _OVERHEAD))):
        if run.over or incumbent.closed:
            return
        scores = np.array(batch, N.dtype) @ N.T
        doubled, (cost, *missed) = (_sweep if kind.bias else _at_zero)(scores, y, tallies)
        for count, cap in zip(missed, caps, strict=True):
            cost = np.where(count > cap, least, cost)
        k, cut = np.unravel_index(cost.argmin(), cost.shape)
        if cost[k, cut] < least:
            least = int(cost[k, cut])
            bias = Fraction(-int(doubled[k, cut]), 2 * denominator)
            incumbent.offer(Halfspace(tuple(map(Fraction, batch[k])), bias))
    incumbent.prove(least)


def _sweep(scores: Integers, y: Integers, tallies: list[Integers]) -> _Cuts:
    """Twice each threshold, from below the lowest score to above the highest, and its tallies."""
    order = scores.argsort(axis=1)
    ranked = np.take_along_axis(scores, order, axis=1)
    ladder = np.hstack([ranked[:, :1] - 1, ranked, ranked[:, -1:] + 1])
    tied = ladder[:, 1:] == ladder[:, :-1]
    totals = []
    for tally in tallies:
        # Passing a row makes it a mistake if it is positive, and mends one if it is negative.
        steps = np.pad((tally * y.astype(tally.dtype))[order], ((0, 0), (1, 0)))
        steps[:, 0] = tally[y < 0].sum()
        totals.append(np.where(tied, tally.sum() + 1, steps.cumsum(axis=1)))
    return ladder[:, 1:] + ladder[:, :-1], totals


def _at_zero(scores: Integers, y: Integers, tallies: list[Integers]) -> _Cuts:
    wrong = np.where(y > 0, scores <= 0, scores >= 0)
    return np.zeros((len(scores), 1), int), [wrong @ tally[:, None] for tally in tallies]


def _integers(X: exact.Floats, size: int) -> tuple[Integers, int]:
    """X over one denominator, in int64 if no sum of two scores can overflow."""
    columns = [exact.integer_column(column) for column in X.T]
    denominator = math.lcm(*(scale for _, scale in columns))
    N = np.column_stack([column * (denominator // scale) for column, scale in columns])
    small = size * (np.abs(N).sum(axis=1).max() + 1) < 2**61
    return N.astype(np.int64) if small else N, denominator


def _choices(problem: Problem) -> tuple[list[range], int]:
    """The values that each weight may take, and how many weights may be other than zero."""
    kind, d = problem.hypotheses, problem.X.shape[1]
    assert isinstance(kind, Halfspaces)
    assert kind.integer_weights is not None
    up, down = kind.signed_columns(problem.features)
    size = kind.integer_weights
    choices = [range(-size * (j not in up), size * (j not in down) + 1) for j in range(d)]
    return choices, d if kind.max_features is None else min(kind.max_features, d)


def _vectors(choices: list[range], most: int) -> Iterator[tuple[int, ...]]:
    """Every vector that is no multiple of a shorter one, those with the fewest features first."""
    nonzero = {j: sorted(filter(None, values), key=abs) for j, values in enumerate(choices)}
    usable = [j for j, values in nonzero.items() if values]
    for count in range(most + 1):
        for support in combinations(usable, count):
            axes = (nonzero[j] if j in support else [0] for j in range(len(choices)))
            yield from (w for w in product(*axes) if math.gcd(*w) <= 1)
