"""How a card fares on its training rows, and the card as it is printed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from ermsolve.basics.text import aligned, counted, listed, printable
from ermsolve.classes.card.base import PointSystems
from ermsolve.classes.card.items import Item
from ermsolve.classes.card.rule import Card, Cards, other_label
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result

_MOST_BANDS = 12  # that fit on a line


class Band(NamedTuple):
    totals: str
    rows: int
    positive: int
    says_positive: bool


@dataclass(frozen=True)
class Tally:
    """What a result keeps of the table, so that it can show its card without it."""

    questions: int  # in the class
    totals: tuple[int, ...]  # those that occur, rising
    rows: tuple[int, ...]  # with each total
    positive: tuple[int, ...]  # of those rows
    gaps: tuple[str, ...]  # the card's columns with missing values; stored files fix the name
    bits: tuple[str, ...]  # and those that hold only 0 and 1

    def __post_init__(self) -> None:
        counts = zip(self.totals, self.rows, self.positive, strict=True)
        if not self.totals or not all(rows and 0 <= part <= rows for _, rows, part in counts):
            raise ValueError("the counts of its tally do not fit together")

    def wording(self, item: Item) -> str:
        form = msgspec.structs.replace(item.form, binary=item.column in self.bits)
        return printable(replace(item, form=form))

    def bands(self, least: int) -> list[Band]:
        """The totals, in ranges if there are many. No range spans the threshold."""
        step = 1
        if len(self.totals) > _MOST_BANDS:
            step = math.ceil((self.totals[-1] - self.totals[0] + 1) / (_MOST_BANDS - 1))
        groups: dict[int, list[tuple[int, int, int]]] = {}
        for entry in zip(self.totals, self.rows, self.positive, strict=True):
            groups.setdefault((entry[0] - least) // step, []).append(entry)
        bands = []
        for place, group in groups.items():
            totals, rows, positive = zip(*group, strict=True)
            name = f"{totals[0]}..{totals[-1]}" if totals[1:] else str(totals[0])
            bands.append(Band(name, sum(rows), sum(positive), place >= 0))
        return bands


def tally(kind: PointSystems, problem: Problem, card: Hypothesis) -> Tally | None:
    if not isinstance(card, Card):  # any rule can be drawn on these rows
        return None
    table, y = problem.table, problem.y
    totals, places, rows = np.unique(card.sums(table), return_inverse=True, return_counts=True)
    columns = {item.column: table.column(item.column) for item in card.items}
    seen = {name: values[~np.isnan(values)] for name, (values, _) in columns.items()}
    return Tally(
        questions=sum(map(len, kind.ask(table))),
        totals=tuple(totals.tolist()),
        rows=tuple(rows.tolist()),
        positive=tuple(np.bincount(places[y > 0], minlength=len(totals)).tolist()),
        gaps=tuple(name for name in seen if len(seen[name]) < len(table)),
        bits=tuple(n for n in seen if not columns[n][1] and np.isin(seen[n], (0, 1)).all()),
    )


def consistent(kind: Cards, result: Result) -> bool:
    """Whether the card could have given the tally, the mistakes and the loss beside it."""
    card, counts = result.hypothesis, result.tally
    if not isinstance(card, Card) or not counts or result.edited:
        return True
    low = sum(min(item.points, 0) for item in card.items)
    sums = 1  # bit t is set if some of the items add up to low + t
    for item in card.items:
        sums |= sums << abs(item.points)
    rows = zip(counts.totals, counts.rows, counts.positive, strict=True)
    wrong = sum(n - positive if total >= card.least else positive for total, n, positive in rows)
    return (
        all(total >= low and sums >> total - low & 1 for total in counts.totals)
        and wrong - len(result.score.weightless if result.score else ()) == result.mistakes
        and {*counts.gaps, *counts.bits} <= {item.column for item in card.items}
        and (
            not result.score or result.loss == result.score.loss + kind.item_cost * len(card.items)
        )
    )


def outcome(card: Card, label: object) -> str:
    """What a positive row is, as in "sex is male". `label` names its column."""
    return printable(f"{label if isinstance(label, str) else 'the label'} is {card.positive_label}")


def heading(card: Card, label: object) -> str:
    if card.items:
        return f"{outcome(card, label)} if the total is {card.least} or more"
    always = card.positive_label if card.least <= 0 else card.negative_label
    return f"no items; every row gets the label {printable(always)}"


def describe(kind: Cards, result: Result) -> Iterator[str]:
    card, counts, label = result.hypothesis, result.tally, (result.reading or {}).get("label")
    if not (isinstance(card, Card) and counts):
        yield from HypothesisClass.describe(kind, result)
        return
    yield f"Points card: {heading(card, label)}"
    yield from item_lines(card, counts)
    if card.items:
        yield from otherwise(card)
        bands = counts.bands(card.least)
        columns = [[b.totals, f"{b.rows:,}", share(b.positive, b.rows)] for b in bands]
        if 0 < (below := sum(not band.says_positive for band in bands)) < len(bands):
            columns.insert(below, ["|"] * 3)
        titles = ["Total", "Rows", outcome(card, label)]
        yield from aligned(list(zip(titles, *columns, strict=True)))
        yield "These rows chose the card, so they overstate the jump; evaluate gives it held out."
    yield scope(kind, counts)
    if kind == kind.former():
        yield (
            'That version did not ask "is c or less" or "is not v" of columns with missing values. '
            "If the table has any, solve it again: a better card may exist."
        )


def item_lines(card: Card, counts: Tally) -> Iterator[str]:
    yield from aligned([[f"  {counts.wording(item)}", str(item.points)] for item in card.items])
    if names := [i.column for i in card.items if i.column in counts.gaps and i.value is not None]:
        but = ', except to "is missing"' * any(item.test == "missing" for item in card.items)
        yield f"  A missing value in {listed(list(dict.fromkeys(names)))} answers no{but}."


def otherwise(card: Card) -> Iterator[str]:
    """The negative label, unless it goes without saying."""
    if (negative := card.negative_label) is not None and str(negative) != other_label(
        str(card.positive_label)
    ):
        yield f"  Otherwise it is {printable(negative)}."


def scope(kind: PointSystems, counts: Tally) -> str:
    return (
        f"The bound holds for {counted(counts.questions, 'question')} ({_cuts(kind)}) "
        f"and points from -{kind.points} to {kind.points}."
    )


def share(part: int, whole: int) -> str:
    """A percentage that is 0 or 100 only if that is exact."""
    percent = round(100 * part / whole)
    return f"{min(max(percent, 1), 99) if 0 < part < whole else percent}%"


def _cuts(kind: PointSystems) -> str:
    if isinstance(kind.cuts, tuple):
        return "with the cuts that were set"
    most = "every cut" if kind.cuts == "all" else f"up to {counted(kind.cuts, 'cut')}"
    return f"{most} of each numeric column"
