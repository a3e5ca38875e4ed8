"""A problem's questions as a matrix of answers, with the way back to the items of a card."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import abandon
from ermsolve.classes.card.base import PointSystems
from ermsolve.classes.card.cuts import short_cut
from ermsolve.classes.card.items import Item, Question
from ermsolve.classes.card.rule import Card
from ermsolve.tables.table import Table


@dataclass(frozen=True, eq=False)
class Questions:
    """All q questions of a class, by column.

    A column has > by rising cut, or = by value. With a missing value it goes on with ≤ by falling
    cut, or ≠ by value, and ends with "is missing".
    """

    asked: tuple[Question, ...]
    column: NDArray[np.int64]  # (q,): its position in the table
    nested: NDArray[np.bool_]  # (q,): a yes implies a yes to the question before, a wider cut
    signs: NDArray[np.int8]  # (q,): 1 if its points must be ≥ 0, -1 if ≤ 0, else 0
    required: tuple[int, ...]  # the columns that must be on the card
    table: Table
    kind: PointSystems

    @cached_property
    def answers(self) -> NDArray[np.bool_]:
        """Shape (m, q), with each question's answers together in memory."""
        return self.answers_of(self.table)

    def answers_of(self, rows: Table) -> NDArray[np.bool_]:
        """The same for some of the rows. It can be abandoned."""
        answers = np.empty((len(self.asked), len(rows)), bool)
        for name, own in groupby(enumerate(self.asked), lambda pair: pair[1].column):
            values, levels = rows.column(name)
            for k, question in abandon.pausing(own):
                answers[k] = question.answers(values, levels)
        return answers.T

    def card(self, points: Mapping[int, int], threshold: Fraction | int) -> Card:
        """The card, fit to show, for the rule Σ points[k] · answers[:, k] > threshold."""
        common = math.gcd(*map(int, points.values())) or 1
        items, shift = self.items({k: int(worth) // common for k, worth in points.items()})
        above = math.floor(threshold) // common + shift
        return Card(items, above + Fraction(1, 2), features=self.table.names)

    def items(self, points: Mapping[int, int]) -> tuple[tuple[Item, ...], int]:
        """Items that are fit to show, and by how much their total exceeds Σ points · answers."""
        items, shift = [], 0
        used = sorted(k for k in points if points[k])
        for j, own in groupby(used, self.column.__getitem__):
            siblings = [self.asked[k] for k in np.flatnonzero(self.column == j)]
            worths, more = _made_positive({self.asked[k]: int(points[k]) for k in own}, siblings)
            shift += more
            for question, worth in worths.items():
                plainer = _affirmative(question, siblings)
                items.append(self._short(question if plainer in worths else plainer).worth(worth))
        # Columns with the most points come first, and the items of one column stay together.
        most = {item.column: item.points for item in sorted(items, key=lambda item: item.points)}
        return tuple(sorted(items, key=lambda item: -most[item.column])), shift

    def _short(self, question: Question) -> Question:
        cuts = self.kind.cuts_by_column(self.table.names)[self.table.names.index(question.column)]
        if isinstance(cuts, tuple) or question.test not in (">", "<="):
            return question
        values, _ = self.table.column(question.column)
        return replace(question, value=short_cut(question.value, values, question.form))


def _made_positive(
    worths: dict[Question, int], siblings: list[Question]
) -> tuple[dict[Question, int], int]:
    """Replace one column's questions by their opposites where that makes the points positive.

    -p [x > c] is p [x ≤ c] + p [x is missing] - p. So with missing values, it takes an item about
    them whose points do not grow by it. Also returns what every total gains.
    """
    missing, worths = siblings[-1], dict(worths)
    flipped = {question for question, worth in worths.items() if worth < 0}
    if missing.test == "missing":
        flipped = {q for q in flipped if q != missing and q.opposite() not in worths}
        worth = worths.get(missing, 0) - sum(worths[question] for question in flipped)
        if 0 < abs(worth) <= abs(worths.get(missing, 0)):
            worths[missing] = worth
        else:
            flipped = set()
        if worths.get(missing, 0) < 0:
            flipped.add(missing)
    shown = dict((q.opposite(), -w) if q in flipped else (q, w) for q, w in worths.items())
    return shown, -sum(worths[question] for question in flipped)


def _affirmative(question: Question, siblings: list[Question]) -> Question:
    """Of two values, "is yes" reads better than "is not no"."""
    others = [q for q in siblings if q.test == "=" and q.value != question.value]
    return others[0] if question.test == "!=" and len(others) == 1 else question


def questions(problem: Any) -> Questions:
    """The questions of a problem whose class is a `PointSystems`, with cuts from its rows alone."""
    kind, table = problem.hypotheses, problem.table
    by_column = kind.ask(table)
    asked = tuple(question for own in by_column for question, _ in own)
    tests = pairwise([None, *((question.column, question.test) for question in asked)])
    return Questions(
        asked=asked,
        column=np.repeat(np.arange(len(by_column)), list(map(len, by_column))),
        nested=np.array([a == b and b is not None and b[1] in (">", "<=") for a, b in tests], bool),
        signs=np.array([sign for own in by_column for _, sign in own], np.int8),
        required=kind.required(table.names),
        table=table,
        kind=kind,
    )
