"""Refusals and warnings that name the cell and the remedy. Nothing here changes what is read."""

import re
import warnings
from collections.abc import Collection
from shlex import quote

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.tables.cells import is_measure, is_missing, is_number, zero_led
from ermsolve.tables.column import Column
from ermsolve.tables.raw import TEXT, RawTable
from ermsolve.tables.table import Levels, Table

MAX_LEVELS = 1000
FEW_VALUES = 10  # a column with no more than these may well hold categories
ANOTHER_CLASS = (
    ", or use --class card or --class risk"  # which a command that is only for numbers leaves out
)
_FEW_ROWS = 4  # in no more than these, even categories may all differ
_MANY_ROWS = 20  # with fewer, a column of distinct values says little
_NEAR = 200  # rows or columns that a hint looks at

_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uid|udi)|index|row(names?)?)|.*[a-z]I[Dd]|#|Unnamed: \d.*|\.\.\.\d|level_0"
)
_UNIT = re.compile(r"-?[\d.,]+ [^\W\d]+")  # 3 bags


def _place(raw: RawTable, row: int, name: str) -> str:
    cell = str(raw[name][row])[:40]
    return f"line {raw.lines[row]}, column {name!r}: {repr(cell) if cell else 'an empty cell'}"


def _cells(raw: RawTable, row: int) -> list[str]:
    return [str(raw[name][row]) for name in raw.names[:_NEAR]]


def footnote(raw: RawTable, row: int) -> str:
    """The remedy, if this row and all below it hold no more than a first cell of words."""
    below = (_cells(raw, i) for i in range(row, len(raw)))
    if not 0 < row > len(raw) - _MANY_ROWS or len(raw.names) < 2:
        return ""
    if any(any(rest) or is_number(first) or is_missing(first) for first, *rest in below):
        return ""
    lines = f"{raw.lines[row]}{'-' * (row + 1 < len(raw))}"
    return f"the line looks like a footnote, which --skip-lines {lines} leaves out"


def stray_word(raw: RawTable, row: int, name: str, expected: str = "a finite number") -> InputError:
    cell, line = str(raw[name][row]), raw.lines[row]
    remedy = footnote(raw, row)
    if raw.named and (cell == name or not (row or any(map(is_number, _cells(raw, 0))))):
        remedy = f"the line looks like a second header, which --skip-lines {line} leaves out"
    remedy = remedy or (
        f"correct that cell, or add {quote(f'--missing={cell[:40]}')}, --skip-lines {line}, "
        f"--ignore {quote(name)} or --one-hot {quote(name)}"
        + ("" if raw.named or row else ", or --header if that line holds names")
    )
    return InputError(f"{_place(raw, row, name)} is not {expected}; {remedy}")


def unlike_training(raw: RawTable, row: int, name: str, expected: str) -> InputError:
    cell = str(raw[name][row])[:40]
    remedy = footnote(raw, row) or f"correct that cell, or add {quote(f'--missing={cell}')}"
    return InputError(f"{_place(raw, row, name)} is not {expected}, as in training; {remedy}")


def _leave(name: str) -> str:
    return f"add --one-hot {quote(name)} to read categories, or --ignore {quote(name)}"


def ambiguous_date(raw: RawTable, row: int, name: str) -> InputError:
    return InputError(
        f"{_place(raw, row, name)} could have the day or the month first; "
        "say which with --date-order dmy or --date-order mdy"
    )


def short_years(raw: RawTable, row: int, name: str) -> InputError:
    return InputError(
        f"{_place(raw, row, name)} could be in either of two centuries; "
        f"save the years with four digits, or {_leave(name)}"
    )


def other_unit(raw: RawTable, row: int, column: Column, trained: bool) -> InputError:
    name, cell = column.name, str(raw[column.name][row])
    cause = f"is in another currency than the column's {column.unit}; convert the amounts to one"
    if not column.unit or is_measure(column.unit):
        cause = f"has another unit than the column, which has {column.unit or 'none'}; convert it"
    if column.unit == "%":
        cause = "has no %, but the column holds percentages; write each of them with its sign"
    elif "%" in cell:
        cause = "is a percentage, but the column holds other numbers; write it as they are"
    return InputError(f"{_place(raw, row, name)} {cause}" + f", or {_leave(name)}" * (not trained))


def other_mark(raw: RawTable, row: int, name: str, mark: str) -> InputError:
    word = "point" if mark == "." else "comma"
    return InputError(
        f"{_place(raw, row, name)} is no number with the decimal {word} of the other columns; "
        f"write them alike, or {_leave(name)}"
    )


