"""From raw columns to a table of numbers and categories, and from that to 0/1 features."""

import shlex
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, blocks
from ermsolve.basics.text import counted, listed, places
from ermsolve.core.problem import label_order
from ermsolve.tables import advice, cells
from ermsolve.tables.options import Options, split
from ermsolve.tables.raw import TEXT, RawTable, check_shape
from ermsolve.tables.table import Levels, Table, spelled

Mask: TypeAlias = NDArray[np.bool_]

GAP = "(missing)"  # the value of a missing cell under `keep_missing`


@dataclass(frozen=True, eq=False)
class Reader:
    """Gives meaning to the cells of a raw table."""

    raw: RawTable
    options: Options
    numeric: Sequence[str]  # the columns that may hold numbers, which share one decimal mark

    def table(
        self, names: Sequence[str], known: Mapping[str, Sequence[str]], codes: bool | None
    ) -> Table:
        """These columns. Those in `known` are text, and keep the spellings that it lists.

        `codes` says whether codes such as 0117 are text. With None they are taken for numbers
        without a doubt, as when training has settled that.
        """
        values, levels = np.zeros((len(self.raw), len(names))), []
        for j, name in enumerate(names):
            column, texts = None if name in known else self.numbers(name), None
            if column is None or (codes is not None and self._is_coded(name, column, codes)):
                column, texts = self.text(name, known.get(name, ()), self.options.keep_missing)
            rows = np.flatnonzero(column != 0)  # the zeros of sparse data need not be written
            values[rows, j] = column[rows]
            levels.append(texts)
        return Table(values, tuple(names), tuple(levels))

    def text(
        self, name: str, known: Sequence[str] = (), keep_missing: bool = False
    ) -> tuple[Floats, tuple[str, ...]]:
        """Each row's position among the column's values, or NaN, and those values."""
        found, rows = cells.spellings(self.raw[name])
        values = cells.merged(found, self.options, name in self.raw.verbatim, known)
        if merges := [f"{cell!r} as {value!r}" for cell, value in values.items() if cell != value]:
            warnings.warn(
                f"column {name!r}: read {listed(merges, 5)}; "
                f"--keep-case{' in training' * bool(known)} tells such spellings apart",
                stacklevel=2,
            )
        if keep_missing:
            values = dict.fromkeys(found, GAP) | values
        levels = {value: k for k, value in enumerate(dict.fromkeys([*known, *values.values()]))}
        codes = [levels[values[cell]] if cell in values else np.nan for cell in found]
        return np.array(codes, np.float64)[rows], tuple(levels)

    def numbers(self, name: str) -> Floats | None:
        """The column with NaN for a gap, or None if it is text. A stray word is refused."""
        column = self.raw[name]
        values, verbatim = cells.numbers(column, self._mark), name in self.raw.verbatim
        unread = np.flatnonzero(np.isnan(values))
        if len(unread) == len(values):
            texts = list(map(spelled, set(column.tolist())))
            return None if cells.merged(texts, self.options, verbatim) else values
        if len(unread):
            found, rows = cells.spellings(column[unread])
            # Among numbers NA is always missing, whatever it means in a column of text.
            present = cells.merged(found, replace(self.options, not_missing=()), verbatim)
            if len(words := unread[np.array([cell in present for cell in found])[rows]]):
                if self._is_mixed(name, words):
                    return None
                raise advice.stray_word(self.raw, int(words[0]), name)
        for code in self.options.missing:
            own = cells.number(code, self._mark)
            values[values == (cells.number(code, ".") if np.isnan(own) else own)] = np.nan
        if self._mark == "," and not self.options.decimal:
            advice.doubt_decimal_commas(self.raw, name)
        return values

    @cached_property
    def _mark(self) -> str:
        if self.options.decimal:
            return "." if self.options.decimal in ("point", ".") else ","
        return cells.decimal_mark(map(self.raw.__getitem__, self.numeric), self.raw.lines)

    def _is_mixed(self, name: str, words: NDArray[np.int64]) -> bool:
        """Whether numbers and words together are categories, such as 2, 4 and more."""
        column = self.raw[name]
        if name in self.raw.nominal:
            return True
        if column.dtype != TEXT or advice.footnote(self.raw, int(words[-1])):
            return False
        few = len(set(column.tolist())) <= advice.FEW_VALUES
        return few and len(words) > max(len(column) / advice.FEW_VALUES, 1)

    def _is_coded(self, name: str, values: Floats, wanted: bool) -> bool:
        """Whether numbers are categories. Codes may pass for numbers, unless two would merge."""
        column = self.raw[name]
        zero_led = cells.zero_led(column) and not (values % 1 > 0).any()
        if not zero_led and name not in self.raw.nominal:
            return False
        present = ~np.isnan(values)
        count = len(np.unique(values[present]))
        if count < len(set(column[present].tolist())):
            return True
        if count <= 2 and not zero_led:  # as a number, it can say all that its categories can
            return False
        if not wanted:
            sign = "has leading zeros" if zero_led else "is declared as categories"
            warnings.warn(
                f"column {name!r} {sign}, but is read as numbers; "
                f"--one-hot {shlex.quote(name)} reads it as categories",
                stacklevel=2,
            )
        return wanted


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
            gaps = np.isnan(table.values[:, j])
            if gaps.all() or not drop_missing:
                raise advice.missing_value(raw, gaps, table.names[j], table.levels[j], keepable)
            keep &= ~gaps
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


def tidy(table: Table) -> Table:
    """Keep only the values of text that occur, and sort them, in place."""
    levels: list[Levels] = list(table.levels)
    for j, texts in enumerate(levels):
        if texts is not None:
            present = ~np.isnan(table.values[:, j])
            codes = table.values[present, j].astype(int)
            ordered = label_order([texts[k] for k in np.flatnonzero(np.bincount(codes))])
            positions = {text: k for k, text in enumerate(ordered)}
            table.values[present, j] = np.array([positions.get(text, 0) for text in texts])[codes]
            levels[j] = tuple(ordered)
    return replace(table, levels=tuple(levels))


def levels_of(table: Table) -> dict[str, list[str]]:
    pairs = zip(table.names, table.levels, strict=True)
    return {name: list(texts) for name, texts in pairs if texts is not None}


def feature_names(columns: Collection[str], levels: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        feature
        for name in columns
        for feature in ([f"{name}={v}" for v in levels[name]] if name in levels else [name])
    ]


def one_hot(table: Table, levels: Mapping[str, Sequence[str]]) -> Table:
    """A 0/1 feature for each of these levels, which come first among their columns' own."""
    if not levels:
        return table
    names = feature_names(table.names, levels)
    check_shape(len(table), len(names))
    values, start = np.zeros((len(table), len(names))), 0
    for name, column in zip(table.names, table.values.T, strict=True):
        if name in levels:
            rows = np.flatnonzero(column < len(levels[name]))
            values[rows, start + column[rows].astype(int)] = 1
        else:
            values[:, start] = column
        start += len(levels[name]) if name in levels else 1
    return Table(values, tuple(names), (None,) * len(names))
