"""Points cards: a few yes/no questions, whole points for each, and a threshold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import compress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import counted
from ermsolve.classes.card.base import PointSystems, Signed
from ermsolve.classes.card.flags import FLAGS
from ermsolve.classes.card.items import Item
from ermsolve.core.additive import Additive, Term
from ermsolve.core.caps import Cap, Limit, checked_limit, side_caps
from ermsolve.core.flags import CAPS
from ermsolve.core.groups import checked_group_caps
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import OMIT_DEFAULT, stored_fields
from ermsolve.core.parts import sides_of
from ermsolve.core.problem import Problem
from ermsolve.tables.column import Column
from ermsolve.tables.table import Table

QUESTION_SET = 2  # stored with the class; files without it are for `FormerCards`
FORMER = "from the fewer questions of an earlier version"
_OTHER_LABEL = {
    case(yes): case(no)
    for yes, no in (("1", "0"), ("yes", "no"), ("true", "false"))
    for case in (str.lower, str.title, str.upper)
}


def other_label(positive: str) -> str | None:
    """The negative label of a card that does not name one."""
    return _OTHER_LABEL.get(positive)


@dataclass(frozen=True)
class Card(Hypothesis):
    """The rule that the points of the items answered yes add up to more than `threshold`."""

    name: ClassVar[str] = "card"
    scene: ClassVar[str] = f"{__package__}.picture:CardScene"
    order_only: ClassVar[bool] = True

    items: tuple[Item, ...] = ()
    threshold: Fraction = Fraction(1, 2)

    def __post_init__(self) -> None:
        described = (replace(item, form=self.column(item.column)) for item in self.items)
        object.__setattr__(self, "items", tuple(described if self.schema else self.items))
        object.__setattr__(self, "threshold", exact.rational(self.threshold))
        if self.features and any(item.column not in self.features for item in self.items):
            raise InputError("an item names a column that is not among the features")

    @property
    def least(self) -> int:
        """The least total of a positive row."""
        return math.floor(self.threshold) + 1

    def used(self) -> list[int]:
        return sorted({self.features.index(item.column) for item in self.items})

    def cuts(self, feature: str) -> Sequence[float]:
        return [i.value for i in self.items if i.column == feature and i.test in (">", "<=")]

    def implied_schema(self) -> tuple[Column, ...]:
        def implied(name: str) -> Column:
            own = [item for item in self.items if item.column == name]
            if not own or self.cuts(name):
                return Column(name)
            values = dict.fromkeys(item.value for item in own if item.value is not None)
            return Column(name, "category", values=tuple(values), keep_case=True)

        return tuple(map(implied, self.features))

    def totals(self, X: Any) -> NDArray[np.int64]:
        """The total of each row of X, which is read as in `predict`."""
        return self.sums(self.matched(X))

    def sums(self, table: Table) -> NDArray[np.int64]:
        """The totals of a table as `sides` takes it."""
        totals = np.zeros(len(table), np.int64)
        for item in self.items:
            totals += item.points * item.answers(*table.column(item.column))
        return totals

    def sides(self, X: Any) -> Signs:
        return sides_of(self.sums(X) >= self.least)

    def decision_scores(self, X: Any) -> Floats:
        return self.sums(X).astype(np.float64) - float(self.threshold)

    def outputs(self, X: Any) -> dict[str, NDArray[Any]]:
        return {"total": self.sums(X)}

    def reasons(self, X: Any) -> list[list[tuple[str, int]]]:
        table, items = self.matched(X), sorted(self.items, key=lambda item: -item.points)
        answers = np.zeros((len(table), len(items)), bool)
        for j, item in enumerate(items):
            answers[:, j] = item.answers(*table.column(item.column))
        worded = [(str(item), item.points) for item in items]
        return [list(compress(worded, row)) for row in answers.tolist()]

    def with_cut_off(self, total: int) -> Self:
        totals = self.additive().totals
        if not (isinstance(total, Integral) and totals[0] < total <= totals[-1]):
            raise InputError(
                f"the totals run from {totals[0]} to {totals[-1]}, so the cut-off is a whole "
                f"number above {totals[0]} and up to {totals[-1]}, not {total!r}"
            )
        return replace(self, threshold=int(total) - Fraction(1, 2))

    def additive(self) -> Additive:
        terms = (Term(i.column, i.test, i.value, i.points, str(i)) for i in self.items)
        return Additive(tuple(terms), self.threshold)

    @staticmethod
    def view(table: Table) -> Table:
        return table

    def condition(self) -> str:
        terms = " ".join(f"{item.points:+} [{item}]" for item in self.items)
        return f"{terms.removeprefix('+') or 0} ≥ {self.least}"

    def to_json(self) -> dict[str, Any]:
        items = [
            {"column": item.column, "test": item.test}
            | ({} if item.value is None else {"value": item.spelled_value})
            | {"points": item.points}
            for item in self.items
        ]
        return {"threshold": exact.spell(self.threshold), "items": items}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(tuple(Item(**item) for item in data["items"]), data["threshold"])


@dataclass(frozen=True, kw_only=True)
class Cards(PointSystems):
    """Points cards over a table as it is, with its categorical columns and missing values.

    The questions are "x > c" for each cut of a numeric column, and "x = v" for each value of a
    categorical one. A column with a missing value also has "x <= c" or "x != v", and
    "x is missing". Columns are given by name or position.

    Parameters
    ----------
    items : int
        At most this many questions are on the card.
    points : int
        Each is worth a whole number from -points to points.
    cuts : int, "all", or dict
        The cuts of a numeric column: so many quantiles, or every value. A dict gives a column
        either of these, or a list of its own cuts; the key "*" stands for the other columns.
    item_cost : number
        What each item adds to the loss: it must save more than this to earn its place.
    require : sequence of columns
        Each has an item on the card.
    per_column : int, optional
        At most this many items are about any one column.
    nonnegative, nonpositive : sequence of columns
        No item lowers, or none raises, the total as the column's value rises. For a categorical
        column, name a value: with "smoker=yes", no item scores it below, or above, another value.
    max_false_positives, max_false_negatives : int or str, optional
        At most this many negative, or positive, training rows are mistakes; or a rate, as "10%".
    group_caps : sequence of (column, value, kind, most)
        Among the rows with this value in this column, at most so many "mistakes",
        "false_positives" or "false_negatives": `[("sex", "female", "false_negatives", 2)]`.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("penguins", hypotheses=ermsolve.Cards(items=2))).mistakes
    49
    """

    name: ClassVar[str] = "card"
    member: ClassVar[type[Hypothesis]] = Card
    solvers: ClassVar = dict.fromkeys(("auto", "cards"), f"{__package__}.solver:CardSearch")
    kernels: ClassVar = (f"{__package__}.solver:_compile",)
    formulations: ClassVar = {"milp": f"{__package__}.milp:formulate"}
    flags: ClassVar = FLAGS | CAPS
    size_words: ClassVar = "card", "items"
    typed: ClassVar = f"{__package__}.typed:read_card"
    check_bound = deferred(f"{__package__}.check:check_bound")
    tally = deferred(f"{__package__}.tally:tally")
    consistent = deferred(f"{__package__}.tally:consistent")
    describe = deferred(f"{__package__}.tally:describe")

    max_false_positives: Limit | None = None
    max_false_negatives: Limit | None = None
    group_caps: Sequence[Any] = field(default=(), metadata=OMIT_DEFAULT)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "group_caps", checked_group_caps(self.group_caps))
        for name in ("max_false_positives", "max_false_negatives"):
            if (limit := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_limit(name, limit))

    @property
    def restricted(self) -> bool:
        capped = {self.max_false_positives, self.max_false_negatives} != {None}
        return super().restricted or capped or bool(self.group_caps)

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        items = self.required_items(problem.table)
        return [Card(items, side * (len(items) + Fraction(1, 2))) for side in (1, -1)]

    def violation(self, hypothesis: Hypothesis, X: Any, y: Signs) -> str | None:
        if type(hypothesis) is not Card:
            return "it is no card"
        return self.items_violation(hypothesis.items, X)

    def rival_search(self, problem: Problem) -> str:
        return f"{__package__}.rivals:CardRivals"

    def caps(self, y: Signs) -> list[Cap]:
        return side_caps(y, self.max_false_positives, self.max_false_negatives)

    def noun(self) -> str:
        words = f"card of up to {counted(self.items, 'item')}"
        return f"{words} within the restrictions" if self.restricted else words

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"question_set": QUESTION_SET}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Cards":
        options = dict(data)
        if "question_set" not in options:
            return FormerCards(**options)
        if options.pop("question_set") != QUESTION_SET:
            raise ValueError("it has the questions of a later version of ermsolve")
        return cls(**options)

    def former(self) -> "Cards":
        return FormerCards(**stored_fields(self))

    def exceeds_former(self, problem: Problem) -> bool:
        return self.ask(problem.table) != self.former().ask(problem.table)


class FormerCards(Cards):
    """The class of results that were stored before ≤ and ≠ were questions of their own.

    It is smaller only on tables with missing values, but a result does not say if it had any.
    """

    def ask(self, table: Table) -> list[Signed]:
        return [[s for s in own if s[0].test not in ("<=", "!=")] for own in super().ask(table)]

    def violation(self, hypothesis: Hypothesis, X: Any, y: Signs) -> str | None:
        # Its cards were shown with ≤ and ≠ where "is missing" could make up for that.
        return Cards(**stored_fields(self)).violation(hypothesis, X, y)

    def noun(self) -> str:
        return f"{super().noun()} {FORMER}"

    def to_json(self) -> dict[str, Any]:
        return PointSystems.to_json(self)
