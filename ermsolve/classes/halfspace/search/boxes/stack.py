"""One thread's stack of boxes, with the arrays that the kernel works in."""

from collections.abc import Callable

import numpy as np

from ermsolve.classes.halfspace.proofs.format import CONE, LEAF
from ermsolve.classes.halfspace.search.boxes import flow, graph, kernel
from ermsolve.classes.halfspace.search.boxes.box import Box, Cube, aligned
from ermsolve.classes.halfspace.search.boxes.graph import BLOCK
from ermsolve.classes.halfspace.search.boxes.kernel import (
    AXIS,
    DEPTH,
    END,
    MARK,
    NEXT,
    NODES,
    STALLED,
    VALUE,
)
from ermsolve.classes.halfspace.search.boxes.splits import middle
from ermsolve.classes.halfspace.search.cones.cone import Cone
from ermsolve.classes.halfspace.search.cones.proof_writer import FULL, Log
from ermsolve.engine.vectors import Array

DEPTH_PER_AXIS = 24
_WORK_UNIT = 0.75  # of the kernel's, in the driver's
_EDGES = 2**20  # masks that are kept at a time
_TRAIL, _LOG = 256, 1024  # room for each row; most of it is never touched
_MOST_HANDED = 10_000  # boxes and cones that one piece of a proof leaves to others


class BoxStack:
    """With `write`, it hands its tree to that as a piece of a proof, once it is DONE."""

    def __init__(self, box: Box, write: Callable[[bytes], None] | None = None) -> None:
        self.cube = cube = box.cube
        depths, rows = DEPTH_PER_AXIS * cube.d, len(cube.points)
        self._root, self._write = box, write
        self._frames = np.zeros((depths, kernel.FIELDS), np.int64)
        self._boxes = np.empty((depths, 2, cube.d))
        self._counters = np.zeros(kernel.COUNTERS, np.int64)
        votes = aligned(np.zeros((2, cube.d, BLOCK)))
        self._state = kernel.State(self._frames, self._boxes, votes, self._counters)
        self._graph, self._flow = _new_graph(cube), _new_flow(cube)
        data = np.empty(FULL + _LOG * (rows + 8) if write else 0, np.uint8)
        self._log = Log(data, np.zeros(1, np.int64), cube.names.astype(np.int64), FULL)
        self._frames[0, END], self._boxes[0] = 1, (box.low, box.high)
        self._handed = self._retreat = 0

    def advance(self, cutoff: int, work: float, proven: int = 0) -> tuple[int, dict[str, int]]:
        """Search for about this much work. Returns the kernel's event, and the driver's counts."""
        counters, self._counters[NODES:] = self._graph.counters, 0
        before = int(counters[graph.WORK])
        arrays = self._state, self._graph, self._flow, self._log, self._need(proven)
        event = kernel.explore(*arrays, self._need(cutoff), before + int(work / _WORK_UNIT))
        if event == kernel.PAUSED:
            self._retreat //= 2
        elif event == kernel.DONE and self._write and (size := self._log.size[0]):
            self._write(self._root.piece(self._log.data[:size].tobytes()))
        done = int((counters[graph.WORK] - before) * _WORK_UNIT)
        nodes, repeated = self._counters[NODES:].tolist()
        return event, {"nodes": nodes, "repeated": repeated, "work": done, "boxes": done}

    def _need(self, cutoff: int) -> int:
        """The flow that proves this cost."""
        return min(max(-((self.cube.space.system.certain - cutoff) >> self.cube.shift), 0), 2**61)

    @property
    def spent(self) -> bool:
        """Whether its piece of the proof is full."""
        return bool(self._log.size[0] >= self._log.full or self._handed >= _MOST_HANDED)

    def give(self) -> Box | None:
        """Take the largest box that is not begun off the stack."""
        for depth, frame in enumerate(self._frames[: self._counters[DEPTH] + 1]):
            if frame[NEXT] < frame[END]:
                frame[END] -= 1
                self._handed += 1
                ends, j = self._boxes[depth].tolist(), frame[AXIS]
                if depth:
                    ends[1 - frame[END]][j] = middle(ends[0][j], ends[1][j])
                return Box(self.cube, *map(tuple, ends))
        return None

    def dissolve(self) -> list[Box]:
        """End the search, and return what is left of it, the largest box first."""
        rest = list(iter(self.give, None))
        self.advance(cutoff=0, work=0)  # which writes the piece of the proof
        return rest

    def stuck(self) -> Box:
        """After STUCK: the box that the kernel left out."""
        return self._box(self._counters[DEPTH] + 1)

    def settle(self, cutoff: int) -> Cone | None:
        """After STUCK: a cone to search in the place of that box, unless the cutoff now prunes it.

        Ties stall the search along whole lines and planes. So the cone is around a larger box
        each time, until the search gets on again.
        """
        depth = int(self._counters[DEPTH]) + 1
        if self._frames[depth, VALUE] >= self._need(cutoff):
            self._note(self._log.size[0], LEAF)
            return None
        depth = max(depth - self._frames[depth, STALLED] // 4 - self._retreat, 1)
        self._counters[DEPTH] = depth - 1
        self._retreat, self._handed = self._retreat + 1, self._handed + 1
        self._note(self._frames[depth, MARK], CONE)
        return self._box(depth).cone()

    def _box(self, depth: int) -> Box:
        return Box(self.cube, *map(tuple, self._boxes[depth].tolist()))

    def _note(self, position: int, kind: int) -> None:
        """End the log with a node of this kind."""
        if self._write:
            self._log.data[position], self._log.size[0] = kind, position + 1


def _new_graph(cube: Cube) -> graph.Graph:
    rows, lefts, (left_blocks, right_blocks) = len(cube.points), cube.lefts, cube.blocks
    box = np.zeros((graph.BOX_LINES, cube.d), np.float32)
    box[graph.SPREAD] = cube.basis.spreads
    counters = np.zeros(graph.COUNTERS, np.int64)
    counters[graph.SORTED_AT] = -(2**60)
    return graph.Graph(
        points=cube.points,
        left_blocks=left_blocks,
        right_blocks=aligned(right_blocks),
        box=box,
        axes=np.zeros((2, cube.d), np.int64),
        left_scores=aligned(np.zeros(len(left_blocks) * BLOCK)),
        right_scores=aligned(np.zeros(len(right_blocks) * BLOCK)),
        tops=np.full(len(right_blocks) + 1, -np.inf, np.float32),
        left_order=_indices(lefts),
        right_rows=np.arange(lefts, rows, dtype=np.int32),
        places=_indices(rows),
        lists=np.zeros(4 * lefts, np.int64),
        edges=np.empty(max(min(lefts * len(right_blocks), _EDGES), len(right_blocks)), np.int64),
        scratch=_indices(3 * (rows + graph.BUCKETS + 1)).reshape(3, -1),
        counters=counters,
    )


def _new_flow(cube: Cube) -> flow.Flow:
    rows, blocks = len(cube.points), len(cube.blocks[1])
    cells = np.empty(2 * rows + flow.ARC * _TRAIL * rows, np.int64)
    cells[:rows], cells[rows : 2 * rows] = cube.weights, 0
    free, seen, dead = np.zeros((3, blocks), np.int64)
    return flow.Flow(
        cells=cells,
        trail=np.empty(2 * _TRAIL * rows, np.int64),
        sizes=np.zeros(2, np.int64),
        free=free,
        seen=seen,
        dead=dead,
        queue=_indices(rows),
        came_from=_indices(2 * rows),
        reached=_indices(rows + 1),
    )


def _indices(count: int) -> Array:
    return np.zeros(count, np.int32)
