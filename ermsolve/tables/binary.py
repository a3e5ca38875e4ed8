"""Tables in zip archives: workbooks and NumPy's NPZ."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.tables.cells import is_number, looks_grouped
from ermsolve.tables.frames import typed_table
from ermsolve.tables.layout import tabulate
from ermsolve.tables.options import Options
from ermsolve.tables.raw import RawTable, Row, check_bytes, check_shape, numbered, spelled

_PERCENT = re.compile(r'([^"\\%]|"[^"]*"|\\.)*+%')  # a number format with a % that is not quoted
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
    floats: set[str] = set()
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions that are not read
        sheets = _sheets(content, data_only=True)
        name, notes = _chosen(sheets, options.sheet)
        empty: set[tuple[int, int]] = set()
        rows = [row for row in _rows(sheets[name], floats, empty) if not options.skips(row[0])]
        if empty := {place for place in empty if not options.skips(place[0])}:
            _check_formulas(_sheets(content, data_only=False)[name], empty)
    width = max((len(cells) for _, cells in rows), default=0)
    check_shape(len(rows), width)
    padded = ((line, cells + [""] * (width - len(cells))) for line, cells in rows)
    table = tabulate(padded, options.header)
    return replace(table, notes=notes + table.notes, floats=floats, workbook=True)


def _sheets(content: bytes, data_only: bool) -> dict[str, Any]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # programs other than Excel often state them wrongly
    return {sheet.title: sheet for sheet in book.worksheets}


def _chosen(sheets: dict[str, Any], wanted: str | None) -> tuple[str, tuple[str, ...]]:
    """The sheet to read, which is a hidden one only by request, and a note on the others."""
    shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    names = listed([name + " (hidden)" * (name not in shown) for name in sheets])
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"there is no sheet {wanted!r}; the sheets are {names}")
        return wanted, ()
    if len(sheets) == 1:
        return next(iter(sheets)), ()
    # A cover has lines of notes. A table has rows of several cells, and most often numbers.
    tables = (n for numeric in (True, False) for n in shown if _holds_table(sheets[n], numeric))
    if (name := next(tables, None)) is None:
        raise InputError(f"no visible sheet holds a table; --sheet chooses among {names}")
    return name, (f"Read sheet {name!r}; --sheet chooses among {names}.",)


def _holds_table(sheet: Any, numeric: bool) -> bool:
    rows = (cells for _, cells in _rows(sheet, set(), set()) if sum(map(bool, cells)) > 1)
    return any(not numeric or any(map(is_number, cells)) for cells in rows)


def _rows(sheet: Any, floats: set[str], empty: set[tuple[int, int]]) -> Iterator[Row]:
    """The rows with content. It notes the floats that look grouped, and cells without a value."""
    for line, row in enumerate(sheet.iter_rows(), 1):
        check_shape(line, max(len(row), 1))
        cells: list[str] = []
        for cell in row:
            value, text = cell.value, spelled(cell.value)
            if type(value) in (int, float):
                if _PERCENT.match(cell.number_format):
                    text = f"{Decimal(text).scaleb(2):f}%"
                if looks_grouped(text):
                    floats.add(text)
            elif value is None and cell.data_type == "n" and hasattr(cell, "row"):
                empty.add((line, len(cells)))  # in the file, so it has a style or a formula
            cells.append(text)
        if any(cells):
            yield line, cells


def _check_formulas(sheet: Any, empty: set[tuple[int, int]]) -> None:
    for line, row in enumerate(sheet.iter_rows(max_row=max(empty)[0]), 1):
        for j, cell in enumerate(row):
            if cell.data_type == "f" and (line, j) in empty:
                raise InputError(
                    f"cell {cell.coordinate} of sheet {sheet.title!r} has a formula with no saved "
                    "value; open the workbook in a spreadsheet program and save it again"
                )


def _arrays(content: bytes) -> RawTable:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        pair = next((pair for pair in _ARRAY_NAMES if pair[0] in archive), None)
        if pair is None:
            raise InputError(f"the arrays are {listed(archive.files)}; save them as X and y")
        X, y = archive[pair[0]], archive.get(pair[1])
    if X.ndim != 2 or not X.size or (y is not None and y.shape not in ((len(X),), (len(X), 1))):
        raise InputError("X must have shape (rows, features), and y one label for each row")
    check_shape(*X.shape)
    names, columns = numbered(X.shape[1]), list(X.T)
    if y is not None:
        names, columns = [*names, "y"], [*columns, y.ravel()]
    return replace(typed_table(names, columns, len(X)), named=False, label="y")
