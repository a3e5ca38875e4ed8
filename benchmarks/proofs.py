"""Time solving with and without a proof, and checking it, on one thread.

python benchmarks/proofs.py cones|cover FILE...
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tabulate import tabulate

import ermsolve

REPEATS = 3


def measure(name: str, file: str, proof: Path) -> list[object]:
    problem = ermsolve.read(file)
    methods = ermsolve.solver(name), ermsolve.solver(name, proof=proof)
    runs = [
        [ermsolve.solve(problem, method, time_limit=None, threads=1) for method in methods]
        for _ in range(REPEATS)
    ]
    plain, proving = (median(r.seconds for r in results) for results in zip(*runs, strict=True))
    result, started = runs[-1][-1], time.monotonic()
    ermsolve.verify(problem, result, proof)
    checking, size = time.monotonic() - started, proof.stat().st_size / 1000
    return [Path(file).stem, result.lower_bound, plain, proving / plain, size, checking]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = [measure(sys.argv[1], file, Path(folder, "proof")) for file in sys.argv[2:]]
    header = ["data", "optimum", "solve, s", "with a proof, ratio", "proof, kB", "check, s"]
    print(tabulate(table, header, floatfmt=("", "", ".3f", ".2f", ",.1f", ".2f")))
