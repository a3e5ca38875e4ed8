"""The yes/no questions that a card may ask of one column."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.table import Levels
from ermsolve.hypotheses.parts import coordinate, spelled

Cuts: TypeAlias = int | str | tuple[float, ...]  # how many, "all", or which

MAX_POINTS = 10_000

_WORDS = {
    ">": "is above {}",
    "<=": "is {} or less",
    "=": "is {}",
    "!=": "is not {}",
    "missing": "is missing",
    "present": "is present",
}


@dataclass(frozen=True)
class Question:
    """A test of one column. A missing value answers no to every test but "missing"."""

    column: str
    test: str
    value: Any = None  # a float for > and <=, and text for = and !=

    def __post_init__(self) -> None:
        if self.test not in _WORDS or not isinstance(self.column, str):
            raise InputError(f"an item has a column's name, and a test among {', '.join(_WORDS)}")
        if (self.value is None) != (self.test in ("missing", "present")):
            raise InputError("an item has a value, unless its test is missing or present")
        if self.value is not None:
            read = coordinate if self.test in (">", "<=") else str
            object.__setattr__(self, "value", read(self.value))

    @property
    def spelled_value(self) -> str | None:
        return spelled(self.value) if isinstance(self.value, float) else self.value

    def __str__(self) -> str:
        return f"{self.column} {_WORDS[self.test].format(self.spelled_value)}"

    def answers(self, values: Floats, levels: Levels) -> NDArray[np.bool_]:
        """For each value of the column, whether the answer is yes."""
        if self.test in (">", "<="):
            if levels:
                raise InputError(
                    f"the card compares {self.column!r} with a number, but that column holds "
                    f"text, such as {levels[-1][:40]!r}; write a missing value as None or NaN"
                )
            return values > self.value if self.test == ">" else values <= self.value
        if self.value is None:
            return np.isnan(values) == (self.test == "missing")
        equal = values == self._code(levels)
        return equal if self.test == "=" else ~equal & ~np.isnan(values)

    def _code(self, levels: Levels) -> float:
        with suppress(ValueError):
            if levels is not None:
                return levels.index(self.value)
            # Of the values 1, 2 and "more", other rows may hold only the numbers.
            return float({"true": 1, "false": 0}.get(self.value.lower(), self.value))
        return math.nan


@dataclass(frozen=True)
class Item(Question):
    """A question, and the points for a yes."""

    points: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("an item's points", self.points, -MAX_POINTS, MAX_POINTS)
        object.__setattr__(self, "points", int(self.points))


def cuts_of(values: Floats, cuts: Cuts) -> Sequence[float]:
    """The rising cuts of a numeric column."""
    if isinstance(cuts, tuple):
        return cuts
    distinct, copies = np.unique(values[~np.isnan(values)], return_counts=True)
    if isinstance(cuts, str) or len(distinct) <= cuts + 1:
        return distinct[:-1].tolist()
    # With few copies of each value, a column of mostly zeros still gets several cuts.
    kept = np.repeat(distinct, np.minimum(copies, -(-copies.sum() // (cuts + 1))))
    chosen = np.unique(kept[np.arange(1, cuts + 1) * len(kept) // (cuts + 1)])
    return chosen[chosen < distinct[-1]].tolist()


def short_cut(cut: float, values: Floats) -> float:
    """The roundest number that splits these values as the cut does."""
    low, high = exact.rational(cut), exact.rational(values[values > cut].min())
    step = Fraction(10) ** (exact.exponent(max(abs(low), abs(high))) + 1)
    while True:  # ends at the cut's own last digit, if not before
        rounded = math.ceil(low / step) * step
        if rounded < high and float(rounded) < float(high):
            return float(rounded)
        step /= 10
