"""Users' arrays and sparse matrices, as checked float64 matrices."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational

MAX_CELLS = 200_000_000  # 1.6 GB as float64
_BLOCK = 2**16  # cells that stay in the cache
_POWERS = np.array([float(10**k) for k in range(23)])


def feature_matrix(X: Any) -> Floats:
    """Copy X to a matrix of finite numbers, with NaN for a missing one."""
    if sparse := hasattr(X, "toarray"):
        if X.shape[0] * X.shape[-1] > MAX_CELLS:
            raise InputError(f"X has shape {X.shape}; the limit is {MAX_CELLS:,} cells")
        X = X.toarray()
    try:
        given = np.asarray(X)
        if given.dtype.kind in "cmM":
            raise TypeError(f"it holds {given.dtype}")
        matrix = widened(given, copy=not sparse)
        matrix += 0.0  # turns -0.0 into 0.0
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must be a table of real numbers, with equal rows: {error}") from None
    if matrix.ndim != 2:
        raise InputError(
            f"X must have shape (rows, features), not {matrix.shape}; "
            "write one row as [[a, b]], or one feature as [[a], [b]]"
        )
    if (infinite := np.isinf(matrix)).any():
        i, j = np.argwhere(infinite)[0]
        raise InputError(f"X has infinity in row {i}, column {j}; fill it in or drop the row")
    if given.dtype.kind in "iuO":
        _warn_of_long_integers(given[np.abs(matrix) >= 2**53])
    return matrix


def widened(values: NDArray[Any], copy: bool = True) -> Floats:
    """As float64. A narrower float stands for its own shortest decimal, so 1.1 stays 1.1."""
    wide = values.astype(np.float64, order="C", copy=copy)
    if values.dtype.kind == "f" and values.itemsize < 8:
        narrow, flat = values.ravel(), wide.reshape(-1)
        for start in range(0, len(flat), _BLOCK):
            _shorten(narrow[start : start + _BLOCK], flat[start : start + _BLOCK])
    return wide


def _shorten(narrow: NDArray[Any], wide: Floats) -> None:
    """Round each to the fewest digits that give the narrow float back, in place."""
    size = np.abs(wide)
    small_integer = (wide == np.rint(wide)) & (size <= 2048)
    todo = np.isfinite(wide) & ~small_integer
    # Here the powers of ten are exact, and the floats on both sides are equally far.
    quick = todo & (size > 1e-13) & (size < 1e6) & (np.abs(np.frexp(wide)[0]) != 0.5)
    rows = np.flatnonzero(quick & (narrow.dtype == np.float32))
    todo[rows] = False
    exponents = np.floor(np.log10(size[rows])).astype(int)
    for digits in range(6, 10):  # any decimal of up to 6 digits is found by rounding to 6
        scale = _POWERS[digits - 1 - exponents]
        rounded = np.rint(wide[rows] * scale) / scale
        fits = rounded.astype(np.float32) == narrow[rows]
        wide[rows[fits]] = rounded[fits]
        rows, exponents = rows[~fits], exponents[~fits]
    found, places = np.unique(narrow[todo], return_inverse=True)
    wide[todo] = found.astype(str).astype(np.float64)[places]


def _warn_of_long_integers(values: Any) -> None:
    for value in values.tolist():
        if isinstance(value, int) and rational(float(value)) != value:
            warnings.warn(
                f"{value} is too long for float64: read as {float(value)!r}", stacklevel=4
            )
            return
