"""Good scores early: a beam search over sets with real coefficients, and swaps of one question."""

from collections.abc import Generator, Iterator
from itertools import count
from typing import TypeAlias

import numpy as np

from ermsolve.classes.risk.search.fit import TOTAL
from ermsolve.classes.risk.search.tree import SLICE, Chosen, RiskTree
from ermsolve.classes.risk.search.triples import Triples
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

Fitted: TypeAlias = tuple[float, tuple[int, ...]]  # a loss with real coefficients, and its set

_CALL = 40_000  # work of the interpreter around a kernel
_BRANCHES = 8  # sets that are kept of those that add to one
_FIRST_ROUND = 25  # times the work that is asked for, until that round is finished
_TABLE = 2**23  # the most cells times questions, which limits the size of sets on a long table
_GAIN = 1e-5 * TOTAL  # the least that counts as better, beside the precision of the fits


class Local:
    """Its steps are generators that yield their work, so that it can be paused anywhere."""

    def __init__(self, tree: RiskTree, incumbent: Incumbent) -> None:
        self._tree, self._design, self._incumbent = tree, tree.design, incumbent
        self._added: dict[tuple[int, ...], list[Fitted]] = {}
        self._scored: set[tuple[int, ...]] = set()
        self._steps, self._work = self._rounds(), 0
        self._width = 0  # of the last beam that is finished
        cells = _TABLE // len(self._design.rows.bits)
        fits = len(self._design.rows.label) <= cells
        self._items = tree.items if fits else min(tree.items, cells.bit_length() + 2)
        self._triples: dict[int, Triples] = {}

    def search(self, run: Run, work: float) -> None:
        start = self._work
        while self._work < start + work * (1 if self._width else _FIRST_ROUND):
            if run.over or self._incumbent.closed or (more := next(self._steps, None)) is None:
                break
            self._work += more
        self._tree.publish(self._incumbent)

    def _rounds(self) -> Iterator[int]:
        design = self._design
        # The strongest question of each required column.
        required = [np.flatnonzero(design.rows.column == c)[-1] for c in range(design.fewest)]
        for width in (4**power for power in count()):
            known, beam = len(self._added), [(TOTAL, tuple(sorted(map(int, required))))]
            bests = []
            while beam:
                bests.append(beam[:width])
                if width == 1 and len(beam[0][1]) % 4 == 3:  # should time run out on the way
                    yield from self._score(beam[0])
                grown: dict[tuple[int, ...], float] = {}
                for loss, chosen in beam[: width * (len(beam[0][1]) < self._items)]:
                    for less, larger in (yield from self._add(chosen)):
                        if less < loss - _GAIN:
                            grown[larger] = less
                beam = sorted((loss, chosen) for chosen, loss in grown.items())
            bests.sort(key=lambda own: own[0][0] + design.penalty(len(own[0][1])))
            for start in [*bests[0], *(own[0] for own in bests[1:3])]:
                yield from self._score(start)
                yield from self._score((yield from self._swapped(start)))
            self._width = width
            if len(self._added) == known:
                return

    def _swapped(self, best: Fitted) -> Generator[int, None, Fitted]:
        while True:
            loss, chosen = best
            for j in range(len(chosen)):
                best = min([best, *(yield from self._add(chosen[:j] + chosen[j + 1 :]))])
            if best[0] > loss - _GAIN:
                return best

    def _add(self, chosen: tuple[int, ...]) -> Generator[int, None, list[Fitted]]:
        """The best sets with one more question."""
        if chosen in self._added:
            yield 1000
            return self._added[chosen]
        design = self._design
        best: list[tuple[float, int]] = []
        fixed = [design.never] * (2 - len(chosen)) + list(chosen)
        order = np.append(np.delete(np.arange(design.count), list(chosen))[::-1], fixed[-2:])
        triples, last = self._workspace(len(fixed) + 1), len(order) - 1
        triples.start(fixed[:-2], order, (last, last - 1, 0))
        while triples.cursor[0] == last:
            limit = best[-1][0] if len(best) == _BRANCHES else TOTAL
            sets, losses, counts = triples.advance((last, last - 1), limit, SLICE)
            added = zip(losses.tolist(), sets[:, -1].tolist(), strict=True)
            best = sorted([*best, *added])[:_BRANCHES]
            yield counts["work"] + _CALL
        self._added[chosen] = [(loss, tuple(sorted((*chosen, j)))) for loss, j in best]
        return self._added[chosen]

    def _workspace(self, size: int) -> Triples:
        """Not the tree's, which is used while this is paused. Only one large one is kept."""
        if size not in self._triples:
            self._triples = {k: own for k, own in self._triples.items() if k < 8}
            self._triples[size] = Triples(self._design.rows, size)
        return self._triples[size]

    def _score(self, fitted: Fitted) -> Iterator[int]:
        """A few slices of the search over its points, which tries rounded ones first."""
        (_, chosen), ranking = fitted, self._tree.ranking
        pieces = [Chosen(list(chosen), ())] if chosen and chosen not in self._scored else []
        self._scored.add(chosen)
        for _ in range(2 + len(chosen) ** 2 // 25):
            if pieces:
                pieces, work, _ = self._tree.search_points(
                    pieces[0], lambda: ranking.limits(chosen)
                )
                self._tree.publish(self._incumbent)
                yield work
