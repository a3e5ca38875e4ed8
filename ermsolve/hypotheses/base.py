"""What every hypothesis class and every hypothesis provides."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arrays import feature_matrix
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import listed


@dataclass(frozen=True, kw_only=True)
class Hypothesis(ABC):
    """A rule that labels rows. Solvers leave the names out, and the judge fills them in."""

    name: ClassVar[str]  # the "class" of its JSON form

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

    def predict(self, X: Any) -> NDArray[Any]:
        """Label the rows of X, shape (m, d). A row on the boundary gets the negative label.

        The columns of a data frame are matched by name if it has all the features.
        """
        matrix, names = feature_matrix(X, expected=self.features)
        if names != self.features and set(names) & set(self.features):
            absent = listed([name for name in self.features if name not in names])
            warnings.warn(f"X lacks {absent}, so its columns are taken by position", stacklevel=2)
        labels = [self.negative_label, self.positive_label]
        dtype = None if type(labels[0]) is type(labels[1]) else object
        return np.array(labels, dtype)[(self.sides(matrix) > 0).astype(int)]

    def __str__(self) -> str:
        otherwise = "" if self.negative_label is None else f", else {self.negative_label}"
        return f"{self.positive_label} if {self.condition()}{otherwise}"


class Cap(NamedTuple):
    """At most so many of these rows are mistakes. With 0, the rows must all be right."""

    rows: NDArray[np.bool_]
    most: int


@dataclass(frozen=True, kw_only=True)
class HypothesisClass(ABC):
    """A set of hypotheses, as a small value whose fields are its parameters and restrictions."""

    name: ClassVar[str]  # for `--class` and in result files
    member: ClassVar[type[Hypothesis]]

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:  # noqa: B027
        """Raise InputError if the class cannot be used on these columns."""

    @abstractmethod
    def fallbacks(self, X: Floats) -> list[Hypothesis]:
        """A few cheap hypotheses, for a solver that found none."""

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        """Say why a hypothesis, with its feature names, is not in the class."""
        return None if type(hypothesis) is self.member else f"it is no {self.member.name}"

    def caps(self, y: Signs) -> list[Cap]:
        """What the class asks of a member's mistakes on rows with these labels."""
        return []

    @abstractmethod
    def vc_dimension(self, d: int) -> tuple[float, bool]:
        """An upper bound on the VC dimension with d features, and whether it is attained."""

    def noun(self) -> str:
        """One member in words, as in "no ... makes fewer"."""
        return self.name

    def card(self, hypothesis: Any) -> list[str]:
        """Lines to print below the rule, for a class whose members read better as a table."""
        return []

    def to_json(self) -> dict[str, Any]:
        """The arguments that build this class again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def check_class(value: object) -> None:
    if not isinstance(value, HypothesisClass):
        raise InputError(f"hypotheses must be a value such as Halfspaces(), not {value!r}")
