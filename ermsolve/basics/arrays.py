"""Users' arrays and sparse matrices, as checked float64 matrices."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, rational

MAX_CELLS = 200_000_000  # 1.6 GB as float64


def feature_matrix(X: Any, gaps: bool = False, names: Sequence[str | int] = ()) -> Floats:
    """Copy X to a matrix of finite numbers and, with `gaps`, of NaN."""
    if sparse := hasattr(X, "toarray"):
        if X.shape[0] * X.shape[-1] > MAX_CELLS:
            raise InputError(f"X has shape {X.shape}; the limit is {MAX_CELLS:,} cells")
        X = X.toarray()
    try:
        given = np.asarray(X)
        if given.dtype.kind in "cmM":
            raise TypeError(f"it holds {given.dtype}")
        matrix = given.astype(np.float64, order="C", copy=not sparse)
        matrix += 0.0  # turns -0.0 into 0.0
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must be a table of real numbers, with equal rows: {error}") from None
    if matrix.ndim != 2:
        raise InputError(
            f"X must have shape (rows, features), not {matrix.shape}; "
            "write one row as [[a, b]], or one feature as [[a], [b]]"
        )
    if (bad := np.isinf(matrix) if gaps else ~np.isfinite(matrix)).any():
        i, j = np.argwhere(bad)[0]
        value = "NaN" if np.isnan(matrix[i, j]) else "infinity"
        column = repr(names[j]) if names else j
        raise InputError(f"X has {value} in row {i}, column {column}; fill it in or drop the row")
    if given.dtype.kind in "iuO":
        _warn_of_long_integers(given[np.abs(matrix) >= 2**53])
    return matrix


def _warn_of_long_integers(values: Any) -> None:
    for value in values.tolist():
        if isinstance(value, int) and rational(float(value)) != value:
            warnings.warn(
                f"{value} is too long for float64: read as {float(value)!r}", stacklevel=4
            )
            return
