"""One pass over all cones, on threads: it proves a target, or finds something that costs less."""

import math
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

from ermsolve.proofs.format import OPEN, SPLIT
from ermsolve.runtime.run import Run
from ermsolve.search.cones import kernel, record
from ermsolve.search.cones.cone import Columns, Cone, flipped, reduced, split
from ermsolve.search.cones.journal import Journal, Spans
from ermsolve.search.cones.roots import Roots, packed
from ermsolve.search.cones.settle import settle
from ermsolve.search.cones.walker import Walker

Serve: TypeAlias = Callable[["Sweep", Run], bool]  # False leaves the work to threads

_SLICE = 2_000_000  # work between looks at the clock: a few milliseconds
_SETUP, _EXACT_NODE = 100_000, 10_000  # what the steps in Python cost, in the kernel's work


class Sweep:
    """A pass that can be paused. Its cones cover the class; each ends up pruned or still open."""

    def __init__(
        self, roots: Roots, journal: Journal, target: int, only: list[Cone] | None = None
    ) -> None:
        self.incumbent, self.target = journal.incumbent, target
        self.counts: Counter[str] = Counter()
        self.roots, self.journal = roots, journal
        self._taken: tuple[Columns, int] = (), 0  # how far the roots have been handed out
        self._fresh = roots.after(*self._taken) if only is None else iter(())
        self.open = only or []
        self.spans: Spans = []
        self._paused: list[Walker] = []
        self._busy = self._idle = 0
        self.finished = self._failed = False
        self._turn = threading.Condition()

    def advance(self, run: Run, work: float = math.inf, serve: Serve | None = None) -> bool:
        """Go on until the pass ends (True), the run is over or this much more work is done.

        It also returns when a checkpoint is due. `serve` does the work in the place of threads.
        """
        limit = self.counts["work"] + work
        run = run.part(
            until=lambda: self._failed or self.incumbent.closed or self.counts["work"] >= limit
        )
        if not (serve and serve(self, run)):
            self._serve_on_threads(run)
        if self.finished:
            self.incumbent.prove(bound := min(self.target, self.incumbent.cost))
            if bound == self.incumbent.bound:
                self.journal.proven = self.spans
        return self.finished

    def dissolved(self) -> list[Cone]:
        """All the cones that are begun and still open. The pass must be paused."""
        while self._paused:
            self.open += self._paused.pop().dissolve()
        return self.open

    def deal(self, hands: int, least: int) -> list[Cone]:
        """Take one of so many like shares of the open cones, with roots to make each `least`."""
        self.dissolved()
        while len(self.open) < hands * least and (root := self._next_root()):
            self.open.append(root)
        share = self.open[::hands]
        del self.open[::hands]
        return share

    def state(self) -> dict[str, Any]:
        """All that `restore` needs, in JSON values."""
        last = [self.roots.space(self._taken[0])] if self._taken[1] else []
        cones = packed(self.dissolved(), also=last)
        counts, taken = dict(self.counts), self._taken
        return cones | {
            "target": self._cutoff(0),  # all that was pruned costs this much
            "counts": counts,
            "taken": taken,
            "spans": self.spans,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.target, self.spans = state["target"], state["spans"]
        self.counts, self.open = Counter(state["counts"]), self.roots.unpacked(state)
        self._taken = tuple(state["taken"][0]), state["taken"][1]
        self._fresh = self.roots.after(*self._taken)

    def _serve_on_threads(self, run: Run) -> None:
        with ThreadPoolExecutor(run.threads) as pool:
            others = [pool.submit(self._serve, run) for _ in range(run.threads - 1)]
            self._serve(run)
            for other in others:
                other.result()

    def _serve(self, run: Run) -> None:
        try:
            while task := self._take(run):
                if walker := task if isinstance(task, Walker) else self._begin(task, run):
                    self._walk(walker, run)
                with self._turn:
                    self._busy -= 1
                    self._turn.notify_all()
                if self.journal.due():
                    return
        except BaseException:
            self._failed = True  # the task stays busy, so the pass can never count as finished
            raise

    def _take(self, run: Run) -> Cone | Walker | None:
        with self._turn:
            while not run.over:
                waiting = self.open or self._paused
                if task := waiting.pop() if waiting else self._next_root():
                    self._busy += 1
                    return task
                if not self._busy:
                    self.finished = True
                    break
                if self.journal.due():
                    break
                self._idle += 1
                self._turn.wait(0.05)
                self._idle -= 1
        return None

    def _next_root(self) -> Cone | None:
        if cone := next(self._fresh, None):
            last, taken = self._taken
            self._taken = cone.space.columns, taken * (cone.space.columns == last) + 1
        return cone

    def _put(self, cone: Cone) -> None:
        with self._turn:
            self.open.append(cone)
            self._turn.notify()

    def _count(self, **amounts: int) -> None:
        with self._turn:
            self.counts.update(amounts)

    def _cutoff(self, certain: int) -> int:
        return min(self.target, self.incumbent.cost) - certain

    def _begin(self, cone: Cone, run: Run) -> Walker | None:
        """A walker for the cone, or None after working on it exactly."""
        self._count(work=_SETUP + 20 * cone.space.lines.size, cones=1)
        write = partial(self.journal.append, self.spans) if self.journal.recording else None
        if cone.space.lines.size:
            walker = Walker(cone, self.incumbent, write)
            if not walker.hopeless:
                return walker
        trees = bytearray()
        for flip in cone.flips:
            part = Cone(cone.space, flipped(cone.generators, flip), history=cone.history)
            trees += self._settle(part, run)
        if write:
            write(record.piece(cone.space, cone.generators, cone.flips.start, bytes(trees)))
        return None

    def _settle(self, cone: Cone, run: Run) -> bytes:
        """Search in integers, and return the tree. A pause leaves the rest as open cones."""
        certain, tree, rest = cone.space.system.certain, bytearray(), [cone.generators]

        def note(kind: int, *numbers: int) -> None:
            tree.extend(record.encoded(kind, *numbers))
            generators = rest.pop()
            if kind == SPLIT:
                u, v, p, _, q, _ = numbers
                rest.extend(reversed(split(generators, u, v, p, q)))

        for cell in settle(cone, lambda: self._cutoff(certain), note):
            self._count(work=_EXACT_NODE, nodes=1, exact=1)
            if cell:
                self.incumbent.offer(cell[1])
                with self._turn:
                    self.target = min(self.target, certain + cell[0])
            elif tree and (run.over or self.journal.due()):
                break
        for generators in rest:
            self._put(Cone(cone.space, reduced(generators), history=cone.history))
        return bytes(tree) + record.encoded(OPEN) * len(rest)

    def _walk(self, walker: Walker, run: Run) -> None:
        certain = walker.space.system.certain
        hope, offer = self.incumbent.cost - certain, _SETUP + 2 * self.incumbent.X.size
        while not run.over:
            hope = min(hope, self.incumbent.cost - certain)
            event, nodes, work = walker.advance(self._cutoff(certain), hope, _SLICE)
            self._count(nodes=nodes, work=work + offer * (event > kernel.PAUSED))
            if event == kernel.DONE:
                return
            if event == kernel.STUCK:
                stuck = walker.stuck()
                self.incumbent.offer(stuck.centre())
                if walker.cost < self._cutoff(certain):
                    for part in walker.hand_back(stuck):
                        self._put(part)
            elif event == kernel.CANDIDATE:
                # Rounding can flatter a candidate; the next one has to look better still.
                hope = walker.cost
                self.incumbent.offer(walker.candidate())
            elif self._idle and not self.open and (cone := walker.give()):
                self._put(cone)
            if walker.spent:
                for part in walker.dissolve():
                    self._put(part)
                return
            if self.journal.due():
                break
        with self._turn:
            self._paused.append(walker)
