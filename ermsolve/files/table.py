"""What every format is read into: named columns, and the file's own line for each row."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed

MAX_BYTES = 512 * 2**20  # after unpacking
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000  # 1.6 GB as text

TEXT = np.dtypes.StringDType()
Column: TypeAlias = NDArray[Any]  # of TEXT, or of numbers with NaN for a missing one
Row: TypeAlias = tuple[int, list[str]]  # a line number and the cells on that line


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    columns: list[Column]
    lines: NDArray[np.int64]
    named: bool = True  # False if the file has no names, and they are x1, x2 and so on
    label: str | None = None  # the label column, if the format says which it is
    index: str | None = None  # a column of row names
    sparse: bool = False  # whether a column that never appears is all zeros
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return dict(zip(self.names, self.columns, strict=True))

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {folded(name): name for name in reversed(self.names)}

    def find(self, wanted: str | int) -> str:
        """The name of the column that a user means by a name, or by a number counted from 1."""
        if isinstance(wanted, str) and (name := self.match(wanted)):
            return name
        text = str(wanted)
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


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells; take a sample")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the content is over the limit of {MAX_BYTES >> 20} MB; take a sample")
