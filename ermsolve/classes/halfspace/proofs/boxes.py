"""Check the trees of boxes in one space, on all cores, and that they cover it."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from fractions import Fraction
from itertools import chain, product
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import Floats, Integers
from ermsolve.classes.halfspace.proofs import flows
from ermsolve.classes.halfspace.proofs.format import (
    CONE,
    LONGEST_LINE,
    MAX_AXES,
    MAX_NOTES,
    OPEN,
    integers,
    matrix,
    require,
)
from ermsolve.classes.halfspace.proofs.space import Space
from ermsolve.classes.halfspace.proofs.tree import Rays, rays
from ermsolve.engine.compiled import announced
from ermsolve.runtime.run import cores

Ends: TypeAlias = tuple[float, ...]  # of a box: the lower ones, and then the upper ones

_LARGEST_BITS = 800  # above the typical value; a product with an end stays finite
_FAULTS = {
    flows.MALFORMED: "the proof is malformed: a tree of boxes is cut off or out of range",
    flows.NO_CONFLICT: "a pair of rows in the proof is no conflict",
    flows.OVERLOADED: "the pairs of the proof use a row more than its weight allows",
    flows.SHORT: "a box of the proof does not reach the bound",
}


def load() -> None:
    one = np.zeros(1, np.int64)
    points = flows.Points(one, one, one, np.zeros((1, 1)), one[:, None].copy())
    with announced():
        flows.walk(np.frombuffer(b"", np.uint8), np.zeros((2, 1)), points, 0, np.zeros((1, 5)))


class Boxes:
    """The pieces of a space that are boxes. The first sets the axes and the unit for all."""

    def __init__(self, space: Space, first: dict[str, Any], target: int, pool: Executor) -> None:
        self._d = d = len(space.signs) - 1
        require(0 < d <= MAX_AXES, "a box has too few or too many axes")
        self._shared, self._pool = _shared(first), pool
        axes, unbounded = matrix(first["axes"], d), set(integers(first["unbounded"]))
        (unit,) = integers([first["unit"]])
        require(len(axes) == d and unbounded < set(range(d)) and unit > 0, "its axes do not fit")
        space.reserve(0, d * len(space.kept), chain(*axes))
        self._axes, self._unbounded = np.array(axes, object), unbounded
        self._signs = _axis_signs(self._axes, space.signs[:-1])

        labels = space.problem.y.astype(np.int64)
        if len(set(space.lines[-1] * labels[space.kept].astype(object))) > 1:
            raise RefutedClaim("the last vector of the proof's basis is not the bias")
        self._values = np.zeros((len(labels), d), object)
        self._values[space.kept] = (self._axes @ space.lines[:-1]).T
        capacities = [
            min(cost // unit, flows.LARGEST_AMOUNT) for cost in space.costs[:, 0].tolist()
        ]
        self._points = flows.Points(
            np.array(space.merged, np.int64),
            labels,
            np.array(capacities, np.int64),
            _rounded(self._values),
            _ranks(self._values, labels),
        )
        self._need = max(min(-((space.certain - target) // unit), flows.LARGEST_AMOUNT + 1), 0)
        self._surplus: Counter[Ends] = Counter()  # the trees of each box, less its open leaves
        self._cones: Counter[Rays] = Counter()
        self._walks: deque[Future[Floats]] = deque()
        load()

    def add(self, piece: dict[str, Any], file: BinaryIO) -> None:
        require(_shared(piece) == self._shared, "its boxes differ in their axes")
        (size,), ends = integers([piece["bytes"]]), self._ends(piece["box"])
        require(0 <= size <= LONGEST_LINE and len(tree := file.read(size)) == size, "it is cut off")
        self._surplus[ends] += 1
        self._walks.append(self._pool.submit(self._walk, ends, tree))
        self._collect(leaving=2 * cores())

    def cones(self) -> Counter[Rays]:
        """Confirm that the boxes cover the space, if these cones have trees of their own."""
        self._collect(leaving=0)
        for face in self._faces():
            self._surplus[face] -= 1
            if self._surplus[face] < 0:  # there may be far more faces than trees
                break
        if min(self._surplus.values()) < 0:
            raise RefutedClaim("the proof leaves out a box")
        return self._cones

    def _ends(self, texts: Any) -> Ends:
        require(isinstance(texts, list) and len(texts) == 2 * self._d, "a box has the wrong size")
        try:
            ends = tuple(map(float.fromhex, texts))
        except (ValueError, OverflowError):
            raise RefutedClaim("the proof is malformed: a number is not hexadecimal") from None
        for low, high in zip(ends, ends[self._d :], strict=False):
            finite = [end for end in (low, high) if math.isfinite(end)]
            in_range = finite and max(map(abs, finite)) <= flows.FARTHEST
            require(low <= high and in_range, "an interval is out of range")
        return ends

    def _walk(self, ends: Ends, tree: bytes) -> Floats:
        notes = np.empty((MAX_NOTES, 3 + len(ends)))
        box, numbers = np.array(ends).reshape(2, -1), np.frombuffer(tree, np.uint8)
        verdict, count = flows.walk(numbers, box, self._points, self._need, notes)
        for kind, a, b, *where in map(np.ndarray.tolist, notes[:count]):
            if kind == flows.DOUBT and not self._conflict(int(a), int(b), where):
                verdict = flows.NO_CONFLICT
                break
        if verdict != flows.SOUND:
            raise RefutedClaim(_FAULTS[verdict])
        return notes[:count].copy()

    def _collect(self, leaving: int) -> None:
        while len(self._walks) > leaving:
            for kind, _, _, *ends in self._walks.popleft().result().tolist():
                if kind == OPEN:
                    self._surplus[tuple(ends)] -= 1
                elif kind == CONE:
                    self._cones.update(self._around(ends))

    def _conflict(self, a: int, b: int, ends: list[float]) -> bool:
        """Whether the sum of two rows is at most 0 in all of a box, exactly."""
        most = Fraction(0)
        for j, total in enumerate(self._values[a] + self._values[b]):
            if total:
                if math.isinf(end := ends[j + self._d * (total > 0)]):
                    return False
                most += total * Fraction(end)
        return most <= 0

    def _around(self, ends: list[float]) -> Iterator[Rays]:
        """Two cones that hold a box, one for each sign of the bias."""
        intervals = list(zip(ends, ends[self._d :], strict=False))
        corner = [min(interval, key=abs) for interval in intervals]
        far = [
            low if near != low else high
            for near, (low, high) in zip(corner, intervals, strict=True)
        ]
        sides = sum(low < high and math.isfinite(high - low) for low, high in intervals)
        require(any(low == high for low, high in intervals), "a box is on no face")
        vertices = []
        for j, end in enumerate(far):
            if math.isinf(end):
                vertex = [Fraction(int(math.copysign(k == j, end))) for k in range(self._d)]
            else:
                vertex = list(map(Fraction, corner))
                vertex[j] += sides * (Fraction(end) - vertex[j])
            vertices.append([*np.array(exact.whole(vertex)[0], object) @ self._axes, 0])
        for bias in (1, -1):
            yield rays(np.array([*vertices, [0] * self._d + [bias]], object))

    def _faces(self) -> Iterator[Ends]:
        ways = [[sign] if sign else [-1, 1] for sign in self._signs]
        sides: list[list[tuple[float, float]]] = [
            [(min(way * math.inf, 0), max(way * math.inf, 0)) for way in ways[j]]
            if j in self._unbounded
            else [(-(-1 in ways[j]), +(1 in ways[j]))]
            for j in range(self._d)
        ]
        for j in set(range(self._d)) - self._unbounded:
            for box in product(*sides[:j], [(way, way) for way in ways[j]], *sides[j + 1 :]):
                yield (*(low for low, _ in box), *(high for _, high in box))


def _shared(piece: dict[str, Any]) -> list[Any]:
    return [piece["axes"], piece["unbounded"], piece["unit"]]


def _axis_signs(axes: Integers, signs: list[int]) -> list[int]:
    """The sign of each axis's factor, given those of the basis, which the axes must span."""
    import flint

    mixed = any(sign and axes[:, k].nonzero()[0].tolist() != [k] for k, sign in enumerate(signs))
    if mixed or flint.fmpz_mat(axes.tolist()).rank() < len(axes):
        raise RefutedClaim("the proof's axes leave out some halfspaces")
    return [sign if axes[k, k] > 0 else -sign for k, sign in enumerate(signs)]


def _rounded(values: Integers) -> Floats:
    """All over one power of two."""
    lengths = sorted(x.bit_length() for x in values.flat if x) or [0]
    typical = lengths[len(lengths) // 2]
    scale, longest = 1 << typical, typical + _LARGEST_BITS
    floats = [x / scale if x.bit_length() <= longest else math.nan for x in values.flat]
    return np.array(floats).reshape(values.shape)


def _ranks(values: Integers, labels: Integers) -> Integers:
    ranks = [np.unique(line * labels.astype(object), return_inverse=True)[1] for line in values.T]
    return np.ascontiguousarray((np.array(ranks, np.int64) * labels).T)
