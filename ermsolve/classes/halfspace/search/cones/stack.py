"""One thread's stack of cones: the kernel's arrays, and their conversion to exact cones."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.classes.halfspace.proofs.format import LEAF, OPEN, SPLIT
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.cones import kernel, pairs, proof_writer, splits
from ermsolve.classes.halfspace.search.cones.blocks import (
    NUMBERS,
    VALUES,
    WEIGHT_BITS,
    WEIGHTS,
    Scratch,
)
from ermsolve.classes.halfspace.search.cones.cone import Cone, Coordinates, reduced, split
from ermsolve.classes.halfspace.search.cones.kernel import (
    BLOCK,
    COST,
    COUNT,
    DEPTH,
    END,
    MARK,
    NEXT,
    NODES,
    WORK,
    U,
    V,
)
from ermsolve.classes.halfspace.search.cones.path import Path
from ermsolve.classes.halfspace.search.cones.values import upper_bounds
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.vectors import WIDTH, Array

_NOISE = 2.0**-18  # a sum this much smaller than its terms may be nothing but their rounding
_FEW_ROWS = 4  # undecided rows, which the exact search handles quickly
_MAX_STUCK = 3  # STUCK events, after which small cones go to the exact search
_EXACT_ONLY = -1  # marks such a cone in its history
_MAX_DEPTH = 400
_POOL_BLOCKS = 12  # of the root's size; most of it is never touched
_POOL_SPARE = 2**21


class Weights(NamedTuple):
    """Any set of rows weighs at least the sum of `scaled`, times 2**shift, less `excess`."""

    scaled: NDArray[np.int32]
    shift: int = 0
    excess: int = 0

    def to_kernel(self, cost: int) -> int:
        """The least sum of scaled weights that proves this cost."""
        return min(-(-(cost + self.excess) >> self.shift), 2**62) if cost > 0 else 0

    def from_kernel(self, total: int) -> int:
        return (total << self.shift) - self.excess


def quantised(space: Coordinates, incumbent: Incumbent) -> Weights:
    """Round down, except on the incumbent's mistakes.

    Those are rounded up, and the excess is subtracted from bounds, so that the incumbent's own cell
    loses nothing to the rounding. Otherwise no cone that touches it could be pruned.
    """
    system, best, weights = space.system, incumbent.hypothesis, space.weights
    if (heaviest := int(weights.max())) >> WEIGHT_BITS == 0:
        return Weights(weights.astype(np.int32))
    # A row that alone prunes a cone need weigh no more, and would round the others to zero.
    heaviest = min(heaviest, incumbent.cost)
    weights = np.minimum(weights, heaviest)
    shift = max(heaviest.bit_length() - WEIGHT_BITS + 1, 0)
    scaled = (weights >> shift).astype(np.int32)
    if not (shift and best):
        return Weights(scaled, shift)
    up = (exact.signs(system.X, best.weights, best.bias) != system.y)[space.order]
    scaled += up
    return Weights(
        scaled, shift, (int(scaled[up].sum(dtype=int)) << shift) - int(weights[up].sum())
    )


class Workspace(Path):
    """The kernel's arrays, for up to m rows at n generators. The root's block starts the pool."""

    def __init__(self, m: int, n: int, counts: Array, limits: Array) -> None:
        super().__init__(_MAX_DEPTH, kernel.MISSED + len(limits))
        stride = -(-m // WIDTH) * WIDTH
        size = (VALUES + 2 * n) * stride
        self._pool = np.empty(size * _POOL_BLOCKS + _POOL_SPARE, np.float32)
        skip = -self._pool.ctypes.data // 4 % WIDTH  # aligned vectors load faster
        self._pool = self._pool[skip:]
        self._state = kernel.State(
            pool=self._pool,
            integers=self._pool.view(np.int32),
            frames=self._frames,
            splits=self._splits,
            counters=self._counters,
            scales=np.empty(n),
            cap_counts=counts,
            cap_limits=limits,
        )
        self._scratch = Scratch(
            lines=np.empty(VALUES + n, np.int64),
            masks=np.empty((2, stride // WIDTH), np.int64),
            signs=np.empty((splits.WORDS, 2 * n + 2), np.int64),
            ratios=np.empty((2, max(splits.SAMPLES, n)), np.float32),
            graph=np.empty((pairs.GROUP, pairs.WORDS), np.int64),
            flow=np.empty((pairs.SETS + 1, pairs.MAX_PAIRS + 8), np.int64),
        )


class Stack(Workspace):
    """The search of one cone. Once it is DONE, `write` gets its tree as a piece of a proof."""

    def __init__(
        self, cone: Cone, incumbent: Incumbent, write: Callable[[bytes], None] | None = None
    ) -> None:
        self.space = space = cone.space
        self._incumbent, self._best = incumbent, incumbent.hypothesis
        self._weights = quantised(space, incumbent)
        bounds, self._generators, scaled = upper_bounds(cone)
        self._write, self._flip = write, cone.flips.start
        self._log = proof_writer.new_log(space, scaled if write else None)
        n, m = space.n, len(space.weights)
        rows = int(((bounds[:n] > 0).any(axis=0) & (bounds[:n] < 0).any(axis=0)).sum())
        self._history = (*cone.history, rows if cone.flips == range(1) else m)
        # The kernel keeps a region only while it makes progress, so that the search ends.
        self.needs_exact = bool(cone.history) and (
            rows <= _FEW_ROWS or self._history.count(rows) > 2 * n
        )
        self.needs_exact |= _EXACT_ONLY in cone.history
        self._stuck = 0

        counts, limits = (
            (space.cap_counts, space.system.cap_limits) if write else space.caps_with_total
        )
        super().__init__(m, n, counts, limits)
        self._frames[0, [COUNT, NEXT, END]] = m, cone.flips.start, cone.flips.stop
        root = self._pool[: (VALUES + 2 * n) * (m + -m % WIDTH)].reshape(VALUES + 2 * n, -1)
        root[VALUES:, :m], root[:, m:] = bounds, 0
        root[WEIGHTS, :m].view(np.int32)[:] = self._weights.scaled
        root[NUMBERS, :m].view(np.int32)[:] = np.arange(1, m + 1)

    def advance(self, cutoff: int, to_beat: int, work: int) -> tuple[int, int, int]:
        """Search for about this much work. Returns the kernel's event, the nodes and the work."""
        self._counters[[NODES, WORK]] = 0
        cutoff, to_beat = self._weights.to_kernel(cutoff), self._weights.to_kernel(to_beat)
        event = kernel.explore(self._state, self._scratch, self._log, cutoff, to_beat, work)
        data, (size,) = self._log[:2]
        assert size <= len(data)
        if event == kernel.STUCK:
            self._rewrite(self._counters[DEPTH] + 1, LEAF, 0)
        elif event == kernel.DONE and self._write and size:
            trees, unit = data[:size].tobytes(), 1 << self._weights.shift
            self._write(proof_writer.piece(self.space, self._generators, self._flip, trees, unit))
        return event, int(self._counters[NODES]), int(self._counters[WORK])

    def _rewrite(self, depth: int, *numbers: int) -> None:
        """In the log, replace a frame's node and all that follows it by these numbers."""
        if self._write:
            data, size = self._log[:2]
            start = self._frames[depth, MARK]
            size[0] = start + len(numbers)
            data[start : size[0]] = numbers

    @property
    def spent(self) -> bool:
        """Whether its log is full, or its weights were rounded for an earlier incumbent."""
        stale = self._weights.shift and self._best is not self._incumbent.hypothesis
        return bool(stale or self._log.size[0] >= self._log.full)

    def dissolve(self) -> list[Cone]:
        rest = super().dissolve()
        self.advance(cutoff=0, to_beat=0, work=0)  # which writes the piece of the proof
        return rest

    @property
    def cost(self) -> int:
        """The kernel's cost of the candidate, or of the wrong rows in the stuck cone."""
        return self._weights.from_kernel(int(self._counters[COST]))

    def candidate(self) -> Halfspace:
        """After CANDIDATE: the centre of the top cone."""
        generators = self._at(int(self._counters[DEPTH]))
        return self.space.hypothesis(generators, list(map(Fraction, self._state.scales.tolist())))

    def stuck(self) -> Cone:
        """After STUCK: the cone that the kernel left out."""
        generators = self._at(int(self._counters[DEPTH]) + 1)
        return Cone(self.space, reduced(generators), history=self._history)

    def hand_back(self, stuck: Cone) -> list[Cone]:
        """After STUCK, if the wrong rows do not prune the cone: cones to search in its place."""
        self._rewrite(self._counters[DEPTH] + 1, OPEN)
        return self._switch_to_exact() or self._resplit_at_tie() or [stuck]

    def _switch_to_exact(self) -> list[Cone]:
        """After repeated STUCK events, pop the first cone with few rows, to finish in integers.

        Where many rows' hyperplanes meet in one point, rounding creates many spurious thin cells.
        """
        self._stuck += 1
        counts = self._frames[1 : self._counters[DEPTH] + 1, COUNT]
        if self._stuck < _MAX_STUCK or not (few := counts <= self.space.exact_below).any():
            return []
        depth = 1 + int(few.argmax())
        generators, self._counters[DEPTH] = reduced(self._at(depth)), depth - 1
        self._rewrite(depth, OPEN)
        return [Cone(self.space, generators, history=(*self._history, _EXACT_ONLY))]

    def _resplit_at_tie(self) -> list[Cone]:
        """Undo the first split on the stack that missed a tie, and redo it in exact arithmetic.

        Tied rows with opposite labels cannot both be rounded up to zero. One stays slightly
        positive, and the spurious cell in which all seem right would stop the kernel repeatedly.
        """
        n = self.space.n
        for depth in range(1, self._counters[DEPTH] + 1):
            start, count, u, v = self._frames[depth, [BLOCK, COUNT, U, V]].tolist()
            stride = count + -count % WIDTH
            block = self._pool[start : start + (VALUES + n + 1) * stride].reshape(-1, stride)
            noise = _NOISE * self._splits[depth, 0] * np.abs(block[VALUES + u])
            tied = block[NUMBERS].view(np.int32)[(block[-1] > 0) & (block[-1] < noise)]
            if not len(tied):
                continue
            generators = reduced(self._at(depth))
            x, y = self.space.exact_values(tied[:1] - 1, (generators[u], generators[v]))[:, 0]
            if x * y < 0:
                self._counters[DEPTH] = depth - 1
                self._rewrite(depth, OPEN)
                if self._write:
                    tree = proof_writer.encoded(SPLIT, u, v, abs(y), 0, abs(x), 0, OPEN, OPEN)
                    self._write(proof_writer.piece(self.space, generators, 0, tree))
                halves = split(generators, u, v, abs(y), abs(x))
                return [Cone(self.space, reduced(half), history=self._history) for half in halves]
        return []
