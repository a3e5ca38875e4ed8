"""The perceptron's loop, compiled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.engine.compiled import announced, bare, inlined

_VISITS = 20_000_000  # entries read in one call: a few hundredths of a second
_UPDATES = 100_000  # the most in one call


class _State(NamedTuple):
    A: Floats
    costs: Floats
    order: NDArray[np.int64]  # in which the mistakes are counted
    w: Floats
    best: Floats


class Pocket:
    """The pocket algorithm: cyclic perceptron updates on the signed rows A, keeping the best w."""

    def __init__(self, A: Floats, costs: Floats) -> None:
        self.w, self.best = np.zeros((2, A.shape[1]))
        self._state = _State(np.ascontiguousarray(A), costs, np.arange(len(A)), self.w, self.best)
        self.best_cost, self.updates, self.row = float(costs.sum()), 0, 0

    @property
    def clean(self) -> bool:
        """Whether floats see no mistake."""
        return not self.best_cost

    def advance(self, most: float) -> NDArray[np.int64]:
        """Make some updates, at most `most`, and return their rows."""
        rows = np.empty(int(min(most, _UPDATES)), np.int64)
        count, self.row, self.best_cost = _update(self._state, self.best_cost, self.row, rows)
        self.updates += count
        return rows[:count]

    def correct(self, row: int) -> None:
        """Update on a mistake that floats missed."""
        A, costs, *_ = self._state
        self.w += A[row]
        self.updates, self.row = self.updates + 1, (row + 1) % len(A)
        self.best[:], self.best_cost = self.w, float(costs[A @ self.w <= 0].sum())


def load() -> None:
    with announced():
        Pocket(np.ones((1, 1)), np.ones(1)).advance(1)


@inlined
def _wrong(A: Floats, i: int, w: Floats) -> bool:
    score = 0.0
    for j in range(len(w)):
        score += A[i, j] * w[j]
    return score <= 0


@bare
def _update(
    state: _State, best_cost: float, row: int, rows: NDArray[np.int64]
) -> tuple[int, int, float]:
    A, costs, order, w, best = state
    m, n = A.shape
    count = visits = 0
    while count < len(rows) and visits < _VISITS and best_cost > 0:
        for _ in range(m):
            i, row = row, row + 1 if row + 1 < m else 0
            visits += n
            if _wrong(A, i, w):
                break
        for j in range(n):
            w[j] += A[i, j]
        rows[count] = i
        count += 1

        # Rows that were wrong before move to the front, so that most counts can stop early.
        cost = 0.0
        for k in range(m):
            visits += n
            if _wrong(A, order[k], w):
                cost += costs[order[k]]
                order[k], order[k // 2] = order[k // 2], order[k]
                if cost >= best_cost:
                    break
        if cost < best_cost:
            best_cost = cost
            for j in range(n):
                best[j] = w[j]
    return count, row, best_cost
