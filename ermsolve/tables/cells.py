"""What a cell means: a number, a category, or nothing."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational
from ermsolve.tables.options import Options
from ermsolve.tables.raw import TEXT, Column, folded
from ermsolve.tables.table import spelled

_MISSING = {"", "?", ".", "na", "n/a", "<na>", "nan", "null", "<null>"}
_MISSING |= {
    "#n/a",
    "#null!",
    "#div/0!",
    "#value!",
    "#ref!",
    "#name?",
    "#num!",
    "#spill!",
    "#calc!",
}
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
    values += 0.0  # turns -0.0 into 0.0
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
    found, rows = spellings(column)
    return np.array([number(cell, decimal) for cell in found])[rows]


def _holding(column: Column, mark: str) -> NDArray[np.bool_]:
    return np.strings.find(column, mark) >= 0


def zero_led(column: Column) -> bool:
    """Whether a cell is a code such as 0117."""
    if column.dtype != TEXT:
        return False
    led = column[np.strings.startswith(column, "0")]
    return bool(np.strings.isdecimal(led[np.strings.str_len(led) > 1]).any())


def category(cell: str) -> Hashable:
    """Equal for two spellings of one value, such as "Yes." and yes, or 1 and +1.0, but not 01."""
    text = folded(cell).replace("−", "-").removesuffix(".")
    if re.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d*)?(e[-+]?\d{1,4})?", text):
        return Decimal(text.replace(",", "."))
    return text


def spellings(column: Column) -> tuple[list[str], NDArray[np.int64]]:
    """The different cells, commonest first, and each row's position among them."""
    if column.dtype != TEXT:
        values, rows, counts = np.unique(column, return_inverse=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return [spelled(v) if v == v else "" for v in values[order].tolist()], order.argsort()[rows]
    cells = column.tolist()
    positions = {cell: k for k, (cell, _) in enumerate(Counter(cells).most_common())}
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))


def merged(
    cells: list[str], options: Options, verbatim: bool, known: Collection[str] = ()
) -> dict[str, str]:
    """The value that each cell stands for: a `known` one, or else its commonest spelling.

    Missing cells are left out.
    """
    key: Callable[[str], Hashable] = category
    if verbatim or options.keep_case:
        key = partial(unicodedata.normalize, "NFC")
    codes, kept = set(map(category, options.missing)), set(map(folded, options.not_missing))
    first = {key(value): value for value in known}
    values, exact = {}, set(known)
    for cell in cells:
        gap = (not cell if verbatim else is_missing(cell)) and folded(cell) not in kept
        if cell in exact:
            values[cell] = cell
        elif not gap and not (codes and category(cell) in codes):
            values[cell] = first.setdefault(key(cell), cell)
    return values
