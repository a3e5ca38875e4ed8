"""An exact affine map of a column to floats of about 1."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.abandon import pause
from ermsolve.basics.exact import EPSILON, TINY, Floats, Integers, Numbers

_ACCURATE = 2.0**-40  # a shift in floats that loses more than this is done exactly instead


class Scaled(NamedTuple):
    """(column - shift) * scale, which is within `error` of `values`."""

    values: Floats
    error: Any  # an array, or 0.0 if all are exact
    shift: Fraction
    scale: Fraction


def scaled_column(column: Numbers, centre: bool) -> Scaled | None:
    """None if nothing is left. The shift is a median, so that tied data has many exact zeros."""
    if not len(column):
        return None
    middle = len(column) // 2
    if short := exact.short_decimals(column):
        return scaled_integers(*short, centre)
    if column.dtype != object:
        shift = float(np.partition(column, middle)[middle]) if centre else 0.0
        with np.errstate(over="ignore"):
            values = column - shift
        size = float(np.abs(values).max())
        sample = np.sort(np.abs(values[:: 1 + middle // 500]))
        typical = float(sample[len(sample) * 3 // 4])
        if 1e-200 < size < 1e200 and abs(shift) * EPSILON < _ACCURATE * typical:
            scale = 2.0 ** -math.frexp(size)[1]
            # The decimals of both numbers and the subtraction are each off by one rounding.
            error = (np.abs(column) + abs(shift)) * (2 * EPSILON * scale) + TINY * max(scale, 1)
            error *= values != 0
            return Scaled(values * scale, error, exact.rational(shift), Fraction(scale))
    return scaled_integers(*exact.integer_column(column), centre)


def scaled_integers(integers: Integers, denominator: int, centre: bool) -> Scaled | None:
    middle = len(integers) // 2
    shift = int(np.partition(integers, middle)[middle]) if centre else 0
    pause()
    integers = integers - shift
    if not (common := abs(int(np.gcd.reduce(integers)))):
        return None
    integers //= common
    bits = int(np.abs(integers).max()).bit_length()
    values = (integers / (1 << bits)).astype(np.float64)
    error = 0.0 if bits <= 53 else (np.abs(values) * EPSILON + TINY) * (integers != 0)
    scale = Fraction(denominator, common << bits)
    return Scaled(values, error, Fraction(shift, denominator), scale)
