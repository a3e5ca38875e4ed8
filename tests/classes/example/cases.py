"""A whole class in one module, as CONTRIBUTING.md describes it. Nothing else knows of it."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np

from ermsolve import Claim, Solver
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from tests.contract import Case
from tests.samples import KINDS, awkward, some_weights


@dataclass(frozen=True)
class Interval(Hypothesis):
    name: ClassVar = "interval"

    low: float
    high: float

    def sides(self, X):
        return np.where((self.low <= X[:, 0]) & (X[:, 0] <= self.high), 1, -1).astype(np.int8)

    def condition(self):
        return f"{self.low} ≤ {self.features[0]} ≤ {self.high}"

    def to_json(self):
        return {"low": repr(self.low), "high": repr(self.high)}

    @classmethod
    def from_json(cls, data):
        return cls(float(data["low"]), float(data["high"]))


@dataclass(frozen=True)
class Intervals(HypothesisClass):
    name: ClassVar = "interval"
    member: ClassVar = Interval
    solvers: ClassVar = {"auto": f"{__name__}:Scan"}

    def fallbacks(self, problem):
        return [Interval(1.0, 0.0)]


@dataclass(frozen=True)
class Scan(Solver):
    def claim(self, problem, run):
        best = problem.fallbacks[0]
        for ends in combinations_with_replacement(np.unique(problem.X[:, 0]).tolist(), 2):
            if run.over:
                return Claim(best, stop=run.stop(False))
            best = min(best, Interval(*ends), key=problem.cost)
        return Claim(best, lower_bound=problem.cost(best) * problem.unit)


def sample(seed):
    X, y = awkward(KINDS[seed % len(KINDS)], seed)
    return Intervals(), X, y, some_weights(seed, len(y))


def least_loss(_, X, y, weights):
    """The weight of the positive rows, less the largest gain of a run of neighbouring values."""
    weights = [Fraction(str(w)) for w in (np.ones(len(y)) if weights is None else weights)]
    best = run = 0
    for value in np.unique(X[:, 0]):
        gain = sum(w * int(s) for w, s, x in zip(weights, y, X[:, 0], strict=True) if x == value)
        best = max(best, run := max(run + gain, 0))
    return sum(w for w, s in zip(weights, y, strict=True) if s > 0) - best


CASES = [Case("interval", sample, least_loss)]
