"""The studies of points: other packages' heuristics, and runs on the same questions and splits.

Each peer runs in an environment of its own.
"""

import json
import math
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ermsolve import Cards, Problem, RiskScores, Solver, read
from ermsolve.bench.blocks import Finding
from ermsolve.bench.growth import named
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.studies.paired import split
from ermsolve.bench.tables import number
from ermsolve.classes.card.questions import Questions, questions
from ermsolve.tables.library import FOLDER

TRAINING_SHARE = 0.7

# The clock leaves out imports and compilation.
_SCRIPT = """
import json, sys, time, numpy
X, y, K, P = json.load(sys.stdin)
X, y = numpy.array(X, float), numpy.array(y, float)
{}
started = time.perf_counter()
pool = fit(X, y)
print(json.dumps([numpy.array(pool).tolist(), time.perf_counter() - started]))
"""
FASTERRISK = """
from fasterrisk.fasterrisk import RiskScoreOptimizer
def fit(X, y):
    peer = RiskScoreOptimizer(X, y, K, lb=-P, ub=P)
    peer.optimize()
    return peer.get_models()[2]
"""
IMODELS = """
from imodels import FastRiskScoreClassifier
def fit(X, y):
    return [FastRiskScoreClassifier(k=K, max_points=P, binarize=False).fit(X, y).coef_]
fit(X, y)
"""


@dataclass(frozen=True)
class Peer(Solver):
    code: ClassVar[str]  # which defines fit(X, y), for a list of vectors of points
    python: str | None  # that has the package installed

    def unsupported(self, problem: Problem) -> str | None:
        if not (self.python and shutil.which(self.python)):
            variable = f"{self.name.upper()}_PYTHON"
            return f"set {variable} to a Python that has it, as docs/benchmarks.md shows"
        return None

    def pool(self, problem: Problem) -> tuple[Questions, NDArray[np.int64], float]:
        """The questions, the points of each of its scores, and the seconds that it took."""
        asked = questions(problem)
        X, kind = asked.answers.astype(int), asked.kind
        task = json.dumps([X.tolist(), problem.y.tolist(), kind.items, kind.points])
        command = [str(self.python), "-I", "-c", _SCRIPT.format(self.code)]  # -I keeps ours out
        done = subprocess.run(command, input=task, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        pool, seconds = json.loads(done.stdout.splitlines()[-1])
        return asked, np.rint(pool).astype(np.int64), seconds


def run_on_splits(
    lab: Lab,
    tables: Sequence[str],
    kind: Cards | RiskScores,
    seeds: int,
    methods: Mapping[str, tuple[Solver, float]],
) -> list[tuple[Record, Problem]]:
    """Run each method for its time limit. Returns the runs with a rule, and their held-out rows."""
    jobs, held_out = [], {}
    for name in tables:
        problem = read(FOLDER / f"{name}.csv", hypotheses=kind)
        rows = round(TRAINING_SHARE * len(problem.y))
        for seed in range(seeds):
            part, held_out[name, seed] = split(problem, rows, seed)
            tags = {"questions": len(questions(part).asked), "items": kind.items}
            for label, (method, limit) in methods.items():
                jobs.append(Job(name, part, method, limit, seed, label=label, tags=tags))
    return [(r, held_out[r["instance"], r["seed"]]) for r in lab.run(jobs) if r.get("hypothesis")]


def skipped(records: Sequence[Record]) -> Iterator[Finding]:
    for name, runs in grouped([r for r in records if r["status"] == "skipped"], "solver").items():
        yield Finding(f"Skipped {name}: {runs[0]['reason']}.")


def proven(runs: Sequence[Record]) -> str:
    return f"{sum(run['optimal'] for run in runs)} of {len(runs)}"


def proofs_and_time(runs: Sequence[Record], noun: str) -> str:
    """Of one method."""
    middle = median(math.inf if run["status"] == "limit" else run["seconds"] for run in runs)
    time = f"takes a median of {number(middle)} s"
    if math.isinf(middle):
        time = f"reaches the limit in {sum(run['status'] == 'limit' for run in runs)}"
    return f"{named(runs[0]['solver'])} proves {proven(runs)} {noun} optimal, and {time}."
