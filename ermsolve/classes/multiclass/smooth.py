"""Softmax regression, and continuation from it to the 0-1 loss, for data of any size."""

import math
from collections.abc import Iterator

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.standard import standardise
from ermsolve.classes.halfspace.search.descent.lbfgs import minimised
from ermsolve.classes.multiclass.kesler import as_binary
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run

_RIDGE = 1e-3  # for each row's worth of loss; it keeps separable labels from dwarfing the others
_WHITENED = 200  # columns up to which removing their correlations is worth its time
_FLAT = 1e-8  # a direction with less variance may be rounding noise, and is not scaled up
_STAGES, _STEPS = 6, 25


class Softmax:
    """Losses of v, which holds the standardised weights of every label in turn."""

    def __init__(self, problem: Problem) -> None:
        rows = np.flatnonzero(problem.weights)
        self.data, self.k = standardise(as_binary(problem), rows), len(problem.labels)
        self.own = np.arange(len(rows)), problem.places[rows]
        self.shares = self.data.costs / self.data.costs.sum()
        self.A, self.basis = self.data.A, None
        if isinstance(self.A, np.ndarray) and self.A.shape[1] <= _WHITENED:
            values, vectors = np.linalg.eigh(self.A.T @ self.A / len(rows))
            self.basis = vectors / np.sqrt(np.maximum(values, _FLAT))
            self.A = self.A @ self.basis
        self.zero = np.zeros(self.k * self.data.A.shape[1])

    def rule(self, v: Floats) -> LinearMachine:
        lines = v.reshape(self.k, -1)
        lines = lines if self.basis is None else lines @ self.basis.T
        return LinearMachine.of([self.data.hypothesis(line - lines[0]) for line in lines])

    def loss(self, v: Floats, shares: Floats, power: float = 0) -> tuple[float, Floats]:
        """Generalised cross-entropy: Σ share · (1 - p^power) / power.

        p is the probability of a row's own label. With power 0 it is the log loss. With 1, it tends
        to the count of mistakes as v grows.
        """
        scores = self.A @ v.reshape(self.k, -1).T
        scores -= scores.max(axis=1, keepdims=True)
        probabilities = np.exp(scores)
        sums = probabilities.sum(axis=1)
        logs = scores[self.own] - np.log(sums)
        probabilities /= sums[:, None]
        probabilities[self.own] -= 1
        tempered = np.exp(power * logs)
        value = shares @ ((1 - tempered) / power if power else -logs)
        return float(value), ((probabilities.T * (shares * tempered)) @ self.A).ravel()

    def sharpened(self, run: Run, rng: np.random.Generator | None = None) -> Iterator[Floats]:
        """A softmax fit, and then fits that discount its worst rows more and more.

        With `rng`, the rows' weights are perturbed at first.
        """
        v, shares, ridge = self.zero, self.shares, _RIDGE / len(self.shares)
        if rng:
            shares = shares * rng.lognormal(0, rng.uniform(0.3, 2), len(shares))
            shares, ridge = shares / shares.sum(), ridge * 1000 ** rng.random()
        for power in np.linspace(0, 1, _STAGES):

            def loss(v: Floats) -> tuple[float, Floats]:
                value, slope = self.loss(v, shares, power)  # noqa: B023
                return value + ridge * float(v @ v) / 2, slope + ridge * v  # noqa: B023

            v = minimised(loss, v, np.zeros(len(v), np.int8), _STEPS * (1 if power else 4), run)
            yield v
            shares, ridge = (shares + self.shares) / 2, ridge / 2

    def cost(self, v: Floats) -> float:
        """The share of the weight that is wrong, as far as floats tell."""
        picks = (self.A @ v.reshape(self.k, -1).T).argmax(axis=1)
        return float(self.shares @ (picks != self.own[1])) if v.any() else math.inf

    def best(self, run: Run, rng: np.random.Generator | None = None) -> LinearMachine:
        return self.rule(min(self.sharpened(run, rng), key=self.cost))
