"""Exact arithmetic on data: a float stands for its shortest round-trip decimal.

A matrix of `Numbers` is either float64, read that way, or an object array of rationals.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from functools import cache
from numbers import Rational
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.abandon import pause, pausing
from ermsolve.basics.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]  # int64, or Python integers where those could overflow
Signs: TypeAlias = NDArray[np.int8]

EPSILON = 2.0**-52  # twice the largest relative error of one rounding
TINY = 2.0**-1000  # above the absolute error of any sum of roundings that underflow
_BLOCK = 2**16  # entries whose temporaries stay in the processor's cache
_SHORT = 1e15  # decimals of up to 15 digits have distinct floats
_LONGEST_DECIMAL = 1000  # digits; a fraction is then shorter
_FRACTION = re.compile(r"(-?\d{1,200000})/(\d{1,200000})")  # longer ones are slow to read
# Fraction("1e999999999") would build that integer. No weight on float64 data comes near 1e9999.
_HUGE = re.compile(r"\s*[-+]?[\d_.]+[eE][-+]?[\d_]{5,}\s*")
_POWERS = np.array([float(10**k) for k in range(23)])  # those that a float holds exactly


def rational(value: Any) -> Fraction:
    """The exact number that a float, an integer, a fraction or a string stands for."""
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, float | np.floating):
        return Fraction(Decimal(repr(float(value))))
    if isinstance(value, str) and (terms := _FRACTION.fullmatch(value)):
        return Fraction(*(int(Decimal(term)) for term in terms.groups()))  # past int()'s limit
    if isinstance(value, str) and _HUGE.fullmatch(value):
        raise InputError(f"the number {value[:30]} is out of range")
    if isinstance(value, Rational) and not type(value.numerator) is type(value.denominator) is int:
        return Fraction(int(value.numerator), int(value.denominator))  # NumPy's would overflow
    return Fraction(int(value) if isinstance(value, np.bool_) else value)


def spell(value: Fraction | int) -> str:
    """Write a rational so that `Fraction` reads it back: as a decimal if it has one."""
    value, context = rational(value), Context(prec=_LONGEST_DECIMAL)
    decimal = context.divide(value.numerator, value.denominator).normalize(context)
    if context.flags[Inexact]:  # str() would refuse a long integer
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    exponent = int(decimal.as_tuple().exponent)
    return format(decimal, "f" if exponent < 10 and decimal.adjusted() > -8 else "e")


def to_digits(value: Fraction | int, digits: int = 17) -> Decimal:
    """A number rounded, by default as in a float, but with no float's limits on its size."""
    return Context(prec=digits).divide(value.numerator, value.denominator)


def exponent(value: Fraction | int) -> int:
    """About the power of ten of a positive number's first digit."""
    return math.floor(math.log10(value.numerator) - math.log10(value.denominator))


def whole(values: Iterable[Fraction | int]) -> tuple[list[int], int]:
    """Rationals as integers over their least common denominator."""
    values = list(values)
    scale = math.lcm(*{v.denominator for v in values})
    return [v.numerator * (scale // v.denominator) for v in values], scale


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of the rows, one at least, for a pass that must not copy a whole matrix."""
    step = 1 + _BLOCK // max(width, 1)
    return (slice(start, start + step) for start in pausing(range(0, max(rows, 1), step)))


def short_decimals(column: Numbers) -> tuple[NDArray[np.int64], int] | None:
    """A column as integers of up to 15 digits over a power of ten, if it is that simple."""
    if column.dtype == object:
        return None
    scales = _POWERS[_SHORT / max(float(np.abs(column).max(initial=0)), 1e-30) > _POWERS]
    # The division is correctly rounded, so equality says that the decimal reads as this float.
    head = column[:32, None]
    for scale in scales[(np.rint(head * scales) / scales == head).all(axis=0)]:
        integers = np.rint(column * scale)
        if (integers / scale == column).all():
            return integers.astype(np.int64), int(scale)
    return None


def integer_column(column: Numbers) -> tuple[Integers, int]:
    """A column as Python integers over one positive denominator."""
    pause()
    if short := short_decimals(column):
        return short[0].astype(object), short[1]
    where: Any = slice(None)
    if column.dtype == np.float64:  # fractions take longer to sort than to read
        column, where = np.unique(column, return_inverse=True)
    ratios = [_ratio(value) for block in blocks(len(column), 8) for value in column[block].tolist()]
    scale = math.lcm(*{q for _, q in ratios})
    return np.array([p * (scale // q) for p, q in ratios], dtype=object)[where], scale


def _ratio(value: Any) -> tuple[int, int]:
    return (Decimal(repr(value)) if type(value) is float else rational(value)).as_integer_ratio()


def scores(X: Numbers, w: Sequence[Fraction], b: Fraction) -> tuple[Integers, int]:
    """X·w + b, as Python integers over one positive denominator."""
    return next(many_scores(X, [[*w, b]]))


def many_scores(X: Numbers, rules: Iterable[Sequence[Fraction]]) -> Iterator[tuple[Integers, int]]:
    """The scores for each (*w, b). Reading a column takes longest, and is done once."""
    read = cache(lambda j: integer_column(X[:, j]))
    for *w, b in rules:
        columns = [(*read(j), weight) for j, weight in enumerate(w) if weight]
        (*factors, constant), scale = whole([*(Fraction(w) / s for _, s, w in columns), b])
        total = np.full(len(X), constant, dtype=object)
        for (column, _, _), factor in pausing(zip(columns, factors, strict=True)):
            total += column * factor
        yield total, scale


def signs(X: Any, w: Sequence[Fraction], b: Fraction = Fraction(0)) -> Signs:
    """The exact sign of X·w + b in every row. X gives `Numbers` when indexed by rows."""
    if not (used := [j for j, weight in enumerate(w) if weight]):
        return np.full(len(X), (b > 0) - (b < 0), np.int8)
    result, doubtful = np.zeros(len(X), np.int8), np.ones(len(X), bool)
    if X.dtype != object:
        v = floats([*w, b])
        # A term carries the rounding of x, of w, of their product and of d additions.
        slack = np.abs(v) * ((len(v) + 3) * EPSILON) + TINY
        columns: Any = used if 8 * len(used) < len(w) else slice(len(w))
        with np.errstate(all="ignore"):
            for block in blocks(len(X), len(w)):
                rows = X[block][:, columns]
                score, error = rows @ v[columns] + v[-1], np.abs(rows) @ slack[columns] + slack[-1]
                doubtful[block] = ~(np.abs(score) > error) | np.isinf(score)
                result[block] = np.where(score > 0, 1, -1)
    if len(rows := np.flatnonzero(doubtful)):
        near = np.concatenate([X[rows[block]][:, used] for block in blocks(len(rows), len(w))])
        present = np.flatnonzero(near.any(axis=0))  # of sparse rows, few
        exact, _ = scores(near[:, present], [w[used[k]] for k in present], b)
        result[rows] = (exact > 0).astype(np.int8) - (exact < 0)
    return result


def floats(values: Sequence[Fraction]) -> Floats:
    """Rationals times one power of two that brings them below 1, each correctly rounded."""
    terms = [(value.numerator, value.denominator) for value in values]
    bits = 1 + max((p.bit_length() - q.bit_length() for p, q in terms if p), default=0)
    return np.array([p / (q << bits) if bits > 0 else (p << -bits) / q for p, q in terms])
