"""The finite class of halfspaces whose coefficients lie on a grid in the unit ball."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.textbook import DIRECT
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem

FINEST = 1e-6  # keeps the squared norm, counted in steps, far inside int64


@dataclass(frozen=True)
class GridHalfspaces(HypothesisClass):
    """The rules w·x + b > 0 in which (w, b) has norm at most 1 and is made of multiples of `step`.

    Parameters
    ----------
    step : number
        From 1e-6 to 1.
    bias : bool
        False fixes b = 0.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("and", hypotheses=ermsolve.GridHalfspaces(0.1))).mistakes
    0
    """

    name: ClassVar[str] = "grid"
    member: ClassVar[type[Hypothesis]] = Halfspace
    solvers: ClassVar = DIRECT
    no_ambiguity: ClassVar = "has no method for a grid; use Halfspaces(integer_weights=K)"

    step: Fraction
    bias: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        try:
            # A decimal goes through a float, so that a huge exponent is never expanded.
            step = exact.rational(self.step if "/" in str(self.step) else float(self.step))
        except (TypeError, ValueError, ArithmeticError):
            step = Fraction(0)
        if not exact.rational(FINEST) <= step <= 1:
            raise InputError(f"step must be a number from {FINEST:g} to 1, not {self.step!r}")
        object.__setattr__(self, "step", step)
        object.__setattr__(self, "bias", bool(self.bias))

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        zeros = (Fraction(0),) * problem.X.shape[1]
        return [Halfspace(zeros, k * self.step) for k in ((1, -1) if self.bias else (0,))]

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        if type(hypothesis) is not Halfspace or len(hypothesis.weights) != X.shape[1]:
            return "it is no halfspace over these features"
        if hypothesis.bias and not self.bias:
            return "its bias is not zero"
        v = (*hypothesis.weights, hypothesis.bias)
        if any(c % self.step for c in v):
            return f"its coefficients are not multiples of {exact.spell(self.step)}"
        return "its norm is above 1" if sum(c * c for c in v) > 1 else None

    def size(self, d: int) -> int:
        return (2 * math.floor(1 / self.step) + 1) ** (d + self.bias)

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return d + self.bias, False  # a coarse grid shatters fewer points than all halfspaces do

    def noun(self) -> str:
        return f"halfspace on the grid of step {exact.spell(self.step)}"

    def to_json(self) -> dict[str, Any]:
        return {"step": exact.spell(self.step), "bias": self.bias}
