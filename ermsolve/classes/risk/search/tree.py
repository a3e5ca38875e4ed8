"""The risk scores of a problem, as pieces for the driver."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.classes.card.questions import questions
from ermsolve.classes.risk.search.design import Design, entropies
from ermsolve.classes.risk.search.families import WIDEST, Families
from ermsolve.classes.risk.search.fit import TOTAL
from ermsolve.classes.risk.search.points import Points
from ermsolve.classes.risk.search.ranking import TIE, Limits, Ranking, Score
from ermsolve.classes.risk.search.triples import Triples
from ermsolve.core.fingerprints import digest
from ermsolve.core.problem import Problem
from ermsolve.engine.driver.tree import Tree, Turn
from ermsolve.engine.incumbent import Incumbent

T = TypeVar("T")

SLICE = 4_000_000  # work between looks at the clock
_WORTH = 3  # a family is fitted if it has more sets than this times its questions squared


class Sizes(NamedTuple):
    """The scores with so many distinct questions, or more."""

    size: int


class Family(NamedTuple):
    """The sets of `size` questions that add some of the `later` ones to the prefix."""

    size: int
    prefix: list[int]
    later: Any


class Branches(NamedTuple):
    """Those of a family whose last question in the `order` has a position from `low` on.

    With three questions to add, the listing has got as far as the `cursor`.
    """

    size: int
    prefix: list[int]
    order: Any
    low: int
    cursor: Sequence[int] = ()


class Chosen(NamedTuple):
    """The scores on these questions and their copies, or those that the `stack` has left."""

    chosen: list[int]
    stack: Any = None


Piece = Sizes | Family | Branches | Chosen
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Sizes, Family, Branches, Chosen)}


class RiskTree(Tree[Piece]):
    """It prunes by its `ranking`, which also holds alternatives and prefers the simpler of ties."""

    name = "risk"

    def __init__(self, problem: Problem, ranked: int = 1, design: Design | None = None) -> None:
        self.problem, self.design = problem, design or Design(problem, questions(problem))
        self.ranking, self._local = Ranking(ranked), threading.local()
        self.items = min(self.design.items, self.design.count)
        self.floor = 0.0  # no score has a lower loss
        self.begun = 0  # the largest size that was taken up here
        if not self.design.fewest:
            rows = self.design.rows
            loss = entropies(*np.bincount(rows.label, rows.weight, 2))
            self.ranking.add(Score(float(loss), (), ()))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return RiskTree, (self.problem, self.ranking.length)

    def root(self) -> Piece:
        return Sizes(max(self.design.fewest, 1))

    def bound(self, piece: Piece) -> int:
        """Below every cutoff, so that a closed gap does not end the search for ties."""
        return -1

    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        rest: Sequence[Piece]
        if isinstance(piece, Chosen):
            rest = self._search_points(piece, turn)
        elif piece.size > self.items or self._limit(turn, piece.size) <= self.floor:
            rest = []
        elif isinstance(piece, Sizes):
            rest = [Sizes(piece.size + 1), Family(piece.size, [], np.arange(self.design.count))]
        elif isinstance(piece, Family):
            rest = self._split(piece, turn)
        else:
            rest = self._list(piece, turn) if piece.cursor else _halves(piece)
        self.publish(turn.incumbent)
        # Should the incumbent be worse: pruning and the fit of points each leave up to a TIE open.
        for best in self.ranking.scores[:1]:
            turn.settle_for(self.design.cost(max(best.value - 2 * TIE, 0)))
        return list(rest)

    def publish(self, incumbent: Incumbent) -> None:
        """Offer the best score if it is clearly better, since that takes a pass over the table."""
        for best in self.ranking.scores[:1]:
            if best.value < self.design.value(incumbent.cost) - 2 * TIE:
                incumbent.offer(self.design.score(best.chosen, best.points))

    def to_json(self, pieces: list[Piece]) -> dict[str, Any]:
        def plain(part: Any) -> Any:
            return part.tolist() if isinstance(part, np.ndarray) else part

        listed = [[type(piece).__name__, *map(plain, piece)] for piece in pieces]
        ranking = {"ranked": self.ranking.length, "scores": self.ranking.scores}
        return {"questions": digest(self.design.copies), "pieces": listed} | ranking

    def from_json(self, data: dict[str, Any]) -> list[Piece]:
        if data["questions"] != digest(self.design.copies):
            raise InputError(
                "the search began on other questions than this machine works out; "
                "use the same version of ermsolve, or start afresh"
            )
        if data["ranked"] != self.ranking.length:
            raise InputError(
                f"the search began with --alternatives {data['ranked']}; use that, or start afresh"
            )
        for score in data["scores"]:
            self.ranking.add(Score(*score))
        return [_KINDS[kind](*parts) for kind, *parts in data["pieces"]]

    def workspace(self, kind: Callable[..., T], *arguments: int) -> T:
        """This thread's own."""
        spaces, key = vars(self._local), f"{kind.__name__}{arguments}"
        if key not in spaces:
            spaces[key] = kind(self.design.rows, *arguments)
        return spaces[key]  # type: ignore[no-any-return]

    def _limits(self, turn: Turn, chosen: Sequence[int] | None = None) -> Limits:
        """Those of the ranking, unless this pass only proves a lower target."""
        cutoff, scores = turn.cutoff, self.ranking.scores
        if cutoff < turn.incumbent.cutoff:
            target = self.design.value(cutoff)
            if not scores or target < scores[0].value - 2 * TIE:
                return Limits(target)
        return self.ranking.limits(chosen)

    def _limit(self, turn: Turn, size: int) -> float:
        """Sets of this size are wanted if their loss may be less."""
        return min(self._limits(turn).of_size(size) - self.design.penalty(size), TOTAL)

    def _split(self, family: Family, turn: Turn) -> list[Piece]:
        size, prefix, more = family.size, family.prefix, family.size - len(family.prefix)
        order = self.design.allowed_after(prefix, np.array(family.later, np.int64), more)
        if len(order) < more:
            return []
        self.begun, tail, width = max(self.begun, size), 0, min(len(order), WIDEST)
        if math.comb(len(order), more) > _WORTH * width**2:
            families = self.workspace(Families)
            order[:width], tail, _ = families.split(
                prefix, order[:width], self._limit(turn, size), lambda: turn.run.over
            )
            turn.count(families=1, work=families.work)
        if more < 3:  # questions that no row affirms stand in for the others
            order = np.append(order, [self.design.never] * (3 - more))
            tail = len(order) - (tail < len(order) - 3 + more)
        last, low = len(order) - 1, max(tail, more - 1)
        cursor = (last, last - 1, 0) if more <= 3 else ()
        return [Branches(size, prefix, order, low, cursor)] * (low <= last)

    def _list(self, piece: Branches, turn: Turn) -> list[Piece]:
        size, order, low = piece.size, np.array(piece.order, np.int64), piece.low
        triples = self.workspace(Triples, max(size, 3))
        triples.start(piece.prefix, order, piece.cursor)
        while True:
            end = low, low - 1 if size == 1 else 1
            sets, losses, counts = triples.advance(end, self._limit(turn, size), SLICE)
            turn.count(sets=len(sets), **counts)
            c, *_ = cursor = triples.cursor
            if len(sets) or c < low or turn.over or turn.wanted:
                break
        rest: list[Piece] = []
        if (middle := (low + 2 * c) // 3) > low:  # so that there is work to share
            rest, low = [piece._replace(cursor=(middle - 1, middle - 2, 0))], middle
        rest += [piece._replace(low=low, cursor=cursor)] * (c >= low)
        return rest + [Chosen(own[-size:]) for own in sets[np.argsort(-losses)].tolist()]

    def _search_points(self, piece: Chosen, turn: Turn) -> list[Piece]:
        rest, work, unsettled = self.search_points(piece, lambda: self._limits(turn, piece.chosen))
        turn.count(work=work)
        if unsettled < math.inf:
            turn.settle_for(self.design.cost(unsettled))
        return [*rest]

    def search_points(
        self, piece: Chosen, wanted: Callable[[], Limits]
    ) -> tuple[list[Chosen], int, float]:
        """One slice. Returns what is left, the work, and a bound for points whose fit failed."""
        design = self.design
        points = self.workspace(Points, design.items, design.most_points)
        size, penalty = len(piece.chosen), design.penalty(len(piece.chosen))
        if piece.stack is None:
            sets = [Chosen(own, ()) for own in design.with_copies(piece.chosen)]
            return sets[::-1], 1000, math.inf
        if (limit := wanted().of_size(size) - penalty) <= self.floor:
            return [], 1000, math.inf
        chosen, stack, work, unsettled = piece.chosen, np.array(piece.stack), 0, math.inf
        if not len(stack):
            chosen, stack, work = points.relax(chosen, limit)
        if len(stack):
            points.start(chosen, stack)
        end = work + SLICE
        while len(stack) and work < end:
            limits = wanted()
            strict, tie = limits.strict - penalty, limits.tie - penalty
            found, loss, bound, more = points.advance(
                strict, tie, limits.fewest_points(size), SLICE
            )
            stack, work = points.stack, work + more + 4000
            if found:
                self.ranking.add(Score(loss + penalty, chosen, found))
                if bound < loss - TIE:
                    unsettled = min(unsettled, bound + penalty)
        return [Chosen(chosen, stack.copy())] * bool(len(stack)), work, unsettled


def _halves(piece: Branches) -> list[Piece]:
    """Pieces of doubling length, and the family of the last and strongest question."""
    size, prefix, order, low, _ = piece
    rest: list[Piece] = []
    while len(order) - low > 1:
        middle = (low + len(order)) // 2
        rest.append(Branches(size, prefix, order[:middle], low))
        low = middle
    return [*rest, Family(size, [*prefix, int(order[-1])], order[:-1])]
