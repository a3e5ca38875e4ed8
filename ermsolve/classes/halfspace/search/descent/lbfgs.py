"""L-BFGS in a few lines: importing SciPy's takes longer than a first fit does."""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ermsolve.basics.exact import Floats, Signs
from ermsolve.runtime.run import Run

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]  # a value and its gradient

_MEMORY = 10  # steps from which the curvature is estimated
_TOLERANCE = 1e-4  # a step that gains a smaller share of the loss is the last


def minimised(
    loss: Loss, v: Floats, signs: Signs, steps: int, run: Run, first: float = 1
) -> Floats:
    """Near a local minimum among the v with these signs. The first step has the length `first`."""
    if run.over:
        return v
    value, gradient = loss(v)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        free = (v != 0) | (gradient * signs <= 0)
        if not (slope := np.linalg.norm(gradient * free)) > 1e-100:
            break
        step = _newton(gradient * free, history) * free if history else gradient * first / slope
        for length in 0.3 ** np.arange(8):
            if run.over:
                return v
            trial = v - length * step
            trial[trial * signs < 0] = 0
            lower, new_gradient = loss(trial)
            if lower < value:
                break
        else:
            break
        if (trial - v) @ (change := (new_gradient - gradient) * free) > 1e-100:
            history.append((trial - v, change))
        gain, v, value, gradient = value - lower, trial, lower, new_gradient
        if gain < _TOLERANCE * value:
            break
    return v


def _newton(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, from past steps s and changes y of the gradient."""
    q, factors = gradient, []
    for s, y in reversed(history):
        factors.append(s @ q / (s @ y))
        q = q - factors[-1] * y
    s, y = history[-1]
    q = q * (s @ y / (y @ y))
    for (s, y), factor in zip(history, reversed(factors), strict=True):
        q += (factor - y @ q / (s @ y)) * s
    return q
