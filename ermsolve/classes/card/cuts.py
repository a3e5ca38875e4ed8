"""Where a card may cut an ordered column."""

import math
import re
from collections.abc import Sequence
from datetime import date, time
from fractions import Fraction
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers
from ermsolve.core.parts import column_list, coordinate
from ermsolve.tables import dates
from ermsolve.tables.column import Column
from ermsolve.tables.raw import spelled

Cuts: TypeAlias = int | str | tuple[float | str, ...]  # how many, "all", or which

_PLAIN = Column("")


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
        cuts = set(map(_cut, given))
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"a column's own cuts must be finite numbers with no mark between thousands, or be "
            f"written as its cells are, not {given!r}"
        ) from None
    return tuple(sorted(cuts, key=lambda cut: (isinstance(cut, str), cut)))


def _cut(given: Any) -> float | str:
    """A number, or else text such as 8.5% or 2023-06-30, which only its column can read."""
    if isinstance(given, str) and re.fullmatch(r"0\d\d", given):  # the end of 5,000
        raise ValueError
    if isinstance(given, str | date | time):
        try:
            float(str(given))
        except ValueError:
            return str(given).strip()
    return coordinate(given)


def _own_cuts(given: Sequence[float | str], column: Column) -> list[float]:
    if column.unit and len({isinstance(cut, str) for cut in given}) > 1:  # $5,250 is $5 and 250
        raise InputError(
            f"write all cuts of column {column.name!r} alike, and with no mark between thousands"
        )
    cuts = {
        column.parse(spelled(cut)) if isinstance(cut, str) or column.recoded else cut
        for cut in given
    }
    low = -math.inf if column.lowest is None else column.lowest
    high = math.inf if column.highest is None else column.highest
    if outside := [cut for cut in cuts if not low <= cut < high]:
        raise InputError(
            f"column {column.name!r} has cells such as <5 or >90 that could lie on either side of "
            f"the cut {column.spell(min(outside))}; leave that cut out"
        )
    return sorted(cuts)


def cuts_of(
    values: Floats, cuts: Cuts, column: Column = _PLAIN, counts: Integers | None = None
) -> Sequence[float]:
    """The rising cuts of an ordered column, whose rows may each stand for several."""
    if isinstance(cuts, tuple):
        return _own_cuts(cuts, column)
    distinct, copies = np.unique(values[present := ~np.isnan(values)], return_counts=True)
    if isinstance(cuts, str) or len(distinct) <= cuts + 1:
        return distinct[:-1].tolist()
    if counts is not None:
        copies = np.add.reduceat(
            counts[present][np.argsort(values[present])], copies.cumsum() - copies
        )
    # With few copies of each value, a column of mostly zeros still gets several cuts.
    ends = np.minimum(copies, -(-copies.sum() // (cuts + 1))).cumsum()
    positions = np.arange(1, cuts + 1).astype(ends.dtype) * ends[-1] // (cuts + 1)
    chosen = np.unique(distinct[np.searchsorted(ends, positions, side="right")])
    return chosen[chosen < distinct[-1]].tolist()


def short_cut(cut: float, values: Floats, column: Column = _PLAIN) -> float:
    """The roundest value that splits these as the cut does."""
    if column.kind != "number":
        by_day = "%d" in column.date_format and "%H" not in column.date_format
        # A year of two digits might not be read back.
        whole = by_day and "%y" not in column.date_format
        return dates.last_day(cut, values[values > cut].min()) if whole else cut
    low, high = exact.rational(cut), exact.rational(values[values > cut].min())
    step = Fraction(10) ** (exact.exponent(max(abs(low), abs(high))) + 1)
    while True:  # ends at the cut's own last digit, if not before
        rounded = math.ceil(low / step) * step
        if rounded < high and float(rounded) < float(high):
            return float(rounded)
        step /= 10
