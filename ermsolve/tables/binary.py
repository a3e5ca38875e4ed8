"""Tables whose cells have types: workbooks, NumPy archives, Parquet files and data frames."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.tables.cells import is_number
from ermsolve.tables.layout import tabulate
from ermsolve.tables.options import Options
from ermsolve.tables.raw import (
    INDEX_NAMES,
    TEXT,
    Column,
    RawTable,
    Row,
    check_bytes,
    check_shape,
    distinct,
    numbered,
)
from ermsolve.tables.table import frame_columns, spelled

_ARRAY_NAMES = (("X", "y"), ("x", "y"), ("X", "Y"), ("data", "target"), ("arr_0", "arr_1"))


def read_zip(content: bytes, options: Options) -> RawTable:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _workbook(content, options)
    if members and all(member.endswith(".npy") for member in members):
        return _arrays(content)
    raise InputError("this archive is neither xlsx nor NPZ; unpack it, or save it as one of those")


def _workbook(content: bytes, options: Options) -> RawTable:
    import openpyxl

    wanted = options.sheet
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that are not read
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if wanted is not None and wanted not in sheets:
            raise InputError(f"there is no sheet {wanted!r}; the sheets are {listed([*sheets])}")
        shown = (name for name, sheet in sheets.items() if sheet.sheet_state == "visible")
        filled = (name for name in shown if _holds_table(sheets[name]))
        name = wanted or next(filled, next(iter(sheets)))
        advice = f"Read sheet {name!r}; --sheet chooses among {listed([*sheets])}."
        notes = (advice,) if len(sheets) > 1 and wanted is None else ()
        rows = [row for row in _rows(sheets[name]) if not options.skips(row[0])]
    width = max((len(cells) for _, cells in rows), default=0)
    check_shape(len(rows), width)
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in rows)
    table = tabulate(padded, options.header)
    return replace(table, notes=notes + table.notes)


def _holds_table(sheet: Any) -> bool:
    """Whether a sheet is more than a cover with lines of notes."""
    return any(
        sum(map(bool, cells)) > 1 and any(map(is_number, cells)) for _, cells in _rows(sheet)
    )


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # programs other than Excel often state them wrongly
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_shape(line, max(len(values), 1))
        if any(cells := list(map(spelled, values))):
            yield line, cells


def _arrays(content: bytes) -> RawTable:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        pair = next((pair for pair in _ARRAY_NAMES if pair[0] in archive), None)
        if pair is None:
            raise InputError(f"the arrays are {listed(archive.files)}; save them as X and y")
        X, y = archive[pair[0]], archive.get(pair[1])
    if X.ndim != 2 or not X.size or (y is not None and y.shape not in ((len(X),), (len(X), 1))):
        raise InputError("X must have shape (rows, features), and y one label for each row")
    check_shape(*X.shape)
    names, columns = numbered(X.shape[1]), list(map(_column, X.T))
    lines = np.arange(len(X)) + 1
    if y is None:
        return RawTable(names, columns, lines, named=False, label="y")
    return RawTable([*names, "y"], [*columns, _column(y.ravel())], lines, named=False, label="y")


def read_parquet(content: bytes) -> RawTable:
    from pyarrow import BufferReader, parquet

    file = parquet.ParquetFile(BufferReader(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups))
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    data = file.read(use_threads=False)
    kept = [j for j, name in enumerate(data.column_names) if name not in index]
    table = _frame([data.column_names[j] for j in kept], [_values(data.column(j)) for j in kept])
    return replace(table, notes=("Left out the frame's index.",) * (len(kept) < data.num_columns))


def is_frame(data: object) -> bool:
    """Whether it is a frame of pandas or polars, without importing either."""
    return (hasattr(data, "iloc") or hasattr(data, "get_column")) and hasattr(data, "columns")


def read_frame(frame: Any) -> RawTable:
    check_shape(*frame.shape)
    table = _frame(list(map(str, frame.columns)), frame_columns(frame, range(frame.shape[1])))
    types = zip(table.names, map(str, frame.dtypes), strict=True)
    index = list(filter(None, getattr(frame.index, "names", ()))) if hasattr(frame, "iloc") else []
    return replace(
        table,
        notes=(f"Left out the frame's index, {listed(index)}.",) if index else (),
        index=table.names[0] if str(frame.columns[0]) in INDEX_NAMES else None,
        nominal={name for name, kind in types if kind.lower().startswith(("categor", "enum"))},
        numbers_as_names=any(isinstance(name, Integral) for name in frame.columns),
    )


def _frame(names: list[str], columns: list[Column]) -> RawTable:
    if not columns or not len(columns[0]):
        raise InputError("there are no rows")
    return RawTable(distinct(names), list(map(_column, columns)), np.arange(len(columns[0])) + 1)


def _values(column: Any) -> Column:
    from pyarrow import types

    if types.is_floating(column.type) or (types.is_integer(column.type) and not column.null_count):
        return column.to_numpy()
    return np.fromiter(column.to_pylist(), object)


def _column(values: Column) -> Column:
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind in "SmM":
        values = values.astype(str)
    return np.array(list(map(spelled, values.tolist())), TEXT)
