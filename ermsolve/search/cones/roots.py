"""The cones that cover a class, and cones as JSON values, for a checkpoint or another machine."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import combinations, islice
from typing import Any

from ermsolve.basics.errors import InputError
from ermsolve.hypotheses.halfspace import LinearClass
from ermsolve.linear.presolve import System, independent, presolve
from ermsolve.problem import Problem
from ermsolve.search.cones.cone import Columns, Cone, Space, hexadecimal
from ermsolve.search.cones.journal import digest


class Roots:
    """The orthants of each choice of features. `whole` is the system on all, if it is at hand."""

    def __init__(self, problem: Problem, seed: int, whole: System | None = None) -> None:
        kind = problem.hypotheses
        assert isinstance(kind, LinearClass)
        self.problem, self._seed, self._whole = problem, seed, whole
        self._d = d = kind.lift(problem.X[:1]).shape[1]
        self._size = d if kind.max_features is None else min(kind.max_features, d)
        self.space = lru_cache(maxsize=2)(self._space)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return Roots, (self.problem, self._seed)

    def _space(self, columns: Columns) -> Space:
        subset = columns if self._size < self._d else None
        system = self._whole or independent(presolve(self.problem, subset))
        return Space(system, self._seed, columns)

    def after(self, last: Columns, taken: int) -> Iterator[Cone]:
        """Those that follow the first `taken` orthants of the choice `last`."""
        for columns in combinations(range(self._d), self._size):
            if columns >= last:
                yield from islice(self.space(columns).orthants(), taken * (columns == last), None)

    def unpacked(self, data: dict[str, Any], at_hand: Iterable[Space] = ()) -> list[Cone]:
        """The inverse of `packed`."""
        spaces = {space.columns: space for space in at_hand}
        for listed, expected in data["spaces"]:
            if (columns := tuple(listed)) not in spaces:
                spaces[columns] = self.space(columns)
            # Floats choose among dependent columns, and cones mean nothing in another basis.
            if digest(spaces[columns].description) != expected:
                raise InputError(
                    "the search began in other coordinates than this machine works out; "
                    "use the same versions of ermsolve and SciPy, or start afresh"
                )
        return [
            Cone(
                spaces[tuple(columns)],
                tuple(tuple(int(x, 16) for x in line) for line in lines),
                range(*flips),
                tuple(history),
            )
            for columns, lines, flips, history in data["open"]
        ]


def packed(cones: list[Cone], also: Iterable[Space] = ()) -> dict[str, Any]:
    """The cones, and a digest of their spaces and of those in `also`."""
    spaces = {cone.space for cone in cones}.union(also)
    return {
        "spaces": sorted({(space.columns, digest(space.description)) for space in spaces}),
        "open": [
            [
                cone.space.columns,
                list(map(hexadecimal, cone.generators)),
                [cone.flips.start, cone.flips.stop],
                cone.history,
            ]
            for cone in cones
        ],
    }
