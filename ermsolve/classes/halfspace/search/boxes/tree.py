"""A search that starts on boxes of directions, and goes on with cones where ties stall those."""

from functools import lru_cache
from typing import Any

from ermsolve.classes.halfspace.linear.presolve import System, presolve
from ermsolve.classes.halfspace.search.boxes import kernel
from ermsolve.classes.halfspace.search.boxes.basis import Basis, chosen_basis, tied_columns
from ermsolve.classes.halfspace.search.boxes.box import Box, Cube
from ermsolve.classes.halfspace.search.boxes.stack import BoxStack
from ermsolve.classes.halfspace.search.cones.cone import Coordinates
from ermsolve.classes.halfspace.search.cones.tree import ConeTree, Orthants
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver.tree import Turn
from ermsolve.engine.incumbent import Incumbent

MOST_FEATURES = 16
_SLICE = 2_000_000  # work between checks of the clock: a few milliseconds
_SETUP, _STUCK = 50_000, 400_000  # what the steps in Python cost, in the kernel's work


def load() -> None:
    space = Coordinates(presolve(Problem([[0], [1]], [0, 1])), 0)
    stack = BoxStack(Cube(space, Basis(((1.0,),), (), (1.0,))).faces()[0])
    with announced():
        stack.advance(cutoff=0, work=0)
        kernel.middle(0.0, 1.0)


def suits(system: System) -> bool:
    """Whether there are pairs of rows, and a free bias that is the system's last axis."""
    features = system.A.shape[1] - 1
    if system.problem.caps or not system.kind.bias or not 0 < features <= MOST_FEATURES:
        return False
    free_bias = system.basis[-1].keys() == {system.X.shape[1]} and not system.signs[-1]
    return bool(free_bias and system.y.min() < system.y.max())


class BoxTree(ConeTree):
    """For a system that it `suits`, on all of its features.

    The count `boxes` is the part of the work that was done on boxes.
    """

    name = "boxes"
    proof_format = 3

    def __init__(self, problem: Problem, seed: int, whole: System | None = None, *rest: Any):
        super().__init__(problem, seed, whole, *rest)
        self._cube = lru_cache(maxsize=2)(lambda basis: Cube(self._all_features, basis))
        self._chosen: tuple[int, Basis] | None = None  # after the cost that it was chosen at

    def __reduce__(self) -> tuple[Any, ...]:
        return BoxTree, super().__reduce__()[1]

    @property
    def _all_features(self) -> Coordinates:
        return self._space(tuple(range(self._d)))

    def work(self, piece: Any, turn: Turn) -> list[Any]:
        match piece:
            case Orthants(_, 0):
                return self._faces(turn.incumbent)
            case Box():
                turn.count(work=_SETUP, boxes=_SETUP)
                return _descend(BoxStack(piece, turn.log), turn)
            case BoxStack():
                return _descend(piece, turn)
        return super().work(piece, turn)

    def _faces(self, incumbent: Incumbent) -> list[Box]:
        """The axes do not depend on the target, so that each pass repeats the nodes of the last."""
        space, cutoff = self._all_features, incumbent.cutoff
        if not self._chosen or self._chosen[0] != cutoff:
            self._chosen = cutoff, chosen_basis(space, incumbent, tied_columns(space, cutoff))
        return self._cube(self._chosen[1]).faces()

    def unfolded(self, piece: Any) -> list[Any]:
        return piece.dissolve() if isinstance(piece, BoxStack) else super().unfolded(piece)

    def to_json(self, pieces: list[Any]) -> dict[str, Any]:
        boxes = [piece for piece in pieces if isinstance(piece, Box)]
        others = [piece for piece in pieces if not isinstance(piece, Box)]
        return super().to_json(others) | {
            "spaces": super().to_json([Orthants(self._all_features, 0)])["spaces"],
            "basis": boxes[0].cube.basis if boxes else None,  # a pass has only one
            "boxes": [[end.hex() for end in (*box.low, *box.high)] for box in boxes],
        }

    def from_json(self, data: dict[str, Any]) -> list[Any]:
        others = super().from_json(data)
        if not data["boxes"]:
            return others
        axes, unbounded, spreads = data["basis"]
        cube = self._cube(Basis(tuple(map(tuple, axes)), tuple(unbounded), tuple(spreads)))
        ends = [tuple(map(float.fromhex, box)) for box in data["boxes"]]
        return [*(Box(cube, box[: cube.d], box[cube.d :]) for box in ends), *others]


def _descend(stack: BoxStack, turn: Turn) -> list[Any]:
    while True:
        event, counts = stack.advance(turn.cutoff, _SLICE, turn.incumbent.bound)
        turn.count(**counts)
        if event == kernel.DONE:
            return []
        if event == kernel.STUCK:
            turn.count(work=_STUCK)
            turn.incumbent.offer(stack.stuck().centre())
            if cone := stack.settle(turn.cutoff):
                return [*stack.dissolve(), cone] if stack.spent else [stack, cone]
        elif turn.wanted and (box := stack.give()):
            turn.give(box)
        if stack.spent:
            return stack.dissolve()
        if turn.over:
            return [stack]
