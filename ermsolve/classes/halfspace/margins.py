"""The margin of a separable sample, and the perceptron's bound."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.core.problem import Problem, check_problem


@dataclass(frozen=True)
class Margins:
    """The widest margins of separable rows, to about seven digits.

    Attributes
    ----------
    distance : float
        From the widest separating hyperplane to the nearest row.
    gamma, radius : float
        The margin through the origin and the greatest norm of the rows (x, 1), as the perceptron
        sees them; of the rows x if the class has no bias.
    novikoff : float
        (radius / gamma)². The perceptron makes no more updates on those rows.
    """

    distance: float
    gamma: float
    radius: float
    novikoff: float

    def __str__(self) -> str:
        return (
            f"Margin: {self.distance:.4g} from the widest separator to the nearest row.\n"
            f"Perceptron: γ = {self.gamma:.4g} and R = {self.radius:.4g}, "
            f"so it makes at most (R/γ)² = {self.novikoff:.6g} updates."
        )


def margin(problem: Problem) -> Margins:
    """The margin γ of separable rows, and Novikoff's bound (R/γ)². Row weights are ignored.

    Examples
    --------
    >>> import ermsolve
    >>> round(ermsolve.theory.margin(ermsolve.Problem([[1], [3]], [0, 1])).distance, 3)
    1.0
    """
    from ermsolve.classes.halfspace.solvers.margin import Separator, max_margin

    check_problem("margin", problem)
    kind = problem.hypotheses
    if not isinstance(kind, LinearClass) or kind.restrictions():
        raise InputError("a margin needs halfspaces or polynomials, with no restriction but bias")
    plain = Problem(problem.X, problem.y, hypotheses=kind, positive=1)
    widest, through_origin = (max_margin(plain, bias_in_norm=way) for way in (False, True))
    if not (isinstance(widest, Separator) and isinstance(through_origin, Separator)):
        raise InputError(f"no {kind.noun()} separates the rows, so they have no margin")
    X, h = kind.lift(problem.X), through_origin.hypothesis
    # The bound is recomputed exactly from a separator, so it does not rest on the search.
    scores, scale = exact.scores(X, h.weights, h.bias)
    gamma2 = Fraction(np.abs(scores).min(), scale) ** 2 / sum(c * c for c in (*h.weights, h.bias))
    integers, scale = exact.integer_column(X.ravel())
    radius2 = Fraction((integers.reshape(X.shape) ** 2).sum(axis=1).max(), scale**2) + kind.bias
    gamma, radius = (float(exact.to_digits(square).sqrt()) for square in (gamma2, radius2))
    return Margins(widest.margin, gamma, radius, float(exact.to_digits(radius2 / gamma2)))
