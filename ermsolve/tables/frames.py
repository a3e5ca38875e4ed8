"""Tables whose columns have types: data frames, Parquet files and arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from ermsolve.basics.arrays import feature_matrix
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.tables import cells
from ermsolve.tables.inference import Inference
from ermsolve.tables.options import Options
from ermsolve.tables.raw import (
    INDEX_NAMES,
    TEXT,
    Cells,
    RawTable,
    check_bytes,
    check_shape,
    distinct,
    numbered,
    repeated,
    spelled,
)
from ermsolve.tables.table import Table


def is_frame(data: object) -> bool:
    """Whether it is a frame of pandas or polars, without importing either."""
    return (hasattr(data, "iloc") or hasattr(data, "get_column")) and hasattr(data, "columns")


def as_table(X: Any, codes: bool = True, censored: bool = True) -> Table:
    """A copy of an array, a sparse matrix or a frame. Its `names` are empty if X has none.

    It is read as a file is, except that text keeps its spelling. The flags are `Inference`'s.
    """
    if isinstance(X, Table):
        return X
    if is_numeric(X) and not (censored and isinstance(X, np.ndarray) and np.isinf(X).any()):
        values = feature_matrix(X)
        return Table(values, (), (None,) * values.shape[1])
    raw = read_array(X)
    raw = replace(raw, verbatim=set(raw.names), nominal=set(raw.nominal))
    reader = Inference(raw, Options(), raw.names, codes=codes, censored=censored, lenient=True)
    try:
        table = reader.table(raw.names)
    except InputError as error:
        raise InputError(f"X: {error} (flags are keywords of ermsolve.read)") from None
    names = (
        map(str, X.columns) if is_frame(X) else getattr(X, "column_names", raw.names * raw.named)
    )
    return replace(table, names=tuple(names))


def is_numeric(X: Any) -> bool:
    """Whether it is a sparse matrix, or an array that can hold nothing but numbers."""
    return not is_frame(X) and (
        hasattr(X, "toarray") or getattr(getattr(X, "dtype", None), "kind", "O") not in "OSUTmM"
    )


def read_array(X: Any) -> RawTable:
    """The cells of a frame, an Arrow table, an array, a sparse matrix or a list of rows."""
    if is_frame(X):
        return read_frame(X)
    if hasattr(X, "column_names"):
        return _read_arrow(X)
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        return _read_records(X)
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):
        raise InputError("X is one dict; give a list with a dict for each row, or a data frame")
    if not hasattr(X, "toarray"):
        X = np.asarray(X, None if hasattr(X, "dtype") else object)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind == "c":
        X = feature_matrix(X)  # or says what is wrong with it
    return replace(typed_table(numbered(X.shape[1]), list(X.T), len(X)), named=False)


def _read_records(rows: Sequence[Mapping[Any, Any]]) -> RawTable:
    """A key that a row lacks is a missing value."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    check_shape(len(rows), len(keys))
    columns = [np.fromiter((row.get(key) for row in rows), object) for key in keys]
    return typed_table(list(map(str, keys)), columns, len(rows))


def read_frame(frame: Any) -> RawTable:
    pandas, given = hasattr(frame, "iloc"), list(map(str, frame.columns))
    columns = [frame_column(frame, j) for j in range(len(given))]
    table = typed_table(given, columns, len(frame))
    nominal, ordered = set(), {}
    for name, kind in zip(table.names, frame.dtypes, strict=True):
        if str(kind).startswith("Enum") or getattr(kind, "ordered", False):
            ordered[name] = tuple(map(spelled, kind.categories))
        elif str(kind).lower().startswith(("categor", "dictionary")):
            nominal.add(name)
    index = list(filter(None, getattr(frame.index, "names", ()))) if pandas else []
    numbers = [isinstance(name, Integral) for name in frame.columns]
    return replace(
        table,
        notes=(f"Left out the frame's index, {listed(index)}.",) if index else (),
        index=table.names[0] if given and given[0] in INDEX_NAMES else None,
        nominal=nominal,
        ordered=ordered,
        numbers_as_names=any(numbers),
    )


