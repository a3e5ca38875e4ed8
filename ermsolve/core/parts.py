"""What several classes share: columns by name, and coordinates as text."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Signs
from ermsolve.basics.text import listed
from ermsolve.core.hypothesis import Hypothesis


def sides_of(positive: NDArray[np.bool_] | np.bool_) -> Signs:
    return np.where(positive, 1, -1).astype(np.int8)


def feature_name(hypothesis: Hypothesis, j: int) -> str:
    return hypothesis.features[j] if hypothesis.features else f"x{j + 1}"


def column_list(name: str, given: Any) -> tuple[str | int, ...]:
    columns = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    # True would pass for the position 1.
    if any(isinstance(c, bool) or not isinstance(c, str | Integral) for c in columns):
        raise InputError(f"{name} must list column names or positions, not {given!r}")
    return tuple(str(c) if isinstance(c, str) else int(c) for c in columns)


def column_position(use: str, column: str | int, features: Sequence[str]) -> int:
    if column in features:
        return features.index(column)
    alike = [j for j, name in enumerate(features) if name.casefold() == str(column).casefold()]
    if isinstance(column, str) and len(alike) == 1:
        return alike[0]
    if isinstance(column, int) and 0 <= column < len(features):
        return column
    raise InputError(f"{use} {column!r}, but the features are {listed(features)}")


def coordinate(value: Any) -> float:
    """A number of a rule, read as data is. Floats are ordered as their decimals are."""
    if not math.isfinite(number := float(value)):
        raise InputError(f"a rule's numbers must be finite, not {value!r}")
    return number + 0.0


def spelled(value: float) -> str:
    return exact.spell(exact.rational(value))
