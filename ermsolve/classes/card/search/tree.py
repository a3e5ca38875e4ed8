"""The cards of a task, as pieces for the driver."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.classes.card.search.boxes import Boxes
from ermsolve.classes.card.search.presolve import MOST_LISTED, Presolved
from ermsolve.classes.card.search.subsets import Ranges, SubsetSearch
from ermsolve.classes.card.search.task import task_of
from ermsolve.core.fingerprints import digest
from ermsolve.core.problem import Problem
from ermsolve.engine.driver.tree import Tree, Turn
from ermsolve.engine.vectors import Array

_SLICE = 4_000_000  # work between looks at the clock


class Piece(NamedTuple):
    """The cards of `size` items whose questions lie in `ranges`, or are the `chosen` ones.

    With neither, it has that size and all larger ones. A `box` confines the points.
    """

    size: int
    ranges: Ranges = ()
    chosen: Sequence[int] = ()
    box: Any = None


class _Cutoff(NamedTuple):
    """The cards that cost less than `cutoff`, or as much with less `complexity`."""

    cutoff: int
    complexity: tuple[int, int]
    item_weight: int

    def most(self, size: int, simpler: bool = True) -> int:
        """What the wrong rows of such a card may weigh."""
        ties = simpler and (size, size) < self.complexity
        return self.cutoff - (not ties) - self.item_weight * size


class CardTree(Tree[Piece]):
    """It also looks for cards that tie with the incumbent and are simpler.

    So a piece's bound is one less than its least cost, and a tie does not close it.
    """

    name = "cards"

    def __init__(self, problem: Problem, data: Presolved | None = None) -> None:
        self.problem, self.data = problem, data or Presolved(task_of(problem))
        self.items, self.begun = self.data.items, 0  # the largest size that was taken up here
        self._unavoidable, self._local = self.data.model.loss.unavoidable, threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return CardTree, (self.problem,)

    def root(self) -> Piece:
        return Piece(max(len(self.data.task.required), 1))

    def bound(self, piece: Piece) -> int:
        return self._unavoidable + self.problem.item_weight * piece.size - 1

    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        data, size = self.data, piece.size
        if size > self.items or self._cutoff(turn).most(size) < self._unavoidable:
            return []
        if piece.ranges:
            self.begun = max(self.begun, size)
            return self._list(piece, turn)
        if piece.chosen or piece.box is not None:
            box = None if piece.box is None else np.array(piece.box)
            return self._search(size, np.array([piece.chosen or self._all]), turn, box)
        if size > MOST_LISTED:
            if data.narrowed(self.items):
                turn.settle_for(self.bound(piece) + 1)
            return self._search(size, np.array([self._all]), turn)
        if size == 1:
            return [Piece(2), *self._search(1, np.array(self._all)[:, None], turn)]
        # Every thread gets a share of this size before any takes up the next.
        shares = np.linspace(0, 1, 2 * turn.run.threads) ** (1 / size)
        cuts = (data.stop - len(self._all) * shares).round().astype(int).tolist()
        later = [(data.first, data.stop)] * (size - 2)
        parts = (Piece(size, [(low, high), *later]) for high, low in pairwise(cuts) if low < high)
        return [Piece(size + 1), *parts]

    def to_json(self, pieces: list[Piece]) -> dict[str, Any]:
        return {"questions": self._questions, "pieces": pieces}

    def from_json(self, data: dict[str, Any]) -> list[Piece]:
        if data["questions"] != self._questions:
            raise InputError(
                "the search began on other questions than this machine works out; "
                "use the same version of ermsolve, or start afresh"
            )
        return [Piece(*piece) for piece in data["pieces"]]

    @property
    def _questions(self) -> str:
        """Pieces name questions by position, and a box's signs depend on which are complemented."""
        return digest([self.data.origin.tolist(), self.data.complemented.tolist()])

    @property
    def _all(self) -> range:
        return range(self.data.first, self.data.stop)

    def _cutoff(self, turn: Turn) -> _Cutoff:
        # In this order, another thread's better card can only make it too generous.
        cutoff, cost, complexity = turn.cutoff, turn.incumbent.cost, turn.incumbent.complexity
        return _Cutoff(cutoff, complexity if cutoff >= cost else (0, 0), self.problem.item_weight)

    def _kept(self, kind: Any, *arguments: Any) -> Any:
        """This thread's workspace of a kind, if it was made with these arguments."""
        spaces = vars(self._local)
        if spaces.get(kind.__name__, [None])[0] != arguments[1:]:
            spaces[kind.__name__] = arguments[1:], kind(*arguments)
        return spaces[kind.__name__][1]

    def _list(self, piece: Piece, turn: Turn) -> list[Piece]:
        size, model = piece.size, self.data.model
        search: SubsetSearch = self._kept(SubsetSearch, self.data.rows, size)
        search.start(piece.ranges)
        while True:
            limit = model.rounded_limit(self._cutoff(turn).most(size))
            sets, nodes, work = search.advance(limit, _SLICE)
            turn.count(nodes=nodes, work=work, sets=len(sets))
            boxes = self._search(size, sets, turn) if len(sets) else []
            if boxes or search.done or turn.over or turn.wanted:
                rest = search.rest()
                return [Piece(size, ranges) for ranges in _halved(rest[:1]) + rest[1:]] + boxes

    def _search(self, size: int, sets: Array, turn: Turn, box: Array | None = None) -> list[Piece]:
        wide, model = size > MOST_LISTED, self.data.model
        most = self.items if wide else size
        boxes: Boxes = self._kept(Boxes, self.data, sets.shape[1], size, most)
        boxes.start(sets, box)
        sizes = range(size, min(most, size + 64) + 1)
        while True:
            cutoff = self._cutoff(turn)
            limits = [[model.limits(cutoff.most(k, tie)) for tie in (False, True)] for k in sizes]
            points, nodes, work = boxes.advance(np.array(limits), cutoff.complexity, _SLICE)
            turn.count(nodes=nodes, boxes=nodes, work=work)
            if points:
                self.data.offer(points, turn.incumbent)
            if boxes.done or boxes.full or turn.over or (turn.wanted and work >= _SLICE):
                rest = boxes.rest()
                return [Piece(size, (), () if wide else chosen, box) for chosen, box in rest]


def _halved(pieces: list[Ranges]) -> list[Ranges]:
    """So that there is work to share, though a piece be the only one left."""
    for ranges in pieces:
        for depth, (low, high) in enumerate(ranges):
            if high - low > 1:
                middle = (low + high) // 2
                parts = (middle, high), (low, middle)
                return [[*ranges[:depth], part, *ranges[depth + 1 :]] for part in parts]
    return pieces
