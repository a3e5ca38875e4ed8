"""Named columns that keep their categories and their missing values."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import msgspec
import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.tables.column import Column

Levels: TypeAlias = tuple[str, ...] | None  # the categories of a column; None if it is ordered


@dataclass(frozen=True, eq=False)
class Table:
    """A matrix in which NaN is missing, and a category is a position among its column's levels."""

    values: Floats
    names: tuple[str, ...]
    levels: tuple[Levels, ...]
    read_as: tuple[Column, ...] = ()  # the columns that it was read from, if it was

    @classmethod
    def of(cls, rows: int, width: int, columns: Iterable[tuple[Column, Floats]]) -> Self:
        """From described columns, of which only one at a time is held beside the matrix."""
        values, schema = np.zeros((rows, width)), []
        for j, (column, own) in enumerate(columns):
            written = np.flatnonzero(own != 0)  # the zeros of sparse data need not be
            values[written, j] = own[written]
            schema.append(column)
        levels = tuple(c.values if c.kind == "category" else None for c in schema)
        return cls(values, tuple(column.name for column in schema), levels, tuple(schema))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        """These rows. A categorical column stays one, whatever is left in it."""
        return replace(self, values=self.values[rows])

    def column(self, name: str) -> tuple[Floats, Levels]:
        j = self.names.index(name)
        return np.ascontiguousarray(self.values[:, j]), self.levels[j]

    @cached_property
    def schema(self) -> tuple[Column, ...]:
        """The description of each column. A one-hot column stands for several features."""
        if any(column.one_hot for column in self.read_as):
            return self.read_as
        complete, schema = (~np.isnan(self.values.min(axis=0, initial=0))).tolist(), []
        for j, column in enumerate(self.read_as or map(Column, self.names)):
            column = msgspec.structs.replace(column, name=self.names[j], complete=complete[j])
            if (levels := self.levels[j]) is None:
                schema.append(msgspec.structs.replace(column, binary=_is_binary(self.values[:, j])))
            else:
                schema.append(msgspec.structs.replace(column, kind="category", values=levels))
        return tuple(schema)

    def described(self, name: str) -> Column:
        """The description of a feature."""
        return self._by_name.get(name) or Column(name)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.schema if not column.one_hot}

    def check_uncensored(self) -> None:
        if censored := [column.name for column in self.read_as if column.censored]:
            raise InputError(
                f"column {censored[0]!r} has cells such as <5 or inf, with an order but no value, "
                "which this class needs; put numbers in their place, or leave the column out"
            )

    def numbers(self) -> Floats:
        """The matrix, for a class that takes neither categories nor missing values."""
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


def joined(first: Table, *others: Table | None) -> Table:
    """The columns of several tables of the same rows. Of two with one name, the earlier counts."""
    if not (tables := [table for table in others if table is not None]):
        return first
    owners: dict[str, Table] = {}
    for table in (first, *tables):
        owners |= {name: table for name in table.names if name not in owners}
    columns = ((table.described(name), table.column(name)[0]) for name, table in owners.items())
    return Table.of(len(first), len(owners), columns)


def _is_binary(values: Floats) -> bool:
    # The first rows settle it for most columns.
    return all(((own == 0) | (own == 1) | (own != own)).all() for own in (values[:64], values))
