"""The open pieces of one pass over a tree, which proves a target or finds something cheaper."""

import heapq
import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from ermsolve.engine.driver.tree import Tree
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, on_threads

_POLL = 0.02  # seconds between an idle thread's checks of the clock


class Frontier:
    """Each member of the class is in a piece that is open or taken, or costs at least the cutoff.

    It is also the `Turn` that the tree gets.
    """

    def __init__(
        self,
        tree: Tree[Any],
        incumbent: Incumbent,
        target: int,
        pieces: Iterable[Any],
        log: Callable[[bytes], None] | None = None,
    ) -> None:
        self.tree, self.incumbent, self.target, self.log = tree, incumbent, target, log
        self.run = incumbent.run
        self.counts: Counter[str] = Counter()
        self.pausing: Callable[[], bool] = bool
        self._open: list[tuple[int, int, Any]] = []  # the lowest bound first, and then the newest
        self._taken: list[int] = []  # the bounds of the pieces that are being worked on
        self._order, self._changed = itertools.count(), threading.Condition()
        self._idle, self._failed = 0, False
        for piece in pieces:
            self.give(piece)

    @property
    def cutoff(self) -> int:
        return min(self.target, self.incumbent.cutoff)

    @property
    def over(self) -> bool:
        return self.run.over or self.pausing()

    @property
    def waiting(self) -> int:
        return len(self._open)

    @property
    def wanted(self) -> bool:
        return bool(self._idle) and not self._open

    @property
    def bound(self) -> int:
        with self._changed:
            return min([self.cutoff, *self._taken, *(entry[0] for entry in self._open[:1])])

    @property
    def finished(self) -> bool:
        return self.bound >= self.cutoff

    def give(self, piece: Any) -> None:
        with self._changed:
            heapq.heappush(self._open, (self.tree.bound(piece), -next(self._order), piece))
            self._changed.notify()

    def count(self, **amounts: int) -> None:
        with self._changed:
            self.counts.update(amounts)

    def settle_for(self, cost: int) -> None:
        with self._changed:
            self.target = min(self.target, cost)

    def take(self) -> Any:
        """The next piece that may hold something cheaper, or None. It must be `returned`."""
        with self._changed:
            if not self._open or self._open[0][0] >= self.cutoff:
                return None
            bound, _, piece = heapq.heappop(self._open)
            self._taken.append(bound)
            return piece

    def returned(self, pieces: Iterable[Any], rest: Iterable[Any]) -> None:
        """Put what is left of some taken pieces in their place."""
        with self._changed:
            for piece in rest:
                self.give(piece)
            for piece in pieces:
                self._taken.remove(self.tree.bound(piece))
            self.incumbent.prove(self.bound)
            self._changed.notify_all()

    def unfolded(self) -> list[Any]:
        """The open pieces, as a tree can save them, the next one last. None may be taken."""
        entries, self._open = sorted(self._open, reverse=True), []
        pieces = [part for *_, piece in entries for part in self.tree.unfolded(piece)]
        pieces = [piece for piece in pieces if self.tree.bound(piece) < self.cutoff]
        for piece in pieces:
            self.give(piece)
        return pieces

    def advance(self, run: Run) -> None:
        """Work on threads until the pass is finished, the run is over, or it is `pausing`."""
        self.run = run.part(until=lambda: self._failed)
        on_threads(self._serve, run.threads)

    def _serve(self, _: int) -> None:
        try:
            while (piece := self._wait()) is not None:
                self.returned([piece], self.tree.work(piece, self))
                if self.pausing():
                    return
        except BaseException:
            self._failed = True  # the piece stays taken, so the pass can never count as finished
            raise

    def _wait(self) -> Any:
        with self._changed:
            while not self.run.over:
                if (piece := self.take()) is not None:
                    return piece
                if self.finished or self.pausing():
                    break
                self._idle += 1
                self._changed.wait(_POLL)
                self._idle -= 1
        return None
