"""Other packages' heuristics for points, each run in an environment of its own."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ermsolve.classes.card.questions import Questions
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver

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

    def pool(self, problem: Problem, asked: Questions) -> tuple[NDArray[np.int64], float]:
        """The points of each of its scores, and the seconds that it took."""
        X, kind = asked.answers.astype(int), asked.kind
        task = json.dumps([X.tolist(), problem.y.tolist(), kind.items, kind.points])
        command = [str(self.python), "-I", "-c", _SCRIPT.format(self.code)]  # -I keeps ours out
        done = subprocess.run(command, input=task, text=True, capture_output=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
        pool, seconds = json.loads(done.stdout.splitlines()[-1])
        return np.rint(pool).astype(np.int64), seconds
