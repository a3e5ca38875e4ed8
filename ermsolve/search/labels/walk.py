"""The local search of halfspaces, on groups of inequalities that count as one mistake."""

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.hypotheses.base import Hypothesis
from ermsolve.hypotheses.multiclass import LinearMachine
from ermsolve.linear.kesler import Kesler, flattened
from ermsolve.runtime.run import Run
from ermsolve.search.local import Searcher
from ermsolve.search.local.annealing import Moves
from ermsolve.search.local.arrangement import Arrangement

_LOST = 0.3  # what an inequality is worth while another one of its group fails


class Groups(Arrangement):
    def __init__(self, system: Kesler, run: Run, rng: np.random.Generator) -> None:
        super().__init__(system, run, rng)
        self.labels = rng.standard_normal(system.group + 1)[system.source.places[system.origins]]
        self.labels = self.labels.repeat(system.group)

    def failing(self, v: Floats) -> Floats:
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
        factors = np.where(failing, 1, np.where(count, _LOST, 1)) / np.maximum(count, 1)
        return super()._slice(weights * factors.ravel(), v, size, moves)
