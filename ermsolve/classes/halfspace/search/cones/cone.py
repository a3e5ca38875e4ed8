"""Cones with exact generators, and the rows' values at them."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.exact import EPSILON, TINY, Floats, Integers
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.proofs.format import hexadecimal
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.cones.axes import decorrelated
from ermsolve.core.equal import equal_points, totals

Vector: TypeAlias = tuple[int, ...]
Generators: TypeAlias = tuple[Vector, ...]
Columns: TypeAlias = tuple[int, ...]

_KEPT_EXACTLY = 5000  # entries
_KERNEL_FLIPS = 12  # the kernel loops over the signs of this many axes


class Coordinates:
    """A system in the coordinates of the search: shuffled, and in whole numbers where it can be."""

    # A cone with at most so many rows is finished in integers, if float32 keeps failing in it.
    exact_below = 0

    def __init__(self, system: System, seed: int, columns: Columns | None = None) -> None:
        self.system = system = decorrelated(system)
        self.columns = tuple(range(system.X.shape[1])) if columns is None else columns
        m, self.n = system.A.shape
        self.order = np.random.default_rng(seed).permutation(m)
        self.names = system.rows[self.order]  # in the problem
        self.units = [unit(system.A[:, k], system.error[:, k]) for k in range(self.n)]
        self.lines = np.array([system.A[:, k][self.order] * u for k, u in enumerate(self.units)])
        self.errors = np.array(
            [system.error[:, k][self.order] * u for k, u in enumerate(self.units)]
        )
        self.weights = system.weights[self.order]
        # Row i has the number i + 1, since padding has the number 0.
        self.cap_counts = np.pad(system.cap_counts[self.order], ((1, 0), (0, 0)))

    @cached_property
    def caps_with_total(self) -> tuple[Integers, Integers]:
        """The counts and limits of the caps, and of their sum, which a proof cannot use.

        One of two opposite rows is wrong, even in a spurious cell where both seem right in float32.
        Each cap, and then their sum, is tightened by that beforehand, which prunes such cells.
        """
        system, limits = self.system, self.system.cap_limits
        if not len(limits):
            return self.cap_counts, limits
        points = system.problem.X[system.rows[self.order]]
        equal = equal_points(points[:, self.columns[: points.shape[1]]])
        sides = 2 * equal + (system.y[self.order] > 0)
        sizes = np.bincount(sides, minlength=2 * len(sides))
        paired = sizes[sides] * sizes[sides ^ 1] == 1

        def tightened(counts: Integers, most: int) -> tuple[Integers, int]:
            both = paired * np.minimum(counts, totals(counts, sides, 2 * len(sides))[sides ^ 1])
            return counts - both, most - both.sum() // 2

        caps = list(map(tightened, self.cap_counts[1:].T, limits))
        if len(caps) > 1:
            caps.append(tightened(np.sum([c for c, _ in caps], axis=0), sum(m for _, m in caps)))
        counts, left = zip(*caps, strict=True)
        return np.pad(np.column_stack(counts), ((1, 0), (0, 0))), np.array(left, np.int64)

    @cached_property
    def description(self) -> dict[str, Any]:
        """These coordinates, as a proof states them."""
        system, width = self.system, self.system.X.shape[1] + 1
        scaled = zip(system.basis, self.units, strict=True)
        basis, _ = exact.whole(v.get(j, 0) * u for v, u in scaled for j in range(width))
        return {
            "columns": hexadecimal(self.columns),
            "basis": [hexadecimal(basis[k * width : (k + 1) * width]) for k in range(self.n)],
            "signs": hexadecimal(system.signs.tolist()),
            "cancel": system.certain > 0,
        }

    def orthant(self, number: int) -> "Cone | None":
        """One of the cones that cover every vector with the right signs, or None past the last."""
        signs = self.system.signs.tolist()
        axes, free = sorted(range(len(signs)), key=lambda k: abs(signs[k])), signs.count(0)
        flips = min(free, _KERNEL_FLIPS)
        if number >> free - flips:
            return None
        directions = [signs[k] or 1 - 2 * (number >> free - 1 - i & 1) for i, k in enumerate(axes)]
        generators = tuple(
            (0,) * k + (sign,) + (0,) * (self.n - 1 - k)
            for k, sign in zip(axes, directions, strict=True)
        )
        return Cone(self, generators, range(2**flips))

    def hypothesis(self, generators: Generators, mix: list[Fraction]) -> Halfspace:
        factors, _ = exact.whole(mix)
        point = np.array(factors, object) @ np.array(generators, object)
        return self.system.hypothesis(point * np.array(self.units, object))

    def exact_values(self, rows: NDArray[np.intp], generators: Generators) -> Integers:
        """The rows' values, shape (n, rows), all times one positive number."""
        directions = np.array(generators, object) * np.array(self.units, object)
        small = self.lines.size <= _KEPT_EXACTLY
        return directions @ (self._exact[rows] if small else self.system.exact(self.order[rows])).T

    @cached_property
    def _exact(self) -> Integers:
        return self.system.exact(self.order)

    def enclosures(self, generators: Generators) -> tuple[Floats, Floats, list[int]]:
        """Values and errors, shape (n, m), at the generators over 2**(the returned powers)."""
        if not generators:
            nothing = np.zeros((0, len(self.weights)))
            return nothing, nothing, []
        powers = [max(max(map(abs, g)).bit_length() - 53, 0) for g in generators]
        G = np.array([[x / (1 << e) for x in g] for g, e in zip(generators, powers, strict=True)])
        sizes = np.abs(G) + TINY * (np.array(generators, object) != 0) * np.array(powers)[:, None]
        magnitude, given = sizes @ np.abs(self.lines), sizes @ self.errors
        # Sums of whole numbers below 2**53 are exact. In others, each term and sum is rounded.
        rounded = (given > 0) | (magnitude >= 2**52) | np.array(powers, bool)[:, None]
        error = (given + magnitude * ((self.n + 2) * EPSILON)) * (1 + 2.0**-30)
        if any(powers):
            error += TINY
        return G @ self.lines, error * rounded, powers


