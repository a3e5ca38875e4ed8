"""What every hypothesis provides."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.core.additive import Additive
from ermsolve.core.score import Score, score
from ermsolve.tables import matching
from ermsolve.tables.column import Column
from ermsolve.tables.features import one_hot
from ermsolve.tables.frames import as_table, is_numeric, read_array
from ermsolve.tables.options import Options
from ermsolve.tables.raw import numbered
from ermsolve.tables.table import Levels, Table


@dataclass(frozen=True, kw_only=True)
class Hypothesis(ABC):
    """A rule that labels rows. Solvers leave the names out, and the judge fills them in."""

    name: ClassVar[str]  # the "class" of its JSON form
    scene: ClassVar[str] = ""  # its own subclass of `Scene`, if it has one
    order_only: ClassVar[bool] = False  # whether it only compares features with its `cuts`
    gives_risks: ClassVar[bool] = False  # whether its `outputs` have a "risk"

    score: ClassVar[Callable[..., Score]] = staticmethod(score)  # of its sides

    features: tuple[str, ...] = ()
    positive_label: Any = 1
    negative_label: Any = -1
    # How training read each column. Of those that the rule does not use, only names and kinds.
    schema: tuple[Column, ...] = field(default=(), compare=False, repr=False)

    @abstractmethod
    def sides(self, X: Floats) -> Signs:
        """Exactly: 1 for a positive row, -1 for a negative one, and 0 on a boundary."""

    @abstractmethod
    def condition(self) -> str:
        """When the rule says positive, in the features' names."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The subclass's own fields, with exact numbers as strings."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`. By default, each own field gets the value under its name."""
        shared = {own.name for own in fields(Hypothesis)}
        return cls(**{own.name: data[own.name] for own in fields(cls) if own.name not in shared})

    @staticmethod
    def view(table: Table) -> Any:
        """The table as `sides` takes it: for most rules, a matrix of numbers."""
        return table.numbers()

    @staticmethod
    def codes(count: int) -> tuple[int, ...]:
        """What stands for each of so many labels in `sides` and in a problem's `y`, rising."""
        return -1, 1

    @property
    def outcomes(self) -> tuple[Any, ...]:
        """Its labels, in the order of their codes."""
        return self.negative_label, self.positive_label

    def named(self, features: tuple[str, ...], labels: Sequence[Any]) -> Self:
        return replace(self, features=features, negative_label=labels[0], positive_label=labels[1])

    def picks(self, X: Floats) -> NDArray[np.intp]:
        """The place of each row's label among the outcomes. A tie goes to the earlier one."""
        return (self.sides(X) > 0).astype(np.intp)

    def decision_scores(self, X: Any) -> Floats:
        """For each row, a number with the sign of its side; or a column for each outcome."""
        return self.sides(X).astype(np.float64)

    def outputs(self, X: Any) -> dict[str, NDArray[Any]]:
        """What it gives each row beside a label, such as a "total"."""
        return {}

    def reasons(self, X: Any) -> list[list[tuple[str, int]]]:
        """For each row of X, the items that gave it its points, and those, the largest first."""
        raise InputError(f"only cards and risk scores give reasons, and this is a {self.name}")

    def with_cut_off(self, total: int) -> Self:
        """The same rule, but positive for this total or more."""
        raise InputError(f"only cards and risk scores have a cut-off, and this is a {self.name}")

    def additive(self) -> Additive | None:
        """The rule as a sum of terms in its columns, if it is one."""
        return None

    def coefficients(self) -> Floats | None:
        """The weights and then the bias of each decision score, if it is linear in the features."""
        return None

    def used(self) -> list[int]:
        """The positions of the features that the rule looks at."""
        return list(range(len(self.features)))

    def cuts(self, feature: str) -> Sequence[float] | None:
        """Each c for which the rule asks whether feature > c. None if it needs the value itself."""
        return None

    def described(self, schema: Sequence[Column]) -> Self:
        """The rule with the description of its columns, and no value of any that it leaves out."""
        used = self._used_names()
        kept = (
            c if used.intersection(c.features) else Column(c.name, c.kind, one_hot=c.one_hot)
            for c in schema
        )
        return replace(self, schema=tuple(kept))

    def implied_schema(self) -> tuple[Column, ...]:
        """What a rule that carries no description can tell of its columns."""
        return tuple(map(Column, self.features))

    def needed(self) -> list[Column]:
        """The columns that the rule looks at."""
        used = self._used_names()
        return [c for c in self.schema or self.implied_schema() if used.intersection(c.features)]

    def column(self, feature: str) -> Column:
        """The description of a feature, by which its cuts are printed."""
        own = (column for column in self.schema if column.name == feature and not column.one_hot)
        return next(own, Column(feature))

    def _used_names(self) -> set[str]:
        return {self.features[j] for j in self.used() if j < len(self.features)}

    def seen(self, table: Table) -> Any:
        """A table that has, by name, the features in use, as `sides` takes it."""
        values = np.zeros((len(table), len(self.features)))
        levels: list[Levels] = [None] * len(self.features)
        known = {column.name: column for column in self.needed() if not column.one_hot}
        for j in self.used():
            name = self.features[j]
            values[:, j], levels[j] = matching.conformed(table, known.get(name) or Column(name))
        return self.view(Table(values, self.features, tuple(levels)))

    def predict(
        self, X: Any, *, decimal: str | None = None, date_order: str | None = None
    ) -> NDArray[Any]:
        """Label the rows of X, shape (m, d). A row on the boundary gets the negative label.

        Cells are read as they were in training, and the columns of a data frame are matched by
        name. `decimal` and `date_order` are as for `read`, and settle text that is ambiguous.
        """
        dtype = None if len(set(map(type, self.outcomes))) == 1 else object
        rows = self.matched(X, Options(decimal=decimal, date_order=date_order))
        return np.array(self.outcomes, dtype)[self.picks(rows)]

    def matched(self, X: Any, options: Options | None = None, by_position: bool = False) -> Any:
        """A frame, an array or a table, as `sides` takes it."""
        if not self.features:  # made by hand
            table = as_table(X, codes=False, censored=False)
            return self.view(replace(table, names=table.names or tuple(numbered(table.shape[1]))))
        if is_numeric(X) and not self.order_only and all(column.plain for column in self.schema):
            X = as_table(X, censored=False)  # the same numbers, sooner
        if isinstance(X, Table):
            return self.seen(self._with_own_names(X))
        raw, rule = read_array(X), self
        if by_position and len(raw.names) == len(self.features):
            raw = raw.renamed(list(self.features))
            raw = replace(raw, index=None)
        if encoded := matching.encoded_schema(raw, self.schema, self.needed(), self.features):
            rule = replace(self, schema=encoded)
        schema, needed = rule.schema or rule.implied_schema(), rule.needed()
        aligned = matching.aligned(raw, schema, [column.name for column in needed])
        if raw.named and aligned.notes != raw.notes and set(raw.names) & set(self.features):
            warnings.warn("X has other names, so its columns are taken by position", stacklevel=3)
        table = matching.read_rows(aligned, schema, needed, self.cuts, options or Options())
        rows = rule.seen(one_hot(table, needed))
        if self.schema:
            matching.warn_of_unseen(table, aligned.lines, needed)
        return rows

    def _with_own_names(self, table: Table) -> Table:
        # The x2 of a table with x0, x1, x2 is not the second column of an array.
        unnamed = list(self.features) == numbered(len(self.features))
        whole = unnamed and len(table.names) >= len(self.features)
        absent = sorted((set(self.features) if whole else self._used_names()) - set(table.names))
        if table.names and not absent:
            return table
        if table.shape[1] != len(self.features):
            lacks = f", and lacks {listed(absent)}" if table.names else ""
            raise InputError(
                f"X has {counted(table.shape[1], 'column')}, not {len(self.features)}{lacks}"
            )
        if set(table.names) & set(self.features):
            warnings.warn(
                f"X lacks {listed(absent)}, so its columns are taken by position", stacklevel=4
            )
        return replace(table, names=self.features)

    def lines(self) -> list[str]:
        """The rule, for the terminal."""
        return [str(self)]

    def __str__(self) -> str:
        otherwise = "" if self.negative_label is None else f", else {self.negative_label}"
        return f"{self.positive_label} if {self.condition()}{otherwise}"
