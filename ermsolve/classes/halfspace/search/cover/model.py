"""The covering model that all nodes of one search share, and the state of a node."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.cover.check import Checker

FREE, FORCED, DROPPED = 0, 1, 2
UNCHECKED, PROVEN, REJECTED = 0, 1, 2

_PERTURBATION = 1e-7  # of the capacities, so that the simplex method does not cycle
_NEGLIGIBLE = 1e-100  # smaller weights count as 0 and shorter rows stay short, clear of underflow
_RIDGE = 1e-6  # directions thinner than this are not scaled up, since they may be rounding noise
_SAMPLE = 2000  # rows that give the shape of the data


@dataclass(frozen=True, eq=False)
class Node:
    """The halfspaces that are right on the forced rows and wrong on the dropped ones."""

    bound: int  # none of them costs less
    state: NDArray[np.int8]  # FREE, FORCED or DROPPED for each row
    cuts: Integers  # conflicts, as padded lists of inequalities; the basic ones come first
    status: NDArray[np.int8]  # UNCHECKED, PROVEN or REJECTED for each
    tight: Integers  # the rows of the basis

    @classmethod
    def root(cls, system: System) -> "Node":
        counts = len(system.A) // system.group, int(np.count_nonzero(system.signs)) + 1
        state = np.repeat(np.array([FREE, FORCED], np.int8), counts)
        cuts = np.empty((0, system.A.shape[1] + 1), np.uint32)
        return cls(system.certain, state, cuts, np.empty(0, np.int8), np.empty(0, np.int64))


class Model:
    """The system's m rows, then rows that are always forced: the fixed signs, and the padding.

    A row is a group of the system's inequalities: just one, unless there are several labels.
    """

    def __init__(self, system: System, seed: int) -> None:
        self.system, self.checker = system, Checker(system)
        self.costs = system.weights[:: system.group]
        self.m, self.width = len(self.costs), system.A.shape[1] + 1
        self.padding = len(self.checker.A)
        rest = self.m + np.arange(self.padding + 1 - len(system.A))
        self.owner = np.append(np.arange(self.m).repeat(system.group), rest).astype(np.uint32)
        self.unit = int(system.weights.max())  # the cost that a weight of 1 stands for
        self.weights = np.ones(self.m + len(rest))
        self.weights[: self.m] = self.costs / self.unit
        self.weights[self.weights < _NEGLIGIBLE] = 0
        noise = np.random.default_rng(seed).uniform(0, _PERTURBATION, len(self.weights))
        self.capacity = self.weights * (1 - noise)
        self.equations = np.vstack([_whitened(self.checker.A).T, np.ones(self.padding)])

    def members(self, cuts: Integers) -> Integers:
        """The rows of each conflict, padded. One with several inequalities in it counts once."""
        if self.system.group == 1:
            return cuts
        rows = np.sort(self.owner[cuts], axis=1)
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = self.owner[-1]
        return rows


def _whitened(A: Floats) -> Floats:
    """Unit rows in a whitened basis. They have the same conflicts."""
    sample = A[:: 1 + len(A) // _SAMPLE]
    typical = np.array([np.median(np.abs(c[c != 0])) if c.any() else 1 for c in sample.T])
    typical = np.maximum(typical, _NEGLIGIBLE)
    ridge = _RIDGE * np.eye(A.shape[1])
    triangle = np.linalg.qr(np.vstack([_unit_rows(sample / typical), ridge]), mode="r")
    return _unit_rows(A @ (np.linalg.inv(triangle) / typical[:, None]))


def _unit_rows(A: Floats) -> Floats:
    return A / np.maximum(np.linalg.norm(A, axis=1, keepdims=True), _NEGLIGIBLE)
