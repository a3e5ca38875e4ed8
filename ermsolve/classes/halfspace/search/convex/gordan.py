"""Gordan's alternative in integers: A·v > 0 for some v, or Aᵀλ = 0 for some λ ≥ 0 other than 0.

Lawson and Hanson's method minimises |Aᵀλ|² + (1 - Σλ)² over λ ≥ 0. If the minimum is zero, λ is a
conflict; otherwise v = Aᵀλ separates. Each round lowers the objective, so ties cause no cycle.
A fixed sign of v is one more row, which need only be ≥ 0 and stays out of Σλ.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpz_mat, nmod_mat

from ermsolve.basics.exact import Integers, Signs
from ermsolve.classes.halfspace.linear.system import sign_rows
from ermsolve.classes.halfspace.search.convex import dixon
from ermsolve.runtime.run import Run, brief

_ENTRY, _PRODUCT = 2e-6, 3e-9  # seconds to read an entry exactly, and for a step of elimination


def decide(
    A: Integers, signs: Signs, start: Sequence[int], run: Run, *, widest: bool = False
) -> tuple[dict[int, int], list[int] | None] | None:
    """Positive multipliers by row, and v unless they are a conflict. None if time is short.

    `start` guesses the rows of the multipliers; the sign constraints follow the rows of A, by
    column. The first v that separates will do, unless the `widest` Euclidean margin is asked for.
    """
    m = len(A)
    rows = np.vstack([A, sign_rows(signs).astype(object)])
    E = np.column_stack([rows, np.array([1] * m + [0] * (len(rows) - m), object)])
    sizes = [max(map(abs, row)) or 1 for row in E.tolist()]
    bits = max(sizes).bit_length()
    if not affordable(len(start), E.shape[1], run):
        return None
    multipliers = dict.fromkeys(independent(E, start), fmpq(1))
    while not run.over and (solved := _least_squares(E[list(multipliers)], bits, run)):
        support, (target, denominator) = list(multipliers), solved
        if min(target, default=0) < 0:
            multipliers = _step(multipliers, [fmpq(z, denominator) for z in target])
            continue
        found = {i: z for i, z in zip(support, target, strict=True) if z}
        # What the rows of the support score.
        if not (level := denominator - sum(z for i, z in found.items() if i < m)):
            return found, None
        v = np.array(target, object) @ rows[support] if support else rows[0] * 0
        scores = rows @ v
        scores[:m] -= level if widest else 1
        violated = np.flatnonzero(scores < 0).tolist()
        if not violated:
            return found, v.tolist() if widest else _shortened(v.tolist(), A)
        multipliers = {i: fmpq(z, denominator) for i, z in found.items()}
        multipliers[min(violated, key=lambda i: scores[i] // sizes[i])] = fmpq(0)
    return None


def affordable(rows: int, columns: int, run: Run) -> bool:
    """Whether FLINT's calls on so many rows, and the judge's check of a conflict, are brief."""
    return brief(rows * columns * (_ENTRY + rows * _PRODUCT), run)


def independent(E: Integers, rows: Sequence[int]) -> list[int]:
    """Some of these rows that are linearly independent."""
    if not len(rows):
        return []
    # Rows that are independent modulo a prime are independent.
    echelon, rank = nmod_mat(fmpz_mat(E[list(rows)].T.tolist()), dixon.PRIME).rref()
    places = iter(range(len(rows)))  # each pivot lies to the right of the last
    return [rows[next(j for j in places if echelon[i, j])] for i in range(rank)]


def _least_squares(E: Integers, bits: int, run: Run) -> tuple[list[int], int] | None:
    """The z that brings Eᵀz nearest to (0, ..., 0, 1), over a positive denominator."""
    count, size = E.shape
    if not count:
        return [], 1
    if not affordable(count, size, run):
        return None
    matrix = fmpz_mat(E.tolist())
    if count == size:  # the normal equations would double the digits for nothing
        return dixon.solve(matrix.transpose(), fmpz_mat([[0]] * (size - 1) + [[1]]), bits, run)
    gram = matrix * matrix.transpose()
    return dixon.solve(gram, fmpz_mat(E[:, -1:].tolist()), 2 * bits + size.bit_length(), run)


def _step(multipliers: dict[int, fmpq], target: list[fmpq]) -> dict[int, fmpq]:
    """Move towards the target until a multiplier reaches zero, and drop that one."""
    moves = [(i, now, z) for (i, now), z in zip(multipliers.items(), target, strict=True)]
    share, leaving = min((now / (now - z), i) for i, now, z in moves if z < 0)
    return {i: now + share * (z - now) for i, now, z in moves if i != leaving}


def _shortened(v: list[int], A: Integers) -> list[int]:
    """A separator with fewer digits. Rounding down never flips a sign."""
    length, bits = max(value.bit_length() for value in v), 32
    while bits < length:
        short = [value >> (length - bits) for value in v]
        if (A @ np.array(short, object) > 0).all():
            return short
        bits *= 2
    return v
