"""Where a card may cut a numeric column."""

import math
from collections.abc import Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.core.parts import column_list, coordinate

Cuts: TypeAlias = int | str | tuple[float, ...]  # how many, "all", or which


def checked_cuts(given: Any) -> Any:
    """One setting for all columns, or pairs of a column and its own, which can be hashed."""
    if isinstance(given, str | Integral):
        return _cuts(given)
    try:
        own = dict(given)
    except (TypeError, ValueError):
        raise InputError(
            f'cuts must be a number, "all", or a dict such as {{"age": [40, 60]}}, not {given!r}'
        ) from None
    return tuple(zip(column_list("cuts", list(own)), map(_cuts, own.values()), strict=True))


def _cuts(given: Any) -> Cuts:
    if isinstance(given, str) or not np.iterable(given):
        if given != "all":
            check_whole('cuts, unless "all",', given, 0)
        return given if given == "all" else int(given)
    try:
        return tuple(sorted(set(map(coordinate, given))))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"a column's own cuts must be finite numbers, not {given!r}") from None


def cuts_of(values: Floats, cuts: Cuts) -> Sequence[float]:
    """The rising cuts of a numeric column."""
    if isinstance(cuts, tuple):
        return cuts
    distinct, copies = np.unique(values[~np.isnan(values)], return_counts=True)
    if isinstance(cuts, str) or len(distinct) <= cuts + 1:
        return distinct[:-1].tolist()
    # With few copies of each value, a column of mostly zeros still gets several cuts.
    kept = np.repeat(distinct, np.minimum(copies, -(-copies.sum() // (cuts + 1))))
    chosen = np.unique(kept[np.arange(1, cuts + 1) * len(kept) // (cuts + 1)])
    return chosen[chosen < distinct[-1]].tolist()


def short_cut(cut: float, values: Floats) -> float:
    """The roundest number that splits these values as the cut does."""
    low, high = exact.rational(cut), exact.rational(values[values > cut].min())
    step = Fraction(10) ** (exact.exponent(max(abs(low), abs(high))) + 1)
    while True:  # ends at the cut's own last digit, if not before
        rounded = math.ceil(low / step) * step
        if rounded < high and float(rounded) < float(high):
            return float(rounded)
        step /= 10
