"""Caps on the mistakes among the rows that have some value in a column."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.core.caps import Cap, Limit, cap_on, checked_limit
from ermsolve.tables.frames import as_table
from ermsolve.tables.raw import spelled
from ermsolve.tables.table import Levels, Table

MAX_CAPS = 100  # each is a column of counts in every search
_SIDES = {"mistakes": 0, "false_positives": -1, "false_negatives": 1}  # the y that each counts


class GroupCap(NamedTuple):
    column: str
    value: str
    kind: str
    most: Limit

    def __str__(self) -> str:
        noun = self.kind.replace("_", " ").removesuffix("s")
        what = f"{self.most} {noun}s" if isinstance(self.most, str) else counted(self.most, noun)
        return f"at most {what} where {self.column} = {self.value}"

    def on(self, members: NDArray[np.bool_], y: Signs) -> Cap:
        side = _SIDES[self.kind]
        return cap_on(members & (y == side) if side else members, self.most)

    def members(self, *tables: Table | None, must_occur: bool) -> NDArray[np.bool_]:
        """The rows of the group, by the first table with the column. Missing values never match."""
        given = [table for table in tables if table is not None]
        table = next((table for table in given if self.column in table.names), None)
        if table is None:
            names = listed([name for table in given for name in table.names])
            raise InputError(
                f"a group cap names the column {self.column!r}, but the columns are {names}; "
                "pass one that is no feature as Problem(X, y, side_columns={name: values})"
            )
        values, levels = table.column(self.column)
        if levels is None and ((own := table.described(self.column)).recoded or own.unit):
            members = values == own.parse(self.value)
        else:
            members = _equal(values, levels, self.value)
        if must_occur and not members.any():
            found = levels or list(map(spelled, np.unique(values[~np.isnan(values)]).tolist()))
            raise InputError(
                f"a group cap is for the rows with {self.value!r} in column {self.column!r}, "
                f"but there are none; its values are {listed(found)}"
            )
        return members


def _equal(values: Floats, levels: Levels, wanted: str) -> NDArray[np.bool_]:
    if levels is None:
        return np.asarray(values == _number(wanted))
    codes = [k for k, level in enumerate(levels) if level == wanted]
    alike = [k for k, level in enumerate(levels) if level.casefold() == wanted.casefold()]
    return np.isin(values, codes or alike * (len(alike) == 1))


def _number(text: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return math.nan


def checked_group_caps(given: Any) -> tuple[GroupCap, ...]:
    caps = []
    for cap in given if np.iterable(given) else [given]:
        if isinstance(cap, str | Mapping) or not isinstance(cap, Iterable) or len([*cap]) != 4:
            raise InputError(
                "group_caps is a list of (column, value, kind, most), "
                f'as in [("sex", "female", "false_negatives", 2)], not {given!r}'
            )
        column, value, kind, most = cap
        if (kind := str(kind).replace("-", "_")) not in _SIDES:
            raise InputError(f"a group cap counts {', '.join(_SIDES)}, and not {kind!r}")
        most = checked_limit("the number in a group cap", most)
        caps.append(GroupCap(str(column), spelled(value), kind, most))
    if len(caps) > MAX_CAPS:
        raise InputError(f"there are {len(caps):,} group caps, over the limit of {MAX_CAPS}")
    return tuple(caps)


def side_table(columns: Any, rows: int) -> Table:
    """Named columns, from a dict or a frame."""
    if isinstance(columns, Mapping):
        if any(np.shape(column) != (rows,) for column in columns.values()):
            raise InputError(f"each of side_columns needs one value for each of {rows:,} rows")
        cells = np.array([list(column) for column in columns.values()], object).reshape(-1, rows)
        table = as_table(cells.T)
        return replace(table, names=tuple(map(str, columns)))
    framed = isinstance(columns, Table) or hasattr(columns, "columns")
    if framed and len(table := as_table(columns)) == rows:
        return table
    raise InputError(f"side_columns must be a dict or a frame of columns with {rows:,} rows")
