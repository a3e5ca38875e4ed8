"""Closed axis-aligned boxes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.textbook import DIRECT, RegionClass
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.parts import coordinate, feature_name, sides_of, spelled


@dataclass(frozen=True)
class Box(Hypothesis):
    """The rule lower ≤ x ≤ upper in every feature. Without bounds it is the empty box."""

    name: ClassVar[str] = "box"

    lower: tuple[float, ...] = ()
    upper: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", tuple(map(coordinate, self.lower)))
        object.__setattr__(self, "upper", tuple(map(coordinate, self.upper)))
        sizes = {len(self.lower), len(self.upper), len(self.features) or len(self.lower)}
        if (self.lower or self.upper) and len(sizes) > 1:
            raise InputError("a box needs one lower and one upper bound for each feature")

    def sides(self, X: Floats) -> Signs:
        if not self.lower:
            return np.full(len(X), -1, np.int8)
        return sides_of(((self.lower <= X) & (self.upper >= X)).all(axis=1))

    def used(self) -> list[int]:
        return list(range(len(self.lower)))

    def condition(self) -> str:
        ranges = []
        for j, (low, high) in enumerate(zip(self.lower, self.upper, strict=True)):
            column = self.column(feature_name(self, j))
            ranges.append(f"{column.spell(low)} ≤ {column.name} ≤ {column.spell(high)}")
        return " and ".join(ranges) or "false"

    def to_json(self) -> dict[str, Any]:
        return {"lower": list(map(spelled, self.lower)), "upper": list(map(spelled, self.upper))}


@dataclass(frozen=True, kw_only=True)
class Boxes(RegionClass):
    """Closed axis-aligned boxes with the positive label inside, and the empty box.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("xor", hypotheses=ermsolve.Boxes())).mistakes
    1
    """

    name: ClassVar[str] = "box"
    member: ClassVar[type[Hypothesis]] = Box
    solvers: ClassVar = DIRECT
    formulations: ClassVar = {"milp": f"{__package__}.formulations:box"}

    def around(self, points: Floats) -> Box:
        return Box(tuple(points.min(axis=0)), tuple(points.max(axis=0))) if len(points) else Box()

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return 2 * d, True
