"""Good halfspaces fast, with no bound: annealing from many smoothed starts.

Work is counted in nominal microseconds, estimated from shapes alone, so that a run repeats.
"""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.linear.presolve import System
from ermsolve.classes.halfspace.search.descent import descend
from ermsolve.classes.halfspace.search.local.annealing import Moves, anneal
from ermsolve.classes.halfspace.search.local.arrangement import SAMPLE, Arrangement
from ermsolve.classes.halfspace.search.local.smooth import logistic, sharpen, unit
from ermsolve.engine.compiled import announced
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, in_time, on_threads

LARGEST_TURN = 22_000  # the work of an effort of 1 on large data
_WORTH_THREADS = 50  # less effort is over too soon to share
_LONGEST_SLICE = 50_000  # the most work between two checks of the clock
_MANY = 40  # rows per column from which smoothing helps more than a short walk
_NARROWEST = 1e-6  # a band of tied rows has no width, and a walk still needs room
_WIDEST = 500  # with more columns, one Newton step or factorisation can overrun the time limit


def load() -> None:
    """Compile the kernel, or fetch it from the cache."""
    with announced():
        anneal(
            np.eye(2), np.ones(2), np.eye(2)[0], 1, 1.0, Moves(1.0, 0, 1), np.random.default_rng(0)
        )


def search(
    system: System,
    incumbent: Incumbent,
    run: Run,
    effort: float = 1.0,
    kind: "type[Searcher] | None" = None,
) -> None:
    """Offer better hypotheses until the effort is spent, the run is over or the gap is closed.

    An effort of 1 is a quick start for an exact search, and `math.inf` runs until the time limit.
    """
    (m, n), kind = system.A.shape, kind or Searcher
    failed = threading.Event()
    run = run.part(until=lambda: incumbent.closed or failed.is_set())
    if not m or not n or run.over:
        return
    if n == 1:
        for sign in (1, -1):
            incumbent.offer(system.member([sign]))
        return
    work = effort * min(2000 + m * n / 20, LARGEST_TURN)
    if n > _WIDEST:
        descend(incumbent, run, work)
        return
    rng = np.random.default_rng(run.seed)
    if not (arrangement := in_time(run, lambda: kind.arrangement(system, run, rng))):
        return
    threads = run.threads if effort >= _WORTH_THREADS else 1
    budget = work / threads
    generators = rng.spawn(threads)

    def worker(k: int) -> None:
        try:
            kind(arrangement, incumbent, run, generators[k], budget).search()
        except BaseException:
            failed.set()
            raise

    on_threads(worker, threads)


