"""Search one cone: in the kernel while float32 is precise enough, and then in integers."""

from ermsolve.classes.halfspace.proofs.format import OPEN, SPLIT
from ermsolve.classes.halfspace.search.cones import in_integers, kernel, proof_writer
from ermsolve.classes.halfspace.search.cones.cone import Cone, flipped, reduced, split
from ermsolve.classes.halfspace.search.cones.stack import Stack
from ermsolve.engine.driver.tree import Turn

_SLICE = 2_000_000  # work between checks of the clock: a few milliseconds
_SETUP, _EXACT_NODE = 100_000, 10_000  # what the steps in Python cost, in the kernel's work


def begin(cone: Cone, turn: Turn) -> list[Stack]:
    """Returns the kernel's stack if that has to pause. Other open cones go to the shared queue."""
    turn.count(work=_SETUP + 20 * cone.space.lines.size, cones=1)
    if cone.space.lines.size and not (stack := Stack(cone, turn.incumbent, turn.log)).needs_exact:
        return descend(stack, turn)
    parts = (
        Cone(cone.space, flipped(cone.generators, flip), history=cone.history)
        for flip in cone.flips
    )
    trees = b"".join(_descend_in_integers(part, turn) for part in parts)
    if turn.log:
        turn.log(proof_writer.piece(cone.space, cone.generators, cone.flips.start, trees))
    return []


def descend(stack: Stack, turn: Turn) -> list[Stack]:
    incumbent, certain = turn.incumbent, stack.space.system.certain
    to_beat, offer = (
        incumbent.cost - certain,
        _SETUP + 2 * len(incumbent.problem.y) * stack.space.system.X.shape[1],
    )
    while True:
        to_beat = min(to_beat, incumbent.cost - certain)
        event, nodes, work = stack.advance(turn.cutoff - certain, to_beat, _SLICE)
        turn.count(nodes=nodes, work=work + offer * (event > kernel.PAUSED))
        if event == kernel.DONE:
            return []
        if event == kernel.STUCK:
            turn.count(stuck=1)
            stuck = stack.stuck()
            incumbent.offer(stuck.centre())
            if stack.cost < turn.cutoff - certain:
                for part in stack.hand_back(stuck):
                    turn.give(part)
        elif event == kernel.CANDIDATE:
            to_beat = stack.cost  # rounding can understate a cost, so the next must be lower still
            incumbent.offer(stack.candidate())
        elif turn.wanted and (cone := stack.give()):
            turn.give(cone)
        if stack.spent:
            for part in stack.dissolve():
                turn.give(part)
            return []
        if turn.over:
            return [stack]


def _descend_in_integers(cone: Cone, turn: Turn) -> bytes:
    """Returns the tree for the proof. On a pause, the open cones go to the shared queue."""
    certain, tree, rest = cone.space.system.certain, bytearray(), [cone.generators]

    def note(kind: int, *numbers: int) -> None:
        tree.extend(proof_writer.encoded(kind, *numbers))
        generators = rest.pop()
        if kind == SPLIT:
            u, v, p, _, q, _ = numbers
            rest.extend(reversed(split(generators, u, v, p, q)))

    for cell in in_integers.cells(cone, lambda: turn.cutoff - certain, note):
        turn.count(work=_EXACT_NODE, nodes=1, exact=1)
        if cell:
            turn.incumbent.offer(cell[1])
            turn.settle_for(certain + cell[0])
        elif tree and turn.over:
            break
    for generators in rest:
        turn.give(Cone(cone.space, reduced(generators), history=cone.history))
    return bytes(tree) + proof_writer.encoded(OPEN) * len(rest)
