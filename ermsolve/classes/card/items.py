"""The yes/no questions that a card may ask of one column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.core.parts import coordinate, spelled
from ermsolve.tables.column import Column
from ermsolve.tables.table import Levels, Table

MAX_POINTS = 10_000

_OPPOSITE = {">": "<=", "=": "!=", "missing": "present"}
_OPPOSITE |= {opposite: test for test, opposite in _OPPOSITE.items()}

_WORDS = {  # those for > and <= depend on the column
    "=": "is {}",
    "!=": "is not {}",
    "missing": "is missing",
    "present": "is present",
}

# The usual spellings of each comparison, after "is": before the value, and after it.
_SPELLINGS = {
    ">=": (">=|≥|at least|on or after", r" or (?:more|above|over|higher|greater|later|older)|\+"),
    "<=": ("<=|≤|at most|up to|on or before", " or (?:less|below|under|lower|fewer|earlier)"),
    ">": (">|(?:above|over|after|(?:more|greater|higher|later) than) ", "(?!)"),
    "<": ("<(?!>)|(?:below|under|before|(?:less|fewer|lower|earlier) than) ", "(?!)"),
}
COMPARISON = {
    sign: re.compile(f"(?:{before}) ?(.+)|(.+)(?:{after})", re.I)
    for sign, (before, after) in _SPELLINGS.items()
}
BETWEEN = re.compile("between (.+) and (.+)", re.I)
COMPOUND = re.compile(r".+ (?:and|or) .+?(?: is | ?[<>=≤≥≠]).+", re.I)  # as in "male or age > 60"
# A category that a reader of the printed card could take for another question.
_RESERVED = re.compile(r"missing|null|present|not .*|[\"'“].*", re.I)
_MISLEADING = _RESERVED, BETWEEN, COMPOUND, *COMPARISON.values()


@dataclass(frozen=True)
class Question:
    """A test of one column. A missing value answers no to every test but "missing"."""

    column: str
    test: str
    value: Any = None  # a float for > and <=, and text for = and !=
    form: Column = field(
        default=Column(""), kw_only=True, compare=False, repr=False
    )  # for printing

    def __post_init__(self) -> None:
        if self.test not in _OPPOSITE or not isinstance(self.column, str):
            raise InputError(
                f"an item has a column's name, and a test among {', '.join(_OPPOSITE)}"
            )
        if (self.value is None) != (self.test in ("missing", "present")):
            raise InputError("an item has a value, unless its test is missing or present")
        if self.value is not None:
            read = coordinate if self.test in (">", "<=") else str
            object.__setattr__(self, "value", read(self.value))

    @property
    def spelled_value(self) -> str | None:
        return spelled(self.value) if isinstance(self.value, float) else self.value

    def __str__(self) -> str:
        if self.test in (">", "<="):
            return f"{self.column} {self.form.phrase(self.test, self.value)}"
        quote = '"' * any(pattern.fullmatch(self.value or "") for pattern in _MISLEADING)
        return f"{self.column} {_WORDS[self.test].format(f'{quote}{self.value}{quote}')}"

    def opposite(self) -> "Question":
        """The question that every value but a missing one answers the other way."""
        return replace(self, test=_OPPOSITE[self.test])

    def worth(self, points: int) -> "Item":
        return Item(self.column, self.test, self.value, points, form=self.form)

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
        equal = values == (levels.index(self.value) if levels and self.value in levels else np.nan)
        return equal if self.test == "=" else ~equal & ~np.isnan(values)


@dataclass(frozen=True)
class Item(Question):
    """A question, and the points for a yes."""

    points: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("an item's points", self.points, -MAX_POINTS, MAX_POINTS)
        object.__setattr__(self, "points", int(self.points))


def unmatched(
    items: Sequence[Item], asked: Sequence[tuple[Question, int]], table: Table
) -> str | None:
    """Say why the items about one column do not each stand for a question of their own."""
    values, levels = table.column(items[0].column)
    values = np.unique(values)
    if not levels:
        # Two comparisons agree on all values if they do at the ends and on either side of a cut.
        cuts = [item.value for item in items if item.test in (">", "<=")]
        above = np.searchsorted(values, cuts, "right")
        if len(cuts) == sum(item.value is not None for item in items):
            last = len(values) - 1  # NaN sorts last
            values = values[np.r_[0, above - 1, above, last - 1, last].clip(0, last)]
    answers = np.array([question.answers(values, levels) for question, _ in asked], bool)
    signs, options = np.array([sign for _, sign in asked]), []
    for item in items:
        if levels and item.test in (">", "<="):
            return f"'{item}' compares text with a number"
        agrees = answers.reshape(-1, len(values)) == item.answers(values, levels)
        # 1 for a question with the same answers, and -1 for its complement.
        alike = agrees.all(axis=1).astype(int) - ~agrees.any(axis=1)
        options.append(np.flatnonzero((alike != 0) & (alike * signs * item.points >= 0)).tolist())
        if not options[-1]:
            fault = "has the wrong sign" if alike.any() else "is none of the questions"
            return f"'{item}' {fault}"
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
