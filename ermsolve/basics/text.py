"""Small pieces of wording shared by messages and reports."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import add


def printable(text: object) -> str:
    """Spell out control characters, so that a user's names cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def width(text: str) -> int:
    """The cells of a terminal that it fills."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        first, *rest = (" " * (size - width(cell)) for cell, size in zip(row, widths, strict=True))
        yield "  ".join([row[0] + first, *map(add, rest, row[1:])])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def places(noun: str, numbers: Sequence[int], most: int = 10) -> str:
    """As in "line 3" or "lines 3, 5"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listed(numbers, most)}"


def rows_or_lines(rows: Sequence[int], lines: Sequence[int] | None, most: int = 12) -> str:
    return places("line", lines, most) if lines else places("row", rows, most)


def listed(items: Sequence[object], most: int = 10) -> str:
    """Join the first few items with commas, and count the rest."""
    shown = ", ".join(printable(item) for item in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def percent(share: float) -> str:
    """To a tenth, and 0 or 100 only if that is exact."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"
