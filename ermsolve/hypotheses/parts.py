"""What several classes share: two families of classes, and coordinates as text."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.hypotheses.base import Hypothesis, HypothesisClass


class RegionClass(HypothesisClass):
    """A class with a smallest member around any set of points. The inside is positive."""

    @abstractmethod
    def around(self, points: Floats) -> Hypothesis:
        """The smallest member that contains these points; the empty one if there are none."""

    def fallbacks(self, X: Floats) -> list[Hypothesis]:
        return [self.around(X[:0])]


class FiniteClass(HypothesisClass):
    """A class with finitely many members."""

    @abstractmethod
    def size(self, d: int) -> int:
        """An upper bound on the number of members with d features."""

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return self.size(d).bit_length() - 1, False  # shattering k points takes 2**k members


def sides_of(positive: NDArray[np.bool_] | np.bool_) -> Signs:
    return np.where(positive, 1, -1).astype(np.int8)


def feature_name(hypothesis: Hypothesis, j: int) -> str:
    return hypothesis.features[j] if hypothesis.features else f"x{j + 1}"


def coordinate(value: Any) -> float:
    """A number of a rule, read as data is. Floats are ordered as their decimals are."""
    if not math.isfinite(number := float(value)):
        raise InputError(f"a rule's numbers must be finite, not {value!r}")
    return number + 0.0


def spelled(value: float) -> str:
    return exact.spell(exact.rational(value))
