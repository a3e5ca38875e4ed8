"""The search tree over a class of halfspaces: subsets of features, orthants, and then cones."""

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.linear.presolve import System, independent, presolve
from ermsolve.classes.halfspace.proofs.format import hexadecimal
from ermsolve.classes.halfspace.search.cones.cone import Columns, Cone, Coordinates
from ermsolve.classes.halfspace.search.cones.descent import begin, descend
from ermsolve.classes.halfspace.search.cones.path import Path
from ermsolve.classes.halfspace.search.cones.stack import Stack
from ermsolve.core.fingerprints import digest
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver.tree import Tree, Turn
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run


class _Choices(NamedTuple):
    """The choices of features that start with `chosen`, and go on with none before `first`."""

    chosen: Columns
    first: int


class Orthants(NamedTuple):
    """The orthants of one choice of features, from this number on."""

    space: Coordinates
    first: int


Piece: TypeAlias = _Choices | Orthants | Cone | Path


def load() -> None:
    problem = Problem([[0], [1]], [0, 1])
    cone = Coordinates(presolve(problem), 0).orthant(0)
    assert cone is not None
    with announced():
        Stack(cone, Incumbent(problem, Run())).advance(cutoff=0, to_beat=0, work=0)


class ConeTree(Tree[Piece]):
    """`whole` is the system on all features, if it is known."""

    name = "cones"

    def __init__(
        self, problem: Problem, seed: int, whole: System | None = None, cancel: bool = True
    ) -> None:
        kind: Any = problem.hypotheses
        self.problem, self._seed, self._whole, self._cancel = problem, seed, whole, cancel
        self._d = d = kind.lift(problem.X[:1]).shape[1]
        self._given, self._size = kind.choice(problem.features, d)
        self._space = lru_cache(maxsize=8)(self._coordinates)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return ConeTree, (self.problem, self._seed, None, self._cancel)

    def root(self) -> Piece:
        return _Choices(tuple(range(self._d)) if self._size == self._d else (), 0)

    def choice(self, columns: Columns) -> Piece:
        """The halfspaces on one full choice of features, in rising order."""
        return _Choices(columns, 0)

    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        match piece:
            case _Choices(chosen, _) if len(chosen) == self._size:
                return [Orthants(self._space(chosen), 0)]
            case _Choices(chosen, first):
                room, required = self._size - len(chosen), sum(j > first for j in self._given)
                children = [chosen] * (first not in self._given) + [(*chosen, first)] * (
                    room > required
                )
                return [_Choices(child, first + 1) for child in children if self._d - first >= room]
            case Orthants(space, first):
                return [Orthants(space, first + 1), cone] if (cone := space.orthant(first)) else []
            case Cone():
                return [*begin(piece, turn)]
        assert isinstance(piece, Stack)
        return [*descend(piece, turn)]

    def unfolded(self, piece: Piece) -> list[Piece]:
        return [*piece.dissolve()] if isinstance(piece, Path) else [piece]

    def to_json(self, pieces: list[Piece]) -> dict[str, Any]:
        spaces = {piece.space for piece in pieces if not isinstance(piece, _Choices)}
        return {
            "spaces": sorted({(space.columns, digest(space.description)) for space in spaces}),
            "cancel": self._cancel,
            "choices": [piece for piece in pieces if isinstance(piece, _Choices)],
            "orthants": [(p.space.columns, p.first) for p in pieces if isinstance(p, Orthants)],
            "open": [
                (
                    cone.space.columns,
                    list(map(hexadecimal, cone.generators)),
                    (cone.flips.start, cone.flips.stop),
                    cone.history,
                )
                for cone in pieces
                if isinstance(cone, Cone)
            ],
        }

    def from_json(self, data: dict[str, Any]) -> list[Piece]:
        if self._cancel and self.problem.caps and not data.get("cancel"):
            self._cancel, self._whole = False, None  # as in format 1, whose proof must go on alike
            self._space.cache_clear()
        spaces = {tuple(columns): self._space(tuple(columns)) for columns, _ in data["spaces"]}
        # Floats choose among dependent columns, and cones mean nothing in another basis.
        if any(digest(spaces[tuple(c)].description) != known for c, known in data["spaces"]):
            raise InputError(
                "the search began in other coordinates than this machine works out; "
                "use the same versions of ermsolve and SciPy, or start afresh"
            )
        if "taken" in data:  # format 1 says how many orthants of which choice were handed out
            last, taken = data["taken"]
            later = [(last[:i], j + 1) for i, j in enumerate(last)]
            data = data | {
                "choices": later if taken else [self.root()],
                "orthants": [(last, taken)] if taken else [],
            }
        return [
            *(_Choices(tuple(chosen), first) for chosen, first in data["choices"]),
            *(Orthants(spaces[tuple(columns)], first) for columns, first in data["orthants"]),
            *(
                Cone(
                    spaces[tuple(columns)],
                    tuple(tuple(int(x, 16) for x in line) for line in lines),
                    range(*flips),
                    tuple(history),
                )
                for columns, lines, flips, history in data["open"]
            ),
        ]

    def system(self, columns: Columns) -> System:
        """The rows as the search sees them, for one choice of features."""
        chosen = columns if self._size < self._d else None
        return self._whole or independent(presolve(self.problem, chosen, self._cancel))

    def _coordinates(self, columns: Columns) -> Coordinates:
        return Coordinates(self.system(columns), self._seed, columns)
