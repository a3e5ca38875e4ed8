"""Kesler's construction: a row with one of k labels is k - 1 inequalities, and one mistake."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.linear.system import System
from ermsolve.classes.halfspace.rule import Halfspace, Halfspaces
from ermsolve.classes.halfspace.tidy import tidy
from ermsolve.classes.multiclass.rule import LinearMachine, Multiclass
from ermsolve.core.conflict import Conflict
from ermsolve.core.equal import Rows, distinct, equal_points
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run

MAX_ENTRIES = 20_000_000  # of the construction, which is dense and held several times
_MOST_TIDIED = 2_500_000  # entries


@dataclass(frozen=True, eq=False, kw_only=True)
class Kesler(System):
    """The system of `inequalities`, for the distinct rows that have a weight.

    Its `problem` has those inequalities as rows, and each has the whole weight of its group.
    """

    source: Problem
    origins: Rows  # for each group, a row of the source

    def member(self, v: Iterable[Any]) -> LinearMachine:
        return machine(self.hypothesis(v).weights, self.group + 1)

    def conflict(self, found: Conflict) -> Conflict:
        """A conflict of inequalities, as one of the source's rows."""
        k = self.group + 1
        table: dict[int, list[Fraction]] = {}
        others = other_labels(self.source.places[self.origins], k).ravel()
        for i, multiplier in zip(found.rows, found.multipliers, strict=True):
            row = int(self.origins[i // self.group])
            table.setdefault(row, [Fraction(0)] * k)[others[i]] = multiplier
        return Conflict(tuple(table), tuple(value for line in table.values() for value in line))


def kesler(problem: Problem) -> Kesler:
    (rows, weights), k, d = distinct_weighted(problem), len(problem.labels), len(problem.features)
    # Every label's weights get the basis in which the points alone are well scaled.
    points = independent(presolve(as_binary(problem.take(rows))))
    at = np.searchsorted(points.rows, equal_points(problem.X[rows]))
    differences, flat = contrasts(problem.places[rows], k)[..., 1:], inequalities(problem, rows)
    everyone = np.arange(len(flat.y))
    return Kesler(
        problem=flat,
        kind=Halfspaces(bias=False),
        A=kronecker(differences, points.A[at]),
        error=kronecker(np.abs(differences), points.error[at]),
        weights=weights.repeat(k - 1),
        certain=0,
        rows=everyone,
        cap_counts=np.zeros((len(everyone), 0), np.int64),
        cap_limits=np.zeros(0, np.int64),
        X=Lifted(Halfspaces(bias=False), flat.X, everyone),
        basis=tuple(
            {c * (d + 1) + j: entry for j, entry in vector.items()}
            for c in range(k - 1)
            for vector in points.basis
        ),
        signs=np.zeros((k - 1) * len(points.basis), np.int8),
        group=k - 1,
        source=problem,
        origins=rows,
    )


def entries(problem: Problem) -> int:
    """About the size of the construction."""
    return len(problem.y) * (len(problem.labels) - 1) ** 2 * (len(problem.features) + 1)


def distinct_weighted(problem: Problem) -> tuple[Rows, NDArray[Any]]:
    """The first row that has a weight for each point and label, and their total weights."""
    rows = np.flatnonzero(problem.weights)
    firsts, _, weights = distinct(problem.take(rows))
    return rows[firsts], weights


def minority_weight(problem: Problem) -> int:
    """A cost that no rule avoids: at each point, that of all labels but the heaviest."""
    rows, weights = distinct_weighted(problem)
    heaviest = np.zeros(len(rows), weights.dtype)
    np.maximum.at(heaviest, equal_points(problem.X[rows]), weights)
    return int(weights.sum() - heaviest.sum())


def other_labels(places: Rows, k: int) -> Rows:
    """The other k - 1 labels of each row, in order."""
    return np.arange(k - 1) + (np.arange(k - 1) >= places[:, None])


def contrasts(places: Rows, k: int) -> Floats:
    """e[own] - e[other] for each row and each other label."""
    axes = np.eye(k)
    return axes[places, None] - axes[other_labels(places, k)]


def kronecker(differences: Floats, points: Floats) -> Floats:
    """The Kronecker product of each of a row's contrasts with its point."""
    return (differences[..., None] * points[:, None, None]).reshape(
        -1, differences.shape[2] * points.shape[1]
    )


def inequalities(problem: Problem, rows: Rows, every_label: bool = False) -> Problem:
    """The rows that a halfspace through the origin must make positive to get these right.

    Only differences of scores count, so by default the first label scores 0 and has no columns.
    """
    points = np.column_stack([problem.X[rows], np.ones(len(rows))])
    Z = kronecker(
        contrasts(problem.places[rows], len(problem.labels))[..., 1 - every_label :], points
    )
    return Problem(Z, np.ones(len(Z), np.int8), hypotheses=Halfspaces(bias=False))


def machine(weights: Sequence[Fraction], k: int) -> LinearMachine:
    """The rule for such a halfspace's weights."""
    lines = np.array([[0] * (len(weights) // (k - 1)), *np.reshape(np.array(weights), (k - 1, -1))])
    return LinearMachine(tuple(lines[:, :-1]), tuple(lines[:, -1]))


def flattened(rule: LinearMachine) -> Halfspace:
    """The inverse of `machine`."""
    lines = np.column_stack([np.array(rule.weights), np.array(rule.biases)])
    return Halfspace(tuple((lines[1:] - lines[0]).ravel()))


def as_binary(problem: Problem, positive: Any = True) -> Problem:
    """The same rows and weights over halfspaces, with these rows positive."""
    other = copy.copy(problem)
    other.labels = other.codes = -1, 1
    other.y = np.where(np.broadcast_to(positive, problem.y.shape), 1, -1).astype(np.int8)
    return other.over(Halfspaces())


def tidied(_: Multiclass, problem: Problem, rule: LinearMachine, run: Run) -> LinearMachine:
    """Short, centred weights, through the inequalities of the rows that are right."""
    if not rule.used() or entries(problem) > _MOST_TIDIED:
        return rule
    rows = distinct_weighted(problem)[0]
    if not len(rows := rows[~problem.wrong(rule)[rows]]):
        return rule
    found = tidy(inequalities(problem, rows), flattened(rule), run)
    return machine(found.weights, len(problem.labels))
