"""The steps of the searches for several labels."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np

from ermsolve.classes.halfspace.linear.limits import brief, fits_a_tree, in_time
from ermsolve.classes.halfspace.proofs.conflict import Conflict
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.convex.separate import decide
from ermsolve.classes.halfspace.search.cover import tree as cover
from ermsolve.classes.halfspace.solvers import auto
from ermsolve.classes.halfspace.tidy import tidy_machine
from ermsolve.classes.multiclass.exchange import exchange
from ermsolve.classes.multiclass.kesler import (
    MOST_ENTRIES,
    Kesler,
    entries,
    kesler,
    outvoted,
    sided,
)
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.classes.multiclass.smooth import Softmax
from ermsolve.classes.multiclass.walk import GroupSearcher
from ermsolve.core.result import Claim
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.loading import load_together
from ermsolve.runtime.run import Progress, Run

_ENTRY = 1.5e-7  # seconds to build an entry of the construction
_SMALL = 200_000  # entries of a construction that is always built
_WIDEST = 200  # columns; in more, a walk gains less than more starts of the smooth fit
EFFORT_PER_SECOND = 400  # of the local search, roughly


class Steps:
    """They share an incumbent, and do nothing once its gap is closed or its run is over."""

    def __init__(self, incumbent: Incumbent, driver: Driver | None = None) -> None:
        self.incumbent, self.driver, self.problem = incumbent, driver, incumbent.problem
        self.run = incumbent.run.part(until=lambda: incumbent.closed)
        self.conflict: Conflict | None = None
        self._methods: list[str] = []
        self._decisive, self._bound, self._walks = "presolve", outvoted(self.problem), 0
        self._built: list[Kesler | None] = []
        incumbent.prove(self._bound)

    def fit(self) -> None:
        if self._begin("softmax") and (fit := in_time(self.run, lambda: Softmax(self.problem))):
            self.incumbent.offer(fit.best(self.run.part(self.run.remaining / 4)))

    def separate(self, clock: float) -> None:
        if self._begin("lp") and (system := self._system()):
            found = decide(system, self.incumbent, self.run.part(clock))
            self.conflict = found and system.conflict(found)

    def walk(self, work: float, clock: float = math.inf) -> None:
        """`work` is in seconds on one core."""
        if not (work and self._begin("local")):
            return
        self._walks += 1
        run = replace(self.run.part(clock), seed=self.run.seed + self._walks)
        if (system := self._system()) and system.A.shape[1] <= _WIDEST:
            load_together(self.incumbent.run, local.load)
            local.search(system, self.incumbent, run, work * EFFORT_PER_SECOND, GroupSearcher)
        elif fit := in_time(run, lambda: Softmax(self.problem)):
            rng, each = np.random.default_rng(run.seed), 0.02 + fit.data.A.size * fit.k * 1e-7
            while work > 0 and not run.over:
                self.incumbent.offer(fit.best(run, rng))
                work -= each

    def exchange(self, clock: float) -> None:
        if self._begin("local") and (system := self._system()) and fits_a_tree(system, self.run):
            load_together(self.incumbent.run, cover.load)
            exchange(system, self.incumbent, self.run.part(clock))

    def cover(self, work: float = math.inf, clock: float = math.inf) -> None:
        assert self.driver
        if self._begin("cover") and (system := self._system()) and fits_a_tree(system, self.run):
            load_together(self.incumbent.run, cover.load)
            search = self.driver.search(cover.CoverTree(self.problem, self.run.seed, system))
            search.attempt(self.run.part(clock), work)

    def pairs(self, clock: float) -> None:
        """The rows of two labels cost at least the optimum of halfspaces on them.

        A permutation pairs each label with two others, so its pairs count a mistake at most twice.
        """
        if not self._begin("pairs"):
            return
        with self.run.off_the_clock():
            from scipy.optimize import linear_sum_assignment
        problem, k, run = self.problem, len(self.problem.labels), self.run.part(clock)
        bounds, places = np.zeros((k, k), object), np.where(problem.weights, problem.places, -1)
        waiting = list(combinations(np.unique(places[places >= 0]).tolist(), 2))
        # Most pairs take a moment, and leave their time to a second round.
        for share in (0.2, 1) if waiting[1:] else (1,):
            for left, (a, b) in reversed(list(enumerate(waiting, 1))):
                if run.over:
                    break
                seconds = run.remaining / left * share
                bound, closed = self._pair(a, b, (places == a) | (places == b), run.part(seconds))
                bounds[a, b] = bounds[b, a] = max(bounds[a, b], bound)
                best = linear_sum_assignment((bounds / (bounds.max() or 1)).astype(float), True)
                self.incumbent.prove((bounds[best].sum() + 1) // 2)
                if closed:
                    waiting.remove((a, b))

    def _pair(self, a: int, b: int, rows: Any, run: Run) -> tuple[int, bool]:
        part = sided(self.problem, self.problem.places == b).take(rows)
        # With a clock and a history of its own, since its losses are not those of the problem.
        own = replace(run, time_limit=run.remaining, history=[Progress(0, None, 0)], pauses=[])
        claim = auto.Auto().claim(part, own := replace(own, started=Run().started))
        run.pauses.extend(own.pauses)
        rule = claim.hypothesis
        assert isinstance(rule, Halfspace)
        zeros, k = (Fraction(0),) * len(rule.weights), len(self.problem.labels)
        parts = [Halfspace(zeros, -Fraction(c != a)) for c in range(k)]
        self.incumbent.offer(LinearMachine.of([*parts[:b], rule, *parts[b + 1 :]]))
        return int(claim.lower_bound / part.unit), claim.stop == "finished"

    def claim(self, **details: Any) -> Claim:
        self._note_progress()
        incumbent = self.incumbent
        claim = incumbent.claim(method=self._decisive, methods=self._methods, **details)
        # A conflict that gives the whole bound lets `verify` check it.
        enough = self.conflict and self.conflict.bound(self.problem) >= claim.lower_bound
        rule = tidy_machine(self.problem, incumbent.hypothesis, incumbent.run)
        stop = incumbent.run.stop(incumbent.closed)
        return replace(
            claim, hypothesis=rule, conflict=self.conflict if enough else None, stop=stop
        )

    def _begin(self, method: str) -> bool:
        self._note_progress()
        if self.run.over:
            return False
        self._methods += [method] * (method not in self._methods)
        self._latest = method
        return True

    def _note_progress(self) -> None:
        bound = self.incumbent.bound
        if self._methods and (bound > self._bound or (self.incumbent.closed and not bound)):
            self._decisive, self._bound = self._latest, bound

    def _system(self) -> Kesler | None:
        if not self._built:
            size, run = entries(self.problem), self.incumbent.run
            fits = size <= _SMALL or (size <= MOST_ENTRIES and brief(size * _ENTRY, run))
            self._built.append(in_time(run, lambda: kesler(self.problem)) if fits else None)
        return self._built[0]
