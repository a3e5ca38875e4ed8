"""Tables in Excel workbooks, NumPy archives and Parquet files."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.files.cells import is_number, spelled
from ermsolve.files.layout import tabulate
from ermsolve.files.table import (
    TEXT,
    Column,
    Row,
    Table,
    check_bytes,
    check_shape,
    distinct,
    numbered,
)

_ARRAY_NAMES = (("X", "y"), ("x", "y"), ("X", "Y"), ("data", "target"), ("arr_0", "arr_1"))


def read_zip(content: bytes, sheet: str | None, header: bool | None) -> Table:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        members = archive.namelist()
    if "xl/workbook.xml" in members:
        return _workbook(content, sheet, header)
    if members and all(member.endswith(".npy") for member in members):
        return _arrays(content)
    raise InputError("this archive is neither xlsx nor NPZ; unpack it, or save it as one of those")


def _workbook(content: bytes, wanted: str | None, header: bool | None) -> Table:
    import openpyxl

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
        rows = list(_rows(sheets[name]))
    width = max((len(cells) for _, cells in rows), default=0)
    check_shape(len(rows), width)
    table = tabulate(((line, cells + [""] * (width - len(cells))) for line, cells in rows), header)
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


def _arrays(content: bytes) -> Table:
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
        return Table(names, columns, lines, named=False, label="y")
    return Table([*names, "y"], [*columns, _column(y.ravel())], lines, named=False, label="y")


def read_parquet(content: bytes) -> Table:
    from pyarrow import BufferReader, parquet

    file = parquet.ParquetFile(BufferReader(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups))
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    data = file.read(use_threads=False)
    if not data.num_rows:
        raise InputError("there are no rows")
    kept = [j for j, name in enumerate(data.column_names) if name not in index]
    return Table(
        distinct([data.column_names[j] for j in kept]),
        [_column(_values(data.column(j))) for j in kept],
        np.arange(data.num_rows) + 1,
        notes=("Left out the frame's index.",) if len(kept) < data.num_columns else (),
    )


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
