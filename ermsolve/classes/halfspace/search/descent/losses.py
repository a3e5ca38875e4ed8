"""Descent on smooth losses with matrix-vector products alone, which suits data of any shape."""

import math

import numpy as np

from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.halfspace.linear.standard import Matrix
from ermsolve.classes.halfspace.search.descent.lbfgs import minimised
from ermsolve.runtime.run import Run

_NARROWING = 0.6  # from one width of the sigmoid to the next
_STAGES = 8


def logistic_loss(A: Matrix, shares: Floats, scores: Floats) -> tuple[float, Floats]:
    """Σ shares·log(1 + exp(-A·v)) and its gradient, given the scores A·v."""
    small = np.exp(-np.abs(scores))
    loss = np.log1p(small) - np.minimum(scores, 0)
    return float(shares @ loss), -(shares * np.where(scores > 0, small, 1) / (1 + small)) @ A


class Descent:
    """Looks for a v with these signs that makes A·v > 0, and keeps the best that it passes."""

    def __init__(self, A: Matrix, costs: Floats, signs: Signs, run: Run) -> None:
        self.A, self.shares, self.signs = A, costs / costs.sum(), signs
        self.best, self.cost, self.products = np.zeros(len(signs)), math.inf, 0
        self.run = run.part(until=lambda: not self.cost)

    def logistic(self, steps: int) -> Floats:
        """Roughly the weights of logistic regression."""
        return minimised(self._logistic, np.zeros(len(self.signs)), self.signs, steps, self.run)

    def fit(self, steps: int) -> None:
        """Start from logistic regression, then minimise ever steeper sigmoid losses."""
        self._sharpen(self.logistic(5 * steps), self.shares, 0.5, steps)

    def again(self, steps: int, rng: np.random.Generator) -> None:
        """Repeat that from the best point, with a random first width and perturbed costs."""
        perturbed = self.shares * rng.lognormal(0, rng.uniform(0.1, 1), len(self.shares))
        self._sharpen(self.best, perturbed, 0.6 * 20 ** -rng.random(), steps)

    def _sharpen(self, v: Floats, shares: Floats, width: float, steps: int) -> None:
        """Continuation: follow a minimum of Σ share · sigmoid(-a·v / width) on the sphere."""
        if not (length := np.linalg.norm(v)) or self.run.over:
            return
        width *= float(np.abs(self.A @ v) @ self.shares / length) or 1

        def sigmoid(v: Floats) -> tuple[float, Floats]:
            length = float(np.linalg.norm(v)) or 1
            t = np.tanh(self._scores(v) / (length * width))
            slope = (shares * (t * t - 1)) @ self.A / (length * width)
            return float(shares @ (1 - t)), slope - v * (slope @ v / length**2)

        for _ in range(_STAGES):
            v = minimised(
                sigmoid, v / (np.linalg.norm(v) or 1), self.signs, steps, self.run, first=width / 3
            )
            shares, width = (shares + self.shares) / 2, width * _NARROWING

    def _logistic(self, v: Floats) -> tuple[float, Floats]:
        return logistic_loss(self.A, self.shares, self._scores(v))

    def _scores(self, v: Floats) -> Floats:
        scores = self.A @ v
        self.products += 2
        if (cost := float(self.shares @ (scores <= 0))) < self.cost:
            self.best, self.cost = v, cost
        return scores
