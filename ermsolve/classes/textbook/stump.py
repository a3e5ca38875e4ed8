"""Decision stumps: one threshold on one feature."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.textbook import DIRECT
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.parts import coordinate, feature_name, sides_of, spelled
from ermsolve.core.problem import Problem


@dataclass(frozen=True)
class Stump(Hypothesis):
    """The rule x[position] > threshold, or x[position] ≤ threshold if not `above`."""

    name: ClassVar[str] = "stump"
    order_only: ClassVar[bool] = True

    position: int
    threshold: float
    above: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", operator.index(self.position))
        object.__setattr__(self, "threshold", coordinate(self.threshold))
        object.__setattr__(self, "above", bool(self.above))
        if self.position < 0 or 0 < len(self.features) <= self.position:
            raise InputError("the stump names a position at which there is no feature")

    def sides(self, X: Floats) -> Signs:
        return sides_of((X[:, self.position] > self.threshold) == self.above)

    def used(self) -> list[int]:
        return [self.position]

    def cuts(self, feature: str) -> Sequence[float]:
        return [self.threshold]

    def condition(self) -> str:
        name, cut = feature_name(self, self.position), self.threshold
        column = self.column(name)
        if column.kind != "number" or column.censored:
            cut = column.rounded_down(cut)
            return f"{name} {column.phrase('>' if self.above else '<=', cut)}"
        return f"{name} {'>' if self.above else '≤'} {column.spell(cut)}"

    def to_json(self) -> dict[str, Any]:
        return {
            "position": self.position,
            "threshold": spelled(self.threshold),
            "above": self.above,
        }


@dataclass(frozen=True, kw_only=True)
class Stumps(HypothesisClass):
    """One threshold on one feature, with the positive label on either side.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("iris-setosa", hypotheses=ermsolve.Stumps())).mistakes
    0
    """

    name: ClassVar[str] = "stump"
    member: ClassVar[type[Hypothesis]] = Stump
    solvers: ClassVar = DIRECT

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        return [Stump(0, problem.X[:, 0].max(), above) for above in (True, False)]

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        # A feature picks out two sets of each size at most, and the middle size has most sets.
        return next(m for m in count(1) if math.comb(m + 1, (m + 1) // 2) > 2 * d), True
