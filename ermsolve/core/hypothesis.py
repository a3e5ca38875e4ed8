"""What every hypothesis provides."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.core.score import Score, score
from ermsolve.tables.table import Levels, Table, as_table


@dataclass(frozen=True, kw_only=True)
class Hypothesis(ABC):
    """A rule that labels rows. Solvers leave the names out, and the judge fills them in."""

    name: ClassVar[str]  # the "class" of its JSON form
    scene: ClassVar[str] = "ermsolve.plots.scene:Scene"  # how it is drawn

    features: tuple[str, ...] = ()
    positive_label: Any = 1
    negative_label: Any = -1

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
    @abstractmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`."""

    @staticmethod
    def view(table: Table) -> Any:
        """The table as `sides` takes it: for most rules, a matrix of numbers."""
        return table.numbers()

    @staticmethod
    def codes(count: int) -> tuple[int, ...]:
        """What stands for each of so many labels in `sides` and in a problem's `y`, rising."""
        return -1, 1

    @staticmethod
    def score(
        sides: Signs, y: Signs, labels: tuple[Any, ...], weights: Integers, unit: Fraction
    ) -> Score:
        return score(sides, y, labels, weights, unit)

    @property
    def outcomes(self) -> tuple[Any, ...]:
        """Its labels, in the order of their codes."""
        return self.negative_label, self.positive_label

    def named(self, features: tuple[str, ...], labels: Sequence[Any]) -> Self:
        return replace(self, features=features, negative_label=labels[0], positive_label=labels[1])

    def picks(self, X: Floats) -> NDArray[np.intp]:
        """The place of each row's label among the outcomes. A tie goes to the earlier one."""
        return (self.sides(X) > 0).astype(np.intp)

    def used(self) -> list[int]:
        """The positions of the features that the rule looks at."""
        return list(range(len(self.features)))

    def apply(self, table: Table) -> Signs:
        """The sides of the rows of a table that has, by name, the features in use."""
        return self.sides(self.seen(table))

    def seen(self, table: Table) -> Any:
        """Such a table as `sides` takes it."""
        values = np.zeros((len(table), len(self.features)))
        levels: list[Levels] = [None] * len(self.features)
        for j in self.used():
            values[:, j], levels[j] = table.column(self.features[j])
        return self.view(Table(values, self.features, tuple(levels)))

    def predict(self, X: Any) -> NDArray[Any]:
        """Label the rows of X, shape (m, d). A row on the boundary gets the negative label.

        The columns of a data frame are matched by name if it has those that the rule uses.
        """
        dtype = None if len(set(map(type, self.outcomes))) == 1 else object
        return np.array(self.outcomes, dtype)[self.picks(self._matched(X))]

    def sides_of_any(self, X: Any) -> Signs:
        return self.sides(self._matched(X))

    def _matched(self, X: Any) -> Any:
        if not self.features:
            table = as_table(X)
            numbered = tuple(f"x{j + 1}" for j in range(table.shape[1]))
            return self.view(replace(table, names=table.names or numbered))
        names = set(X.names if isinstance(X, Table) else map(str, getattr(X, "columns", ())))
        needed = [self.features[j] for j in self.used()]
        # The x2 of a frame with x0, x1, x2 is not the second column of an array.
        unnamed = all(name == f"x{j}" for j, name in enumerate(self.features, 1))
        asked = self.features if unnamed and len(names) >= len(self.features) else needed
        if names and names >= set(asked):
            return self.seen(as_table(X, only=needed))
        table = as_table(X)
        absent = listed([name for name in asked if name not in names])
        if table.shape[1] != len(self.features):
            lacks = f", and lacks {absent}" if names else ""
            raise InputError(
                f"X has {counted(table.shape[1], 'column')}, not {len(self.features)}{lacks}"
            )
        if names & set(self.features):
            warnings.warn(f"X lacks {absent}, so its columns are taken by position", stacklevel=3)
        return self.seen(replace(table, names=self.features))

    def lines(self) -> list[str]:
        """The rule, for the terminal."""
        return [str(self)]

    def __str__(self) -> str:
        otherwise = "" if self.negative_label is None else f", else {self.negative_label}"
        return f"{self.positive_label} if {self.condition()}{otherwise}"
