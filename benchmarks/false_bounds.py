"""Count each back end's false bounds on tiny programs, by the size of their largest coefficient.

python benchmarks/false_bounds.py [CASES [FIRST_SEED]]

Every program is equivalent to its problem, and the true optimum comes from an exact search. The
numbers lie in tight clusters, which is what misleads a solver's tolerances. Ctrl-C prints the
table so far.
"""

import math
import sys
from collections import Counter
from contextlib import suppress
from importlib import import_module
from itertools import product

import numpy as np
from tabulate import tabulate

import ermsolve
from ermsolve import Boxes, Conjunctions, Halfspaces, Problem
from ermsolve.programs.backends import BACKENDS
from ermsolve.programs.backends.base import Settings

LIBRARIES = {name: import_module(f"ermsolve.programs.backends.{name}_") for name in BACKENDS}


def clustered(rng: np.random.Generator, size: int, shape: tuple[int, ...]) -> np.ndarray:
    return size * rng.integers(-1, 2, shape) + rng.integers(-2, 3, shape) * (size > 2)


def case(seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    size = int(10 ** rng.choice([rng.uniform(0, 1), rng.uniform(1, 2.3), rng.uniform(2.3, 4.3)]))
    m, d = rng.integers(5, 11), rng.integers(1, 4)
    X, y = clustered(rng, size, (m, d)), rng.integers(0, 2, m)
    weights = np.abs(clustered(rng, 5 * size, (m,))) + 1
    if seed % 10 == 0:
        return Problem(X > 0, y, positive=1, hypotheses=Conjunctions(), sample_weight=weights)
    if seed % 10 == 1:
        return Problem(X, y, positive=1, hypotheses=Boxes(), sample_weight=weights)
    options = {"bias": False, "max_features": 1, "nonnegative": [0], "max_false_positives": 1}
    chosen = {name: value for name, value in options.items() if rng.random() < 0.15}
    kind = Halfspaces(integer_weights=int(rng.choice([1, 1, 2, 3])), **chosen)
    weights = weights if rng.random() < 0.2 else None
    return Problem(X, y, positive=1, hypotheses=kind, sample_weight=weights)


def least_cost(problem: Problem) -> float:
    """By brute force over the weights and the thresholds; infinite if the class is empty."""
    kind, y = problem.hypotheses, problem.y
    if not isinstance(kind, Halfspaces):
        return ermsolve.solve(problem, "direct", threads=1).loss / problem.unit
    size = kind.integer_weights
    W = np.array(list(product(range(-size, size + 1), repeat=problem.X.shape[1])))
    W = W[np.count_nonzero(W, axis=1) <= (kind.max_features or math.inf)]
    scores = W[(W[:, kind.nonnegative] >= 0).all(axis=1)] @ problem.X.T
    cuts = np.hstack([scores - 0.5, scores + 0.5]) * kind.bias
    wrong = y * (scores[:, None, :] - cuts[:, :, None]) <= 0
    allowed = (wrong & (y < 0)).sum(axis=2) <= (kind.max_false_positives or math.inf)
    return min((wrong @ problem.weights)[allowed].tolist(), default=math.inf)


def tally(seed: int, cases: Counter, false: Counter) -> None:
    problem = case(seed)
    formulation = ermsolve.formulate(problem)
    if formulation.scope:
        return
    least, largest = least_cost(problem), formulation.program.largest
    decade = 10 ** math.ceil(math.log10(max(largest, 10)))
    for name, library in LIBRARIES.items():
        solution = library.solve(formulation.program, Settings(math.inf, 1, 0), lambda _: None)
        bound = formulation.loss_bound(solution.bound) / problem.unit
        if (math.inf if solution.status == "infeasible" else bound) > least:
            false[decade, name] += 1
            print(f"seed {seed}: {name} is wrong; largest coefficient {largest:g}", flush=True)
    cases[decade] += 1


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(20_000, 0)[len(sys.argv) - 1 :])
    cases, false = Counter(), Counter()
    with suppress(KeyboardInterrupt):
        for seed in range(first, first + count):
            tally(seed, cases, false)
    table = [[top, cases[top], *(false[top, name] for name in BACKENDS)] for top in sorted(cases)]
    engines = [library.ENGINE for library in LIBRARIES.values()]
    print(tabulate(table, ["coefficients up to", "cases", *engines], intfmt=","))
