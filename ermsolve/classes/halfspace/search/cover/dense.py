"""Dense linear algebra for matrices too small to be worth a call to LAPACK."""

import numpy as np

from ermsolve.basics.exact import Floats
from ermsolve.engine.compiled import kernel

_SINGULAR = 1e-13  # a smaller pivot, among entries of about 1, is rounding noise


@kernel
def eliminate(table: Floats, r: int, c: int) -> None:
    """Make column c the r-th unit vector, by row operations."""
    factor = 1 / table[r, c]
    for j in range(table.shape[1]):
        table[r, j] *= factor
    source = table[r]
    for i in range(len(table)):
        factor = table[i, c]
        if i != r and factor != 0:
            target = table[i]
            for j in range(len(target)):
                target[j] -= factor * source[j]


@kernel
def invert(matrix: Floats, k: int) -> bool:
    """Invert the leading k × k block in place, unless it is singular."""
    swaps = np.empty(k, np.int64)
    for c in range(k):
        r = c
        for i in range(c, k):
            if abs(matrix[i, c]) > abs(matrix[r, c]):
                r = i
        if not abs(matrix[r, c]) > _SINGULAR:
            return False
        swaps[c], factor = r, 1 / matrix[r, c]
        matrix[r, c] = 1
        source, other = matrix[c], matrix[r]
        for j in range(k):
            entry = other[j] * factor
            other[j] = source[j]
            source[j] = entry
        for i in range(k):
            factor = matrix[i, c]
            if i != c and factor != 0:
                matrix[i, c] = 0
                for j in range(k):
                    matrix[i, j] -= factor * source[j]
    for c in range(k - 1, -1, -1):
        for i in range(k):
            matrix[i, c], matrix[i, swaps[c]] = matrix[i, swaps[c]], matrix[i, c]
    return True
