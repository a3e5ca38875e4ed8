"""The description of a column: how its cells are read, and how its values are printed."""

import math
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import Literal, TypeAlias

from msgspec import Struct

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.text import listed
from ermsolve.tables import cells, dates
from ermsolve.tables.raw import folded

Kind: TypeAlias = Literal["number", "date", "time", "ordinal", "category"]

MISSING = "(missing)"  # the category of a missing cell under `keep_missing`

# For each kind, the words for x > v, x <= v, x >= v and x < v.
_PHRASES = {
    "number": ("is above {}", "is {} or less", "is {} or more", "is below {}"),
    "date": ("is after {}", "is {} or earlier", "is {} or later", "is before {}"),
    "ordinal": ("is above {}", "is {} or below", "is {} or above", "is below {}"),
}
_PHRASES["time"] = _PHRASES["date"]


class Column(Struct, frozen=True, omit_defaults=True):
    """How training read a column. A rule carries one for each, and reads new rows by it.

    A cell of an ordered column stands for a float, and cuts and weights refer to that float:

    ========  ==================================================================
    number    itself; 8.5% is 0.085, and $1,250 is 1250
    date      days since 1970-01-01 00:00 UTC; a period stands for its first day
    time      hours since midnight
    ordinal   its position in `values`, from 0
    ========  ==================================================================

    Attributes
    ----------
    missing, not_missing : tuple of str
        Codes for a missing value beyond the standard ones, and standard ones that are categories.
    complete, binary : bool
        Whether training saw no missing value, and no number but 0 and 1.
    boolean : bool
        Whether those were written as false and true.
    decimal : ".", "," or None
        None if no training cell showed it.
    thousands, prefix, suffix : str
        The mark between thousands, and the unit's sign, as in "$", " kg" or "%".
    lowest, highest : float or None
        Set by censored cells such as <5 and >90: a cut c must have lowest <= c < highest.
    date_format : str
        For `strftime`, with %q for the quarter.
    values : tuple of str
        The categories of training. Those of an ordinal column are in rising order.
    keep_case, keep_missing, one_hot : bool
        Whether spellings are kept apart, whether a missing cell is the category "(missing)",
        and whether each category is a 0/1 feature named "column=value".
    binary_floats : bool
        Whether a float32 stands for its binary value, as it did for results of format 1.
    """

    name: str
    kind: Kind = "number"
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    complete: bool = False
    binary: bool = False
    boolean: bool = False
    decimal: Literal[".", ","] | None = None
    thousands: Literal["", ".", ",", " ", "'"] = ""
    prefix: str = ""
    suffix: str = ""
    lowest: float | None = None
    highest: float | None = None
    date_format: str = ""
    values: tuple[str, ...] = ()
    keep_case: bool = False
    keep_missing: bool = False
    one_hot: bool = False
    binary_floats: bool = False

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={value}" for value in self.values] if self.one_hot else [self.name]

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip()

    @property
    def censored(self) -> bool:
        return (self.lowest, self.highest) != (None, None)

    @property
    def recoded(self) -> bool:
        """Whether the float of a cell is another number than the cell shows."""
        return self.kind != "number" or self.unit == "%"

    @property
    def plain(self) -> bool:
        """Whether every number in an array stands for itself."""
        return self.kind == "number" and not (self.missing or self.binary_floats)

    def present(self, found: Iterable[str], verbatim: bool = False) -> list[str]:
        """The cells that are no missing value. With `verbatim`, only "" is a standard code."""
        codes, kept = set(map(cells.category, self.missing)), set(map(folded, self.not_missing))
        known = set(self.values)

        def is_missing(cell: str) -> bool:
            standard = not cell if verbatim else cells.is_missing(cell)
            if standard and folded(cell) not in kept:
                return True
            return bool(codes) and cells.category(cell) in codes

        return [cell for cell in found if cell in known or not is_missing(cell)]

    def categories(self, found: Sequence[str], verbatim: bool = False) -> dict[str, str]:
        """The category of each cell that has one: a known value, or else its first spelling."""
        key: Callable[[str], Hashable] = cells.category
        if verbatim or self.keep_case:
            key = partial(unicodedata.normalize, "NFC")
        known, spellings = set(self.values), {key(value): value for value in self.values}
        retyped: dict[str, list[str]] = {}
        for value in self.values:
            retyped.setdefault(cells.retyped(value), []).append(value)
        if sorted(self.values) == ["f", "t"]:  # as PostgreSQL exports a boolean
            retyped |= {"0": ["f"], "1": ["t"]}

        def category(cell: str) -> str:
            if cell in known:
                return cell
            fits = retyped.get(cells.retyped(cell), []) if retyped else []
            return spellings.setdefault(key(cell), fits[0] if len(fits) == 1 else cell)

        return {cell: category(cell) for cell in self.present(found, verbatim)}

    def spell(self, value: float) -> str:
        """A value of an ordered column, as its cells are written."""
        if self.kind in ("date", "time"):
            return dates.spell(value, self.date_format)
        if self.kind == "ordinal" and 0 <= value < len(self.values):
            return self.values[math.floor(value)]
        if self.boolean and self.binary and value in (0, 1):
            return "true" if value else "false"
        digits = exact.spell(exact.rational(abs(value)) * (100 if self.unit == "%" else 1))
        if found := re.fullmatch(r"(\d+)(\.\d+)?", digits):
            digits = f"{int(found[1]):,}".replace(",", self.thousands)
            digits += (found[2] or "").replace(".", self.decimal or ".")
        else:
            digits = digits.replace(".", self.decimal or ".")
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}{self.suffix}"

    def parse(self, text: str) -> float:
        """The inverse of `spell`. It also takes other spellings, such as an ISO date."""
        text = text.strip()
        if self.kind in ("ordinal", "category"):
            if (value := self.categories([text]).get(text)) in self.values:
                return float(self.values.index(value))
            raise InputError(f"{text!r} is none of {listed(self.values)} in column {self.name!r}")
        if self.kind != "number":
            moment = dates.read(text, dates.order_of(self.date_format))
            if moment and moment.kind == self.kind:
                return self.rounded_down(moment.value)
        else:
            found = cells.quantity(text, self.decimal or ".") or cells.quantity(text, ".")
            if found and not found.side and self.takes_unit(found.unit, found.value):
                return found.value
        example = self.spell(0.5 if self.unit == "%" else 20 if self.kind == "time" else 19_900)
        raise InputError(f"{text!r} is no value of column {self.name!r}; write it as in {example}")

    def rounded_down(self, value: float) -> float:
        """The greatest value up to this one that a cell can stand for."""
        if self.kind == "date":
            return dates.truncated(value, self.date_format)
        return value // 1 if self.kind == "ordinal" else value

    def takes_unit(self, unit: str, value: float) -> bool:
        """A unit may be left out, but a bare 8.5 could be 8.5% or 850%."""
        if "%" in (unit, self.unit):
            return unit == self.unit or value == 0
        if cells.is_measure(unit) and not self.unit:
            return False
        return not (unit and self.unit) or cells.unit_key(unit) == cells.unit_key(self.unit)

    def phrase(self, test: str, cut: float) -> str:
        """The words for x > cut or x <= cut, as in "is above 8.5%" or "is moderate or above"."""
        above, at_most, at_least, below = _PHRASES.get(self.kind, _PHRASES["number"])
        if self.kind == "ordinal" and test == ">" and -1 <= cut < len(self.values) - 1:
            return at_least.format(self.spell(cut + 1))
        if self.binary and cut == 0 and not (self.recoded or self.unit or self.censored):
            return f"is {self.spell(float(test == '>'))}"
        if just_below(cut):
            limit = self.spell(math.nextafter(cut, math.inf) + 0.0)
            return (at_least if test == ">" else below).format(limit)
        return (above if test == ">" else at_most).format(self.spell(cut))


def just_below(cut: float) -> bool:
    """Whether it is the last float before a short decimal, so that x > cut is x >= that decimal."""
    following = math.nextafter(cut, math.inf)
    own, other = (
        len(Decimal(repr(float(v))).normalize().as_tuple().digits) for v in (cut, following)
    )
    return following == 0 or other <= 12 < own
