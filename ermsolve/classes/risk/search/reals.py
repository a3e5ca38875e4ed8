"""Vectors of eight float64 values for kernels, with infix arithmetic, exp, log and linear algebra.

Arrays are read as flat, and no index is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import overload

from ermsolve.engine import vectors
from ermsolve.engine.compiled import bare, kernel
from ermsolve.engine.vectors import (
    Array,
    Vector,
    bitcast,
    item,
    muladd,
    reduce_add,
    shift_left,
    shift_right,
)

F = TypeVar("F", bound=Callable[..., Any])

LANES = 8
load, splat = vectors.loader(LANES), vectors.broadcaster(np.float64, LANES)

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, which is then in the lowest bits
_ONE, _ROOT_HALF, _TWO_52 = (int(np.float64(x).view(np.int64)) for x in (1, 0.5**0.5, 2**52))
_ROUGH_ROOT_HALF = int(np.float32(0.5**0.5).view(np.int32))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(15, 0, -2))


def routine(function: F) -> F:
    """A kernel that allocates nothing, and is too long to be inlined."""
    return kernel(function, _nrt=False)


def _infix(symbol: Any, operation: Any) -> None:
    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: operation(a, b)
        return None


_infix(operator.add, vectors.add)
_infix(operator.sub, vectors.sub)
_infix(operator.mul, vectors.mul)
_infix(operator.truediv, vectors.div)


@vectors.operation(lambda vector, _: vector.dtype)
def in_lane(builder: Any, vector: Any, lane: Any) -> Any:
    return builder.extract_element(vector, lane)


@bare
def padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@bare
def exp(x: Any) -> Any:
    """For |x| ≤ 100, with a relative error below 1e-13."""
    shifted = muladd(x, 1 / _LN2, _ROUNDER)
    rest = muladd(shifted - _ROUNDER, -_LN2, x)
    series = splat(0.0)
    for coefficient in _EXP_SERIES:
        series = muladd(series, rest, coefficient)
    exponent = shift_left(bitcast(shifted, np.int64), 52)
    return bitcast(vectors.add(bitcast(series, np.int64), exponent), np.float64)


@bare
def log(x: Any) -> Any:
    """For normal x > 0, with an absolute error below 1e-12."""
    bits = vectors.add(bitcast(x, np.uint64), _ONE - _ROOT_HALF)
    exponent = bitcast(vectors.bit_or(shift_right(bits, 52), _TWO_52), np.float64)
    mantissa = bitcast(vectors.add(vectors.bit_and(bits, 2**52 - 1), _ROOT_HALF), np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square, series = ratio * ratio, splat(0.0)
    for coefficient in _ATANH_SERIES:
        series = muladd(series, square, coefficient)
    return muladd(exponent - (2.0**52 + 1023), _LN2, series * ratio)


@bare
def rough_log(x: Any) -> Any:
    """In float32. For 1 ≤ x ≤ 2^30 the absolute error is below 4e-6, and at 0 it is finite."""
    bits = vectors.sub(bitcast(x, np.int32), _ROUGH_ROOT_HALF)
    exponent = vectors.convert(shift_right(bits, 23), np.float32)
    mantissa = bitcast(vectors.add(vectors.bit_and(bits, 2**23 - 1), _ROUGH_ROOT_HALF), np.float32)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    return muladd(exponent, _LN2, muladd(muladd(square, 2 / 5, 2 / 3), square, 2.0) * ratio)


@bare
def dot(a: Array, i: int, b: Array, j: int, count: int) -> float:
    """Of `count` elements from a[i] and b[j] on."""
    total, whole = 0.0, count & -LANES
    if whole:
        sums = splat(0.0)
        for k in range(0, whole, LANES):
            sums = muladd(load(a, i + k), load(b, j + k), sums)
        total = reduce_add(sums)
    for k in range(whole, count):
        total += item(a, i + k) * item(b, j + k)
    return total


@routine
def cholesky(matrix: Array, n: int, relative: float, absolute: float) -> None:
    """Factor the lower triangle in place, with a ridge. The diagonal is left as its reciprocal."""
    stride = matrix.shape[1]
    for j in range(n):
        ridge = relative * matrix[j, j] + absolute
        pivot = matrix[j, j] + ridge - dot(matrix, j * stride, matrix, j * stride, j)
        matrix[j, j] = scale = 1 / math.sqrt(max(pivot, ridge / 2))
        for i in range(j + 1, n):
            matrix[i, j] = (matrix[i, j] - dot(matrix, i * stride, matrix, j * stride, j)) * scale


@routine
def solve_lower(factor: Array, values: Array, n: int) -> float:
    """Solve L y = values in place, and return y·y."""
    squares = 0.0
    for j in range(n):
        values[j] = (values[j] - dot(factor, j * factor.shape[1], values, 0, j)) * factor[j, j]
        squares += values[j] * values[j]
    return squares


@routine
def solve_upper(factor: Array, values: Array, n: int) -> None:
    """Solve Lᵀ x = values in place."""
    for j in range(n - 1, -1, -1):
        values[j] = solved = values[j] * factor[j, j]
        for k in range(j):
            values[k] -= solved * item(factor, j * factor.shape[1] + k)
