"""Bound one node, look for a halfspace in it, and split it."""

from dataclasses import replace

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.search.convex.separate import positions, separate
from ermsolve.classes.halfspace.search.cover.model import DROPPED, FORCED, FREE, PROVEN, Node
from ermsolve.classes.halfspace.search.cover.relaxation import Relaxation
from ermsolve.core.conflict import Conflict
from ermsolve.engine.incumbent import Incumbent

_WHOLE = 1e-6  # a z this near 0 or 1 counts as whole; it only steers the search
_ROUNDS = 15  # of cuts in one node, at most
_TAIL = 0.02  # a round that closes less of the gap is the last
_GROWTH = 1.01  # the root goes back into the queue as long as its packing grows by this factor
_FOCUS = 5  # how fast a conflict stops counting for the branching as its Σ z rises


def expand(lp: Relaxation, node: Node, incumbent: Incumbent) -> list[Node]:
    """Nodes that hold every halfspace of this one that is cheaper than the incumbent."""
    model, run = lp.model, lp.run
    first, stalled = _tighten(lp, lp.room(incumbent.cost), 0 if lp.root else _TAIL)
    if lp.empty:
        return []
    size, left = lp.certify()
    bound = max(node.bound, lp.cost(size))
    if bound >= incumbent.cost:
        return []

    # Where floats find no proven conflict to go on with, exact arithmetic has the last word.
    z = lp.z[lp.free]
    stuck = lp.misled or (stalled and (abs(z - z.round()) < _WHOLE).all())
    _round(lp, incumbent, surely=bool(stuck) or not len(z))
    if lp.empty or bound >= incumbent.cost:
        return []
    assert len(z) or run.over, "the rows of a leaf are separable or hold a conflict"

    lp.state[lp.free & (size + left > lp.room(incumbent.cost))] = FORCED
    parent = lp.node(bound)
    growing = lp.root and not lp.misled and size > first * _GROWTH + _WHOLE
    if growing or not (lp.state == FREE).any():
        return [parent]
    row = _branching_row(lp)
    forced, dropped = lp.state.copy(), lp.state.copy()
    forced[row], dropped[row] = FORCED, DROPPED
    paid = max(bound, lp.paid + int(model.costs[row]))
    return [replace(parent, state=forced), replace(parent, state=dropped, bound=paid)]


def _tighten(lp: Relaxation, room: float, tail: float) -> tuple[float, bool]:
    """Add conflicts while that pays. Returns the packing before, and whether they ran out."""
    lp.optimise(room)
    first = lp.total
    for _ in range(_ROUNDS):
        before = lp.total
        if lp.empty or before > room or lp.run.over:
            break
        if not lp.cut():
            return first, True
        lp.optimise(room)
        if lp.total - before < tail * (room - lp.total):
            break
    return first, False


def _round(lp: Relaxation, incumbent: Incumbent, surely: bool) -> None:
    """Drop the rows with the most z that the incumbent leaves room for, and try the rest."""
    model, system = lp.model, lp.model.system
    likely = np.flatnonzero(lp.free & (lp.z > _WHOLE))
    likely = likely[np.argsort(-lp.z[likely], kind="stable")]
    affordable = np.cumsum(model.costs[likely]) < incumbent.cost - lp.paid
    kept = np.ones(len(lp.z), bool)
    kept[likely[affordable]] = False
    rows: Integers = lp.inequalities[kept[model.owner[lp.inequalities]]]
    if not surely and lp.vertex(rows):
        return
    verdict = separate(system, lp.run, rows[rows < len(system.A)])
    if isinstance(verdict, Conflict):
        cut = np.full((1, model.width), model.padding, np.uint32)
        rows = positions(system, verdict)
        if system.signs.any():  # the signs that it leans on are members too
            total = np.array(verdict.multipliers) @ system.exact(rows)
            rows = np.append(rows, len(system.A) + np.flatnonzero(total[system.signs != 0]))
        cut[0, : len(rows)] = rows
        lp.add(cut, PROVEN)
    elif verdict is not None:
        incumbent.offer(system.member(verdict))


def _branching_row(lp: Relaxation) -> int:
    """The free row with much z that lies in many conflicts with little to spare."""
    urgency = lp.value * np.exp(-_FOCUS * np.maximum(lp.covered(), 0))
    through = np.bincount(lp.members.ravel(), urgency.repeat(lp.model.width), len(lp.z))
    score = (np.clip(lp.z, 0, 1) + _WHOLE) * through * lp.model.weights
    return int(np.argmax(np.where(lp.state == FREE, score, -1)))
