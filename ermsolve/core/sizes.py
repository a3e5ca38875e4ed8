"""The table that shows the best rule of each size."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ermsolve.basics.exact import rational
from ermsolve.basics.text import aligned, printable


def size_lines(sizes: object, noun: str, parts: str, text: Callable[[Any], str]) -> Iterator[str]:
    """The best rule of each size, from a result's details, which a file may have filled freely."""
    if not (isinstance(sizes, list) and sizes and all(isinstance(size, dict) for size in sizes)):
        return
    rows = [[parts.title(), "Mistakes", "Loss", "Bound"]]
    for size in sizes:
        values = list(map(size.get, ("items", "mistakes", "loss_exact", "lower_bound_exact")))
        with suppress(ValueError, TypeError, ArithmeticError):
            values[2:] = [value and text(rational(value)) for value in values[2:]]
        rows.append(["-" if value is None else printable(value) for value in values])
    if all(row[1] == row[2] for row in rows[1:]):
        rows = [row[:2] + row[3:] for row in rows]
    rules = ["Positive if", *(printable(size.get("condition") or f"no {noun}") for size in sizes)]
    yield f"The best {noun} of up to so many {parts}:"
    for line, rule in zip(aligned([["", *row] for row in rows]), rules, strict=True):
        yield f"{line}  {rule}"
