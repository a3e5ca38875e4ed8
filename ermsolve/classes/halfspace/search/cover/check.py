"""Prove that rows are a conflict: that Σ λᵢaᵢ = 0 for some λ > 0, in the exact data.

For s rows, s - 1 of the equations and Σ λᵢ = 1 make a square system, whose solution is enclosed
by floats with a proven error bound. On tied data more equations remain. They hold if the rows
have rank below s, which is shown modulo enough primes. Any other case is decided with flint.
"""

import math

import flint
import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import EPSILON, Floats, Integers
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.cover.dense import invert
from ermsolve.engine.compiled import kernel
from ermsolve.runtime.run import Run

_UNDERFLOW = 1e-200  # above all that underflow can lose while the inverse is below _HUGE
_HUGE = 1e50
_MAX_ROWS = 150  # exact arithmetic on a larger conflict would not answer Ctrl-C in time
_BATCH = 10**7  # operations between checks of the clock
# Two products of residues add up exactly in a float.
_PRIMES = np.array([p for p in range(2**26 - 4001, 2**26, 2) if flint.fmpz(p).is_prime()], float)


class Checker:
    """Rows 0 to m - 1 are the system's. A row e·sign follows for each fixed sign, then padding."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.sign_rows = np.diag(system.signs)[system.signs != 0]
        self.A = np.vstack([system.A, self.sign_rows])
        self.error = np.ascontiguousarray(np.vstack([system.error, np.zeros(self.sign_rows.shape)]))
        self.scales = np.array(list(map(_scale, self.A.T, self.error.T)), float)
        self._exact: dict[int, list[int]] = dict(enumerate(self.sign_rows.tolist(), len(system.A)))

    def conflicts(self, cuts: Integers, run: Run) -> NDArray[np.bool_]:
        """Which of these padded lists of rows are proven to hold a conflict, while time lasts."""
        proven = np.zeros(len(cuts), bool)
        batch = 1 + _BATCH // cuts.shape[1] ** 3
        for first in range(0, len(cuts), batch):
            if first and run.over:
                break
            part = slice(first, first + batch)
            _prove(cuts[part], self.A, self.error, self.scales, _PRIMES, proven[part])
        for c in np.flatnonzero(~proven):
            proven[c] = not run.over and self._exactly(cuts[c][cuts[c] < len(self.A)].tolist())
        return proven

    def _exactly(self, rows: list[int]) -> bool:
        if not 0 < len(rows) <= _MAX_ROWS:
            return False
        if new := [i for i in rows if i not in self._exact]:
            self._exact.update(zip(new, self.system.exact(new).tolist(), strict=True))
        null, nullity = flint.fmpz_mat([self._exact[i] for i in rows]).transpose().nullspace()
        vectors = ([null[i, j] for i in range(len(rows))] for j in range(nullity))
        return any(min(vector) >= 0 or max(vector) <= 0 for vector in vectors)


def _scale(column: Floats, error: Floats) -> float:
    """A power of two that makes the exact column integers below 2**53, or infinity."""
    if not error.any() and np.abs(column).max(initial=0) <= 1:
        integers = column * 2.0**52
        if (integers == np.rint(integers)).all():
            bits = int(np.bitwise_or.reduce(integers.astype(np.int64))) | 2**52
            return 2.0**52 / (bits & -bits)
    return math.inf


@kernel
def _prove(
    cuts: Integers, A: Floats, error: Floats, scales: Floats, primes: Floats, proven: Integers
) -> None:
    rows, columns = np.empty(cuts.shape[1], np.int64), np.empty(A.shape[1], np.int64)
    for c in range(len(cuts)):
        s = n = 0
        for i in cuts[c]:
            if i < len(A):
                rows[s], s = i, s + 1
        for j in range(A.shape[1]):
            used = False
            for t in range(s):
                used |= A[rows[t], j] != 0 or error[rows[t], j] != 0
            if used:
                columns[n], n = j, n + 1
        if s == 0 or n < s - 1 or n >= s > _MAX_ROWS:
            continue
        if n >= s:
            _choose(A, rows[:s], columns[:n])
        proven[c] = _positive(A, error, rows[:s], columns) and (
            n < s or _dependent(A, scales, primes, rows[:s], columns[:n])
        )


@kernel
def _choose(A: Floats, rows: Integers, columns: Integers) -> None:
    """Bring s - 1 independent columns to the front, by elimination."""
    s, n = len(rows), len(columns)
    M = np.empty((n, s))
    for j in range(n):
        for t in range(s):
            M[j, t] = A[rows[t], columns[j]]
    for c in range(s - 1):
        r = c
        for j in range(c, n):
            if abs(M[j, c]) > abs(M[r, c]):
                r = j
        columns[c], columns[r] = columns[r], columns[c]
        for t in range(s):
            M[c, t], M[r, t] = M[r, t], M[c, t]
        for j in range(c + 1, n):
            factor = M[j, c] / M[c, c]
            for t in range(s):
                M[j, t] -= factor * M[c, t]


@kernel
def _positive(A: Floats, error: Floats, rows: Integers, columns: Integers) -> bool:
    """Whether the square system Mλ = e provably has one solution, and that is positive.

    Take any R, and g ≥ ‖I - RM‖∞. Then λ - Re = (I - RM)λ, so with g < 1/4 each entry of λ is
    within 4g/3·‖Re‖∞ of that of Re. Testing with 2g leaves room for the rounding of g itself.
    """
    s = len(rows)
    M, error_bound, line = np.ones((s, s)), np.zeros(s), np.empty(s)
    error_bound[s - 1] = s * (s + 2) * EPSILON
    for j in range(s - 1):
        for t in range(s):
            M[j, t] = A[rows[t], columns[j]]
            error_bound[j] += abs(M[j, t]) * (s + 2) * EPSILON + error[rows[t], columns[j]]
    R = M.copy()
    if not invert(R, s):
        return False
    g, least, most = _UNDERFLOW, np.inf, 0.0
    for i in range(s):
        total = 0.0
        line[:] = 0
        for j in range(s):
            factor = R[i, j]
            if not abs(factor) < _HUGE:
                return False
            total += abs(factor) * error_bound[j]
            for t in range(s):
                line[t] += factor * M[j, t]
        line[i] -= 1
        for t in range(s):
            total += abs(line[t])
        g, least, most = max(g, total), min(least, R[i, s - 1]), max(most, R[i, s - 1])
    return g < 0.25 and least > 2 * g * most


@kernel
def _dependent(
    A: Floats, scales: Floats, primes: Floats, rows: Integers, columns: Integers
) -> bool:
    """Whether the later columns provably depend on the first s - 1, which are independent.

    Each determinant that says so is an integer, at most the product of its columns' lengths
    (Hadamard). If it is a multiple of primes with a larger product, it is zero.
    """
    s, n = len(rows), len(columns)
    bits, longest = 1.0, 0.0  # the spare bit covers the rounding of the logarithms
    for j in range(n):
        if scales[columns[j]] == np.inf:
            return False
        square = 0.0
        for i in rows:
            square += (A[i, columns[j]] * scales[columns[j]]) ** 2
        if j < s - 1:
            bits += math.log2(square) / 2
        else:
            longest = max(longest, math.log2(square) / 2)
    bits += longest
    M = np.empty((s, n))
    for p in primes:
        reciprocal = 1 / p
        for t in range(s):
            for j in range(n):
                entry = A[rows[t], columns[j]] * scales[columns[j]]
                M[t, j] = entry - p * np.rint(entry * reciprocal)
        if _full_rank(M, p):
            return False
        bits -= math.log2(p)
        if bits < 0:
            return True
    return False


@kernel
def _full_rank(M: Floats, p: float) -> bool:
    """Whether the rows are independent modulo p. Entries stay within about p/2 of zero."""
    reciprocal = 1 / p
    for r in range(len(M)):
        source, c = M[r], 0
        while source[c] == 0:
            c += 1
            if c == len(source):
                return False
        pivot = source[c]
        for i in range(r + 1, len(M)):
            target, factor = M[i], M[i, c]
            if factor != 0:
                for j in range(len(target)):
                    entry = target[j] * pivot - factor * source[j]
                    target[j] = entry - p * np.rint(entry * reciprocal)
    return True
