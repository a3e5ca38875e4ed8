"""Solve a large integer system exactly within the time limit.

FLINT's own solver cannot be interrupted, and takes seconds from some hundred unknowns on. Such
systems go through Dixon's p-adic lifting here, one digit at a time.
"""

from flint import fmpz, fmpz_mat, nmod_mat

from ermsolve.runtime.run import Run

PRIME = 2**61 - 1
_QUICK = 3e8  # unknowns cubed times bits of an entry: what FLINT solves in some tenths of a second


def solve(M: fmpz_mat, r: fmpz_mat, bits: int, run: Run) -> tuple[list[int], int] | None:
    """The z with M·z = r, over a positive denominator. None if the run is over.

    M is invertible, and no entry of M or r is longer than `bits`.
    """
    n = M.nrows()
    if n**3 * bits < _QUICK or (reduced := nmod_mat(M, PRIME)).rank() < n:
        numerators, denominator = M.solve(r).numer_denom()  # type: ignore[attr-defined]
        return list(map(int, numerators.entries())), int(denominator)
    largest = fmpz(1) << n * (bits + n.bit_length())  # above every determinant in Cramer's rule
    enough = 2 * largest**2
    inverse, z, modulus = reduced.inv(), fmpz_mat(n, 1), fmpz(1)
    while modulus <= enough:
        if run.over:
            return None
        digits = fmpz_mat(n, 1, list(map(int, (inverse * nmod_mat(r, PRIME)).entries())))
        z, r, modulus = z + digits * modulus, (r - M * digits) / PRIME, modulus * PRIME
    denominator = fmpz(1)
    for residue in z.entries():
        denominator *= _denominator(residue * denominator % modulus, modulus, largest)
    shifted = [(residue * denominator + largest) % modulus for residue in z.entries()]
    return [int(value - largest) for value in shifted], int(denominator)


def _denominator(residue: fmpz, modulus: fmpz, largest: fmpz) -> fmpz:
    """Of the one fraction with this residue whose terms are at most `largest`, by Euclid."""
    a, b, s, t = modulus, residue, fmpz(0), fmpz(1)
    while b > largest:
        quotient, remainder = divmod(a, b)
        a, b, s, t = b, remainder, t, s - quotient * t
    return abs(t)
