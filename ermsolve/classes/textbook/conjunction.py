"""Conjunctions of Boolean literals."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.textbook import DIRECT, RegionClass
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.parts import feature_name, sides_of, spelled


@dataclass(frozen=True)
class Conjunction(Hypothesis):
    """The rule that the features at the positions `ones` are 1, and those at `zeros` are 0.

    With no literal it is always true. With a position in both it is the empty hypothesis.
    """

    name: ClassVar[str] = "conjunction"

    ones: tuple[int, ...] = ()
    zeros: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for field in ("ones", "zeros"):
            positions = tuple(sorted(set(map(operator.index, getattr(self, field)))))
            if any(j < 0 or 0 < len(self.features) <= j for j in positions):
                raise InputError("a literal names a position at which there is no feature")
            object.__setattr__(self, field, positions)

    def sides(self, X: Floats) -> Signs:
        _check_bits(X, [feature_name(self, j) for j in range(X.shape[1])])
        return sides_of(X[:, self.ones].all(axis=1) & ~X[:, self.zeros].any(axis=1))

    def used(self) -> list[int]:
        return sorted({*self.ones, *self.zeros})

    def condition(self) -> str:
        if set(self.ones) & set(self.zeros):
            return "false"
        literals = sorted([*((j, "") for j in self.ones), *((j, "¬") for j in self.zeros)])
        return " ∧ ".join(sign + feature_name(self, j) for j, sign in literals) or "true"

    def to_json(self) -> dict[str, Any]:
        return {"ones": list(self.ones), "zeros": list(self.zeros)}


@dataclass(frozen=True, kw_only=True)
class Conjunctions(RegionClass):
    """Conjunctions of literals, negated or not, over features that are 0 or 1.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("and", hypotheses=ermsolve.Conjunctions())).mistakes
    0
    """

    name: ClassVar[str] = "conjunction"
    member: ClassVar[type[Hypothesis]] = Conjunction
    solvers: ClassVar = DIRECT
    formulations: ClassVar = {"milp": f"{__package__}.formulations:conjunction"}

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:
        _check_bits(X, features)

    def around(self, points: Floats) -> Conjunction:
        """Elimination: keep the literals that no point contradicts."""
        ones, zeros = (np.flatnonzero((points == bit).all(axis=0)).tolist() for bit in (1, 0))
        return Conjunction(tuple(ones), tuple(zeros))

    def size(self, d: int) -> int:
        return 3**d + 1

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return max(d, 2), True  # on one bit: x, ¬x, true and false


def _check_bits(X: Floats, features: Sequence[str]) -> None:
    if len(others := np.argwhere((X != 0) & (X != 1))):
        i, j = others[0]
        raise InputError(
            f"conjunctions need features that are 0 or 1, but {features[j]!r} has "
            f"{spelled(X[i, j])}; recode it, or use the class box"
        )