class Searcher:
    """One thread's starts and walks. Threads share what they find through the incumbent.

    No one setting suits all data, so each start draws its own from ranges that cover most.
    """

    arrangement: Callable[[Any, Run, np.random.Generator], Arrangement] = Arrangement

    def __init__(
        self,
        planes: Arrangement,
        incumbent: Incumbent,
        run: Run,
        rng: np.random.Generator,
        budget: float,
    ) -> None:
        self.planes, self.incumbent, self.run, self.rng = planes, incumbent, run, rng
        self.m, self.n = planes.rows.shape
        self.budget, self.work = budget, 0.0
        self.next_offer = 0.0 if budget > _LONGEST_SLICE else math.inf
        self.best, self.cost = self._random_direction(), math.inf

    @property
    def done(self) -> bool:
        return self.work >= self.budget or self.run.over

    def search(self) -> None:
        rows, weights = self.planes.sample(SAMPLE, self.rng)
        v = self._smoothed(self._fitted(rows, weights), 0.2)
        self.work = 0.0  # so that even the least effort includes a walk
        self._anneal_from(
            v, Moves(temperature=0.35, pull=0.5 * (self.m < _MANY * self.n), window=20), 1
        )
        count = length = 1
        while not self.done:
            # Luby's sequence 1, 1, 2, 1, 1, 2, 4, ... gives each length an equal share of the work.
            count, length = (count + 1, 1) if count & -count == length else (count, 2 * length)
            pull = self._log_uniform(0.15, 1.5) if self.rng.random() < 0.6 else 0.0
            moves = Moves(self._log_uniform(0.12, 0.8), pull, int(self._log_uniform(8, 40)))
            self._anneal_from(self._start(), moves, 2 * length)
        self._offer()

    def _start(self) -> Floats:
        """The best point so far, one near it, or a fresh one."""
        hypothesis = self.incumbent.hypothesis
        if hypothesis and self.incumbent.cost < self.cost:
            found = in_time(self.run, lambda: self.planes.locate(hypothesis, self.rng))
            self.cost, self.best = self.incumbent.cost, self.best if found is None else found
            self.work += 300 + 50 * self.n
        choice = self.rng.random()
        if choice < 0.15:
            return self.best
        if choice < 0.45:
            noise = self._log_uniform(0.03, 1)
            v, width = unit(self.best + noise * self._random_direction()), noise / 5
        else:
            v, width = self._fresh(), self._log_uniform(0.02, 0.3)
        return self._smoothed(v, width) if self.m >= _MANY * self.n else v

    def _fresh(self) -> Floats:
        """A fit to a few rows with random weights."""
        n_signs = self.planes.n_signs
        rows, weights = self.planes.sample(int(self._log_uniform(1, 30) * self.n), self.rng)
        labels = self.planes.labels[rows[n_signs:] - n_signs]
        # Favouring one label frees the fit from calling every row the commoner one.
        reweighting = np.exp(self.rng.normal() * labels)
        weights[n_signs:] *= reweighting * self.rng.exponential(size=len(labels))
        return self._fitted(rows, weights)

    def _fitted(self, rows: NDArray[np.intp], weights: Floats) -> Floats:
        self.work += 150 + len(rows) * self.n**2 / 2000
        v = logistic(self.planes.rows.take(rows, axis=0), weights, self.run)
        return v if v.any() else self._random_direction()

    def _smoothed(self, v: Floats, width: float) -> Floats:
        """Sharpen on a sample, then on all the rows near the boundary."""
        rows, weights = self.planes.sample(SAMPLE, self.rng)
        v = self._sharpened(rows, weights, v, width, 10)
        if len(rows) < self.m:
            rows, reach = self.planes.band(v, max(SAMPLE // 2, int(self.m**0.75)))
            v = self._sharpened(rows, self.planes.weights[rows], v, max(reach, _NARROWEST) / 3, 7)
        return v

    def _sharpened(
        self, rows: NDArray[np.intp], weights: Floats, v: Floats, width: float, stages: int
    ) -> Floats:
        self.work += stages * (50 + len(rows) * (15 + self.n + self.n**2 / 50) / 1000)
        widths = width * 0.7 ** np.arange(stages)
        return sharpen(self.planes.rows.take(rows, axis=0), weights, v, widths, self.run)

    def _anneal_from(self, v: Floats, moves: Moves, patience: int) -> None:
        """Walk and cool, in slices, until `patience` of them in a row bring no gain."""
        v = self.planes.within_signs(v if v.any() else self._random_direction())
        typical = self.planes.weights[self.rng.integers(self.planes.n_signs, self.m)]
        # With many rows the barriers between minima are larger, so some walks take longer steps.
        stride = self._log_uniform(1, max(1, self.m / self.n / _MANY) ** 0.5)
        size = int((self._log_uniform(20, 150) * self.n + self.m**0.5) * stride**0.5)
        weights, window = self.planes.weights / typical, int(moves.window * stride)
        least, stalled = self._record(v), 0
        while stalled < patience and not self.done:
            temperature = moves.temperature * stride * (1 - 0.7 * stalled / patience)
            v, found = self._slice(weights, v, size, Moves(temperature, moves.pull, window))
            cost = self._record(found)
            least, stalled = (cost, 0) if cost < least else (least, stalled + 1)

    def _slice(self, weights: Floats, v: Floats, size: int, moves: Moves) -> tuple[Floats, Floats]:
        """A short walk, among the `size` rows nearest the boundary if that saves much."""
        rows, radius, steps = self.planes.rows, 2.0, 60 + 10 * self.n + self.n**2 // 4
        if 3 * size < self.m:
            band, reach = self.planes.band(v, size)
            rows, weights, moves = rows.take(band, axis=0), weights[band], moves._replace(pull=0.0)
            # A move of this length seldom carries a row from outside the band across the boundary.
            radius = max(reach * self.n**0.5 / 2, _NARROWEST)
        window = min(moves.window, len(rows))
        each = 0.3 + window / 30 + window**2 / 5000 + (len(rows) + self.n) * (self.n + 12) / 12_000
        overhead = 60 + self.m * (self.n + 6) / 2000
        steps = 1 + int(min(max(steps, overhead / each), _LONGEST_SLICE / each))
        self.work += overhead + steps * each
        last, best = anneal(rows, weights, v, steps, radius, moves, self.rng)
        return unit(last), unit(best)

    def _record(self, v: Floats) -> float:
        """The cost of v, which is kept if it is no worse than the best."""
        cost = self.planes.cost(v)
        if cost <= self.cost:
            self.best, self.cost = v, cost
        if self.work >= self.next_offer or cost <= self.incumbent.bound:
            self._offer()
        return cost

    def _offer(self) -> None:
        if self.cost < self.incumbent.cost:
            self.incumbent.offer(self.planes.hypothesis(self.best))
            self.cost = self.incumbent.cost  # the exact count overrides the estimate
            self.next_offer = self.work + 3000 + len(self.incumbent.problem.y) * self.n / 20

    def _random_direction(self) -> Floats:
        return unit(self.rng.standard_normal((self.n,)))

    def _log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()
