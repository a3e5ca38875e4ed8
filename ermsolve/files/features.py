"""From a table's columns to numbers, with refusals that name the cell and the mend."""

import re
import shlex
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, places
from ermsolve.files import cells
from ermsolve.files.table import TEXT, Column, Table, check_shape
from ermsolve.problem import label_order

Mask: TypeAlias = NDArray[np.bool_]
Levels: TypeAlias = Mapping[str, Sequence[str]]  # the values of each one-hot column

MAX_LEVELS = 1000

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_ID = re.compile(r"(?i:(.*[\W_])?(id|uid|udi)|index|row(names?)?)|.*[a-z]I[Dd]")
_UNIT = re.compile(r"-?([$€£¥] ?[\d.,]+|[\d.,]+( ?[%$€£¥]| [^\W\d]+))")  # $2, 5% or 3 kg
_FEW_VALUES = 10  # a column with no more than these may well hold categories
_FEW_ROWS = 4  # in no more than these, even categories may all differ
_MANY_ROWS = 20  # with fewer, a column of distinct values says little


@dataclass(frozen=True, eq=False)
class Field:
    """A column as numbers or, if it has `levels`, as positions among those. NaN is missing."""

    name: str
    values: Floats
    levels: list[str] | None = None


def categorical(table: Table, name: str) -> Field:
    levels, codes = cells.categories(table[name])
    return Field(name, np.where(codes < 0, np.nan, codes), levels)


def parse(
    table: Table, names: Sequence[str], one_hot: bool | Collection[str], decimal: str | None
) -> list[Field]:
    """Read these columns. Those in `one_hot`, or with True all that hold text, are categories."""
    if decimal is not None and decimal not in _MARKS:
        raise InputError(f"--decimal must be point or comma, not {decimal!r}")
    chosen = () if isinstance(one_hot, bool) else one_hot
    plain = [table[name] for name in names if name not in chosen]
    mark = _MARKS[decimal] if decimal else cells.decimal_mark(plain, table.lines)
    fields, texts = [], {}
    for name in names:
        if name in chosen:
            fields.append(categorical(table, name))
            continue
        values = cells.numbers(table[name], mark)
        row = _first_text(table, name, values)
        fields.append(Field(name, values) if row is None else categorical(table, name))
        if row is not None and one_hot is not True:
            texts[row, name] = fields[-1]
    if texts:
        row, name = next(iter(texts))
        unit = _UNIT.fullmatch(str(table[name][row]).strip())
        raise InputError(
            f"{_place(table, row, name)} is text, not a number; "
            f"{'save the column without its unit, or ' if unit else ''}"
            f"add {_mend(list(texts.values()), fields)}"
        )
    return fields


def _first_text(table: Table, name: str, values: Floats) -> int | None:
    """The first word in a column of words. A word among numbers is refused as a slip."""
    column, unread = table[name], np.flatnonzero(np.isnan(values))
    found = list(map(cells.spelled, column[unread].tolist()))
    missing = set(filter(cells.is_missing, set(found)))
    words = [int(i) for i, cell in zip(unread, found, strict=True) if cell not in missing]
    if words and len(unread) < len(values) and not _coded(column, len(words)):
        quoted = shlex.quote(name)
        header = "" if table.named or words[0] else ", or --header if that line holds names"
        raise InputError(
            f"{_place(table, words[0], name)} is not a finite number; mend that cell or delete "
            f"its line, or add --ignore {quoted} or --one-hot {quoted}{header}"
        )
    return words[0] if words else None


def _coded(column: Column, words: int) -> bool:
    """Whether numbers and words together are a few categories, such as 2, 4 and more."""
    few = len(set(column.tolist())) <= _FEW_VALUES
    return column.dtype == TEXT and few and words > max(len(column) / _FEW_VALUES, 1)


