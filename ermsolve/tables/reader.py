"""The one reader of cells. It reads a column as its description says."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.basics.text import listed
from ermsolve.tables import advice, cells, dates
from ermsolve.tables.column import MISSING, Column
from ermsolve.tables.options import Options
from ermsolve.tables.raw import TEXT, RawTable


class Numbers(NamedTuple):
    """A column read as numbers. Missing values and words are NaN."""

    values: Floats
    sides: NDArray[np.int8]  # -1 where the truth is at or below the value, 1 at or above
    words: NDArray[np.intp]  # the rows that hold something else
    units: dict[str, int]  # the first row with each unit; "" is a bare number other than 0


class Moments(NamedTuple):
    """A column read as dates or times."""

    values: Floats
    words: NDArray[np.intp]
    found: list[dates.Moment]  # commonest first


@dataclass(frozen=True, eq=False)
class Reader:
    """Gives meaning to the cells of a raw table."""

    raw: RawTable
    options: Options
    numeric: Sequence[str] = ()  # the columns that may hold numbers, which share one decimal mark
    trained: Sequence[Column] = ()  # the columns to be read, if a rule describes them

    def blank(self, name: str) -> Column:
        """What the options alone say of a column."""
        return Column(name, missing=tuple(self.options.missing))

    def category(self, name: str, known: Sequence[str] = ()) -> Column:
        """A categorical column, read as the options say."""
        return replace(
            self.blank(name),
            kind="category",
            values=tuple(known),
            not_missing=tuple(self.options.not_missing),
            keep_case=self.options.keep_case or name in self.raw.verbatim,
        )

    def text(self, column: Column) -> tuple[Floats, tuple[str, ...]]:
        """Each row's position among the categories, or NaN, and those: the known ones first."""
        found, rows = cells.spellings(self.raw[column.name])
        values = column.categories(found, column.name in self.raw.verbatim)
        if merges := [f"{cell!r} as {value!r}" for cell, value in values.items() if cell != value]:
            warnings.warn(
                f"column {column.name!r}: read {listed(merges, 5)}"
                + "; --keep-case tells such spellings apart" * (not column.values),
                stacklevel=2,
            )
        if column.keep_missing:
            values = dict.fromkeys(found, MISSING) | values
        levels = {v: k for k, v in enumerate(dict.fromkeys([*column.values, *values.values()]))}
        codes = [levels[values[cell]] if cell in values else np.nan for cell in found]
        return np.array(codes, np.float64)[rows], tuple(levels)

    def numbers(self, column: Column) -> Numbers:
        raw, mark = self.raw[column.name], self.mark
        if column.binary_floats and raw.dtype.kind == "f":
            raw = raw.astype(np.float64)
        values = cells.numbers(raw, mark)
        if floats := self.raw.floats if mark == "," and raw.dtype == TEXT else ():
            values[[cell in floats for cell in raw.tolist()]] = np.nan  # read below, with a point
        sides, words, units = np.zeros(len(raw), np.int8), np.zeros(0, np.intp), {}
        bare = ~np.isnan(values)
        if len(unread := np.flatnonzero(~bare)):
            found, rows = cells.spellings(raw[unread])
            present = set(column.present(found, self.is_declared(column.name)))
            marks = ("." if cell in floats else mark for cell in found)
            pairs = zip(found, marks, strict=True)
            read = [cells.quantity(cell, own) if cell in present else None for cell, own in pairs]
            values[unread] = np.array([q.value if q else np.nan for q in read])[rows]
            sides[unread] = np.array([q.side if q else 0 for q in read])[rows]
            is_word = np.array([cell in present for cell in found])[rows] & np.isnan(values[unread])
            firsts = unread[np.unique(rows, return_index=True)[1]].tolist()
            units = {
                q.unit: i for q, i in zip(read[::-1], firsts[::-1], strict=True) if q and q.unit
            }
            words = unread[is_word]
            bare[unread] = np.array([bool(q and not q.unit and q.side == 0) for q in read])[rows]
        for code in column.missing:
            if own := cells.quantity(code, column.decimal or mark) or cells.quantity(code, "."):
                values[values == own.value] = np.nan
        if (bare := bare & (np.abs(values) > 0)).any():
            units[""] = int(bare.argmax())
        return Numbers(values, sides, words, units)

    def weights(self, name: str) -> Floats:
        """A column of weights, with NaN for a missing one, and -1 for a cell that is no number."""
        read = self.numbers(column := self.blank(name))
        if len(read.words) and not np.isnan(read.values).all():
            raise advice.stray_word(self.raw, int(read.words[0]), name)
        self.check_units(column, read)
        read.values[read.words] = read.values[read.sides != 0] = -1
        return read.values

    def moments(self, column: Column) -> Moments:
        """With the day or the month first, as the flag, the column or its description says."""
        found, rows = cells.spellings(self.raw[column.name])
        present = set(column.present(found))
        usual = self.options.date_order or dates.order_of(column.date_format)
        orders = [usual] if self.options.date_order or usual == "ymd" else [usual, "dmy", "mdy"]
        readings = []
        for order in dict.fromkeys(filter(None, orders)):
            readings.append(
                [dates.read(cell, order) if cell in present else None for cell in found]
            )
            forms = {moment.day_format for moment in readings[0] if moment}
            settled = usual or not any(map(dates.order_of, forms))
            if settled and sum(map(bool, readings[0])) == len(present):
                break
        read = max(readings, key=lambda reading: sum(map(bool, reading)))
        values = np.array([moment.value if moment else np.nan for moment in read])[rows]
        words = np.flatnonzero(
            np.array([cell in present for cell in found])[rows] & np.isnan(values)
        )
        for other in () if usual or len(words) else readings:
            differ = [a and b and a.value != b.value for a, b in zip(read, other, strict=True)]
            if any(differ) and sum(map(bool, other)) == len(present):
                raise advice.ambiguous_date(
                    self.raw, int(np.argmax(rows == differ.index(True))), column.name
                )
        for code in column.missing:
            if own := dates.read(code, usual):
                values[values == own.value] = np.nan
        return Moments(values, words, list(filter(None, read)))

    def is_declared(self, name: str) -> bool:
        """Whether the format lists the column's values, so that even among numbers NA is one."""
        return name in self.raw.verbatim and name in self.raw.nominal

    @cached_property
    def mark(self) -> str:
        """The decimal mark."""
        if self.options.decimal:
            return "." if self.options.decimal in ("point", ".") else ","
        usual = next((column.decimal for column in self.trained if column.decimal), None)
        grouped = any(column.thousands in (".", ",") for column in self.trained)
        needed = {column.name for column in self.trained} or set(self.numeric)
        return cells.decimal_mark(self.raw, self.numeric, needed, usual, grouped)

    def check_units(self, column: Column, read: Numbers) -> None:
        """Refuse a cell with another unit than the column's, or else than its first one."""
        if not (column.unit or self.trained):
            first = min(filter(None, read.units), key=read.units.__getitem__, default="")
            column = replace(column, prefix=first)
        for unit, row in read.units.items():
            # A workbook stores 8.5% as 0.085, which is also what a frame of it holds.
            stored = unit == "%" and not column.unit and self.raw.workbook
            if not (stored or column.takes_unit(unit, 1)):
                raise advice.other_unit(self.raw, row, column, trained=bool(self.trained))
            column = column if column.unit or stored or not unit else replace(column, prefix=unit)
