"""Whether the time limit and the memory hold on large inputs, beside scikit-learn's mistakes.

python benchmarks/limits.py [--shapes NAME...] [--solvers NAME...] [--limit S] [--sizes SHARE...]

Each solve has its own process, whose address space is capped. It holds if it ends within 10% + 1 s
of its limit, and takes at most 400 MB plus twice its dense matrix, which for cards includes the
answers and for several labels the scores. `latency` is the most CPU time between two looks at the
clock, which is how long Ctrl-C may have to wait.
"""

import argparse
import itertools
import resource
import time
import warnings
from array import array
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from tabulate import tabulate

import ermsolve
from ermsolve.runtime.run import Run


def labels(X: Any, rng: np.random.Generator) -> Any:
    """By a halfspace, with a tenth flipped."""
    scores = X @ rng.normal(size=X.shape[1])
    return (scores > np.median(scores)) ^ (rng.random(len(scores)) < 0.1)


def shape(name: str, size: float) -> tuple[Any, Any]:
    """The rows and labels. A share of the size takes that share of the longer side."""
    rng = np.random.default_rng(0)
    m, d = SHAPES[name]
    m, d = (int(m * size), d) if m > d else (m, int(d * size))
    if name == "sparse":
        X = sparse.random_array((m, d), density=20 / d, format="csr", rng=rng)
        X.data = X.data.round(3)
    elif name == "one-hot":
        columns = rng.integers(d // 2, size=(m, 2)) + np.array([0, d // 2])
        X = sparse.csr_array((np.ones(2 * m), columns.ravel(), np.arange(m + 1) * 2), shape=(m, d))
    else:
        X = rng.normal(size=(m, d))
    y = labels(X, rng)
    if name.endswith("labels"):
        k = int(name.partition("-")[0])
        y = (X @ rng.normal(size=(d, k)) + rng.gumbel(size=(m, k))).argmax(axis=1)
    if name.endswith("missing"):
        X[rng.integers(10, size=X.shape, dtype=np.int8) == 0] = np.nan
    if name == "midway":
        X = X.round(2)
        X[2], y[:3] = ((X[0] + X[1]) / 2).round(3), [True, True, False]
    return X, y


SHAPES = {
    "midway": (200, 2000),  # two decimals; one negative row lies between two positive ones
    "wide": (100, 1000),
    "very-wide": (50, 20_000),
    "polynomial": (300_000, 2),
    "sparse": (10_000, 9000),  # 20 values a row
    "one-hot": (20_000, 1800),  # two columns of 900 values
    "square": (3000, 1000),
    "card": (1_000_000, 30),
    "card-missing": (1_000_000, 30),  # a tenth of the values
    "card-weighted": (1_000_000, 30),  # with weights of full precision
    "risk": (1_000_000, 30),
    "risk-missing": (1_000_000, 30),
    "risk-weighted": (1_000_000, 30),
    "7-items": (1000, 20),
    "3-labels": (100_000, 5),
    "10-labels": (100_000, 20),
    "50-labels": (100_000, 10),
}
CLASSES = {
    "polynomial": ermsolve.Polynomials(2),
    "7-items": ermsolve.Cards(items=7),
    **{name: ermsolve.Cards() for name in SHAPES if name.startswith("card")},
    **{name: ermsolve.RiskScores() for name in SHAPES if name.startswith("risk")},
    **{name: ermsolve.Multiclass() for name in SHAPES if name.endswith("labels")},
}
ADDRESS_SPACE = 6 * 2**30


def solved(name: str, size: float, solver: str, limit: float) -> list[Any]:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    X, y = shape(name, size)
    weights = np.random.default_rng(1).random(len(y)) if name.endswith("weighted") else None
    kind = CLASSES.get(name, ermsolve.Halfspaces())
    problem = ermsolve.Problem(X, y, hypotheses=kind, sample_weight=weights)
    del X
    ermsolve.solver(solver).load(problem)
    looks, over = array("d", [time.thread_time()]), Run.over.fget
    Run.over = property(lambda run: looks.append(time.thread_time()) or over(run))
    result = ermsolve.solve(problem, solver, time_limit=limit, threads=1)
    looks.append(time.thread_time())
    times = result.seconds, looks[-1] - looks[0], np.diff(looks).max()
    status = Path("/proc/self/status").read_text(encoding="ascii")
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1000
    scores = 8 * len(problem.labels) if kind.most_labels > 2 else 0
    width = result.tally.questions if result.tally else scores
    allowed = 400 + 2 * (problem.table.values.nbytes + len(y) * width) / 1e6
    holds = result.seconds <= 1.1 * limit + 1 and peak <= allowed
    figures = *times, round(peak), round(allowed), float(result.lower_bound), result.mistakes
    return ["yes" if holds else "NO", *figures]


def logistic_mistakes(name: str, size: float) -> int:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import PolynomialFeatures

    X, y = shape(name, size)
    if name == "polynomial":
        X = PolynomialFeatures(2, include_bias=False).fit_transform(X)
    if name.endswith("missing"):
        X = np.nan_to_num(X)
    with warnings.catch_warnings(action="ignore"):
        return int((LogisticRegression(max_iter=1000).fit(X, y).predict(X) != y).sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--solvers", nargs="+", default=["auto"])
    parser.add_argument("--limit", type=float, default=2)
    parser.add_argument("--sizes", nargs="+", type=float, default=[1, 0.1])
    given = parser.parse_args()
    table = []
    for case in itertools.product(given.shapes, given.sizes):
        peer = logistic_mistakes(*case)
        for solver in given.solvers:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                row = pool.submit(solved, *case, solver, given.limit).result()
            table.append([*case, solver, *row, peer])
    header = "shape,size,solver,holds,seconds,CPU,latency,MB,allowed,bound,mistakes,scikit-learn"
    print(tabulate(table, header.split(","), floatfmt=".1f"))