def _place(table: Table, row: int, name: str) -> str:
    cell = str(table[name][row])[:40]
    return f"line {table.lines[row]}, column {name!r}: {repr(cell) if cell else 'an empty cell'}"


def _mend(texts: list[Field], fields: list[Field]) -> str:
    """The flags that make the file readable. Names, dates and the like are best left out."""
    ignored = [field for field in texts if _varied(field)]
    flags = [f"--ignore {shlex.quote(field.name)}" for field in ignored]
    if len(ignored) < len(texts):
        flags.append("--one-hot")
    if any(np.isnan(field.values).any() for field in fields if field not in ignored):
        flags.append("--drop-missing")
    other = "" if ignored else ", or leave columns out with --ignore"
    if len(texts) == 1 and not ignored:
        other += f", or add --label {shlex.quote(texts[0].name)} if it holds the labels"
    return " ".join(flags) + other


def _varied(field: Field) -> bool:
    levels, rows = len(field.levels or ()), len(field.values)
    # One-hot features of a value that never repeats would fit any labels.
    return levels == rows > _FEW_ROWS or levels > min(max(rows / 2, _FEW_VALUES), MAX_LEVELS)


def complete(table: Table, fields: Sequence[Field], drop_missing: bool) -> tuple[Mask, list[str]]:
    """The rows that have every value, and a note on the others."""
    keep = np.ones(len(table.lines), bool)
    for field in fields:
        missing = np.isnan(field.values)
        if missing.all():
            raise InputError(
                f"column {field.name!r} has no values; fill it in, "
                f"or add --ignore {shlex.quote(field.name)}"
            )
        if missing.any() and not drop_missing:
            raise InputError(
                f"{_place(table, int(missing.argmax()), field.name)} is a missing value; "
                "add --drop-missing to leave such rows out"
            )
        keep &= ~missing
    if not keep.any():
        raise InputError("every row has a missing value; --ignore the emptiest columns")
    dropped = table.lines[~keep].tolist()
    rows, lines = counted(len(dropped), "row"), places("line", dropped)
    return keep, [f"Left out {rows} with missing values: {lines}."] if dropped else []


def levels_in_use(field: Field, keep: Mask) -> list[str]:
    assert field.levels is not None
    return label_order([field.levels[int(code)] for code in np.unique(field.values[keep])])


def matrix(fields: Sequence[Field], levels: Levels, keep: Mask) -> tuple[Floats, list[str]]:
    """The features and their names, with a 0/1 column for each of the given levels."""
    names = feature_names([field.name for field in fields], levels)
    check_shape(int(keep.sum()), len(names))
    columns = []
    for field in fields:
        values = field.values[keep]
        if field.levels is None:
            columns.append(values)
            continue
        codes = {cells.category(level): code for code, level in enumerate(field.levels)}
        columns += [values == codes.get(cells.category(v), -1) for v in levels[field.name]]
    return np.array(columns, np.float64).T, names


def feature_names(columns: Sequence[str], levels: Levels) -> list[str]:
    return [
        feature
        for name in columns
        for feature in ([f"{name}={v}" for v in levels[name]] if name in levels else [name])
    ]


def warn_of_identifiers(fields: Sequence[Field], keep: Mask) -> None:
    for position, field in enumerate(fields):
        if _identifies(field.name, field.values[keep], field.levels is not None, position == 0):
            warnings.warn(
                f"column {field.name!r} looks like an ID, but is used as a feature; "
                f"leave it out with --ignore {shlex.quote(field.name)}",
                stacklevel=4,
            )


def _identifies(name: str, values: Floats, text: bool, first: bool) -> bool:
    """Whole and nearly all different, and named like an ID, counting rows, or long and first."""
    if (values % 1).any() or len(np.unique(values)) < 0.9 * len(values):
        return False
    if _ID.fullmatch(name):
        return True
    counts = (np.diff(values) == 1).all()
    return len(values) >= _MANY_ROWS and bool(text or (first and (counts or values.min() >= 1e4)))
