"""The search tree over integer weights: choices of features, and then boxes of weights."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.halfspace.search.integers.boxes import UNBOUNDED, Stack
from ermsolve.classes.halfspace.search.integers.merging import Rows, merged, refined
from ermsolve.classes.halfspace.search.integers.points import LARGEST, Points
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import WORK_PER_SECOND, Tree, Turn
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

_SLICE = int(WORK_PER_SECOND / 100)
_WIDEST = 256  # weights at a time. With more, no box is pruned before the stack fills the memory
_CALL, _POINT = 15_000, 20  # the work of merging, and more for each point


class _Choices(NamedTuple):
    """The choices of columns that start with `chosen`, and go on with none before `first`."""

    chosen: tuple[int, ...]
    first: int


class _Box(NamedTuple):
    chosen: tuple[int, ...]
    weights: Integers  # (2, k); the least and the greatest


Piece: TypeAlias = _Choices | _Box


def load() -> None:
    kind = Halfspaces(integer_weights=1, max_features=1)
    problem = Problem([[0, 1], [1, 0]], [0, 1], hypotheses=kind)
    with announced(), Driver(Incumbent(problem, Run())) as driver:
        driver.search(IntegerTree(problem)).attempt(Run())


class IntegerTree(Tree[Piece]):
    """Every choice has as many columns as the class allows, which are those of its `Points`.

    A vector with fewer belongs to the choice that fills it up with the earliest columns. So only
    the columns 0, 1, 2 and so on at the start of a choice may have the weight zero.
    """

    name = "integers"

    def __init__(self, problem: Problem) -> None:
        self.problem, self.points = problem, Points(problem)
        self.total = UNBOUNDED  # vectors whose sizes add up to more are left out

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return IntegerTree, (self.problem,)

    @property
    def searchable(self) -> bool:
        return self.points.most <= _WIDEST and (self.points.kind.integer_weights or 0) <= LARGEST

    @property
    def least_work(self) -> int:
        """What a pass takes even if it prunes every choice at once."""
        points = self.points
        return math.comb(len(points.columns), points.most) * (_CALL + _POINT * len(points.Z))

    def root(self) -> Piece:
        every = tuple(range(len(self.points.columns)))
        return self._whole(every) if self.points.most == len(every) else _Choices((), 0)

    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        assert self.searchable
        d, most = len(self.points.columns), self.points.most
        if not most:  # the constant rules are known from the start
            return []
        if isinstance(piece, _Box):
            return self._search(piece, self._groups(piece.chosen), turn)
        chosen, first = piece
        if len(chosen) < most - 1:
            both: list[Piece] = [_Choices(c, first + 1) for c in (chosen, (*chosen, first))]
            return both if d - first >= most - len(chosen) else []
        groups = self._groups(chosen)
        for last in range(first, d):
            finer = refined(groups, *self.points.ranked(last))
            rest = self._search(self._whole((*chosen, last)), finer, turn)
            if rest or turn.over or turn.wanted:
                return [_Choices(chosen, last + 1), *rest]
        return []

    def to_json(self, pieces: list[Piece]) -> list[Any]:
        return [[chosen, np.asarray(rest).tolist()] for chosen, rest in pieces]

    def from_json(self, data: list[Any]) -> list[Piece]:
        return [
            _Choices(tuple(chosen), rest)
            if isinstance(rest, int)
            else _Box(tuple(chosen), np.array(rest, np.int64))
            for chosen, rest in data
        ]

    def _whole(self, chosen: tuple[int, ...]) -> _Box:
        return _Box(chosen, self.points.ranges.take(chosen, axis=1))

    def _groups(self, chosen: tuple[int, ...]) -> NDArray[np.uint32]:
        if len(chosen) == len(self.points.columns):
            return np.arange(len(self.points.Z), dtype=np.uint32)
        groups = np.zeros(len(self.points.Z), np.uint32)
        for k in chosen:
            groups = refined(groups, *self.points.ranked(k))
        return groups

    def _search(self, box: _Box, groups: NDArray[np.uint32], turn: Turn) -> list[Piece]:
        points, chosen, cutoff = self.points, np.array(box.chosen), turn.cutoff
        costs, shift = points.int64_costs(cutoff)
        rows = Rows(*merged(points.Z, chosen, groups, costs, points.kind.bias))
        turn.count(work=_CALL + _POINT * len(groups))
        if int(rows.certain[0]) << shift >= cutoff:
            return []
        stack = Stack(
            rows,
            box.weights,
            bias=points.kind.bias,
            whole=points.whole,
            optional=sum(place == k for place, k in enumerate(box.chosen)),
            noise=points.noise[chosen],
        )
        settled = None  # the last vector whose every threshold was tried
        while True:
            nodes, work, bound = stack.advance(
                points.limits(turn.cutoff, shift), _SLICE, self.total
            )
            turn.count(nodes=nodes, work=work + _CALL)
            if bound >= 0 and (settled is None or (stack.vector != settled).any()):
                w = np.zeros(len(points.columns), np.int64)
                w[chosen] = stack.vector
                turn.count(work=10 * _CALL + 5 * _POINT * len(groups))
                for rule in points.rules(w, turn.cutoff):
                    turn.incumbent.offer(rule)
                    if bound << shift >= turn.cutoff:
                        break
                else:
                    settled = stack.vector
            if not stack or turn.over:
                rest = [w for w in stack.take() if settled is None or (w != settled).any()]
                return [_Box(box.chosen, weights) for weights in rest]
            if turn.wanted and bound < 0:
                turn.give(_Box(box.chosen, *stack.take(1)))