def unit(column: Floats, error: Floats) -> int:
    """The power of two that makes the error-free entries whole, or 2**10 if any is inexact."""
    if error.any():
        return 2**10  # presolve leaves only the zeros of such a column free of error
    bits = int(np.bitwise_or.reduce(np.abs(column * 2.0**53).astype(np.int64)))
    return 2**53 // (bits & -bits) if bits else 1


@dataclass(frozen=True)
class Cone:
    """The non-negative combinations of some generators.

    It represents several cones if `flips` is not range(1): bit k of each flip negates generator k.
    """

    space: Coordinates
    generators: Generators
    flips: range = range(1)
    # If float32 could not resolve it: the number of undecided rows at each earlier attempt.
    history: tuple[int, ...] = ()

    def centre(self) -> Halfspace:
        sizes = [Fraction(1, 1 << max(map(abs, g)).bit_length()) for g in self.generators]
        return self.space.hypothesis(self.generators, sizes)


def flipped(generators: Generators, flip: int) -> Generators:
    return tuple(tuple(-x for x in g) if flip >> k & 1 else g for k, g in enumerate(generators))


def reduced(generators: Generators) -> Generators:
    commons = [math.gcd(*g) for g in generators]
    return tuple(tuple(x // c for x in g) for g, c in zip(generators, commons, strict=True))


def split(generators: Generators, u: int, v: int, p: float, q: float) -> list[Generators]:
    """The halves of a cone, with p·u + q·v in the place of v and of u; all times one number."""
    (a, below_a), (b, below_b) = p.as_integer_ratio(), q.as_integer_ratio()
    scale = max(below_a, below_b)  # both are powers of two
    a, b = a * (scale // below_a), b * (scale // below_b)
    middle = tuple(a * x + b * y for x, y in zip(generators[u], generators[v], strict=True))
    if scale > 1:
        generators = tuple(tuple(scale * x for x in g) for g in generators)
    return [(*generators[:k], middle, *generators[k + 1 :]) for k in (v, u)]
