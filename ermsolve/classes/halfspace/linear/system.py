"""A halfspace problem as a well-scaled homogeneous system: make A·v > 0 in the most rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.abandon import pausing
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.polynomial import Polynomials
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.equal import Rows
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem


@dataclass(frozen=True, eq=False)
class System:
    """The distinct rows yᵢ(xᵢ, 1), in a basis in which their entries are about 1.

    The weights (w, b) = Σ vₖ basis[k] cost `certain` plus the weights of the rows with A·v ≤ 0,
    as long as they keep the cancelled rows off the boundary, and never less.
    """

    problem: Problem
    kind: LinearClass
    A: Floats  # (m, n); the last column is the bias, if the class has one
    error: Floats  # (m, n); the exact entries are within this of A
    weights: Integers  # (m,); in the problem's units
    certain: int  # the cost that no halfspace avoids
    rows: Rows  # (m,); the first row of the problem with each point and label
    cap_counts: NDArray[np.int64]  # (m, k); what a mistake on a row counts towards each cap
    cap_limits: NDArray[np.int64]  # (k,); with 0, the rows that count must all be right
    X: Lifted  # (m, d); their lifted features
    basis: tuple[Mapping[int, Fraction], ...]  # n sparse vectors; index d is the bias
    signs: Signs  # (n,); 1 where v must be ≥ 0, -1 where it must be ≤ 0, else 0
    group: int = 1  # so many rows in turn have one weight, and count as one mistake

    @property
    def y(self) -> Signs:
        return self.problem.y[self.rows]

    def coefficients(self, v: Iterable[Any]) -> list[Fraction]:
        """(w, b) in the user's units. Floats in v count at their binary value."""
        total = [Fraction(0)] * (self.X.shape[1] + 1)
        for value, vector in zip(v, self.basis, strict=True):
            if not value:
                continue
            factor = Fraction(value.item() if isinstance(value, np.generic) else value)
            for j, entry in vector.items():
                total[j] += factor * entry
        return total

    def hypothesis(self, v: Iterable[Any]) -> Halfspace:
        *w, b = self.coefficients(v)
        return self.kind.build(w, b)

    def member(self, v: Iterable[Any]) -> Hypothesis:
        """What a search offers for v."""
        return self.hypothesis(v)

    def exact(self, rows: Sequence[int] | Rows) -> Integers:
        """These rows of A, exactly, as Python integers: all times one positive number."""
        X, d = self.X[rows], self.X.shape[1]
        columns = {j: exact.integer_column(X[:, j]) for j in set().union(*self.basis) - {d}}
        columns[d] = np.ones(len(X), object), 1
        entries = [(k, j, c) for k, vector in enumerate(self.basis) for j, c in vector.items()]
        factors, _ = exact.whole(c / columns[j][1] for _, j, c in entries)
        result = np.zeros((len(X), len(self.basis)), object)
        for (k, j, _), factor in pausing(zip(entries, factors, strict=True)):
            result[:, k] += columns[j][0] * factor
        return result * self.problem.y[self.rows[rows], None].astype(object)


def linear_class(problem: Problem) -> LinearClass:
    """The class of a problem that a halfspace solver has taken."""
    assert isinstance(problem.hypotheses, LinearClass)
    return problem.hypotheses


def lifted_width(problem: Problem) -> int:
    """How many weights a member has."""
    kind = problem.hypotheses
    return len(kind.terms(problem.X)) if isinstance(kind, Polynomials) else problem.X.shape[1]


def feature_choice(problem: Problem) -> tuple[set[int], int]:
    """The columns that are in every choice of features, and how many a choice has in all."""
    return linear_class(problem).choice(problem.features, lifted_width(problem))


def weight_signs(problem: Problem) -> list[int | None]:
    """For each weight, 1 if it must be ≥ 0, -1 if ≤ 0, None if both, and 0 if it is free."""
    up, down = linear_class(problem).signed_columns(problem.features)
    signs: list[int | None] = [0] * lifted_width(problem)
    for j in up | down:
        signs[j] = (j in up) - (j in down) or None
    return signs


def sign_rows(signs: Signs) -> Signs:
    """A row for each fixed sign, whose product with v must be ≥ 0."""
    return signs * (np.flatnonzero(signs)[:, None] == np.arange(len(signs)))
