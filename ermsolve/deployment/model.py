"""What every target needs to know of a rule and of the way that its columns are read."""

import math
from dataclasses import dataclass
from typing import Any, Self

from msgspec.structs import replace

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import EPSILON
from ermsolve.basics.text import printable
from ermsolve.core.additive import Additive, Term
from ermsolve.files.rules import Rule
from ermsolve.tables import cells
from ermsolve.tables.column import Column, just_below
from ermsolve.tables.options import Options, split

_LONGEST_PERIOD = 366  # days


@dataclass(frozen=True)
class Model:
    rule: Any
    form: Additive
    columns: dict[str, Column]  # those in use
    label: str | None  # the name of the label column
    table: str

    @classmethod
    def of(cls, rule: Rule, options: Options, table: str) -> Self:
        hypothesis = rule.hypothesis
        if not hypothesis.features and hypothesis.used():
            raise InputError("the rule has no names for its columns; deploy a result's hypothesis")
        if not (form := hypothesis.additive()):
            raise InputError(
                f"deploy takes cards, risk scores and halfspaces, not a {hypothesis.name}"
            )
        codes = split(options.each("missing"), cells.is_number)
        columns = {
            column.name: replace(column, missing=tuple(dict.fromkeys([*column.missing, *codes])))
            for column in hypothesis.needed()
        }
        numbers: list[Any] = [form.constant, *(term.weight for term in form.terms)]
        if not all(not v or 1e-300 < abs(v) < 1e300 for v in numbers):
            raise InputError("the rule's weights do not fit a float; rescale its columns")
        return cls(hypothesis, form, columns, rule.label, table)

    @property
    def labels(self) -> tuple[str, str]:
        negative, positive = self.rule.outcomes
        return f"not {positive}" if negative is None else str(negative), str(positive)

    @property
    def outcome(self) -> str:
        return printable(f"{self.label or 'the label'} is {self.labels[1]}")

    @property
    def least(self) -> int:
        """The least total of a positive row, for a rule of points."""
        return math.floor(self.form.threshold) + 1

    @property
    def verdict(self) -> str:
        test = f"{self.least} or more" if self.form.points else "above 0"
        return f"{self.outcome} if the total is {test}"

    @property
    def rounding(self) -> float:
        """A total within this share of the sizes of its terms may be 0, which is not positive."""
        return (len(self.form.terms) + 3) * EPSILON

    def risks(self) -> dict[int, float]:
        totals = self.form.totals if self.form.curve else []
        return dict(zip(totals, self.rule.risks_at(totals).tolist(), strict=True)) if totals else {}

    def terms_of(self, column: Column) -> list[Term]:
        return [term for term in self.form.terms if term.column == column.name]

    def refuse(self, target: str, column: Column, cause: str) -> InputError:
        return InputError(
            f"{target} cannot read column {column.name!r} as training did, because it {cause}; "
            "convert the column to plain numbers and solve again, or use predict"
        )

    def check_cells(self, target: str) -> None:
        """Refuse the columns that a target which reads stored cells cannot read."""
        for column in self.columns.values():
            if column.censored:
                raise self.refuse(target, column, "has censored values, such as <5")
            if column.kind == "time" or "%H" in column.date_format:
                raise self.refuse(target, column, "has times of day")
        self.check_periods(target)

    def check_periods(self, target: str) -> None:
        for term in self.form.terms:
            form = (column := self.columns[term.column]).date_format
            if term.test == "times" and column.kind == "date" and "%d" not in form:
                raise self.refuse(target, column, "has periods, such as months")


def comparison(column: Column, term: Term) -> tuple[str, float]:
    """A term's test as one of >, >=, < and <= with a short number. For a date, that is a day."""
    above, cut = term.test == ">", term.value
    if column.kind == "date" and "%H" not in column.date_format:
        days = range(math.floor(cut), math.floor(cut) + _LONGEST_PERIOD + 2)
        return ">=" if above else "<", next(d for d in days if column.rounded_down(d) > cut)
    if just_below(cut):
        return ">=" if above else "<", math.nextafter(cut, math.inf) + 0.0
    return term.test, cut


def missing_words(column: Column) -> list[str]:
    """The cells that are missing values, in lower case."""
    codes = [*sorted(cells.MISSING_CODES), *(s for code in column.missing for s in _variants(code))]
    return list(dict.fromkeys(code.lower() for code in codes if not column.present([code])))


def missing_numbers(column: Column) -> list[float]:
    """The values that are codes for a missing one."""
    found = []
    for code in column.missing:
        try:
            found.append(column.parse(code))
        except InputError:
            if column.kind == "number" and (plain := cells.quantity(code, ".")):
                found.append(plain.value)
    return found


def spellings(column: Column, value: str) -> list[str]:
    """The usual cells that stand for a category, such as 1, 1.0 and TRUE."""
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    tried = list(dict.fromkeys(case(cell) for cell in _variants(value) for case in cases))
    read = column.categories(tried)
    return [cell for cell in tried if read.get(cell) == value]


def _variants(cell: str) -> list[str]:
    plain = cells.retyped(cell.removesuffix("."))
    truth = {"1": ["true"], "0": ["false"], "t": ["true", "1"], "f": ["false", "0"]}.get(plain, [])
    return [cell, plain, f"{plain}.0", f"{cell}.", *truth]
