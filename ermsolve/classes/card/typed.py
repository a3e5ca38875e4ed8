"""Read a card as `solve` prints it, or as a person types it."""

import math
import re
from fractions import Fraction

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import printable
from ermsolve.classes.card import typed_items as parse
from ermsolve.classes.card.rule import Card, other_label
from ermsolve.classes.card.typed_items import Lines, at_line
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.tables.available import Available
from ermsolve.tables.column import Column

_HEADING = re.compile(
    r"(?:points card ?: ?)?(?P<outcome>.+) if (?:the )?total (?P<test>.+?)\.?"
    r"(?:,? (?:else|otherwise) (?P<other>.+))?",
    re.I,
)
_CONSTANT = re.compile(r"points card: no items; every row gets the label (.+)", re.I)
_WEIGHT = re.compile(r"([-+]\d{1,99}) [×x] (.+)")
_LAST_OF_WEIGHTS = re.compile(r"(.+) if the total is above (-?\d{1,99}(?:\.\d{1,99}|/[1-9]\d*)?)")


def read_card(lines: Lines, data: Available) -> tuple[Hypothesis, str | None] | None:
    """The rule and the name of its label column; None if these lines are no card."""
    for k, (number, text) in enumerate(lines):
        rest = lines[k + 1 :]
        if found := _CONSTANT.fullmatch(text):
            return Card((), Fraction(-1, 2), positive_label=found[1], negative_label=None), None
        if text == "Points card:" and any(_WEIGHT.fullmatch(own) for _, own in rest):
            return _integer_weights(rest, data), None
        if (found := _HEADING.fullmatch(text)) and not text.startswith(("#", "Rule:")):
            with at_line(number):
                test, cut = parse.comparison(Column("total"), found["test"])
                if test != ">":
                    raise InputError("write the threshold as in 'if the total is 2 or more'")
                label, labels = outcome(found["outcome"], found["other"] or otherwise(rest), data)
            items, schema = parse.read_items(rest, data)
            card = Card(items, math.floor(cut) + Fraction(1, 2), schema=schema)
            return card.named(tuple(column.name for column in schema), labels), label
    return None


def otherwise(lines: Lines) -> str | None:
    found = (parse.OTHERWISE.fullmatch(text) for _, text in lines)
    return next((own[1] for own in found if own), None)


def outcome(text: str, other: str | None, data: Available) -> tuple[str | None, list[str | None]]:
    """From words such as "sex is male": the label column, and the negative and positive label."""
    names = data.names or ()
    name, positive = None, text
    if alone := parse.column_named(text, names):  # "survived if ..." means a yes
        name, positive = alone, ""
    elif parts := parse.column_and_words(text, names):
        name, positive = parts[0], re.sub(r"^(is|==?) ?", "", parts[1], flags=re.I)
    if name and other:
        other = other.removeprefix(f"{printable(name)} is ")
    if not (name in names and name and data.read):
        return None if name == "the label" else name, [other or other_label(positive), positive]
    column = parse.as_category(*data.read(name))
    values = column.values
    found = column.categories([positive] if positive else ["1", "yes", "true"]).values()
    positive = next((value for value in found if value in values), positive or "1")
    others = [value for value in values if value != positive]
    if others[1:] and positive not in values:
        raise parse.never_has(name, positive, values)
    return name, [other or (others[0] if len(others) == 1 else other_label(positive)), positive]


def _integer_weights(lines: Lines, data: Available) -> Hypothesis:
    """The card of a halfspace, whose points multiply the values."""
    weights: dict[str, Fraction] = {}
    for number, text in lines:
        with at_line(number):
            if found := _LAST_OF_WEIGHTS.fullmatch(text):
                rule = Halfspace(tuple(weights.values()), -Fraction(found[2]))
                return rule.named(tuple(weights), [other_label(found[1]), found[1]])
            if not (found := _WEIGHT.fullmatch(text)):
                raise InputError(f"{text!r} is no item; write it as in '+2 × age'")
            name = parse.known_column(found[2], data)
            weights[name] = weights.get(name, 0) + Fraction(found[1])
    raise InputError("the card lacks its last line, as in 'yes if the total is above 2.5'")
