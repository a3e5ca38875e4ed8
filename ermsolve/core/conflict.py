"""A conflict: rows that no halfspace gets all right."""

from dataclasses import dataclass
from fractions import Fraction

from ermsolve.basics.errors import RefutedClaim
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
        rows = list(self.rows)
        if len(rows) > len(problem.y):
            raise RefutedClaim("the conflict has more rows than the data")
        if not all(0 <= i < len(problem.y) for i in rows):
            raise RefutedClaim("the conflict names a row that the data does not have")
        problem.hypotheses.check_conflict(problem, self)
        return int(problem.weights[rows].min()) * problem.unit


def checked_plain_bound(problem: Problem, conflict: Conflict | None = None) -> int:
    """The cost that contradictory rows and a conflict force. Raises unless it is a conflict."""
    if conflict:
        conflict.bound(problem)
    return problem.hypotheses.plain_bound(problem, conflict)
