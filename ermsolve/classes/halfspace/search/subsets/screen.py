"""Screening: search a choice of features in float32 alone, and leave it open if that fails."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.cones import kernel, proof_writer
from ermsolve.classes.halfspace.search.cones.kernel import (
    COST,
    COUNT,
    DEPTH,
    END,
    NEXT,
    NODES,
    WORK,
)
from ermsolve.classes.halfspace.search.cones.stack import Workspace
from ermsolve.classes.halfspace.search.subsets.columns import SortedColumns, gather
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

MOST_AXES = 12  # with more, the orthants alone outweigh all that a screen saves
_SLICE = 2_000_000  # work between checks of the clock
_CALL, _ENTRY, _OFFER = 10_000, 2, 200_000  # what the other steps cost, in the kernel's work


def load() -> None:
    problem = Problem([[0], [1]], [0, 1])
    with announced():
        Screen(SortedColumns(presolve(problem), 0), Incumbent(problem, Run()), 1).prepare([0], 1)


class Screen(Workspace):
    """One thread's arrays for choices of so many features, with a count of nodes and work."""

    def __init__(self, table: SortedColumns, incumbent: Incumbent, features: int) -> None:
        self._table, self._incumbent, system = table, incumbent, table.system
        (m, width), limits = system.A.shape, system.cap_limits
        self._merger = table.merger(features)
        self._chosen = np.full(n := len(self._merger.root), width - 1)
        super().__init__(m, n, np.zeros((2 * m + 1, len(limits)), np.int64), limits)
        self._log = proof_writer.new_log(None, None)
        self._pools = self._pool, self._state.integers, self._state.cap_counts
        self.nodes = self.work = 0

    def prepare(self, columns: Sequence[int], enough: int) -> tuple[int, int]:
        """Put a choice at the root. Returns its rows, and the quantised weight that cancelled."""
        self._chosen[: len(columns)] = [self._table.axis[j] for j in columns]
        count, certain, free = gather(
            self._table.axes, self._merger, self._chosen, enough, *self._pools
        )
        root = self._frames[0]
        root[COUNT], root[NEXT], root[END], self._counters[DEPTH] = count, 0, 1 << free, 0
        self.work += _CALL + _ENTRY * self._merger.cells.size
        return count, certain

    def prunes(
        self, columns: Sequence[int], cutoff: Callable[[], int], work: int, over: Callable[[], bool]
    ) -> bool:
        """Whether this much work shows that no rule on these features costs less than the cutoff.

        The better rules that it meets go to the incumbent, and so lower the cutoff. Choices that
        start with the same features share work if they come one after another.
        """
        table, counters, certain = self._table, self._counters, 0

        def quantised(cost: int) -> int:
            """The quantised weight of wrong rows in the block that proves this cost."""
            return min(-((table.system.certain - cost) >> table.shift) - certain, 2**62)

        count, certain = self.prepare(columns, quantised(cutoff()))
        end, to_beat = self.work + work, quantised(self._incumbent.cost)
        while (need := quantised(cutoff())) > 0:
            if not (count and len(self._chosen)):
                return False
            counters[NODES] = counters[WORK] = 0
            to_beat, budget = min(to_beat, quantised(self._incumbent.cost)), min(work, _SLICE)
            event = kernel.explore(self._state, self._scratch, self._log, need, to_beat, budget)
            self.nodes += int(counters[NODES])
            self.work += int(counters[WORK])
            if event == kernel.DONE:
                break
            if event == kernel.CANDIDATE:
                to_beat = int(counters[COST])  # rounding can understate it; the next must be lower
                self._offer(int(counters[DEPTH]), self._state.scales.tolist())
            elif event == kernel.STUCK:
                self._offer(int(counters[DEPTH]) + 1, None)
                if counters[COST] < quantised(cutoff()):
                    return False
            if self.work >= end or over():
                return False
        return True

    def _offer(self, depth: int, scales: list[float] | None) -> None:
        self.work += _OFFER
        self._incumbent.offer(self._centre(depth, scales))

    def _centre(self, depth: int, scales: list[float] | None) -> Halfspace:
        """The sum of a frame's generators with these factors, or else at about equal size."""
        table, root = self._table, self._merger.root.tolist()
        self._generators = tuple(map(tuple, np.identity(len(root), int).tolist()))
        generators = self._at(depth)
        even = (Fraction(1, 1 << max(map(abs, g)).bit_length()) for g in generators)
        factors, _ = exact.whole(map(Fraction, scales) if scales else even)
        point = np.array(factors, object) @ np.array(generators, object)
        v: list[Fraction | int] = [0] * len(table.powers)
        for line, value in zip(root, point, strict=True):
            v[line // 2] = (-1) ** line * value * Fraction(2) ** table.powers[line // 2]
        return table.system.hypothesis(v)
