"""Find out what the columns of a training table hold."""

import math
import re
import shlex
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.tables import advice, cells, dates
from ermsolve.tables.column import Column
from ermsolve.tables.raw import TEXT
from ermsolve.tables.reader import Numbers, Reader
from ermsolve.tables.table import Table

_SHOWN = 200  # cells of a column that say whether it may hold dates, and how numbers are printed
_CENTURY = 80 * 365.25  # days; two-digit years that span more may have wrapped around


@dataclass(frozen=True, eq=False, kw_only=True)
class Inference(Reader):
    """A reader that describes the columns as it goes."""

    codes: bool = False  # whether codes such as 0117 are categories
    censored: bool = False  # whether cells such as <5 may stand, as only the order counts
    lenient: bool = False  # whether a stray word makes a column categorical, or is refused
    ordered: bool = True  # whether dates, amounts and ordered categories keep their order

    def table(self, names: Sequence[str], categorical: Collection[str] = ()) -> Table:
        read = (self.categorical(n) if n in categorical else self.infer(n) for n in names)
        return Table.of(len(self.raw), len(names), read)

    def infer(self, name: str) -> tuple[Column, Floats]:
        """The description of a column, and its values."""
        blank, raw = self.blank(name), self.raw[name]
        if (order := self.raw.ordered.get(name)) and not cells.are_rising(order):
            column = replace(blank, kind="ordinal", values=tuple(blank.present(order, True)))
            column = replace(column, keep_case=len(set(map(cells.category, order))) < len(order))
            return column, self.text(column)[0]
        read = self.numbers(blank)
        self._check_mark(name, read)
        if not (~np.isnan(read.values) & (read.sides == 0)).any():
            if not self.category(name).present(cells.spellings(raw)[0], name in self.raw.verbatim):
                return blank, read.values
            return (self.ordered and self._moments(blank)) or self.categorical(name)
        if self._holds_categories(name, read):
            return self.categorical(name)
        if not self.censored and len(rows := np.flatnonzero(read.sides)):
            if self.codes and self._is_mixed(name, rows) and np.isfinite(read.values[rows]).all():
                return self.categorical(name)
            raise advice.censored_cell(self.raw, int(rows[0]), name)
        if self.mark == "," and not self.options.decimal:
            advice.warn_of_decimal_commas(self.raw, name)
        return _clipped(self._formatted(blank, read), read)

    def clipped_again(self, table: Table, keep: NDArray[np.bool_]) -> Table:
        """The table of the kept rows, in which only their own censored cells limit the cuts."""
        columns = list(table.read_as)
        for j, column in enumerate(columns):
            if column.censored and not keep.all():
                read = self.numbers(column := replace(column, lowest=None, highest=None))
                read = read._replace(values=read.values[keep], sides=read.sides[keep])
                columns[j], table.values[:, j] = _clipped(column, read)
        return Table(table.values, table.names, table.levels, tuple(columns))

    def _check_mark(self, name: str, read: Numbers) -> None:
        """Refuse a column that would be all numbers with the other decimal mark."""
        if self.lenient or not len(read.words) or name in self.raw.nominal:
            return
        other = "," if self.mark == "." else "."
        if all(cells.quantity(str(cell), other) for cell in self.raw[name][read.words]):
            raise advice.other_mark(self.raw, int(read.words[0]), name, self.mark)

    def _holds_categories(self, name: str, read: Numbers) -> bool:
        """Whether a column with some numbers is categorical. A stray word among them is refused."""
        units, words = read.units.keys() - {""}, read.words
        if not (units or len(words) or read.sides.any()):
            return name not in self.raw.ordered and self._is_coded(name, read.values)
        if name in self.raw.nominal or not self.ordered:
            return True
        if any(map(cells.is_measure, units)):
            if "" not in read.units:  # as in 1 day, 2 weeks, never
                return bool(len(words)) or len(set(map(cells.unit_key, units))) > 1
            # Among bare numbers, 5m may be five million.
            not_bare = np.isnan(cells.numbers(self.raw[name], self.mark)) & ~np.isnan(read.values)
            words = np.union1d(words, np.flatnonzero(not_bare))
        if not len(words):
            return False
        rare = "" not in read.units and units and np.isfinite(read.values).sum() <= len(words)
        if self.lenient or rare or self._is_mixed(name, words):
            return True
        raise advice.stray_word(self.raw, int(words[0]), name)

    def categorical(self, name: str) -> tuple[Column, Floats]:
        column = replace(self.category(name), keep_missing=self.options.keep_missing)
        values, levels = self.text(column)
        return replace(column, values=levels), values

    def _moments(self, blank: Column) -> tuple[Column, Floats] | None:
        name, raw = blank.name, self.raw[blank.name]
        sample = [cell for cell in raw[:: len(raw) // _SHOWN + 1].tolist() if isinstance(cell, str)]
        sample = blank.present(sample) or blank.present(cells.spellings(raw)[0])[:_SHOWN]
        orders = [self.options.date_order] if self.options.date_order else ["dmy", "mdy"]
        hits = sum(any(dates.read(cell, order) for order in orders) for cell in sample)
        if name in self.raw.nominal or 2 * hits <= len(sample):
            return None
        read = self.moments(blank)
        if len(read.words):
            if self.lenient or (self._is_mixed(name, read.words) and hits < len(sample)):
                return None
            raise advice.stray_word(self.raw, int(read.words[0]), name, "a date like the others")
        if len({moment.kind for moment in read.found}) != 1:
            return None
        forms = Counter(moment.day_format for moment in read.found)
        form = max(forms, key=lambda form: ("%d" in form, bool(dates.order_of(form)), forms[form]))
        if any("%y" in own for own in forms):
            if np.nanmax(read.values) - np.nanmin(read.values) > _CENTURY:
                raise advice.short_years(self.raw, int(np.nanargmax(read.values)), name)
            form = form.replace("%y", "%Y") if len(forms) > 1 else form
        clock = max((moment.clock_format for moment in read.found), key=len)
        column = replace(blank, kind=read.found[0].kind, date_format=f"{form} {clock}".strip())
        return column, read.values

    def _formatted(self, blank: Column, read: Numbers) -> Column:
        """With the marks and the unit that the cells show."""
        raw, form = self.raw[blank.name], dict[str, Any]()
        if units := [unit for unit in read.units if unit]:
            first = min(units, key=read.units.__getitem__)
            own = cells.quantity(str(raw[read.units[first]]), self.mark)
            assert own is not None
            form = {"prefix": own.prefix, "suffix": own.suffix}
            self.check_units(replace(blank, **form), read)
        first_cell = str(raw[np.argmin(np.isnan(read.values))])
        form["boolean"] = first_cell.lower() in ("true", "false")
        if raw.dtype == TEXT:
            shown = "\n".join(raw[np.abs(read.values) >= 1000][:_SHOWN].tolist())
            if found := re.search(rf"\d([{'.' if self.mark == ',' else ','}' ])\d{{3}}", shown):
                form["thousands"] = found[1]
            if found or self.mark == "," or self.options.decimal or cells.holding(raw, ".").any():
                form["decimal"] = self.mark
        return replace(blank, **form)

    def _is_mixed(self, name: str, words: NDArray[np.intp]) -> bool:
        """Whether numbers and words together are categories, such as 2, 4 and more."""
        column = self.raw[name]
        if column.dtype != TEXT or advice.footnote(self.raw, int(words[-1])):
            return False
        few = len(set(column.tolist())) <= advice.FEW_VALUES
        return few and len(words) > max(len(column) / advice.FEW_VALUES, 1)

    def _is_coded(self, name: str, values: Floats) -> bool:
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
        if not self.codes:
            sign = "has leading zeros" if zero_led else "is declared as categories"
            warnings.warn(
                f"column {name!r} {sign}, but is read as numbers; "
                f"--one-hot {shlex.quote(name)} reads it as categories",
                stacklevel=2,
            )
        return self.codes


def _clipped(column: Column, read: Numbers) -> tuple[Column, Floats]:
    """Merge the values between which a censored cell could lie, so that no cut parts them."""
    if not read.sides.any():
        return column, read.values
    if not len(finite := read.values[np.isfinite(read.values)]):
        finite = np.zeros(1)
    ends = math.nextafter(finite.min(), -math.inf), math.nextafter(finite.max(), math.inf)
    values = np.clip(read.values, *ends)
    below, above = (values[(read.sides == side) & ~np.isnan(values)] for side in (-1, 1))
    lowest = float(below.max()) if len(below) else None
    highest = float(above.min()) if len(above) else None
    if lowest is None and highest is None:
        return column, values
    return replace(column, lowest=lowest, highest=highest), np.clip(values, lowest, highest)
