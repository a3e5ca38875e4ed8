"""A class that lists its members: as functions, or as a matrix of predictions."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.textbook import DIRECT
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.parts import sides_of
from ermsolve.core.problem import Problem

Rule: TypeAlias = Callable[[Floats], Any] | str  # a function of one row, or predictions: "0110"


@dataclass(frozen=True)
class Choice(Hypothesis):
    """The member of a `Finite` class at `position`."""

    name: ClassVar[str] = "finite"

    position: int
    rule: Rule

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", operator.index(self.position))
        object.__setattr__(self, "rule", _rule(self.rule))

    def sides(self, X: Floats) -> Signs:
        if isinstance(self.rule, str):
            bits = np.frombuffer(self.rule.encode(), np.uint8) == ord("1")
            return sides_of(bits[_points(X, len(bits))])
        return sides_of(_positive([self.rule(row) for row in X]))

    def condition(self) -> str:
        name = getattr(self.rule, "__name__", "")
        return f"member {self.position}{f' ({name})' * name.isidentifier()} says so"

    def to_json(self) -> dict[str, Any]:
        return {"position": self.position, "predictions": _storable(self.rule)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["position"], data["predictions"])


@dataclass(frozen=True)
class Finite(HypothesisClass):
    """Any finite collection of hypotheses.

    Parameters
    ----------
    members : collection of functions, or matrix of shape (hypotheses, n)
        A function takes one row of X. A row of the matrix holds the predictions for the points
        0 to n - 1, and X is then one column of such numbers. A prediction is True or 1 for the
        positive label, and False, 0 or -1 for the other. A result over functions cannot be saved.

    Examples
    --------
    >>> import ermsolve
    >>> rules = ermsolve.Finite([lambda x: x[0] > 0, lambda x: x[0] + x[1] > 1])
    >>> ermsolve.solve(ermsolve.read("and", hypotheses=rules)).hypothesis.position
    1
    """

    name: ClassVar[str] = "finite"
    member: ClassVar[type[Hypothesis]] = Choice
    solvers: ClassVar = DIRECT

    members: tuple[Rule, ...] = field(repr=False)

    def __post_init__(self) -> None:
        members = tuple(map(_rule, self.members)) if np.iterable(self.members) else ()
        if len({len(rule) if isinstance(rule, str) else None for rule in members}) != 1:
            raise InputError("give one or more functions, or rows of predictions of equal length")
        object.__setattr__(self, "members", members)

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:
        if isinstance(first := self.members[0], str):
            _points(X, len(first))

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        return [Choice(0, self.members[0])]

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        listed = type(hypothesis) is Choice and hypothesis.rule in self.members
        return None if listed else "it is not on the list"

    def size(self, d: int) -> int:
        return len(self.members)

    def noun(self) -> str:
        return "listed hypothesis"

    def to_json(self) -> dict[str, Any]:
        return {"members": list(map(_storable, self.members))}


def _rule(given: Any) -> Rule:
    if callable(given) or (isinstance(given, str) and not given.strip("01")):
        return given
    return (_positive(given).astype(np.uint8) + ord("0")).tobytes().decode()


def _positive(predictions: Any) -> NDArray[np.bool_]:
    values = np.asarray(predictions)
    if values.ndim != 1 or not np.isin(values, (1, 0, -1)).all():
        raise InputError("a member must predict one of True, False, 1, 0 or -1 for each point")
    return values == 1


def _points(X: Floats, n: int) -> NDArray[np.intp]:
    if X.shape[1] != 1 or ((X < 0) | (n <= X) | (X % 1 != 0)).any():
        raise InputError(
            f"the predictions are for the points 0 to {n - 1}; X must be one column of such numbers"
        )
    return X[:, 0].astype(np.intp)


def _storable(rule: Rule) -> str:
    if not isinstance(rule, str):
        raise InputError(
            "a class of Python functions cannot be saved, because a result file holds no code; "
            "keep result.hypothesis.position, or give Finite a matrix of predictions"
        )
    return rule
