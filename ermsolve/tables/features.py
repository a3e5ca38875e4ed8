"""From described columns to the rows and features of a problem."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import blocks
from ermsolve.basics.text import counted, places
from ermsolve.tables import advice, cells
from ermsolve.tables.column import Column
from ermsolve.tables.options import Options, split
from ermsolve.tables.raw import TEXT, RawTable, check_shape
from ermsolve.tables.table import Levels, Table

Mask: TypeAlias = NDArray[np.bool_]


def split_lists(options: Options, raw: RawTable) -> Options:
    """Only the table can tell the list a,b from a name, a cell or a number with a comma."""

    def is_cell(word: str) -> bool:
        texts = (raw[name] for name in raw.names if raw[name].dtype == TEXT)
        found = {cell for c in texts for cell in c[np.strings.find(c, ",") >= 0].tolist()}
        return word in found or (cells.is_number(word) and any(map(cells.is_number, found)))

    lists = {key: split(options.each(key), raw.match) for key in ("features", "ignore", "one_hot")}
    lists |= {key: split(options.each(key), is_cell) for key in ("missing", "not_missing")}
    changed: dict[str, Any] = {key: words for key, words in lists.items() if words}
    return replace(options, **changed)


def complete(
    raw: RawTable, tables: Sequence[Table], drop_missing: bool, keepable: Collection[str]
) -> tuple[Mask, list[str]]:
    """The rows that have every value of these tables, and a note on the others.

    For the columns in `keepable`, a refusal may offer the flags that only training has.
    """
    keep = np.ones(len(raw), bool)
    for table in tables:
        for j in np.flatnonzero(np.isnan(table.values.min(axis=0))):
            missing = np.isnan(table.values[:, j])
            if missing.all() or not drop_missing:
                raise advice.missing_value(raw, missing, table.names[j], table.levels[j], keepable)
            keep &= ~missing
    if not keep.any():
        raise InputError("every row has a missing value; --ignore the emptiest columns")
    dropped = raw.lines[~keep].tolist()
    rows, lines = counted(len(dropped), "row"), places("line", dropped)
    return keep, [f"Left out {rows} with missing values: {lines}."] if dropped else []


def kept(table: Table, keep: Mask) -> Table:
    """These rows, moved up within the table's own matrix, which may fill the memory."""
    if keep.all():
        return table
    rows = np.flatnonzero(keep)
    values = table.values[: len(rows)]
    for block in blocks(*values.shape):
        values[block] = table.values[rows[block]]
    return replace(table, values=values)


def drop_levels(table: Table) -> Table:
    """Keep only the categories that occur, and sort them, in place."""
    levels: list[Levels] = list(table.levels)
    for j, texts in enumerate(levels):
        if texts is not None:
            present = ~np.isnan(table.values[:, j])
            codes = table.values[present, j].astype(int)
            ordered = cells.label_order([texts[k] for k in np.flatnonzero(np.bincount(codes))])
            positions = {text: k for k, text in enumerate(ordered)}
            table.values[present, j] = np.array([positions.get(text, 0) for text in texts])[codes]
            levels[j] = tuple(ordered)
    return replace(table, levels=tuple(levels))


def levels_of(table: Table) -> dict[str, list[str]]:
    pairs = zip(table.names, table.levels, strict=True)
    return {name: list(texts) for name, texts in pairs if texts is not None}


def one_hot_columns(table: Table) -> list[Column]:
    """The description of a table whose categorical columns are to be one-hot."""
    return [msgspec.structs.replace(c, one_hot=c.kind == "category") for c in table.schema]


def one_hot(table: Table, schema: Sequence[Column]) -> Table:
    """A 0/1 feature for each value of the one-hot columns. They come first among its levels."""
    if not any(column.one_hot for column in schema):
        return table
    names = [feature for column in schema for feature in column.features]
    check_shape(len(table), len(names))
    values, start = np.zeros((len(table), len(names))), 0
    for column, own in zip(schema, table.values.T, strict=True):
        if column.one_hot:
            rows = np.flatnonzero(own < len(column.values))
            values[rows, start + own[rows].astype(int)] = 1
        else:
            values[:, start] = own
        start += len(column.features)
    return Table(values, tuple(names), (None,) * len(names), tuple(schema))
