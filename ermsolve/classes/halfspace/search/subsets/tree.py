"""The choices of features, most promising first. Those that survive screening go to `cones`."""

from functools import cached_property
from math import comb
from typing import Any, NamedTuple

from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.classes.halfspace.search.subsets.columns import SortedColumns
from ermsolve.classes.halfspace.search.subsets.screen import MOST_AXES, Screen
from ermsolve.core.problem import Problem
from ermsolve.engine.driver.tree import Turn

_BUDGET, _PER_ROW = 20_000_000, 1000  # work for one choice; beyond it, the full search is faster
_SLICE = 500_000  # work between checks of the clock and of idle threads


class _Span(NamedTuple):
    """The choices with these numbers. All of those among the best k features precede the rest."""

    start: int
    stop: int


class SubsetTree(ConeTree):
    """It writes no proof. `table` is that of the problem on all features, if it is known."""

    def __init__(self, problem: Problem, seed: int, table: SortedColumns | None = None) -> None:
        super().__init__(problem, seed)
        self.table = table or SortedColumns(presolve(problem), seed)
        self.given = [j for j in self.table.ranking if j in self._given]
        self.optional = [j for j in self.table.ranking if j not in self._given]
        self.picks = min(self._size - len(self._given), len(self.optional))
        self.choices = comb(len(self.optional), self.picks)

    def __reduce__(self) -> tuple[Any, ...]:
        return SubsetTree, (self.problem, self._seed)

    @cached_property
    def screened(self) -> bool:
        return len(self.given) + self.picks < MOST_AXES

    def root(self) -> Any:
        return _Span(0, self.choices)

    def work(self, piece: Any, turn: Turn) -> list[Any]:
        if not isinstance(piece, _Span):
            return super().work(piece, turn)
        counted, (number, stop) = piece.start, piece
        screen = Screen(self.table, turn.incumbent, len(self.given) + self.picks)
        budget = _BUDGET + _PER_ROW * len(self.table.system.rows)
        places, open_choice = _numbered(number, self.picks, len(self.optional)), []
        while number < stop:
            columns = self.given + [self.optional[place] for place in places]
            if not (
                self.screened
                and screen.prunes(columns, lambda: turn.cutoff, budget, lambda: turn.over)
            ):
                open_choice = [self._filled(columns)]
            number += 1
            if open_choice or number == stop or screen.work >= _SLICE:
                turn.count(nodes=screen.nodes, work=screen.work, choices=number - counted)
                screen.nodes, screen.work, counted = 0, 0, number
                if open_choice or turn.over or turn.wanted:
                    break
            _advance(places)
        middle = (number + stop) // 2 if turn.waiting < 64 else number
        spans = _Span(middle, stop), _Span(number, middle)
        return [*(span for span in spans if span.start < span.stop), *open_choice]

    def _filled(self, columns: list[int]) -> Any:
        """The piece for a choice, made up to its full size with features that cannot matter."""
        chosen = self._given | set(columns)
        idle = [j for j in range(self._d) if j not in chosen and j not in self.table.axis]
        return self.choice(tuple(sorted([*chosen, *idle][: self._size])))

    def to_json(self, pieces: list[Any]) -> dict[str, Any]:
        spans = [list(map(hex, piece)) for piece in pieces if isinstance(piece, _Span)]
        others = super().to_json([piece for piece in pieces if not isinstance(piece, _Span)])
        return others | {"numbers": spans, "ranking": self.optional}

    def from_json(self, data: dict[str, Any]) -> list[Any]:
        spans = [_Span(int(start, 16), int(stop, 16)) for start, stop in data.get("numbers", ())]
        if spans and data["ranking"] != self.optional:  # another release numbered the choices
            spans = [self.root()]
        return [*spans, *super().from_json(data)]


def _numbered(number: int, size: int, count: int) -> list[int]:
    """The combination with this colexicographic rank: `size` decreasing places below `count`."""
    places = []
    for left in range(size, 0, -1):
        while comb(count, left) > number:
            count -= 1
        places.append(count)
        number -= comb(count, left)
    return places


def _advance(places: list[int]) -> None:
    """Step to the next combination in that order."""
    for k in reversed(range(len(places))):
        if not k or places[k] + 1 < places[k - 1]:
            places[k] += 1
            return
        places[k] = len(places) - 1 - k
