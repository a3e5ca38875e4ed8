"""The path from the root to a kernel's current cone, replayed in exact arithmetic."""

import numpy as np

from ermsolve.classes.halfspace.search.cones.cone import (
    Cone,
    Coordinates,
    Generators,
    flipped,
    reduced,
    split,
)
from ermsolve.classes.halfspace.search.cones.kernel import COUNTERS, DEPTH, END, NEXT, U, V


class Path:
    """A kernel's frames, with the factors of their splits. `kernel` describes a frame."""

    space: Coordinates
    _generators: Generators  # of the root

    def __init__(self, frames: int, fields: int) -> None:
        self._frames = np.zeros((frames, fields), np.int64)
        self._splits = np.empty((frames, 2))
        self._counters = np.zeros(COUNTERS, np.int64)

    def give(self) -> Cone | None:
        """Remove the largest unexplored subtree from the stack, for another worker."""
        for depth in range(self._counters[DEPTH] + 1):
            start, end = self._frames[depth, [NEXT, END]].tolist()
            if start < end:
                self._frames[depth, END] = middle = (start + end) // 2
                if not depth:
                    return Cone(self.space, reduced(self._generators), range(middle, end))
                return Cone(self.space, reduced(self._child(depth, self._at(depth), middle)))
        return None

    def dissolve(self) -> list[Cone]:
        """End the search, and return what is left of it, the largest cone first."""
        return list(iter(self.give, None))

    def _at(self, depth: int) -> Generators:
        """The generators of a frame: each frame is the latest child of the one before."""
        generators = self._generators
        for above in range(depth):
            generators = self._child(above, generators, int(self._frames[above, NEXT]) - 1)
        return generators

    def _child(self, depth: int, generators: Generators, child: int) -> Generators:
        if not depth:
            return flipped(generators, child)
        u, v = self._frames[depth, [U, V]].tolist()
        return split(generators, u, v, *self._splits[depth].tolist())[child]
