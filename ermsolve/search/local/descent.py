"""Descent on smooth losses with matrix-vector products alone, which suits data of any shape."""

import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from ermsolve.basics.exact import Floats, Signs
from ermsolve.linear.standard import Matrix
from ermsolve.runtime.run import Run

Loss = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

_MEMORY = 10  # steps from which L-BFGS estimates the curvature
_SETTLED = 1e-4  # a step that gains a smaller share of the loss ends a descent
_NARROWING = 0.6  # from one width of the sigmoid to the next
_STAGES = 8


class Descent:
    """Looks for a v with these signs that makes A·v > 0, and keeps the best that it passes."""

    def __init__(self, A: Matrix, costs: Floats, signs: Signs, run: Run) -> None:
        self.A, self.shares, self.signs = A, costs / costs.sum(), signs
        self.best, self.cost, self.products = np.zeros(len(signs)), math.inf, 0
        self.run = run.part(until=lambda: not self.cost)

    def first(self, steps: int) -> Iterator[None]:
        """Logistic regression, then sharpened. Pauses where `best` is worth a recount."""
        v = self._minimised(self._logistic, self.best, 5 * steps)
        yield
        self._sharpen(v, self.shares, 0.5, steps)
        yield

    def again(self, steps: int, rng: np.random.Generator) -> None:
        """Sharpen the best point once more, from a random width and with disturbed costs."""
        disturbed = self.shares * rng.lognormal(0, rng.uniform(0.1, 1), len(self.shares))
        self._sharpen(self.best, disturbed, 0.6 * 20 ** -rng.random(), steps)

    def _sharpen(self, v: Floats, shares: Floats, width: float, steps: int) -> None:
        """Follow a minimum of Σ share · sigmoid(-a·v / width) on the sphere as it narrows."""
        if not (length := np.linalg.norm(v)) or self.run.over:
            return
        width *= float(np.abs(self.A @ v) @ self.shares / length) or 1

        def sigmoid(v: Floats) -> tuple[float, Floats]:
            length = float(np.linalg.norm(v)) or 1
            t = np.tanh(self._scores(v) / (length * width))
            slope = (shares * (t * t - 1)) @ self.A / (length * width)
            return float(shares @ (1 - t)), slope - v * (slope @ v / length**2)

        for _ in range(_STAGES):
            v = self._minimised(sigmoid, v / (np.linalg.norm(v) or 1), steps, first=width / 3)
            shares, width = (shares + self.shares) / 2, width * _NARROWING

    def _logistic(self, v: Floats) -> tuple[float, Floats]:
        z = self._scores(v)
        loss = np.log1p(np.exp(-np.abs(z))) - np.minimum(z, 0)
        return float(self.shares @ loss), (self.shares * (np.tanh(z / 2) - 1) / 2) @ self.A

    def _scores(self, v: Floats) -> Floats:
        scores = self.A @ v
        self.products += 2
        if (cost := float(self.shares @ (scores <= 0))) < self.cost:
            self.best, self.cost = v, cost
        return scores

    def _minimised(self, loss: Loss, v: Floats, steps: int, first: float = 1) -> Floats:
        """L-BFGS, projected onto the signs. Its first step has the length `first`."""
        if self.run.over:
            return v
        value, gradient = loss(v)
        history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        for _ in range(steps):
            free = (v != 0) | (gradient * self.signs <= 0)
            if not (slope := np.linalg.norm(gradient * free)) > 1e-100:
                break
            step = _newton(gradient * free, history) * free if history else gradient * first / slope
            for length in 0.3 ** np.arange(8):
                if self.run.over:
                    return v
                trial = v - length * step
                trial[trial * self.signs < 0] = 0
                lower, turned = loss(trial)
                if lower < value:
                    break
            else:
                break
            if (trial - v) @ (change := (turned - gradient) * free) > 1e-100:
                history.append((trial - v, change))
            gain, v, value, gradient = value - lower, trial, lower, turned
            if gain < _SETTLED * value:
                break
        return v


def _newton(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The gradient over the curvature that past steps s and changes y of the gradient show."""
    q, factors = gradient, []
    for s, y in reversed(history):
        factors.append(s @ q / (s @ y))
        q = q - factors[-1] * y
    s, y = history[-1]
    q = q * (s @ y / (y @ y))
    for (s, y), factor in zip(history, reversed(factors), strict=True):
        q += (factor - y @ q / (s @ y)) * s
    return q
