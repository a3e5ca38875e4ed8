"""What cards and risk scores share: their options, and the questions that those allow."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import counted, listed
from ermsolve.classes.card.cuts import Cuts, checked_cuts, cuts_of, short_cut
from ermsolve.classes.card.items import MAX_POINTS, Item, Question, unmatched
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.parts import column_list, column_position
from ermsolve.core.problem import Problem
from ermsolve.tables.table import Table

DEFAULT_CUTS = 9
MAX_QUESTIONS = 20_000  # a question and its opposite count as one in these two limits
MAX_ANSWERS = 1_000_000_000  # rows times questions, at a byte each
MAX_VALUES = 1000  # of a categorical column
_FEW_VALUES = 100  # above this, a categorical column whose values seldom repeat is an ID

# A column's questions, each with the sign that its points must have, or 0 if either will do.
Signed: TypeAlias = Sequence[tuple[Question, int]]

# Finding the cuts sorts every column, which is too slow to repeat under a time limit.
_ASKED: WeakKeyDictionary[Table, dict[Any, list[Signed]]] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class PointSystems(HypothesisClass):
    """Classes whose members give whole points to a few questions. `Cards` documents the fields."""

    takes_table: ClassVar = True
    sizes: ClassVar = "items", "points"
    scope = deferred(f"{__package__}.tally:scope")

    items: int = 5
    points: int = 5
    cuts: Any = DEFAULT_CUTS
    item_cost: Any = 0
    require: Sequence[str | int] = ()
    per_column: int | None = None
    nonnegative: Sequence[str | int] = ()
    nonpositive: Sequence[str | int] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "cuts", checked_cuts(self.cuts))
        object.__setattr__(self, "item_cost", _cost(self.item_cost))
        for name in ("require", "nonnegative", "nonpositive"):
            object.__setattr__(self, name, column_list(name, getattr(self, name)))
        self._check_whole("items", 0, MAX_QUESTIONS)
        self._check_whole("points", 1, MAX_POINTS)
        if self.per_column is not None:
            self._check_whole("per_column", 1)

    def _check_whole(self, name: str, low: int, high: float = math.inf) -> None:
        check_whole(name, getattr(self, name), low, high)
        object.__setattr__(self, name, int(getattr(self, name)))

    @property
    def restricted(self) -> bool:
        return bool(self.require or self.per_column or self.nonnegative or self.nonpositive)

    @property
    def penalty(self) -> tuple[Any, int]:
        return self.item_cost, self.items

    def complexity(self, hypothesis: Any, features: tuple[str, ...]) -> tuple[int, int]:
        return len(hypothesis.items), sum(abs(item.points) for item in hypothesis.items)

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        # On m points a column has at most 2m + 2 questions, wherever its cuts are, and a card
        # has at most 2KP + 2 thresholds. Shattering the points takes 2**m cards.
        K, P = self.items, self.points
        m = 1
        while K * math.log2(2 * P * d * (2 * m + 2) + 1) + math.log2(2 * K * P + 2) >= m:
            m += 1
        return m - 1, False

    def cuts_by_column(self, names: Sequence[str]) -> list[Cuts]:
        given = dict(self.cuts) if isinstance(self.cuts, tuple) else {"*": self.cuts}
        cuts = [given.pop("*", DEFAULT_CUTS)] * len(names)
        for column, own in given.items():
            cuts[column_position("cuts are set for", column, names)] = own
        return cuts

    def for_repeated_rows(self, problem: Problem) -> HypothesisClass:
        """With its cuts at the weighted quantiles."""
        table, rows = problem.table, problem.weights > 0
        # Fractional weights count as the least whole numbers in the same ratios.
        times = problem.unit.numerator if problem.unit.denominator == 1 else 1
        if ((counts := problem.weights[rows].astype(object) * times) == 1).all() and rows.all():
            return self
        chosen: dict[int, Any] = {}
        for j, cuts in enumerate(self.cuts_by_column(table.names)):
            if table.levels[j] is None and not isinstance(cuts, tuple):
                values, column = table.values[rows, j], table.described(table.names[j])
                found = (
                    short_cut(c, values, column) for c in cuts_of(values, cuts, column, counts)
                )
                chosen[j] = [column.spell(cut) if column.recoded else cut for cut in found]
            elif isinstance(cuts, tuple):
                chosen[j] = cuts
        return replace(self, cuts=chosen)

    def required(self, names: Sequence[str]) -> tuple[int, ...]:
        return tuple(sorted({column_position("the card requires", c, names) for c in self.require}))

    def ask(self, table: Table) -> list[Signed]:
        """The questions of each column."""
        known, key = _ASKED.setdefault(table, {}), (self.cuts, self.nonnegative, self.nonpositive)
        if key not in known:
            known[key] = self._ask(table)
        return known[key]

    def _ask(self, table: Table) -> list[Signed]:
        directions, count = self._directions(table), 0
        asked: list[Signed] = []
        for j, cuts in enumerate(self.cuts_by_column(table.names)):
            name, (values, levels) = table.names[j], table.column(table.names[j])
            direction, favoured = directions.get(j, (0, None))
            if levels is None:
                found = cuts_of(values, cuts, form := table.described(name))
                _check_size(count := count + len(found) + 1, len(table))
                own = [(Question(name, ">", cut, form=form), direction) for cut in found]
            else:
                present = [levels[int(code)] for code in np.unique(values[~np.isnan(values)])]
                _check_size(count := count + len(present), len(table))
                _check_values(name, len(present), len(table))
                own = [
                    (Question(name, "=", value), direction if value == favoured else -direction)
                    for value in sorted(present)
                ]
            if np.isnan(values).any():
                # A missing value answers no to both, so the opposite is not the complement.
                opposites = [(question.opposite(), -sign) for question, sign in own]
                own += [*opposites[:: -1 if levels is None else 1], (Question(name, "missing"), 0)]
            asked.append(own)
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
        asked, required = self.ask(X), self.required(features)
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

    def required_items(self, table: Table) -> tuple[Item, ...]:
        """An item of one point for each required column: the least that a member must have."""
        firsts = (self.ask(table)[j][0] for j in self.required(table.names))
        return tuple(question.worth(sign or 1) for question, sign in firsts)

    def items_violation(self, items: Sequence[Item], table: Table) -> str | None:
        """Say why no member of the class has these items."""
        if len(items) > self.items:
            return f"it has more than {counted(self.items, 'item')}"
        if any(not 0 < abs(item.points) <= self.points for item in items):
            return f"an item has no points, or more than {self.points}"
        counts = Counter(table.names.index(item.column) for item in items)
        if absent := [table.names[j] for j in self.required(table.names) if j not in counts]:
            return f"it has no item about {listed(absent)}"
        for j, count in counts.items():
            if count > (self.per_column or count):
                return f"it has too many items about {table.names[j]}"
            own = [item for item in items if item.column == table.names[j]]
            if fault := unmatched(own, self.ask(table)[j], table):
                return fault
        return None

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"item_cost": exact.spell(self.item_cost)}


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
