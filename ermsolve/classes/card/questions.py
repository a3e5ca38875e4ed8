"""A problem over cards as a matrix of answers, with the way back to a card."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.classes.card.cuts import short_cut
from ermsolve.classes.card.items import OPPOSITE, Item, Question
from ermsolve.classes.card.rule import Card, Cards
from ermsolve.tables.table import Table


@dataclass(frozen=True, eq=False)
class Questions:
    """All q questions of a class: by column, then by rising cut or by value, "missing" last."""

    asked: tuple[Question, ...]
    answers: NDArray[np.bool_]  # (m, q), with each question's answers together in memory
    column: NDArray[np.int64]  # (q,): its position in the table
    nested: NDArray[np.bool_]  # (q,): it is a cut, so a yes implies one to its column's cuts before
    signs: NDArray[np.int8]  # (q,): 1 if its points must be ≥ 0, -1 if ≤ 0, else 0
    required: tuple[int, ...]  # the columns that must be on the card
    table: Table
    kind: Cards

    def card(self, points: Mapping[int, int], threshold: Fraction | int) -> Card:
        """The card, fit to show, for the rule Σ points[k] · answers[:, k] > threshold."""
        common = math.gcd(*map(int, points.values())) or 1
        items, above = [], math.floor(threshold) // common
        worths = {k: int(points[k]) // common for k in sorted(points) if points[k]}
        past_gaps = self._turn_past_gaps(worths)
        for k, worth in worths.items():
            question = self._short(k)
            turned = replace(question, test=OPPOSITE[question.test]) if k in past_gaps else None
            if worth < 0 and (opposite := turned or self._opposite(question)):
                question, worth, above = opposite, -worth, above - worth
            items.append(Item(question.column, question.test, question.value, worth))
        # Columns with the most points come first, and the items of one column stay together.
        most = {item.column: item.points for item in sorted(items, key=lambda item: item.points)}
        items.sort(key=lambda item: -most[item.column])
        return Card(tuple(items), above + Fraction(1, 2), features=self.table.names)

    def _turn_past_gaps(self, worths: dict[int, int]) -> set[int]:
        """The questions that can be turned round because "is missing" makes up for their gaps.

        -p [x > c] is p [x ≤ c] + p [x is missing] - p. The points of "is missing" are changed.
        """
        turned: set[int] = set()
        for gap in [k for k in worths if self.asked[k].test == "missing"]:
            own = {k for k in worths if self.column[k] == self.column[gap] and worths[k] < 0} - {
                gap
            }
            if 0 < abs(worth := worths[gap] - sum(worths[k] for k in own)) <= abs(worths[gap]):
                worths[gap] = worth
                turned |= own
        return turned

    def _short(self, k: int) -> Question:
        question = self.asked[k]
        own_cuts = isinstance(self.kind.cuts_by_column(self.table.names)[self.column[k]], tuple)
        if own_cuts or not self.nested[k]:
            return question
        values, _ = self.table.column(question.column)
        return replace(question, value=short_cut(question.value, values))

    def _opposite(self, question: Question) -> Question | None:
        """A question that every row answers the other way. A gap says no to most."""
        siblings = [other for other in self.asked if other.column == question.column]
        if question.test != "missing" and siblings[-1].test == "missing":
            return None
        if question.test == "=" and len(siblings) == 2:
            return siblings[siblings[0] == question]
        return replace(question, test=OPPOSITE[question.test])


def questions(problem: Any) -> Questions:
    """The questions of a problem whose class is `Cards`, with cuts from its rows alone."""
    kind, table = problem.hypotheses, problem.table
    by_column = kind.ask(table, range(len(table.names)))
    asked = [pair for own in by_column for pair in own]
    answers = np.empty((len(asked), len(table)), bool)
    rows = iter(answers)
    for name, own in zip(table.names, by_column, strict=True):
        values, levels = table.column(name)
        for question, _ in own:
            next(rows)[:] = question.answers(values, levels)
    return Questions(
        asked=tuple(question for question, _ in asked),
        answers=answers.T,
        column=np.repeat(np.arange(len(by_column)), list(map(len, by_column))),
        nested=np.array([question.test == ">" for question, _ in asked], bool),
        signs=np.array([sign for _, sign in asked], np.int8),
        required=kind.required(table.names),
        table=table,
        kind=kind,
    )
