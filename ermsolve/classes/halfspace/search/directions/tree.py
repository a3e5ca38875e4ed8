"""A cone search that starts on cones of directions, and adds the bias only where those stall."""

from typing import Any

from ermsolve.classes.halfspace.linear.presolve import System, presolve
from ermsolve.classes.halfspace.search.cones.cone import Cone, Coordinates
from ermsolve.classes.halfspace.search.cones.kernel import DONE, STUCK
from ermsolve.classes.halfspace.search.cones.tree import ConeTree, Orthants, Piece
from ermsolve.classes.halfspace.search.directions.stack import DirectionStack
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver.tree import Turn

_MOST_FEATURES = 12  # the kernel loops over all of their signs
_MOST_ROWS = 12_000  # with their weights as copies; rows are numbered in 16 bits
_SLICE = 2_000_000  # work between looks at the clock: a few milliseconds
_SETUP, _STUCK = 2_000_000, 200_000  # what the steps in Python cost, in the kernel's work
_NODE = 600  # the work of a node, beside one for each word of its table


def load() -> None:
    cone = Coordinates(presolve(Problem([[0], [1]], [0, 1])), 0).orthant(0, first_axes=1)
    assert cone is not None
    with announced():
        DirectionStack(cone)


def pairs(system: System) -> int:
    """The pairs of rows with opposite labels, or 0 if this search cannot take the system."""
    features = system.A.shape[1] - 1
    if system.problem.caps or not system.kind.bias or not 0 < features <= _MOST_FEATURES:
        return 0
    free_bias = system.basis[-1].keys() == {system.X.shape[1]} and not system.signs[-1]
    total, positive = int(system.weights.sum()), int(system.weights[system.A[:, -1] > 0].sum())
    return positive * (total - positive) if free_bias and total <= _MOST_ROWS else 0


class DirectionTree(ConeTree):
    """For a system with `pairs`, on all of its features. It writes no proof.

    The count `directions` is the share of the work that was done without a bias.
    """

    name = "directions"

    def __reduce__(self) -> tuple[Any, ...]:
        return DirectionTree, super().__reduce__()[1]

    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        match piece:
            case Orthants(space, 0):
                cone = space.orthant(0, first_axes=space.n - 1)
                assert cone is not None
                return [cone]
            case Cone(space, generators) if len(generators) < space.n:
                turn.count(work=_SETUP, directions=_SETUP, cones=1)
                return _descend(DirectionStack(piece), turn)
            case DirectionStack():
                return _descend(piece, turn)
        return super().work(piece, turn)


def _descend(stack: DirectionStack, turn: Turn) -> list[Piece]:
    certain, work = stack.space.system.certain, _NODE + stack.size
    while True:
        event, nodes = stack.advance(turn.cutoff - certain, 1 + _SLICE // work)
        own = nodes * work
        turn.count(nodes=nodes, work=own + _STUCK * (event == STUCK), directions=own)
        if event == DONE:
            return []
        if event == STUCK:
            turn.incumbent.offer(stack.candidate())
            if stack.cost < turn.cutoff - certain:
                return [stack, stack.hand_back()]
        elif turn.wanted and (cone := stack.give()):
            turn.give(cone)
        if turn.over:
            return [stack]
