"""A rule as a sum of terms, which is all that a query, a spreadsheet or a page needs of it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple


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
        """Every sum of some of its points, rising."""
        sums = {0}
        for term in self.terms:
            sums |= {total + int(term.weight) for total in sums}
        return sorted(sums)
