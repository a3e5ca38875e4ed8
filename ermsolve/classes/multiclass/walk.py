"""The local search of halfspaces, on groups of inequalities that count as one mistake."""

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.search.local import Searcher
from ermsolve.classes.halfspace.search.local.annealing import Moves, anneal
from ermsolve.classes.halfspace.search.local.arrangement import Arrangement
from ermsolve.classes.halfspace.search.local.smooth import unit, whitening
from ermsolve.classes.multiclass.kesler import Kesler, flattened, other_labels
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.equal import Rows
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.runtime.run import Run

_FOCUSED = 0.9  # the share of the slices that move only a few labels
_MAX_ROWS = 3000  # of such a slice; among more, a band around the boundaries saves more
_DISCOUNT = 0.3  # what an inequality is worth while another one of its group fails


class Groups(Arrangement):
    def __init__(self, system: Kesler, run: Run, rng: np.random.Generator) -> None:
        super().__init__(system, run, rng)
        k, places = system.group + 1, system.source.places[system.origins]
        # The two labels that each inequality compares.
        self.pairs = np.column_stack([places.repeat(k - 1), other_labels(places, k).ravel()])
        self.labels = rng.integers(-1, 2, k, np.int8)[self.pairs[:, 0]]  # for `_fresh`
        # For each label, the directions that change its score alone.
        blocks = np.linalg.inv(self.basis).T.reshape(k - 1, -1, len(self.basis))
        self.directions = np.concatenate([-blocks.sum(axis=0, keepdims=True), blocks])

    def failing(self, v: Floats) -> NDArray[np.bool_]:
        return (self.rows @ v <= 0).reshape(-1, self.system.group)

    def cost(self, v: Floats) -> float:
        return int(self.system.weights[:: self.system.group] @ self.failing(v).any(axis=1))

    def locate(self, hypothesis: Hypothesis, rng: np.random.Generator) -> Floats:
        assert isinstance(hypothesis, LinearMachine)
        return super().locate(flattened(hypothesis), rng)


class GroupSearcher(Searcher):
    """A walk counts inequalities, so before each slice those of wrong rows share their weight."""

    planes: Groups
    arrangement = Groups

    def _slice(self, weights: Floats, v: Floats, size: int, moves: Moves) -> tuple[Floats, Floats]:
        failing = self.planes.failing(v)
        count = failing.sum(axis=1, keepdims=True)
        factors = np.where(failing, 1, np.where(count, _DISCOUNT, 1)) / np.maximum(count, 1)
        weights, pairs = weights * factors.ravel(), self.planes.pairs
        if failing.any() and self.rng.random() < _FOCUSED:
            drawn = self.rng.choice(np.flatnonzero(failing), self.rng.integers(1, 3))
            moving = np.unique(pairs[drawn])
            rows = np.flatnonzero(np.isin(pairs, moving).any(axis=1))
            if len(moving) < failing.shape[1] and len(rows) <= _MAX_ROWS:
                return self._focused(moving, rows, weights[rows], v, moves)
        return super()._slice(weights, v, size, moves)

    def _focused(
        self, moving: Rows, rows: Rows, weights: Floats, v: Floats, moves: Moves
    ) -> tuple[Floats, Floats]:
        """A walk in which the other labels' scores only change by a common factor."""
        span = np.linalg.qr(np.vstack([v, *self.planes.directions[moving]]).T)[0]
        basis = whitening(A := self.planes.rows[rows] @ span, self.run)
        start, steps = unit(np.linalg.solve(basis, v @ span)), 20 * len(basis)
        self.work += 1000 + steps * (2 + A.size / 2000)
        last, best = anneal(unit(A @ basis), weights, start, steps, 2.0, moves, self.rng)
        return unit(span @ basis @ last), unit(span @ basis @ best)
