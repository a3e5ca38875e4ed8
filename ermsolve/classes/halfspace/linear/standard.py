"""The rows in floats, with columns of unit deviation: the input of smooth and convex fits."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.classes.halfspace.linear.system import linear_class, weight_signs
from ermsolve.classes.halfspace.polynomial import Polynomials, rounded_monomials
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.equal import Rows
from ermsolve.core.problem import Problem, float_weights

Matrix: TypeAlias = Any  # an array, or one of SciPy's sparse ones

_PLACES = (6, 9, 12, 17)  # of the weights of standardised columns, tried in turn
_LARGE = 1_000_000  # entries; with fewer, sparse products do not repay importing SciPy
_SPARSE = 0.1  # the share of entries other than zero below which they are quicker


@dataclass(frozen=True, eq=False)
class Standardised:
    """The rows yᵢ(zᵢ, 1), where z = (x / 10**power - shift) * scale for each lifted feature x.

    Unlike presolve, this keeps opposite rows, which do not cancel in a convex loss.
    """

    kind: LinearClass
    A: Matrix
    costs: Floats
    signs: Signs
    powers: Integers
    shifts: Floats  # 0 in a sparse matrix
    scales: Floats  # 0 for a column that cannot matter

    def hypothesis(self, v: Floats) -> Halfspace:
        """In the user's units, and with few digits where those classify alike."""
        m = len(self.costs)
        # No entry of v moves by as much as 10**-places, so a score this large keeps its sign.
        closest = min(
            np.min(np.abs(rows @ v) / (abs(rows).sum(axis=1) + exact.TINY))
            for rows in map(self.A.__getitem__, exact.blocks(m, self.A.size // m))
        )
        places = next((p for p in _PLACES if closest >= 10.0**-p), _PLACES[-1])
        sizes = places - np.floor(np.log10(np.where(self.scales, self.scales, 1))).astype(int)
        digits = np.rint(v[:-1] * self.scales * 10.0**sizes)
        w = list(map(_decimal, digits.tolist(), (sizes + self.powers).tolist()))
        offset = math.fsum(digits / 10.0**sizes * self.shifts)
        return self.kind.build(w, round(Fraction(v[-1] * self.kind.bias - offset), places))


def standardise(problem: Problem, rows: Rows | None = None) -> Standardised:
    """These rows, by default all that have a weight. Sparse data gives a sparse matrix."""
    kind, signs = linear_class(problem), weight_signs(problem)
    rows = np.flatnonzero(problem.weights) if rows is None else rows
    if isinstance(kind, Polynomials):
        Z = problem.X[rows]
        powers = _shrink(Z)
        Z, powers = (
            rounded_monomials(Z, kind.degree),
            np.array([powers[[*m]].sum() for m in kind.terms(Z)]),
        )
        Z = np.column_stack([Z, np.ones(len(Z))])
    else:
        Z = _gathered(problem.X, rows)
        powers = _shrink(Z)[:-1]
    y, n = problem.y[rows], Z.shape[1]
    if isinstance(Z, np.ndarray):
        shifts = Z[0] + sum((Z[b] - Z[0]).sum(axis=0) for b in exact.blocks(*Z.shape)) / len(Z)
        shifts *= kind.bias * (np.arange(n) < n - 1)
        Z -= shifts
        squares = np.einsum("ij,ij->j", Z, Z)
    else:
        shifts, squares = np.zeros(n), np.bincount(Z.indices, Z.data**2, n)
    usable = (squares > 1e-200) & [*(sign is not None for sign in signs), kind.bias]
    scales = np.sqrt(np.divide(len(y), squares, out=np.zeros(n), where=usable))
    if isinstance(Z, np.ndarray):
        Z *= scales
        Z *= y[:, None]
    else:
        Z.data *= scales[Z.indices] * np.repeat(y, np.diff(Z.indptr))
    fixed = np.array([*(sign or 0 for sign in signs), 0], np.int8)
    costs = float_weights(problem.weights[rows])
    return Standardised(kind, Z, costs, fixed, powers, shifts[:-1], scales[:-1])


def is_sparse(X: Floats) -> bool:
    sample = X[:: 1 + len(X) // 100]
    return X.size > _LARGE and int(np.count_nonzero(sample)) < _SPARSE * sample.size


def _gathered(X: Floats, rows: Rows) -> Matrix:
    """These rows and a column of ones, with no other copy on the way."""
    m, d = len(rows), X.shape[1]
    if not is_sparse(X):
        Z = np.ones((m, d + 1))
        for block in exact.blocks(m, d):
            Z[block, :d] = X[rows[block]]
        return Z
    from scipy import sparse

    found = [np.flatnonzero(X[block] != 0) + block.start * d for block in exact.blocks(*X.shape)]
    i, j = np.divmod(np.concatenate(found), d)
    entries = sparse.csr_array((X[i, j], (i, j)), shape=X.shape)[rows]
    return sparse.hstack([entries, sparse.csr_array(np.ones((m, 1)))], format="csr")


def _shrink(Z: Matrix) -> Integers:
    """Divide each column by a power of ten, so that no square overflows; return the exponents."""
    dense = isinstance(Z, np.ndarray)
    sizes = np.maximum(Z.max(axis=0), -Z.min(axis=0)) if dense else abs(Z).max(axis=0).toarray()
    powers = np.log10(np.where(sizes, sizes, 1)).ravel().clip(-307, 307).astype(int)
    if dense:
        Z /= 10.0**powers
    else:
        Z.data /= (10.0**powers)[Z.indices]
    return powers


def _decimal(digits: float, places: int) -> Fraction:
    return Fraction(int(digits) * 10 ** max(-places, 0), 10 ** max(places, 0))
