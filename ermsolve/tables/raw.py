"""What every format is read into: named columns, and the file's own line for each row."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed

MAX_BYTES = 512 * 2**20  # after unpacking
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000  # 1.6 GB as text

INDEX_NAMES = ("", "Unnamed: 0")  # of a first column that R or pandas wrote for its rows

TEXT = np.dtypes.StringDType()
Cells: TypeAlias = NDArray[Any]  # of TEXT, or of numbers with NaN for a missing one
Row: TypeAlias = tuple[int, list[str]]  # a line number and the cells on that line


class Sparse(NamedTuple):
    """A column of numbers that is 0 in all other rows."""

    rows: NDArray[np.int64]
    values: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class RawTable:
    names: list[str]
    columns: Sequence[Cells | Sparse]
    lines: NDArray[np.int64]
    notes: tuple[str, ...] = ()
    named: bool = True  # False if the file has no names, and they are x1, x2 and so on
    index: str | None = None  # a column of row names
    delimiter: str | None = None
    sparse: bool = False  # whether a column that never appears is all zeros
    # What a format may declare:
    label: str | None = None
    inputs: Collection[str] | None = None  # the features
    weights: Cells | None = None
    nominal: Collection[str] = ()  # columns in which numbers are categories
    verbatim: Collection[str] = ()  # columns in which each spelling is a value, and "" is missing
    ordered: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # categories, rising
    floats: Collection[str] = ()  # cells such as 1.125 that were stored as numbers, not as text
    workbook: bool = False
    repeated: Mapping[str, str] = field(default_factory=dict)  # see the function of this name
    numbers_as_names: bool = False  # as in a frame whose columns are the integers 0, 1, 2

    def __getitem__(self, name: str) -> Cells:
        if not isinstance(column := self._columns[name], Sparse):
            return column
        dense = np.zeros(len(self.lines))
        dense[column.rows] = column.values
        return dense

    def __len__(self) -> int:
        return len(self.lines)

    def renamed(self, names: list[str]) -> Self:
        verbatim = {new for new, old in zip(names, self.names, strict=True) if old in self.verbatim}
        return replace(self, names=names, verbatim=verbatim, nominal=(), ordered={})

    @cached_property
    def _columns(self) -> dict[str, Cells | Sparse]:
        return dict(zip(self.names, self.columns, strict=True))

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {folded(name): name for name in reversed(self.names)}

    def find(self, wanted: str | int) -> str:
        """The name of the column that a user means by a name, or by a number counted from 1."""
        text = str(wanted)
        if (isinstance(wanted, str) or self.numbers_as_names) and (name := self.match(text)):
            return name
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= len(self.names):
            return self.names[int(text) - 1]
        raise InputError(f"there is no column {wanted!r}; the columns are {listed(self.names, 30)}")

    def match(self, wanted: str) -> str | None:
        """The column of this name, whatever its letter case and spacing."""
        return wanted if wanted in self._columns else self._by_folded_name.get(folded(wanted))


def folded(text: str) -> str:
    """Text without the differences that a reader would not count."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").casefold().split())


def numbered(count: int, first: int = 1) -> list[str]:
    return [f"x{j}" for j in range(first, first + count)]


def distinct(names: list[str]) -> list[str]:
    """Name blank and repeated columns after their positions."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = " ".join(given.split()) or f"x{position}"
        while name in taken:
            name += f".{position}"
        taken[name] = None
    return list(taken)


def repeated(names: list[str]) -> dict[str, str]:
    """The columns that share a name but for case and spacing: from distinct name to given one."""
    counts = Counter(map(folded, names))
    pairs = zip(distinct(names), (" ".join(name.split()) for name in names), strict=True)
    return {own: given for own, given in pairs if given and counts[folded(given)] > 1}


def spelled(value: object) -> str:
    """A typed value as a text file would hold it."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value).strip()


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells; take a sample")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the content is over the limit of {MAX_BYTES >> 20} MB; take a sample")
