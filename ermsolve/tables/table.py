"""Named columns that keep their text and their gaps."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arrays import feature_matrix
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats

Levels: TypeAlias = tuple[str, ...] | None  # the values of a column of text; None for numbers

_NUMBER = re.compile(r"[-+]?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")  # 0117 is a code


@dataclass(frozen=True, eq=False)
class Table:
    """A matrix in which NaN is a gap, and text is a position among its column's levels."""

    values: Floats
    names: tuple[str, ...]
    levels: tuple[Levels, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        """These rows. A column of text stays one, whatever is left in it."""
        return replace(self, values=self.values[rows])

    def column(self, name: str) -> tuple[Floats, Levels]:
        j = self.names.index(name)
        return np.ascontiguousarray(self.values[:, j]), self.levels[j]

    def numbers(self) -> Floats:
        """The matrix, for a class that takes neither text nor gaps."""
        cards = "or use hypotheses=Cards(), which takes the table as it is"
        for name, levels in zip(self.names, self.levels, strict=True):
            if levels:
                raise InputError(
                    f"X must be a table of real numbers, but column {name!r} holds text, such as "
                    f"{levels[-1][:40]!r}; encode it with ermsolve.read(frame, one_hot=True), "
                    f"{cards}"
                )
        if np.isnan(self.values).any():
            i, j = np.argwhere(np.isnan(self.values))[0]
            raise InputError(
                f"X has NaN in row {i}, column {self.names[j]!r}; fill it in, drop the row, {cards}"
            )
        return self.values


def as_table(X: Any, only: Sequence[str] | None = None) -> Table:
    """A copy of an array, a sparse matrix or a frame. Its `names` are empty if X has none.

    Of a frame with names, `only` takes these columns and leaves the others unread.
    """
    if isinstance(X, Table):
        return X
    if hasattr(X, "columns"):
        names = [str(name) for name in X.columns]
        wanted = range(len(names)) if only is None else [names.index(name) for name in only]
        columns = frame_columns(X, wanted)
        names = [names[j] for j in wanted]
    elif hasattr(X, "toarray") or getattr(X, "dtype", np.dtype(object)).kind not in "OSUT":
        values = feature_matrix(X, gaps=True)
        return Table(values, (), (None,) * values.shape[1])
    else:
        if (cells := np.array(X, object)).ndim != 2:
            feature_matrix(X)  # says what is wrong with the shape
        names, columns = [], list(cells.T)
    values, levels = np.empty((len(X), len(columns))), []
    for j, column in enumerate(columns):
        values[:, j], found = _typed(column, names[j] if names else j)
        levels.append(found)
    return Table(values, tuple(names), tuple(levels))


def frame_columns(frame: Any, positions: Sequence[int]) -> list[NDArray[Any]]:
    """Columns of a pandas or polars frame: as numbers, or as objects with None for a gap."""
    columns = []
    for j in positions:
        series = frame.iloc[:, j] if hasattr(frame, "iloc") else frame[:, j]
        column = np.asarray(series)
        if column.dtype.kind not in "biuf" or column.ndim > 1:
            column = np.fromiter(series.to_list(), object)
            column[np.asarray(series.isna() if hasattr(series, "isna") else series.is_null())] = (
                None
            )
        columns.append(column)
    return columns


def _typed(column: NDArray[Any], name: str | int) -> tuple[Floats, Levels]:
    """A column is numeric if all its values are numbers, or text that spells one."""
    if column.dtype == object:
        cells = [None if _is_gap(cell) else cell for cell in column.tolist()]
        if not all(cell is None or _is_number(cell) for cell in cells):
            texts = list(map(spelled, cells))
            levels = sorted(set(texts) - {""})
            codes = {"": math.nan} | {level: code for code, level in enumerate(levels)}
            return np.array([codes[text] for text in texts], np.float64), tuple(levels)
        column = np.array([math.nan if cell is None else cell for cell in cells], object)
    return feature_matrix(column[:, None], gaps=True, names=[name])[:, 0], None


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "NaN", "<NA>", "NaT")


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(_NUMBER.fullmatch(cell.strip()))
    return isinstance(cell, Real | Decimal | np.bool_ | complex)


def spelled(value: object) -> str:
    """A typed value as a text file would hold it."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()
