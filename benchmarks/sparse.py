"""Time the proof of the best few features of some tables.

    python benchmarks/sparse.py wdbc:2 ionosphere:2 sonar:3 path/to/table.csv:4

It uses only names that every release has, so another release's Python gives figures to compare.
"""

import sys
import time
from pathlib import Path

from tabulate import tabulate

import ermsolve

CASES = "wdbc:2", "ionosphere:2", "sonar:2", "wdbc:3", "ionosphere:3", "sonar:3"


def measure(case: str) -> list[object]:
    file, _, size = case.rpartition(":")
    problem = ermsolve.read(file, hypotheses=ermsolve.Halfspaces(max_features=int(size)))
    started = time.process_time()
    result = ermsolve.solve(problem)
    used = time.process_time() - started
    return [Path(file).stem, size, result.mistakes, result.lower_bound, result.seconds, used]


if __name__ == "__main__":
    measure("iris:2")  # loads the kernels
    table = [measure(case) for case in sys.argv[1:] or CASES]
    header = ["data", "features", "mistakes", "bound", "seconds", "CPU seconds"]
    print(tabulate(table, header, floatfmt=".2f"))