def censored_cell(raw: RawTable, row: int, name: str, trained: bool = False) -> InputError:
    cell = str(raw[name][row])[:40]
    cause = "an infinity" if "inf" in cell.lower() or "∞" in cell else "censored"
    return InputError(
        f"{_place(raw, row, name)} is {cause}: it has an order but no finite value, which this "
        f"class needs; put a number in its place, or add {quote(f'--missing={cell}')}"
        + f" or --ignore {quote(name)}{ANOTHER_CLASS}"
        * (not trained)
    )


def undecided_cell(raw: RawTable, row: int, column: Column, cut: float) -> InputError:
    cell = str(raw[column.name][row])[:40]
    return InputError(
        f"{_place(raw, row, column.name)} does not say whether it {column.phrase('>', cut)}, which "
        f"the rule asks; put a number in its place, or add {quote(f'--missing={cell}')}"
    )


def missing_value(
    raw: RawTable, missing: NDArray[np.bool_], name: str, levels: Levels, keepable: Collection[str]
) -> InputError:
    row = int(missing.argmax())
    cell, remedy = str(raw[name][row]), "add --drop-missing to leave such rows out"
    if missing.all():
        remedy = "the column has no values, so fill it in"
        remedy += f", or add --ignore {quote(name)}" * (name in keepable)
    if (levels or missing.all()) and cell and is_missing(cell):
        remedy += f", or add --not-missing {quote(cell)} if that is a value like any other"
    if levels and name in keepable:
        remedy += ", or add --keep-missing to make the missing ones a value of their own"
    return InputError(
        f"{_place(raw, row, name)} is a missing value; {footnote(raw, row) or remedy}"
    )


def text_cell(raw: RawTable, table: Table, name: str) -> str:
    """Where a column of text shows itself as one."""
    present = np.flatnonzero(~np.isnan(table.column(name)[0]))
    column = raw[name]
    words = (i for i in present if not is_number(str(column[i])) or zero_led(column[i : i + 1]))
    row = int(next((i for i in words if not is_missing(str(column[i]))), present[0]))
    unit = " (save the column without its unit)" * bool(_UNIT.fullmatch(str(column[row]).strip()))
    kind = "a code" if is_number(str(column[row])) else "text"
    return f"{_place(raw, row, name)} is {kind}, not a number{unit}"


def text_columns(raw: RawTable, table: Table, texts: dict[str, list[str]]) -> InputError:
    """With the flags that make the table readable. Names and the like are best left out."""
    rows, first = len(table), next(iter(texts))
    most = min(max(rows / 2, FEW_VALUES), MAX_LEVELS)
    # One-hot features of a value that never repeats would fit any labels.
    varied = [n for n, v in texts.items() if len(v) == rows > _FEW_ROWS or len(v) > most]
    flags = [f"--ignore {quote(name)}" for name in varied]
    flags += ["--one-hot"] * (len(varied) < len(texts))
    missing = {table.names[j] for j in np.flatnonzero(np.isnan(table.values.min(axis=0)))}
    flags += ["--drop-missing"] * bool(missing - set(varied))
    other = "" if varied else f", or leave columns out with --ignore{ANOTHER_CLASS}"
    if len(texts) == 1 and not varied:
        other += f", or add --label {quote(first)} if it holds the labels"
    return InputError(f"{text_cell(raw, table, first)}; add {' '.join(flags)}{other}")


def warn_of_decimal_commas(raw: RawTable, name: str) -> None:
    """Only where commas cannot part the cells do they surely mark decimals."""
    column = raw[name]
    if raw.delimiter not in (",", None) or column.dtype != TEXT:
        return
    if len(rows := np.flatnonzero(np.strings.find(column, ",") >= 0)):
        warnings.warn(
            f"{_place(raw, rows[0], name)} is read with a decimal comma; confirm that with "
            f"--decimal comma, or add --one-hot {quote(name)} if it is a list of answers",
            stacklevel=2,
        )


def warn_of_identifiers(raw: RawTable, table: Table) -> None:
    for j, name in enumerate(table.names):
        # R calls its own row names X when it reads them back.
        named = _ID.fullmatch(name) or (raw.index and re.fullmatch(r"X(\.\d+)?", name))
        values = table.values[:, j]
        column = table.read_as[j]
        if column.unit or column.kind not in ("number", "category"):
            continue
        if _all_differ(values[:_NEAR]) and _all_differ(values):
            # Ages may all differ too, but a counter rises, or is a shuffle of 1 to m.
            shuffled = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
            counts = shuffled or (np.diff(values) > 0).all()
            alike = counts or table.levels[j] is not None or (j == 0 and values.min() >= 1e4)
            if named or (alike and len(values) >= _MANY_ROWS):
                warnings.warn(
                    f"column {name!r} looks like an ID, but is used as a feature; "
                    f"leave it out with --ignore {quote(name)}",
                    stacklevel=2,
                )


def _all_differ(values: Floats) -> bool:
    """Whether they are whole, and nearly all different."""
    return not (values % 1).any() and len(np.unique(values)) >= 0.9 * len(values)
