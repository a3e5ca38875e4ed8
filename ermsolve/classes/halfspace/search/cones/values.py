"""The rows' values at a cone's generators, as the float32 upper bounds that the kernel takes."""

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.search.cones.blocks import Pool
from ermsolve.classes.halfspace.search.cones.cone import Cone, Generators, unit

_MAX_RELATIVE_ERROR = 2.0**-26  # a value with a larger relative error is computed exactly
_NEGLIGIBLE_VALUE = 2.0**-20  # of a row's largest value
_SMALLEST = np.float32(2.0**-120)  # a normal float32, which no setting flushes to zero


def upper_bounds(cone: Cone) -> tuple[Pool, Generators, NDArray[np.bool_]]:
    """Bounds on the values and then on their negatives, shape (2n, m); generators; scaled rows.

    The generators are the cone's, each times the power of two that its line was scaled by.
    A row may be scaled too, which changes none of its signs.
    """
    space = cone.space
    values, errors, powers = space.enclosures(cone.generators)
    rescaled = np.asarray((errors > _MAX_RELATIVE_ERROR * np.abs(values)).any(axis=0))
    if cone.flips == range(1):
        rescaled &= (values + errors > 0).any(axis=0) & (values - errors < 0).any(axis=0)
    if len(rows := np.flatnonzero(rescaled)):
        exact = space.exact_values(rows, cone.generators)
        exact *= np.array([1 << (max(powers) - e) for e in powers], object)[:, None]
        sizes = np.array([1 << int(x).bit_length() for x in np.abs(exact).max(axis=0)], object)
        near = (exact / sizes).astype(np.float64)
        slack = np.where(_is_exact(near, exact), 0, np.abs(near) * 2.0**-50 + 2.0**-1000)
        scale = np.clip(np.frexp(np.abs(values[:, rows]).max(axis=0))[1], 0, None)
        values[:, rows], errors[:, rows] = np.ldexp(near, scale), np.ldexp(slack, scale)

    shifts = np.array([_shift(line) for line in values])
    upper = np.concatenate([values + errors, errors - values])
    scaled = np.ldexp(upper, -np.tile(shifts, 2)[:, None])
    if max(scaled.max(), -scaled.min()) > 2.0**40:
        excess = np.maximum(np.frexp(np.abs(scaled).max(axis=0))[1] - 40, 0)
        scaled, rescaled = np.ldexp(scaled, -excess), rescaled | (excess > 0)
    if cone.history:  # a value that an earlier split treated as zero must not create a thin cell
        scaled[(scaled < 0) & (scaled > -_NEGLIGIBLE_VALUE * np.abs(scaled).max(axis=0))] = 0
    bounds = _rounded_up(scaled, upper > 0)

    return bounds, _divided(cone.generators, (shifts + powers).tolist()), rescaled


def _divided(generators: Generators, powers: list[int]) -> Generators:
    """Each generator over its power of two, and all times the largest of those."""
    pairs = zip(generators, powers, strict=True)
    return tuple(tuple(x << (max(powers) - e) for x in g) for g, e in pairs)


def axis_bounds(values: Floats, errors: Floats) -> tuple[Pool, int]:
    """Bounds on a column of a system and on its negative, times 2**(the returned power)."""
    power = unit(values, errors).bit_length() - 1
    power = min(power - _shift(np.ldexp(values, power)), 40)
    upper = np.array([values + errors, errors - values])
    np.nextafter(upper, np.inf, out=upper, where=errors > 0)
    return _rounded_up(np.ldexp(upper, power), upper > 0), power


def _rounded_up(values: Floats, positive: NDArray[np.bool_]) -> Pool:
    """Those that are `positive` stay so, even if scaling made them underflow."""
    bounds = values.astype(np.float32)
    np.nextafter(bounds, np.float32(np.inf), out=bounds, where=bounds < values)
    return np.maximum(bounds, _SMALLEST, out=bounds, where=positive)


def _is_exact(near: Floats, exact: Integers) -> NDArray[np.bool_]:
    """Whether each quotient is held exactly: its odd part is short, and it did not underflow."""
    short = np.abs(exact) <= (exact & -exact) * 2**53
    return short & ((np.abs(near) > 2.0**-1000) | (exact == 0))


def _shift(line: Floats) -> int:
    """The power of two that brings a line's typical value near 1, unless it is moderate already."""
    sample = np.abs(line[:256])
    sample = np.sort(sample[sample > 0])
    power = int(np.frexp(sample[len(sample) // 2])[1]) if len(sample) else 0
    return 0 if -2 < power < 16 else max(power - 4, -200)
