"""A system as an arrangement of planes through 0: their unit normals, in a whitened basis."""

import math

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.local.smooth import unit, whitening
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.runtime.run import Run

SAMPLE = 6000  # rows enough to place a smooth fit
_READ = 100_000  # entries that are read exactly in some tenths of a second
_INSIDE = 1e-6  # the least size of a sign-constrained weight, as a share of the largest
_LIGHTEST = 1e-100  # keeps the ratio of two weights finite


class Arrangement:
    """The first `n_signs` rows are the sign constraints, with weights too large to violate."""

    def __init__(self, system: System, run: Run, rng: np.random.Generator) -> None:
        self.system, self.labels = system, system.y
        A, signed = system.A, np.flatnonzero(system.signs)
        if len(A) > SAMPLE:
            # The extremes of each column keep a rare feature from looking constant.
            A = A.take(rng.integers(len(A), size=SAMPLE), axis=0)
            rare = np.flatnonzero(~A.any(axis=0))
            A = np.vstack([A, system.A[np.abs(system.A[:, rare]).argmax(axis=0)]])
        self.basis = whitening(A, run)
        self.n_signs = len(signed)
        self.rows = np.empty((self.n_signs + len(system.A), len(self.basis)))
        self.rows[: self.n_signs] = unit(self.basis[signed] * system.signs[signed, None])
        for block in exact.blocks(*system.A.shape):
            self.rows[self.n_signs :][block] = unit(system.A[block] @ self.basis)
        self.weights = np.maximum((system.weights / system.weights.max()).astype(float), _LIGHTEST)
        self._cumulative = np.cumsum(self.weights)
        self.weights = np.append(np.full(self.n_signs, 2 * self.weights.sum()), self.weights)

    def cost(self, v: Floats) -> float:
        """The cost in the problem's units, as far as floats can tell."""
        wrong = self.rows @ v <= 0
        if wrong[: self.n_signs].any():
            return math.inf
        return int(self.system.weights @ wrong[self.n_signs :]) + self.system.certain

    def sample(self, size: int, rng: np.random.Generator) -> tuple[NDArray[np.intp], Floats]:
        """The sign rows and a weighted sample of `size` others (or all), and their weights."""
        if size + self.n_signs >= len(self.rows):
            return np.arange(len(self.rows)), self.weights.copy()
        # Stratified sampling, with one draw from each equal share of the weight, has less variance.
        marks = (np.arange(size) + rng.random(size)) / size * self._cumulative[-1]
        drawn = np.searchsorted(self._cumulative[:-1], marks) + self.n_signs
        weights = np.append(np.full(self.n_signs, 2.0 * size), np.ones(size))
        return np.append(np.arange(self.n_signs), drawn), weights

    def band(self, v: Floats, size: int) -> tuple[NDArray[np.intp], float]:
        """The sign rows and about `size` rows nearest the boundary, and their largest distance."""
        distances = np.abs(self.rows @ v)
        stride = 1 + size // 100
        some = distances[::stride]
        rank = min(size // stride, len(some) - 1)
        reach = float(np.partition(some, rank)[rank])
        distances[: self.n_signs] = 0
        return np.flatnonzero(distances <= reach), reach

    def within_signs(self, v: Floats) -> Floats:
        if not self.n_signs:
            return v
        x, signs = self.basis @ v, self.system.signs
        least = _INSIDE * np.abs(x).max()
        x = np.where(signs, signs * np.maximum(signs * x, least), x)
        return unit(np.linalg.solve(self.basis, x).astype(np.float64))

    def hypothesis(self, v: Floats) -> Hypothesis:
        return self.system.member(self.basis @ v)

    def locate(self, hypothesis: Halfspace, rng: np.random.Generator) -> Floats:
        """The direction whose scores are nearest to those of a hypothesis."""
        system = self.system
        size = max(min(1000, _READ // system.X.shape[1]), 2 * len(self.basis))
        rows = self.sample(size, rng)[0][self.n_signs :] - self.n_signs
        # Exact scores, because an offset in the data cancels in floats.
        scores, _ = exact.scores(system.X[rows], hypothesis.weights, hypothesis.bias)
        target = (scores / (np.abs(scores).max() or 1)).astype(float) * system.y[rows]
        return unit(np.linalg.lstsq(system.A[rows] @ self.basis, target)[0])
