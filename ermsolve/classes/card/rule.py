"""Points cards: a few yes/no questions, whole points for each, and a threshold."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Signs
from ermsolve.basics.text import counted, listed
from ermsolve.classes.card.cuts import Cuts, checked_cuts, cuts_of
from ermsolve.classes.card.flags import FLAGS
from ermsolve.classes.card.items import MAX_POINTS, Item, Question, turned_back, unmatched
from ermsolve.core.flags import CAPS
from ermsolve.core.groups import checked_group_caps
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import OMIT_DEFAULT, Cap, HypothesisClass, side_caps
from ermsolve.core.parts import column_list, column_position, sides_of
from ermsolve.core.problem import Problem
from ermsolve.tables.table import Table

DEFAULT_CUTS = 9
MAX_QUESTIONS = 20_000
MAX_ANSWERS = 1_000_000_000  # rows times questions, at a byte each
MAX_VALUES = 1000  # of a column of text
_FEW_VALUES = 100  # above this, a column of text whose values seldom repeat names its rows


@dataclass(frozen=True)
class Card(Hypothesis):
    """The rule that the points of the items answered yes add up to more than `threshold`."""

    name: ClassVar[str] = "card"
    scene: ClassVar[str] = f"{__package__}.picture:CardScene"

    items: tuple[Item, ...] = ()
    threshold: Fraction = Fraction(1, 2)

    def __post_init__(self) -> None:
        object.__setattr__(self, "items", tuple(self.items))
        object.__setattr__(self, "threshold", exact.rational(self.threshold))
        if self.features and any(item.column not in self.features for item in self.items):
            raise InputError("an item names a column that is not among the features")

    @property
    def least(self) -> int:
        """The least total of a positive row."""
        return math.floor(self.threshold) + 1

    def plain_points(self) -> list[int]:
        """Its points as a search counts them: before an item about gaps made up for any other."""
        columns = sorted({item.column for item in self.items})
        groups = [[item for item in self.items if item.column == name] for name in columns]
        return [item.points for own in groups for item in turned_back(own, MAX_POINTS) or own]

    def used(self) -> list[int]:
        return sorted({self.features.index(item.column) for item in self.items})

    def totals(self, X: Table) -> NDArray[np.int64]:
        totals = np.zeros(len(X), np.int64)
        for item in self.items:
            totals += item.points * item.answers(*X.column(item.column))
        return totals

    def sides(self, X: Any) -> Signs:
        return sides_of(self.totals(X) >= self.least)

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
class Cards(HypothesisClass):
    """Points cards over a table as it is, with its text and its gaps.

    The questions are "x > c" for each cut of a numeric column, "x = v" for each value of a column
    of text, and "x is missing" for a column with a gap. Columns are given by name or position.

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
        The total never falls, or never rises, as the column's value rises. For text, name a
        value: with "smoker=yes", its item may only add points and those of the other values only
        subtract, or the reverse.
    max_false_positives, max_false_negatives : int, optional
        At most this many negative, or positive, training rows are mistakes.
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
    takes_table: ClassVar = True
    solvers: ClassVar = dict.fromkeys(("auto", "cards"), f"{__package__}.solver:CardSearch")
    formulations: ClassVar = {"milp": f"{__package__}.milp:formulate"}
    flags: ClassVar = FLAGS | CAPS
    sizes: ClassVar = "items", "points"
    size_words: ClassVar = "card", "items"
    check_bound = deferred(f"{__package__}.check:check_bound")
    tally = deferred(f"{__package__}.tally:tally")
    describe = deferred(f"{__package__}.tally:describe")

    items: int = 5
    points: int = 5
    cuts: Any = DEFAULT_CUTS
    item_cost: Any = 0
    require: Sequence[str | int] = ()
    per_column: int | None = None
    nonnegative: Sequence[str | int] = ()
    nonpositive: Sequence[str | int] = ()
    max_false_positives: int | None = None
    max_false_negatives: int | None = None
    group_caps: Sequence[Any] = field(default=(), metadata=OMIT_DEFAULT)

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = {"cuts": checked_cuts(self.cuts), "item_cost": _cost(self.item_cost)}
        tidy["group_caps"] = checked_group_caps(self.group_caps)
        for name in ("require", "nonnegative", "nonpositive"):
            tidy[name] = column_list(name, getattr(self, name))
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None or name in ("items", "points"):
                check_whole(name, value, low, high)
                tidy[name] = int(value)
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def cuts_by_column(self, names: Sequence[str]) -> list[Cuts]:
        given = dict(self.cuts) if isinstance(self.cuts, tuple) else {"*": self.cuts}
        cuts = [given.pop("*", DEFAULT_CUTS)] * len(names)
        for column, own in given.items():
            cuts[column_position("cuts are set for", column, names)] = own
        return cuts

    def required(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(sorted({column_position("the card requires", c, names) for c in self.require}))

    def ask(self, table: Table, columns: Sequence[int]) -> list[list[tuple[Question, int]]]:
        """For each of these columns, its questions, each with the sign that its points need."""
        cuts, directions = self.cuts_by_column(table.names), self._directions(table)
        asked, count = [], 0
        for j in columns:
            name, (values, levels) = table.names[j], table.column(table.names[j])
            direction, favoured = directions.get(j, (0, None))
            found = cuts_of(values, cuts[j] if levels is None else "all")
            _check_size(count := count + len(found) + 1, len(table))
            if levels is None:
                own = [(Question(name, ">", cut), direction) for cut in found]
            else:
                present = [levels[int(code)] for code in np.unique(values[~np.isnan(values)])]
                _check_values(name, len(present), len(table))
                own = [
                    (Question(name, "=", value), direction if value == favoured else -direction)
                    for value in sorted(present)
                ]
            asked.append(own + [(Question(name, "missing"), 0)] * bool(np.isnan(values).any()))
        return asked

    def _directions(self, table: Table) -> dict[int, tuple[int, str | None]]:
        """For each column with a direction: its sign and, in text, the value that it is for."""
        directions: dict[int, tuple[int, str | None]] = {}
        for sign, given in (1, self.nonnegative), (-1, self.nonpositive):
            for column in given:
                j, value = _directed(column, table)
                if directions.setdefault(j, (sign, value)) != (sign, value):
                    raise InputError(f"column {table.names[j]!r} is given two directions; keep one")
        return directions

    def validate(self, X: Any, features: tuple[str, ...]) -> None:
        asked, required = self.ask(X, range(len(features))), self.required(features)
        for column, _ in self.cuts if isinstance(self.cuts, tuple) else ():
            if column != "*" and X.levels[column_position("cuts are set for", column, features)]:
                raise InputError(f"cuts are set for {column!r}, but that column holds text")
        if len(required) > self.items:
            raise InputError(
                f"{counted(len(required), 'column')} cannot be on a card of "
                f"{counted(self.items, 'item')}; require fewer, or raise --items"
            )
        if bare := [features[j] for j in required if not asked[j]]:
            raise InputError(f"the card requires {listed(bare)}, but there is no cut to ask about")

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        firsts = (own[0] for own in self.ask(problem.table, self.required(problem.features)))
        items = tuple(Item(q.column, q.test, q.value, sign or 1) for q, sign in firsts)
        return [Card(items, side * (len(items) + Fraction(1, 2))) for side in (1, -1)]

    def violation(self, hypothesis: Hypothesis, X: Any, y: Signs) -> str | None:
        if not isinstance(hypothesis, Card):
            return "it is no card"
        if len(hypothesis.items) > self.items:
            return f"it has more than {counted(self.items, 'item')}"
        if any(not 0 < abs(item.points) <= self.points for item in hypothesis.items):
            return f"an item has no points, or more than {self.points}"
        counts = Counter(X.names.index(item.column) for item in hypothesis.items)
        if absent := [X.names[j] for j in self.required(X.names) if j not in counts]:
            return f"it has no item about {listed(absent)}"
        for j, asked in zip(counts, self.ask(X, list(counts)), strict=True):
            if counts[j] > (self.per_column or counts[j]):
                return f"it has too many items about {X.names[j]}"
            items = [item for item in hypothesis.items if item.column == X.names[j]]
            fault, plain = unmatched(items, asked, X), turned_back(items, self.points)
            if fault and (not plain or unmatched(plain, asked, X)):
                return fault
        return None

    @property
    def penalty(self) -> tuple[Any, int]:
        return self.item_cost, self.items

    def complexity(self, hypothesis: Card, features: tuple[str, ...]) -> tuple[int, int]:
        return len(hypothesis.items), sum(map(abs, hypothesis.plain_points()))

    def rival_search(self, problem: Problem) -> str:
        return f"{__package__}.rivals:CardRivals"

    def caps(self, y: Signs) -> list[Cap]:
        return side_caps(y, self.max_false_positives, self.max_false_negatives)

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        # On m points a column has at most 2m + 2 questions, wherever its cuts are, and a card
        # has at most 2KP + 2 thresholds. Shattering the points takes 2**m cards.
        K, P = self.items, self.points
        m = 1
        while K * math.log2(2 * P * d * (2 * m + 2) + 1) + math.log2(2 * K * P + 2) >= m:
            m += 1
        return m - 1, False

    def noun(self) -> str:
        words = f"card of up to {counted(self.items, 'item')}"
        limits = (self.per_column, self.max_false_positives, self.max_false_negatives)
        restricted = self.require or self.nonnegative or self.nonpositive or set(limits) != {None}
        return f"{words} within the restrictions" if restricted or self.group_caps else words

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"item_cost": exact.spell(self.item_cost)}


