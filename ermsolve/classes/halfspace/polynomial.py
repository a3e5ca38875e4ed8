"""Polynomial thresholds: halfspaces over the exact monomials of the features."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations_with_replacement, count
from typing import Any, ClassVar

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.abandon import pausing
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import EPSILON, TINY, Floats, Numbers, Signs
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.core.flags import COUNT, Flag
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.parts import feature_name

MAX_DEGREE = 30  # an exact monomial then has up to 500 digits
MAX_TERMS = 2_000
MAX_CELLS = 2_000_000  # a fraction takes some hundred bytes and a microsecond
_SAFE_EXPONENT = 900  # products between 2**-900 and 2**900 neither underflow nor overflow


@dataclass(frozen=True)
class Polynomial(Halfspace):
    """The rule p(x) > 0, with weights for x1, x2, ..., x1², x1·x2, ... up to `degree`."""

    name: ClassVar[str] = "polynomial"

    degree: int = field(default=2, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("degree", self.degree, 1, MAX_DEGREE)
        if _terms(len(self.features) or self._dimension(), self.degree) != len(self.weights):
            raise InputError(f"a polynomial of degree {self.degree} needs a weight for each term")

    def _dimension(self) -> int:
        return next(d for d in count(1) if _terms(d, self.degree) >= len(self.weights))

    def sides(self, X: Floats) -> Signs:
        v = exact.floats([*self.weights, self.bias])
        # A term carries two roundings a factor, that of its weight, and those of the sum.
        slack = np.abs(v) * (len(v) + 2 * self.degree + 2) * EPSILON + TINY
        with np.errstate(all="ignore"):
            lifted = rounded_monomials(X, self.degree)
            score, error = lifted @ v[:-1] + v[-1], np.abs(lifted) @ slack[:-1] + slack[-1]
        extreme = (np.abs(np.frexp(X)[1]) + 1) * self.degree > _SAFE_EXPONENT
        doubtful = ~(np.abs(score) > error) | extreme.any(axis=1)
        sides = np.where(score > 0, 1, -1).astype(np.int8)
        if doubtful.any():
            sides[doubtful] = exact.signs(_lift(X[doubtful], self.degree), self.weights, self.bias)
        return sides

    def lifted(self, X: Floats) -> Floats:
        return rounded_monomials(X, self.degree)

    def coefficients(self) -> None:
        return None

    def additive(self) -> None:
        return None

    def used(self) -> list[int]:
        terms = zip(self.weights, _monomials(self._dimension(), self.degree), strict=True)
        return sorted({j for weight, factors in terms if weight for j in factors})

    def terms(self) -> Sequence[str]:
        return [
            "·".join(
                feature_name(self, j) + (f"^{power}" if power > 1 else "")
                for j, power in Counter(factors).items()
            )
            for factors in _monomials(self._dimension(), self.degree)
        ]

    def to_json(self) -> dict[str, Any]:
        return {"degree": self.degree, **super().to_json()}


@dataclass(frozen=True)
class Polynomials(LinearClass):
    """The rules p(x) > 0. Every halfspace solver takes this class.

    Parameters
    ----------
    degree : int
        The highest total degree of a term, from 1 to 30.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.solve(ermsolve.read("xor", hypotheses=ermsolve.Polynomials(degree=2))).mistakes
    0
    """

    name: ClassVar[str] = "polynomial"
    member: ClassVar[type[Hypothesis]] = Polynomial
    sizes: ClassVar = ("degree",)
    flags: ClassVar = {"degree": Flag("--degree", "for --class polynomial; default: 2", COUNT)}

    degree: int = 2

    def __post_init__(self) -> None:
        check_whole("degree", self.degree, 1, MAX_DEGREE)
        object.__setattr__(self, "degree", int(self.degree))

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:
        terms = _terms(len(features), self.degree)
        if terms > MAX_TERMS or terms * len(X) > MAX_CELLS:
            raise InputError(
                f"degree {self.degree} gives {terms:,} terms in each of {len(X):,} rows, and the "
                f"limits are {MAX_TERMS:,} terms and {MAX_CELLS:,} values; lower the degree"
            )

    def lift(self, X: Floats) -> Numbers:
        return _lift(X, self.degree)

    def terms(self, X: Floats) -> list[tuple[int, ...]]:
        """The columns of X that each monomial multiplies."""
        return _monomials(X.shape[1], self.degree)

    def build(self, weights: Sequence[Fraction], bias: Fraction) -> Polynomial:
        return Polynomial(tuple(weights), bias, degree=self.degree)

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        fits = type(hypothesis) is Polynomial and hypothesis.degree == self.degree
        return None if fits else f"it is no {self.noun()}"

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return _terms(d, self.degree) + 1, True

    def noun(self) -> str:
        return f"polynomial of degree {self.degree}"


def _terms(d: int, degree: int) -> int:
    return math.comb(d + degree, degree) - 1


def _monomials(d: int, degree: int) -> list[tuple[int, ...]]:
    return [m for k in range(1, degree + 1) for m in combinations_with_replacement(range(d), k)]


def rounded_monomials(X: Floats, degree: int) -> Floats:
    columns = np.ascontiguousarray(X.T)
    known: dict[tuple[int, ...], Floats] = {(): np.ones(len(X))}
    for factors in _monomials(X.shape[1], degree):
        known[factors] = known[factors[:-1]] * columns[factors[-1]]
    return np.array([*known.values()][1:]).T


def exact_monomials(X: Floats, degree: int) -> Iterator[tuple[Any, int]]:
    """Each monomial, as Python integers over one denominator."""
    columns = [exact.integer_column(column) for column in X.T]
    for factors in pausing(_monomials(X.shape[1], degree)):
        yield math.prod(columns[j][0] for j in factors), math.prod(columns[j][1] for j in factors)


def _lift(X: Floats, degree: int) -> Numbers:
    """The monomials: as floats if those stand for the exact products, else as fractions."""
    products = list(exact_monomials(X, degree))
    if all(is_short(numerators, scale) for numerators, scale in products):
        return np.column_stack([numerators / scale for numerators, scale in products]).astype(float)
    fraction: Any = np.frompyfunc(Fraction, 2, 1)
    result = np.empty((len(X), len(products)), object)
    for j, (numerators, scale) in enumerate(products):
        for block in exact.blocks(len(X), 8):
            result[block, j] = fraction(numerators[block], np.array(scale, object))
    return result


def is_short(numerators: Any, scale: int) -> bool:
    """Whether all these fractions are decimals of 15 digits, each of which has its own float."""
    power = 10 ** (len(str(scale)) - 1) if scale < 10**300 else 0
    return scale == power and np.abs(numerators).max(initial=0) < 10**15
