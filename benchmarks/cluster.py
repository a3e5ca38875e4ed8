"""Time one hard search on Dask clusters of one and two workers, and on as many local threads.

python benchmarks/cluster.py [ROWS [REPEATS]]
"""

import sys
from statistics import median

from distributed import LocalCluster
from tabulate import tabulate

import ermsolve
from ermsolve import Problem, Result


def on_threads(problem: Problem, count: int) -> Result:
    return ermsolve.solve(problem, "cones", time_limit=None, threads=count)


def on_workers(problem: Problem, count: int) -> Result:
    """The workers are fresh, so the time includes their loading the kernels."""
    with (
        LocalCluster(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        cluster.get_client() as client,
    ):
        method = ermsolve.solver("cones", client=client)
        return ermsolve.solve(problem, method, time_limit=None, threads=1)


def main(rows: int = 2200, repeats: int = 3) -> None:
    problem = ermsolve.generate.gaussians(rows, 6)
    ways = {"local threads": on_threads, "Dask workers": on_workers}
    seconds: dict[tuple[str, int], list[float]] = {}
    optima = set()
    for _ in range(repeats):  # in turns, so that a drift in the machine's speed hits all alike
        for name, way in ways.items():
            for count in (1, 2):
                result = way(problem, count)
                optima |= {result.loss, result.lower_bound}
                seconds.setdefault((name, count), []).append(result.seconds)
                print(f"{name}, {count}: {result.seconds:.1f} s", file=sys.stderr)
    assert len(optima) == 1, optima
    times = {name: [median(seconds[name, count]) for count in (1, 2)] for name in ways}
    table = [[name, one, two, one / two] for name, (one, two) in times.items()]
    print(f"Optimum {optima.pop()}; median seconds of {repeats}")
    print(tabulate(table, ["", "one", "two", "ratio"], floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
