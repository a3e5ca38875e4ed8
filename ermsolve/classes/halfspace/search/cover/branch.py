"""Bound one node, look for a halfspace in it, and split it."""

from dataclasses import replace

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.search.convex.separate import positions, separate
from ermsolve.classes.halfspace.search.cover.model import DROPPED, FORCED, FREE, PROVEN, Node
from ermsolve.classes.halfspace.search.cover.relaxation import Relaxation
from ermsolve.core.conflict import Conflict
from ermsolve.engine.incumbent import Incumbent

_INTEGRAL = 1e-6  # a z this near 0 or 1 counts as integral; it only steers the search
_ROUNDS = 15  # of cuts in one node, at most
_TAIL = 0.02  # a round that closes less of the gap is the last
_GROWTH = 1.01  # the root goes back into the queue as long as its packing grows by this factor
_DECAY = 5  # how fast a conflict stops counting for the branching as its Σ z rises


def expand(lp: Relaxation, node: Node, incumbent: Incumbent) -> list[Node]:
    """Nodes that hold every halfspace of this one that is cheaper than the incumbent."""
    model, run = lp.model, lp.run
    first, stalled = _tighten(lp, lp.room(incumbent.cost), 0 if lp.root else _TAIL)
    if lp.infeasible:
        return []
    size, left = lp.certify()
    bound = max(node.bound, lp.cost(size))
    if bound >= incumbent.cost:
        return []

    # Where floats find no further proven conflict, exact arithmetic decides.
    z = lp.z[lp.free]
    needs_exact = lp.unproven or (stalled and (abs(z - z.round()) < _INTEGRAL).all())
    _round(lp, incumbent, exactly=bool(needs_exact) or not len(z))
    if lp.infeasible or bound >= incumbent.cost:
        return []
    assert len(z) or run.over, "the rows of a leaf are separable or hold a conflict"

    lp.state[lp.free & (size + left > lp.room(incumbent.cost))] = FORCED
    parent = lp.node(bound)
    growing = lp.root and not lp.unproven and size > first * _GROWTH + _INTEGRAL
    if growing or not (lp.state == FREE).any():
        return [parent]
    row = _branching_row(lp)
    forced, dropped = lp.state.copy(), lp.state.copy()
    forced[row], dropped[row] = FORCED, DROPPED
    fixed_cost = max(bound, lp.fixed_cost + int(model.costs[row]))
    return [replace(parent, state=forced), replace(parent, state=dropped, bound=fixed_cost)]


def _tighten(lp: Relaxation, room: float, tail: float) -> tuple[float, bool]:
    """Add cuts until they tail off. Returns the first LP value, and whether no cut was found."""
    lp.optimise(room)
    first = lp.total
    for _ in range(_ROUNDS):
        before = lp.total
        if lp.infeasible or before > room or lp.run.over:
            break
        if not lp.cut():
            return first, True
        lp.optimise(room)
        if lp.total - before < tail * (room - lp.total):
            break
    return first, False


def _round(lp: Relaxation, incumbent: Incumbent, exactly: bool) -> None:
    """Drop the rows with most z, within the incumbent's cost, and try to separate the rest."""
    model, system = lp.model, lp.model.system
    likely = np.flatnonzero(lp.free & (lp.z > _INTEGRAL))
    likely = likely[np.argsort(-lp.z[likely], kind="stable")]
    affordable = np.cumsum(model.costs[likely]) < incumbent.cost - lp.fixed_cost
    kept = np.ones(len(lp.z), bool)
    kept[likely[affordable]] = False
    rows: Integers = lp.inequalities[kept[model.owner[lp.inequalities]]]
    if not exactly and lp.vertex(rows):
        return
    verdict = separate(system, lp.run, rows[rows < len(system.A)])
    if isinstance(verdict, Conflict):
        cut = np.full((1, model.width), model.padding, np.uint32)
        rows = positions(system, verdict)
        if system.signs.any():  # the sign constraints that it uses are members too
            total = np.array(verdict.multipliers) @ system.exact(rows)
            rows = np.append(rows, len(system.A) + np.flatnonzero(total[system.signs != 0]))
        cut[0, : len(rows)] = rows
        lp.add(cut, PROVEN)
    elif verdict is not None:
        incumbent.offer(system.member(verdict))


def _branching_row(lp: Relaxation) -> int:
    """The free row with much z that lies in many nearly tight conflicts."""
    tightness = lp.value * np.exp(-_DECAY * np.maximum(lp.covered(), 0))
    through = np.bincount(lp.members.ravel(), tightness.repeat(lp.model.width), len(lp.z))
    score = (np.clip(lp.z, 0, 1) + _INTEGRAL) * through * lp.model.weights
    return int(np.argmax(np.where(lp.state == FREE, score, -1)))
