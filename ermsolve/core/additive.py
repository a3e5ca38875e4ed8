"""A rule as a sum of terms, which is all that a query, a spreadsheet or a page needs of it."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    "present": lambda *_: True,
}


class Term(NamedTuple):
    """`weight` if a column passes a test or, with the test "times", `weight` times its value.

    The tests are ">", "<=", "=", "!=", "missing" and "present".
    """

    column: str
    test: str
    value: Any
    weight: Fraction | int
    words: str


@dataclass(frozen=True)
class Additive:
    """A row is positive if its terms and `constant` add up to more than `threshold`."""

    terms: tuple[Term, ...]
    threshold: Fraction
    constant: Fraction = Fraction(0)
    curve: tuple[Fraction, Fraction] | None = None  # the slope and intercept of a risk's logit
    points: bool = True  # whether the weights are points for answers, which a missing value has too

    @property
    def totals(self) -> list[int]:
        """Every total of points that a row can have, rising."""
        sums = {0}
        for column in {term.column for term in self.terms}:
            parts = _points([term for term in self.terms if term.column == column])
            sums = {total + part for total in sums for part in parts}
        return sorted(sums)


def _points(terms: list[Term]) -> set[int]:
    """What one column can give: at each value that is named, beyond those, and if it is missing."""
    values = {math.inf, *(term.value for term in terms if term.value is not None)}
    asked = [term for term in terms if term.test != "missing"]
    present = {sum(int(t.weight) for t in asked if _TESTS[t.test](x, t.value)) for x in values}
    return present | {sum(int(term.weight) for term in terms if term.test == "missing")}
