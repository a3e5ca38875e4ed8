"""Caps on mistakes, as counts or as rates."""

import re
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Signs, spell

Limit: TypeAlias = int | str  # a number of rows, or a share of them as in "2.5%"

_RATE = re.compile(r"\s*(\d{1,3}(?:[.,]\d{1,12})?|\.\d{1,12})\s*%\s*", re.ASCII)


class Cap(NamedTuple):
    """At most so many of these rows are mistakes. With 0, the rows must all be right."""

    rows: NDArray[np.bool_]
    most: int


def cap_on(rows: NDArray[np.bool_], limit: Limit) -> Cap:
    if isinstance(limit, str):
        return Cap(rows, Fraction(limit[:-1]) * int(rows.sum()) // 100)
    return Cap(rows, min(limit, len(rows)))


def side_caps(y: Signs, false_positives: Limit | None, false_negatives: Limit | None) -> list[Cap]:
    sides = (-1, false_positives), (1, false_negatives)
    return [cap_on(y == side, limit) for side, limit in sides if limit is not None]


def checked_limit(name: str, given: Any) -> Limit:
    rate = _RATE.fullmatch(given) if isinstance(given, str) else None
    if rate and (percent := Fraction(rate[1].replace(",", "."))) <= 100:
        return f"{spell(percent)}%"
    try:
        check_whole(name, given, 0)
    except InputError as error:
        raise InputError(f"{error}; or give a rate up to 100%, as in '10%'") from None
    return int(given)
