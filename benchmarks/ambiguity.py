"""Time `ambiguity` against one forced solve for each row, on one thread, and compare their rows.

python benchmarks/ambiguity.py FILE SLACK...
"""

import sys
import time

import numpy as np
from tabulate import tabulate

import ermsolve


def forced(problem: ermsolve.Problem, slack: int) -> tuple[int, ...]:
    """Add a copy of each row that outweighs all others, with the label that the rule denies it."""
    best, (X, y) = ermsolve.solve(problem, threads=1), (problem.X, problem.y)
    rows, weights = [], [1] * len(y) + [len(y)]
    for i in range(len(y)):
        side = y[i] if i in best.wrong_rows else -y[i]
        one = ermsolve.Problem(np.vstack([X, X[i]]), np.append(y, side), sample_weight=weights)
        result = ermsolve.solve(one, time_limit=None, threads=1)
        rows += [i] * (result.loss <= best.loss + slack)
    return tuple(rows)


def measure(problem: ermsolve.Problem, slack: int) -> list[object]:
    ermsolve.ambiguity(problem, threads=1)  # loads the kernels
    started = time.process_time()
    found = ermsolve.ambiguity(problem, slack, time_limit=None, threads=1)
    shared = time.process_time() - started
    rows = forced(problem, slack)
    singly = time.process_time() - started - shared
    return [slack, len(rows), rows == found.ambiguous_rows, shared, singly, singly / shared]


if __name__ == "__main__":
    table = [measure(ermsolve.read(sys.argv[1]), int(slack)) for slack in sys.argv[2:]]
    header = ["slack", "ambiguous", "same rows", "ambiguity, CPU s", "forced, CPU s", "ratio"]
    print(tabulate(table, header, floatfmt=".2f"))
