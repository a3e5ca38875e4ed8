"""Closed convex polygons in the plane."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import counted
from ermsolve.classes.textbook import DIRECT, RegionClass
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.parts import coordinate, feature_name, sides_of, spelled


@dataclass(frozen=True)
class Polygon(Hypothesis):
    """The convex hull of some points, edges included: it may be a segment, a point or empty.

    `vertices` keeps only the corners, anticlockwise.
    """

    name: ClassVar[str] = "polygon"

    vertices: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if len(self.features) not in (0, 2):
            raise InputError("a polygon has two features")
        points = np.array([(coordinate(x), coordinate(y)) for x, y in self.vertices])
        object.__setattr__(self, "vertices", _hull(points.reshape(-1, 2)))

    def sides(self, X: Floats) -> Signs:
        if not self.vertices:
            return np.full(len(X), -1, np.int8)
        # The bounding box gives a segment its ends.
        low, high = np.min(self.vertices, axis=0), np.max(self.vertices, axis=0)
        inside = ((low <= X) & (high >= X)).all(axis=1)
        corners = [tuple(map(exact.rational, vertex)) for vertex in self.vertices]
        for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1], strict=True):
            inside[inside] = exact.signs(X[inside], (y0 - y1, x1 - x0), x0 * y1 - x1 * y0) >= 0
        return sides_of(inside)

    def condition(self) -> str:
        corners = ", ".join(f"({spelled(x)}, {spelled(y)})" for x, y in self.vertices)
        point = f"({feature_name(self, 0)}, {feature_name(self, 1)})"
        return f"{point} is in the hull of {corners}" if corners else "false"

    def to_json(self) -> dict[str, Any]:
        return {"vertices": [list(map(spelled, vertex)) for vertex in self.vertices]}


@dataclass(frozen=True, kw_only=True)
class Polygons(RegionClass):
    """Closed convex polygons with any number of sides and the positive label inside.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("xor", hypotheses=ermsolve.Polygons())).mistakes
    0
    """

    name: ClassVar[str] = "polygon"
    member: ClassVar[type[Hypothesis]] = Polygon
    solvers: ClassVar = DIRECT

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:
        if len(features) != 2:
            raise InputError(
                f"polygons lie in the plane, but the data has {counted(len(features), 'feature')}; "
                "choose two, as with --features A,B"
            )

    def around(self, points: Floats) -> Polygon:
        return Polygon(_hull(points))

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return math.inf, True

    def noun(self) -> str:
        return "convex polygon"


def _hull(points: Floats) -> tuple[tuple[float, float], ...]:
    """The monotone chain, in integers."""
    points = _staircases(points[np.lexsort(points.T[::-1])])
    x, y = (exact.integer_column(column)[0].tolist() for column in points.T)

    def chain(order: Iterable[int]) -> list[int]:
        kept: list[int] = []
        for c in order:
            while len(kept) > 1:
                a, b = kept[-2:]
                if (x[b] - x[a]) * (y[c] - y[a]) > (y[b] - y[a]) * (x[c] - x[a]):
                    break
                kept.pop()
            kept.append(c)
        return kept

    order = range(len(points))
    corners = points[chain(order) + chain(reversed(order))].tolist()
    return tuple(dict.fromkeys((u, v) for u, v in corners))


def _staircases(points: Floats) -> Floats:
    """Of sorted points, the running maxima and minima from each end, which include all corners."""
    keep = np.zeros(len(points), bool)
    for direction in (1, -1):
        heights = points[::direction, 1]
        for extreme in (np.minimum, np.maximum):
            keep[::direction] |= heights == extreme.accumulate(heights)
    return points[keep]