_RANGES = {
    "items": (0, MAX_QUESTIONS),
    "points": (1, MAX_POINTS),
    "per_column": (1, math.inf),
    "max_false_positives": (0, math.inf),
    "max_false_negatives": (0, math.inf),
}


def _directed(given: str | int, table: Table) -> tuple[int, str | None]:
    """The column that a direction is for and, if it holds text, the value, as in "smoker=yes"."""
    named = [j for j, name in enumerate(table.names) if str(given).startswith(f"{name}=")]
    if given in table.names or not named:
        j, value = column_position("a sign is set for", given, table.names), None
    else:
        j = max(named, key=lambda j: len(table.names[j]))
        value = str(given)[len(table.names[j]) + 1 :]
    name, levels = table.names[j], table.levels[j]
    if levels and value not in levels:
        raise InputError(
            f"column {name!r} holds text, which has no order; give the sign to one of its values "
            f"({listed(levels, 5)}), as in {shlex.quote(f'{name}={levels[-1]}')}"
        )
    if value is not None and not levels:
        raise InputError(f"column {name!r} holds numbers; give the sign to it, without a value")
    return j, value


def _check_size(questions: int, rows: int) -> None:
    if questions > (most := min(MAX_QUESTIONS, MAX_ANSWERS // rows)):
        raise InputError(
            f"the table has more than {most:,} questions, the limit for {counted(rows, 'row')}; "
            "set --cuts to a smaller number, or leave columns out with --ignore"
        )


def _check_values(name: str, values: int, rows: int) -> None:
    if values > min(max(_FEW_VALUES, rows / 2), MAX_VALUES):
        raise InputError(
            f"column {name!r} has {values:,} different texts in {rows:,} rows, too many to ask "
            f"about each; leave it out with --ignore {shlex.quote(name)}"
        )


def _cost(given: Any) -> Fraction | int:
    with suppress(TypeError, ValueError, ArithmeticError):
        # Fraction("1e999999999") would build that integer.
        huge = isinstance(given, str) and re.search(r"[eE][-+]?[\d_]{3}", given)
        if not huge and 0 <= (cost := exact.rational(given)) < 1e100:
            return cost.numerator if cost.denominator == 1 else cost
    raise InputError(f"item_cost must be a number, 0 or more, not {given!r}")
