"""Boxes of directions, the rows in their axes, and the way from a box to a cone with a bias."""

import json
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import EPSILON, Floats
from ermsolve.classes.halfspace.proofs.format import hexadecimal
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.boxes.basis import Basis
from ermsolve.classes.halfspace.search.boxes.graph import BLOCK
from ermsolve.classes.halfspace.search.cones.cone import Cone, Coordinates, reduced
from ermsolve.engine.vectors import Array, zeros

_WEIGHT_BITS = 60  # of the total
# A larger row is left out and a smaller entry is taken for 0, so float32 keeps clear of its limits.
_LARGEST, _SMALLEST = 2.0**40, 2.0**-60
_PADDING = 2.0**120  # an error so large that the row has no conflict


class Cube:
    """The rows as the kernel takes them. Every direction is a multiple of one on a face."""

    def __init__(self, space: Coordinates, basis: Basis) -> None:
        self.space, self.basis, self.d = space, basis, len(basis.axes)
        self.shift = max(int(space.weights.sum()).bit_length() - _WEIGHT_BITS, 0)
        weights = np.array(space.weights >> self.shift, np.int64)
        values, errors = self._signed_values()
        usable = (weights > 0) & (np.abs(values).max(axis=1) + errors < _LARGEST)
        sides = (np.flatnonzero(usable & (space.lines[-1] * side > 0)) for side in (1, -1))
        left, right = sorted(sides, key=len)
        self._rows = rows = np.concatenate([left, right])
        self.lefts, self.weights, self.names = len(left), weights[rows], space.names[rows]
        self.points = np.column_stack([values[rows], errors[rows]]).astype(np.float32)
        self.points[len(left) :, :-1] *= -1
        self.blocks = _blocks(self.points[: len(left)]), _blocks(self.points[len(left) :])

    def _signed_values(self) -> tuple[Floats, Floats]:
        """Each row y·x on the axes, and a bound on the sum of its errors in float64."""
        space, axes = self.space, np.array(self.basis.axes)
        lines, bounded = space.lines[:-1], np.abs(np.delete(axes, self.basis.unbounded, axis=0))
        values = (axes @ lines).T
        values[np.abs(values) < _SMALLEST] = 0
        errors = bounded.sum(axis=0) @ (space.errors[:-1] + (self.d + 2) * EPSILON * np.abs(lines))
        return values, 1.001 * (errors + self.d * _SMALLEST)

    @cached_property
    def generators(self) -> Array:
        """The axes as whole vectors of the space, all times one positive number."""
        whole, _ = exact.whole(Fraction(x) for axis in self.basis.axes for x in (*axis, 0))
        return np.array(whole, object).reshape(self.d, self.d + 1)

    def faces(self) -> list["Box"]:
        """Boxes that cover the class, but for directions on the unbounded axes alone.

        Those need no cover: a rule that is moved a little keeps its right rows right.
        """
        axes, unbounded = self.basis.axes, self.basis.unbounded
        signs = self.space.system.signs[:-1] * np.sign(np.diag(axes))
        allowed = [[way for way in (-1.0, 1.0) if way * sign >= 0] for sign in signs]
        rest = [
            [(0.0, math.inf) if way > 0 else (-math.inf, 0.0) for way in ways]
            if j in unbounded
            else [(min(*ways, 0.0), max(*ways, 0.0))]
            for j, ways in enumerate(allowed)
        ]
        return [
            Box(self, *zip(*intervals, strict=True))
            for j, ways in enumerate(allowed)
            if j not in unbounded
            for intervals in product(*rest[:j], [(way, way) for way in ways], *rest[j + 1 :])
        ]


def _blocks(points: Array) -> Array:
    padded = np.zeros((len(points) + -len(points) % BLOCK, points.shape[1]), np.float32)
    padded[: len(points)], padded[len(points) :, -1] = points, _PADDING
    return aligned(padded.reshape(-1, BLOCK, points.shape[1]).transpose(0, 2, 1))


def aligned(values: Array) -> Array:
    """A copy from which vectors load faster."""
    copy = zeros(values.shape, np.float32)
    copy[...] = values
    return copy


@dataclass(frozen=True)
class Box:
    """The directions whose factor on each axis is between `low` and `high`, with any bias."""

    cube: Cube
    low: tuple[float, ...]
    high: tuple[float, ...]

    def cone(self) -> Cone:
        """A simplicial cone around it, from its corner that is nearest to the origin."""
        ends = [sorted(pair, key=abs) for pair in zip(self.low, self.high, strict=True)]
        corner = np.array([Fraction(near) for near, _ in ends], object)
        count = sum(near != far and math.isfinite(far) for near, far in ends)
        lines = []
        for axis, (near, far) in zip(np.identity(len(ends), object), ends, strict=True):
            if math.isfinite(far):
                line = corner + axis * count * (Fraction(far) - Fraction(near))
            else:
                line = axis * (1 if far > 0 else -1)
            lines.append(tuple(np.array(exact.whole(line)[0], object) @ self.cube.generators))
        return Cone(self.cube.space, (self._bias, *reduced(tuple(lines))), range(2))

    def centre(self) -> Halfspace:
        """The direction at its centre, with its best bias."""
        space, low, high = self.cube.space, np.array(self.low), np.array(self.high)
        low, high = np.where(low == -np.inf, high - 1, low), np.where(high == np.inf, low + 1, high)
        direction = (low + high) / 2 @ np.array(self.cube.basis.axes)
        labels = space.lines[-1]
        scores = direction @ space.lines[:-1] / labels
        order = np.argsort(scores)
        scores, errors = (
            scores[order],
            np.cumsum(np.where(labels > 0, 1, -1)[order] * space.weights[order]),
        )
        cuts = np.flatnonzero(np.append(np.diff(scores) > 0, True))
        cut = cuts[errors[cuts].argmin()]
        threshold = (scores[cut] + scores[min(cut + 1, len(scores) - 1)]) / 2
        identity = tuple(map(tuple, np.identity(space.n, int).tolist()))
        return space.hypothesis(identity, list(map(Fraction, [*direction.tolist(), -threshold])))

    @property
    def _bias(self) -> tuple[int, ...]:
        return (0,) * self.cube.d + (1,)

    def piece(self, tree: bytes) -> bytes:
        """Its tree as a piece of a proof."""
        cube = self.cube
        head = {
            "space": cube.space.description,
            "axes": [hexadecimal(axis[:-1]) for axis in cube.generators],
            "unbounded": hexadecimal(cube.basis.unbounded),
            "box": [end.hex() for end in (*self.low, *self.high)],
            "unit": f"{1 << cube.shift:x}",
            "bytes": f"{len(tree):x}",
        }
        return json.dumps(head, separators=(",", ":")).encode() + b"\n" + tree
