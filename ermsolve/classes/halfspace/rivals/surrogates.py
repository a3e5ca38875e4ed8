"""The cones search on a `ProbeProblem`, with surrogate constraints that prune rounding artefacts.

Rounding creates thin cells in which both a row and its opposite probe seem right. But one of the
two is always wrong, so they cancel in a weighted sum of the cost and the probes' cap. That sum is
added as one more cap.
"""

from dataclasses import replace

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.linear.lifted import Lifted
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.cones.cone import Columns, Coordinates
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.core.equal import Rows, equal_points
from ermsolve.engine.rivals.probes import ProbeProblem

_MAX_SURROGATES = 10  # each slows the kernel by a few percent
_EXACT_BELOW = (
    20  # rows. Within a slack, the search meets far more ties than it does at the optimum
)
_BITS = 56  # of the sum of a cap's counts, so that the sum of all caps fits int64


class ProbeCones(ConeTree):
    """It holds the members within the problem's limit, and may leave out any others."""

    problem: ProbeProblem

    def _coordinates(self, columns: Columns) -> Coordinates:
        space = super()._coordinates(columns)
        space.exact_below = _EXACT_BELOW
        return space

    def system(self, columns: Columns) -> System:
        system, probed = super().system(columns), self.problem
        if probed.forced:
            return system
        points = equal_points(probed.X[:, columns[: probed.X.shape[1]]])
        system = _with_surrogates(system, _opposites(points[system.rows]), probed)

        # The same rows stay whatever is asked, and so do the coordinates of the open cones.
        keys = 2 * points + (probed.y > 0)
        needed = np.isin(keys[system.rows], keys[len(probed.origin.y) :]) | (system.weights > 0)
        needed |= system.cap_counts[:, : len(probed.origin.caps)].any(axis=1)
        names = "A", "error", "weights", "rows", "cap_counts"
        kept = {name: getattr(system, name)[needed] for name in names}
        return replace(system, X=Lifted(system.kind, probed.X, kept["rows"]), **kept)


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


def _with_surrogates(system: System, opposite: Rows, probed: ProbeProblem) -> System:
    """For some multipliers t, cap the cost plus t times the wrong probes.

    The useful ones are what it costs to get one probe right: the weight of its opposite row. No
    rival can add more than the slack, so all costlier probes share one multiplier.
    """
    weights, probes = system.weights.astype(object), system.cap_counts[:, -1].astype(object)
    paired = (probes > 0) & (opposite >= 0)
    multipliers = np.unique(
        np.minimum(weights[opposite[paired]] // probes[paired], probed.slack + 1)
    )
    multipliers = multipliers[multipliers > 0]
    if len(multipliers) > _MAX_SURROGATES:
        multipliers = multipliers[np.arange(_MAX_SURROGATES) * len(multipliers) // _MAX_SURROGATES]
    counts, limits = [system.cap_counts], system.cap_limits.tolist()
    for t in multipliers:
        sums, certain = _cancelled(weights + t * probes, opposite)
        total = int(sums.sum())
        shift = max(total.bit_length() - _BITS, 0)  # rounding down loses no member
        most = probed.limit + t * int(system.cap_limits[-1]) - system.certain - certain
        counts.append((sums >> shift).astype(np.int64))
        limits.append(max(min(most, total), -1) >> shift)
    return replace(system, cap_counts=np.column_stack(counts), cap_limits=np.array(limits))
