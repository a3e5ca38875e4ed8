"""What a cell means: a number, a category, or nothing."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational
from ermsolve.files.table import TEXT, Column, folded

_MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "<null>"}
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPING = {".": ",", ",": "."}  # for each decimal mark, the mark between thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, group in _GROUPING.items()
}
_VOTES = 200  # cells of a column that have a say in the decimal mark


def is_missing(cell: str) -> bool:
    return folded(cell) in _MISSING


def is_number(cell: str) -> bool:
    return any(not math.isnan(number(cell, mark)) for mark in _NUMBER)


@lru_cache(maxsize=4096)
def number(cell: str, decimal: str) -> float:
    """The cell's value, or NaN if it is no number with this decimal mark."""
    text = folded(cell).replace("−", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return _TRUTH.get(text, math.nan)
    return float(re.sub(f"[{_GROUPING[decimal]} ']", "", text).replace(",", "."))


def decimal_mark(columns: Iterable[Column], lines: NDArray[np.int64]) -> str:
    """The mark that most numbers need. A file whose 1,234 could be either is refused."""
    texts = [column for column in columns if column.dtype == TEXT]
    if not any(_holding(column, ",").any() for column in texts):
        return "."
    votes: Counter[str] = Counter()
    doubt = None
    for column in texts:
        for mark in _NUMBER:
            for i in np.flatnonzero(_holding(column, mark))[:_VOTES]:
                fits = [m for m in _NUMBER if not math.isnan(number(column[i], m))]
                if len(fits) == 1:
                    votes.update(fits)
                elif fits and mark == ",":
                    doubt = doubt or f"{column[i]!r} on line {lines[i]}"
    if doubt and not votes:
        raise InputError(
            f"the comma in {doubt} could mark decimals or thousands; "
            "say which with --decimal comma or --decimal point"
        )
    return "," if votes[","] > votes["."] else "."


def numbers(column: Column, decimal: str) -> Floats:
    """The column as floats, with NaN for each cell that is no finite number."""
    values = _floats(column, decimal)
    values[np.isinf(values)] = np.nan
    for cell in map(str, column[np.abs(values) >= 2**53].tolist()):
        if re.fullmatch(r"[-+]?\d+", cell) and rational(float(cell)) != Decimal(cell):
            warnings.warn(f"{cell} is too long for float64: read as {float(cell)!r}", stacklevel=2)
            break
    return values


def _floats(column: Column, decimal: str) -> Floats:
    if column.dtype != TEXT:
        return column.astype(np.float64)
    # NumPy's cast is fast and rounds correctly, but would read 1_2 as twelve.
    if not (_holding(column, "_") | _holding(column, _GROUPING[decimal])).any():
        with suppress(ValueError), np.errstate(over="ignore"):
            plain = column if decimal == "." else np.strings.replace(column, ",", ".")
            return plain.astype(np.float64)
    return np.array([number(cell, decimal) for cell in column.tolist()])


def _holding(column: Column, mark: str) -> NDArray[np.bool_]:
    return np.strings.find(column, mark) >= 0


def category(cell: str) -> Hashable:
    """Equal for two spellings of one value, such as Yes and yes, or 1 and +1.0."""
    text = folded(cell).replace("−", "-")
    if re.fullmatch(r"[-+]?\d+([.,]\d*)?(e[-+]?\d{1,4})?", text):
        return Decimal(text.replace(",", "."))
    return text


def categories(column: Column) -> tuple[list[str], NDArray[np.int64]]:
    """The values in their commonest spellings, and each row's position among them, or -1."""
    cells = column.tolist() if column.dtype == TEXT else list(map(spelled, column.tolist()))
    values: list[str] = []
    positions: dict[Hashable, int] = {}
    codes = {}
    for cell, _ in Counter(cells).most_common():
        if is_missing(cell):
            codes[cell] = -1
            continue
        codes[cell] = positions.setdefault(category(cell), len(values))
        if codes[cell] == len(values):
            values.append(cell)
    return values, np.array([codes[cell] for cell in cells], np.int64)


def spelled(value: object) -> str:
    """A typed value as a text file would hold it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value).strip()
