"""A conflict: rows that no halfspace gets all right."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import RefutedClaim
from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.classes.multiclass.rule import Multiclass
from ermsolve.core.problem import Problem


@dataclass(frozen=True)
class Conflict:
    """Rows and positive multipliers λ with Σ λᵢ yᵢ (xᵢ, 1) = 0.

    Then Σ λᵢ yᵢ (w·xᵢ + b) = 0 for every halfspace, so one of the rows is a mistake. Where a
    weight's sign is fixed, that column of the sum may have the opposite sign instead of zero.

    With `Multiclass`, each row has a multiplier λᵢₖ ≥ 0 for every label k in turn, and
    Σ λᵢₖ (e[yᵢ] - e[k]) ⊗ (xᵢ, 1) = 0. Then some row's label does not outscore some other.
    """

    rows: tuple[int, ...]
    multipliers: tuple[Fraction, ...]

    def bound(self, problem: Problem) -> Fraction:
        """Check the conflict, and return the loss that it forces."""
        kind, rows = problem.hypotheses, list(self.rows)
        if not isinstance(kind, LinearClass | Multiclass):
            raise RefutedClaim("a conflict speaks of halfspaces only")
        if len(rows) > len(problem.y):
            raise RefutedClaim("the conflict has more rows than the data")
        if not all(0 <= i < len(problem.y) for i in rows):
            raise RefutedClaim("the conflict names a row that the data does not have")
        if isinstance(kind, Multiclass):
            self._check_labels(problem, rows)
        else:
            self._check_sides(problem, kind, rows)
        return int(problem.weights[rows].min()) * problem.unit

    def _check_labels(self, problem: Problem, rows: list[int]) -> None:
        if not rows or len(rows) * len(problem.labels) != len(self.multipliers):
            raise RefutedClaim("a conflict needs a multiplier for each row and label")
        table = np.array(exact.whole(self.multipliers)[0], object).reshape(len(rows), -1)
        own = np.arange(len(rows)), problem.places[rows]
        if table.min() < 0 or table[own].any() or not table.any():
            raise RefutedClaim(
                "a conflict needs positive multipliers, on other labels than a row's"
            )
        table[own] = -table.sum(axis=1)
        columns = [exact.integer_column(column)[0] for column in problem.X[rows].T]
        if table.sum(axis=0).any() or (np.array(columns) @ table).any():
            raise RefutedClaim("the rows of the conflict do not cancel")

    def _check_sides(self, problem: Problem, kind: LinearClass, rows: list[int]) -> None:
        if not rows or len(rows) != len(self.multipliers) or min(self.multipliers) <= 0:
            raise RefutedClaim("a conflict needs a positive multiplier for each of its rows")
        # Whole numbers spare a gcd at each step, and positive scales change no sign.
        signed = np.array(exact.whole(self.multipliers)[0], object) * problem.y[rows].astype(object)
        up, down = kind.signed_columns(problem.features)
        for j, column in enumerate(kind.lift(problem.X[rows]).T):
            total = signed @ exact.integer_column(column)[0]
            if (total > 0 and j not in down) or (total < 0 and j not in up):
                raise RefutedClaim("the rows of the conflict do not cancel")
        if kind.bias and sum(signed):
            raise RefutedClaim("the labels of the conflict do not cancel")
