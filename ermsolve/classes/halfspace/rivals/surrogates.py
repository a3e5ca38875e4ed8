"""The cones of a challenge, with caps that spare the kernel the slivers between row and probe.

Rounding leaves a sliver in which both a row and its opposite probe seem right. But one of the two
is always wrong, so in a sum of the cost and the probes' cap they cancel. That sum is one more cap.
"""

from dataclasses import replace

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.cones.cone import Columns, Coordinates
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.core.equal import Rows, equal_points
from ermsolve.engine.rivals.challenge import Challenge

_MOST_TOLLS = 10  # each slows the kernel by a few percent
_TANGLE = 20  # rows. Within a slack, the search meets far more ties than it does at the optimum
_BITS = 56  # of the sum of a cap's counts, so that the sum of all caps fits int64


class ChallengeCones(ConeTree):
    """It holds the members within the challenge's limit, and may leave out any others."""

    problem: Challenge

    def _coordinates(self, columns: Columns) -> Coordinates:
        space = super()._coordinates(columns)
        space.exact_below = _TANGLE
        return space

    def system(self, columns: Columns) -> System:
        system, challenge = super().system(columns), self.problem
        if challenge.forced:
            return system
        points = equal_points(challenge.X[:, columns[: challenge.X.shape[1]]])
        system = _with_tolls(system, _opposites(points[system.rows]), challenge)

        # The same rows stay whatever is asked, and so do the coordinates of the open cones.
        keys = 2 * points + (challenge.y > 0)
        needed = np.isin(keys[system.rows], keys[len(challenge.origin.y) :]) | (system.weights > 0)
        needed |= system.cap_counts[:, : len(challenge.origin.caps)].any(axis=1)
        names = "A", "error", "weights", "rows", "cap_counts"
        kept = {name: getattr(system, name)[needed] for name in names}
        return replace(system, X=Lifted(system.kind, challenge.X, kept["rows"]), **kept)


def _opposites(points: Rows) -> Rows:
    """For each row, the other one at its point, or -1."""
    order, opposite = np.argsort(points), np.full(len(points), -1)
    pairs = np.flatnonzero(np.diff(points[order]) == 0)
    opposite[order[pairs]], opposite[order[pairs + 1]] = order[pairs + 1], order[pairs]
    return opposite


def _cancelled(counts: Integers, opposite: Rows) -> tuple[Integers, int]:
    """The counts less what opposite rows share, and the sum of that, which no rule avoids."""
    both = np.minimum(counts, np.append(counts, 0)[opposite])
    return counts - both, int(both.sum()) // 2


def _with_tolls(system: System, opposite: Rows, challenge: Challenge) -> System:
    """For some tolls t, cap the cost plus t times the wrong probes.

    The useful ones are what it costs to get one probe right: the weight of its opposite row. No
    rival can pay more than the slack, so all dearer probes share a toll.
    """
    weights, probes = system.weights.astype(object), system.cap_counts[:, -1].astype(object)
    paired = (probes > 0) & (opposite >= 0)
    tolls = np.unique(np.minimum(weights[opposite[paired]] // probes[paired], challenge.slack + 1))
    tolls = tolls[tolls > 0]
    if len(tolls) > _MOST_TOLLS:
        tolls = tolls[np.arange(_MOST_TOLLS) * len(tolls) // _MOST_TOLLS]
    counts, limits = [system.cap_counts], system.cap_limits.tolist()
    for toll in tolls:
        sums, certain = _cancelled(weights + toll * probes, opposite)
        total = int(sums.sum())
        shift = max(total.bit_length() - _BITS, 0)  # rounding down loses no member
        most = challenge.limit + toll * int(system.cap_limits[-1]) - system.certain - certain
        counts.append((sums >> shift).astype(np.int64))
        limits.append(max(min(most, total), -1) >> shift)
    return replace(system, cap_counts=np.column_stack(counts), cap_limits=np.array(limits))
