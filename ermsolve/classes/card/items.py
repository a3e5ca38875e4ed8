"""The yes/no questions that a card may ask of one column."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.core.parts import coordinate, spelled
from ermsolve.tables.table import Levels, Table

MAX_POINTS = 10_000

OPPOSITE = {">": "<=", "=": "!=", "missing": "present"}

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


def turned_back(items: list[Item], most: int) -> list[Item] | None:
    """The same rule on one column without ≤ and ≠, if its item about gaps can make up for them."""
    back = {opposite: test for test, opposite in OPPOSITE.items()}
    gaps = [item for item in items if item.value is None]
    if len(gaps) != 1:
        return None
    worth = sum(
        -i.points if i.test in back else i.points for i in items if i.test not in (">", "=")
    )
    if not 0 < abs(worth) <= most:
        return None
    others = [item for item in items if item.value is not None]
    plain = [
        replace(i, test=back[i.test], points=-i.points) if i.test in back else i for i in others
    ]
    return [*plain, Item(items[0].column, "missing", points=worth)]


def unmatched(items: list[Item], asked: list[tuple[Question, int]], table: Table) -> str | None:
    """Say why the items about one column do not each stand for a question of their own."""
    values, levels = table.column(items[0].column)
    values = np.unique(values)
    answers = [question.answers(values, levels) for question, _ in asked]
    options = []
    for item in items:
        if levels and item.test in (">", "<="):
            return f"'{item}' compares text with a number"
        own = item.answers(values, levels)
        alike = [
            (k, way)
            for k, theirs in enumerate(answers)
            for way in (1, -1)
            if (own == (theirs if way > 0 else ~theirs)).all()
        ]
        options.append([k for k, way in alike if way * item.points * asked[k][1] >= 0])
        if not options[-1]:
            return f"'{item}' " + ("has the wrong sign" if alike else "is none of the questions")
    owners: dict[int, int] = {}

    def place(i: int, tried: set[int]) -> bool:  # an augmenting path of a bipartite matching
        for k in options[i]:
            if k not in tried:
                tried.add(k)
                if k not in owners or place(owners[k], tried):
                    owners[k] = i
                    return True
        return False

    return None if all(place(i, set()) for i in range(len(items))) else "it asks a question twice"
