"""The items of a typed card: a column, a comparison and points on each line."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec.structs import replace

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import listed, printable
from ermsolve.classes.card.items import BETWEEN, COMPARISON, COMPOUND, Item
from ermsolve.tables.available import Available
from ermsolve.tables.cells import retyped
from ermsolve.tables.column import Column
from ermsolve.tables.raw import folded, spelled

Lines: TypeAlias = Sequence[tuple[int, str]]  # each with its number

OTHERWISE = re.compile(r"(?:As a label, .*?\. )?otherwise,? (?:it is )?(.+?)\.?", re.I)
_ITEM = re.compile(
    r"(?:[-*•] )?(?P<question>.+?) ?[ :,;|] ?(?P<points>[-+−–]? ?\d{1,9})(?: ?(?:points?|pts?))?",
    re.I,
)
_NOTE = re.compile(r"#.*|A (missing value|gap) in .* answers no.*|no items")
_END = re.compile(r"Total( (-?\d+(\.\.-?\d+)?|\|))+|The bound holds for .*|The risk is .*")
_VERB = re.compile(r" is(?= )| (?=between \S+ and \S+$)| ?(?:[<>=!]=|<>|[<>=≤≥≠])", re.I)
_MOST_ITEMS = 1000


class _Asked(NamedTuple):
    line: int
    column: str
    words: str  # from the verb on
    points: int


@contextmanager
def at_line(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {number}: {error}") from None


def read_items(lines: Lines, data: Available) -> tuple[tuple[Item, ...], tuple[Column, ...]]:
    """The items under a heading, and the description of their columns."""
    asked: list[_Asked] = []
    for number, text in lines:
        if _END.fullmatch(text):
            break
        if not (_NOTE.fullmatch(text) or OTHERWISE.fullmatch(text)):
            with at_line(number):
                asked.append(_asked(number, text, data))
        if len(asked) > _MOST_ITEMS:
            raise InputError(f"a card has at most {_MOST_ITEMS:,} items")
    described = {}
    for name in dict.fromkeys(line.column for line in asked):
        own = [line for line in asked if line.column == name]
        with at_line(own[0].line):
            described[name] = _describe(name, [line.words for line in own], data)
    items: list[Item] = []
    for line in asked:
        with at_line(line.line):
            items += _items(line, described[line.column])
    return tuple(items), tuple(described.values())


def _asked(number: int, text: str, data: Available) -> _Asked:
    found = _ITEM.fullmatch(text)
    parts = found and column_and_words(found["question"], data.names or ())
    if not (found and parts) or re.fullmatch(r"(is( not)?)?[<>=!≤≥≠ ]*", parts[1], re.I):
        raise InputError(
            f"{text!r} is no item; write a column, a comparison and whole points, "
            "as in 'age >= 50   2'"
        )
    if (
        (value := _equality(parts[1])[1])
        and value == _unquoted(value)
        and COMPOUND.fullmatch(value)
    ):
        raise InputError(f"{text!r} asks two questions; give each its own line and points")
    points = int(re.sub("[−–]", "-", found["points"]).replace(" ", ""))
    return _Asked(number, known_column(parts[0], data), parts[1], points)


def column_named(text: str, names: Sequence[str]) -> str | None:
    same = [name for name in names if folded(printable(name)) == folded(text)]
    return text if text in same else next(iter(same), None)


def known_column(text: str, data: Available) -> str:
    if data.names is None or text in data.names:
        return text
    if name := column_named(text, data.names):
        return name
    raise InputError(f"there is no column {text!r}{_nearest(text, data.names)}")


def column_and_words(text: str, names: Sequence[str]) -> tuple[str, str] | None:
    """A name may itself hold a verb, as "age >= 65" does, so the longest known one counts."""
    verbs = [verb.start() for verb in _VERB.finditer(text, 1)]
    for at in reversed(verbs):
        if name := column_named(text[:at], names):
            return name, text[at:].strip()
    return (text[: verbs[0]], text[verbs[0] :].strip()) if verbs else None


def _describe(name: str, phrases: Sequence[str], data: Available) -> Column:
    compared = [found[1] for words in phrases if (found := _compares(words))]
    compared += [end for words in phrases for end in _ends(words)]
    named = [value for words in phrases if (value := _equality(words)[1])]
    column, values = data.read(name) if data.read else (Column(name), np.zeros(0))
    if np.isnan(values).all():  # so only the card can tell what kind of column it is
        if not compared:
            known = tuple(dict.fromkeys(map(_unquoted, named)))
            known = ("false", "true") if known in (("false",), ("true",)) else known
            return Column(name, "category", missing=tuple(data.options.missing), values=known)
        if (column := data.like(name, compared)).kind == "category":
            raise InputError(f"the order of {listed(compared)} is unknown; give a table with it")
        return column
    column = replace(column, complete=False, binary=False, lowest=None, highest=None)
    if column.kind == "number" and not column.unit and named and not compared:
        bits = set(map(retyped, named)) <= {"0", "1"}
        if bits and np.isin(values[values == values], (0, 1)).all():
            return replace(column, binary=True)
        column = as_category(column, values)
    if column.kind == "category":
        quoted = [_unquoted(value) for value in named if value != _unquoted(value)]
        read = column.categories(quoted)
        more = (value for value in quoted if read.get(value) not in column.values)
        column = replace(column, values=(*column.values, *dict.fromkeys(more)))
    return column


def as_category(column: Column, values: Floats) -> Column:
    if column.kind in ("category", "ordinal"):
        return column
    found = map(spelled, np.unique(values[values == values]).tolist())
    return Column(column.name, "category", missing=column.missing, values=tuple(found))


def _items(line: _Asked, column: Column) -> list[Item]:
    name, points = line.column, line.points
    test, text = _equality(line.words)
    if text is None:
        return [Item(name, test, None, points)]
    if column.kind == "category":
        spellings = {" ".join(printable(value).split()): value for value in column.values}
        text = _unquoted(text)
        if (known := spellings.get(text) or column.categories([text]).get(text)) in column.values:
            return [Item(name, test, known, points)]
        if _compares(line.words) or _ends(line.words):
            raise InputError(f"column {name!r} holds {listed(column.values, 5)}, with no order")
        error = never_has(name, text, column.values)
        raise InputError(f"{error} To keep a value that these rows lack, put it in double quotes.")
    if _compares(line.words) and not (column.kind == "ordinal" and text in column.values):
        return [Item(name, *comparison(column, line.words), points)]
    low, high = sorted(column.parse(_unquoted(end)) for end in _ends(line.words) or (text, text))
    if column.binary:
        return [Item(name, ">" if (low == 1) == (test == "=") else "<=", 0, points)]
    if test == "=":
        return [Item(name, ">", _before(column, low), points), Item(name, ">", high, -points)]
    return [Item(name, "<=", _before(column, low), points), Item(name, ">", high, points)]


def _ends(words: str) -> tuple[str, ...]:
    """Those of a range, which belong to it."""
    found = BETWEEN.fullmatch(_equality(words)[1] or "")
    return found.groups() if found else ()


def _equality(words: str) -> tuple[str, str | None]:
    """The words as a test for one value, or for a missing one."""
    if found := re.fullmatch(r"is (not )?(?:(missing|null)|present)", words, re.I):
        return "missing" if bool(found[1]) != bool(found[2]) else "present", None
    found = re.fullmatch(r"(?:(is not |!= ?|<> ?|≠ ?)|is |==? ?)?(.*)", words, re.I)
    assert found
    return "!=" if found[1] else "=", found[2]


def _compares(words: str) -> tuple[str, str] | None:
    """The sign of a comparison, and its value."""
    text = re.sub("^is ", "", words, flags=re.I)
    if text != _unquoted(text) or text.lower().startswith("not "):
        return None
    for sign, pattern in COMPARISON.items():
        if found := pattern.fullmatch(text):
            return sign, found[1] or found[2]
    return None


def comparison(column: Column, words: str) -> tuple[str, float]:
    """The test, ">" or "<=", and the cut."""
    if not (found := _compares(words)):
        raise InputError(f"{words!r} is no comparison; write it as in 'is 2 or more'")
    sign, cut = found[0], column.parse(_unquoted(found[1]))
    return ">" if sign[0] == ">" else "<=", _before(column, cut) if sign in (">=", "<") else cut


def _before(column: Column, value: float) -> float:
    """The cut c for which x > c is x >= value."""
    return value - 1 if column.kind == "ordinal" else math.nextafter(value, -math.inf)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] + text[-1] in ('""', "''", "“”") else text


def _nearest(text: str, known: Sequence[str]) -> str:
    close = get_close_matches(folded(text), by_fold := {folded(k): k for k in known}, 1, 0.4)
    return f"; did you mean {by_fold[close[0]]!r}?" if close else f"; there are {listed(known)}."


def never_has(name: str, text: str, values: Sequence[str]) -> InputError:
    return InputError(f"column {name!r} never has the value {text!r}{_nearest(text, values)}")