def frame_column(frame: Any, position: int) -> Cells:
    """A column of a pandas or polars frame: as numbers, or as objects with None where missing."""
    pandas = hasattr(frame, "iloc")
    series = frame.iloc[:, position] if pandas else frame[:, position]
    kind = str(series.dtype)
    if pandas and kind in ("Float32", "float[pyarrow]"):
        return series.to_numpy(np.float32, na_value=np.nan)
    if kind not in ("Int128", "UInt128"):  # which NumPy lacks
        column = np.asarray(series)
        if column.dtype.kind in "biuf" and column.ndim == 1:
            return column
    column = np.fromiter(series.to_list(), object)
    column[np.asarray(series.isna() if pandas else series.is_null())] = None
    return column


def read_parquet(content: bytes) -> RawTable:
    from pyarrow import BufferReader, parquet

    file = parquet.ParquetFile(BufferReader(content))
    check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_bytes(sum(group.total_byte_size for group in groups))
    return _read_arrow(file.read(use_threads=False))


def _read_arrow(data: Any) -> RawTable:
    from pyarrow import types

    pandas = data.schema.pandas_metadata or {}
    index, described = pandas.get("index_columns", []), pandas.get("columns", [])
    kept = {j: name for j, name in enumerate(data.column_names) if name not in index}
    # Periods are stored as counts that only pandas can read.
    periods = {c["field_name"] for c in described if c["numpy_type"].startswith("period")}
    columns = [
        frame_column(data.select([j]).to_pandas(), 0)
        if name in periods
        else _values(data.column(j))
        for j, name in kept.items()
    ]
    table = typed_table([*kept.values()], columns, len(data))
    # Parquet keeps a dictionary only for text. Of other categories, only pandas leaves a note.
    noted = {c["field_name"]: c for c in described if c["pandas_type"] == "categorical"}
    nominal, ordered = set(), {}
    for name, (j, field) in zip(table.names, kept.items(), strict=True):
        column = data.column(j)
        if types.is_dictionary(column.type) and column.type.ordered and len(column):
            order = column.unify_dictionaries().chunk(0).dictionary.to_pylist()
            ordered[name] = tuple(map(spelled, order))
        elif types.is_dictionary(column.type) or (
            field in noted and not noted[field]["metadata"]["ordered"]
        ):
            nominal.add(name)
    notes = ("Left out the frame's index.",) * (len(kept) < data.num_columns)
    return replace(table, notes=notes, nominal=nominal, ordered=ordered)


def _values(column: Any) -> Cells:
    from pyarrow import types

    if types.is_floating(column.type) or (types.is_integer(column.type) and not column.null_count):
        return column.to_numpy()
    return np.fromiter(column.to_pylist(), object)


def typed_table(names: list[str], columns: Sequence[Cells], rows: int) -> RawTable:
    """Columns of numbers stay so, and all others are spelled as text."""
    floats: set[str] = set()
    made = [_cells(column, floats) for column in columns]
    return RawTable(
        distinct(names), made, np.arange(rows) + 1, repeated=repeated(names), floats=floats
    )


def _cells(values: Cells, floats: set[str]) -> Cells:
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "D")
    if values.dtype.kind in "SM":
        values = values.astype("datetime64[us]" if values.dtype.kind == "M" else str)
    given = values.tolist()
    kinds = set(map(type, given)) - {type(None)}
    if kinds - {str}:
        given = list(map(_plain, given))
        kinds = set(map(type, given)) - {type(None)}
    if kinds <= {float}:
        return np.array(given, np.float64)
    if float in kinds:
        floats.update(filter(cells.looks_grouped, (spelled(v) for v in given if type(v) is float)))
    return np.array(list(map(spelled, given)), TEXT)


def _plain(value: Any) -> Any:
    """A float for a number or a duration in days, None for a missing value, or else the value."""
    if isinstance(value, str | bool | np.bool_):
        return value
    if value is None or str(value) in ("nan", "NaN", "<NA>", "NaT"):
        return None
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    if isinstance(value, np.floating):
        return float(str(value))  # the shortest decimal at its own precision
    # Long integers may be IDs, which would fall together as floats.
    if isinstance(value, Integral | Decimal):
        return float(value) if Decimal(str(value)).copy_abs() < 2**53 else value
    if isinstance(value, Real):
        return float(value)
    return value
