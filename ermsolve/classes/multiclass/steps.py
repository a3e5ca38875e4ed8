"""The steps of the searches for several labels."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from ermsolve.classes.halfspace.linear.limits import fits_a_tree
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.schedule import Portfolio
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.convex.separate import decide
from ermsolve.classes.halfspace.search.cover import tree as cover
from ermsolve.classes.multiclass.exchange import exchange
from ermsolve.classes.multiclass.kesler import (
    MAX_ENTRIES,
    Kesler,
    as_binary,
    entries,
    kesler,
    minority_weight,
)
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.classes.multiclass.smooth import Softmax
from ermsolve.classes.multiclass.walk import GroupSearcher
from ermsolve.core.conflict import Conflict
from ermsolve.core.result import Claim
from ermsolve.engine.driver import Driver
from ermsolve.engine.loading import load_together
from ermsolve.engine.schedule import Schedule, Step
from ermsolve.runtime.run import Run, brief, in_time

_ENTRY = 1.5e-7  # seconds to build an entry of the construction
_SMALL = 200_000  # entries of a construction that is always built
_WIDEST = 200  # columns; in more, a walk gains less than more starts of the smooth fit
EFFORT_PER_SECOND = 400  # of the local search, roughly


class _Cover(cover.CoverTree):
    system_of = staticmethod(kesler)


class Steps(Schedule):
    heuristics = "softmax", "lp", "local", "exchange"

    def __init__(self, plan: Sequence[Step], driver: Driver, heuristic: bool = True) -> None:
        incumbent = driver.incumbent
        super().__init__(driver, incumbent.run.part(until=lambda: incumbent.closed), heuristic)
        self.conflict: Conflict | None = None
        self._plan = plan
        incumbent.prove(minority_weight(self.problem))

    def steps(self) -> Sequence[Step]:
        return self._plan

    def softmax(self, _: Step, run: Run) -> None:
        if fit := in_time(run, lambda: Softmax(self.problem)):
            self.incumbent.offer(fit.best(run.part(run.remaining / 4)))

    def lp(self, step: Step, _: Run) -> None:
        if system := self._system:
            found = decide(system, self.incumbent, self.run.part(step.clock))
            self.conflict = found and system.conflict(found)

    def local(self, step: Step, run: Run) -> None:
        turns = sum(earlier.method == "local" for earlier in self.taken)
        run, work = replace(run, seed=run.seed + turns), step.work
        if (system := self._system) and system.A.shape[1] <= _WIDEST:
            load_together(self.incumbent.run, local.load)
            local.search(system, self.incumbent, run, work * EFFORT_PER_SECOND, GroupSearcher)
        elif fit := in_time(run, lambda: Softmax(self.problem)):
            rng, each = np.random.default_rng(run.seed), 0.02 + fit.data.A.size * fit.k * 1e-7
            while work > 0 and not run.over:
                self.incumbent.offer(fit.best(run, rng))
                work -= each

    def exchange(self, _: Step, run: Run) -> None:
        if (system := self._system) and fits_a_tree(system, self.run):
            load_together(self.incumbent.run, cover.load)
            exchange(system, self.incumbent, run)

    def cover(self, step: Step, run: Run) -> None:
        if (system := self._system) and fits_a_tree(system, self.run):
            load_together(self.incumbent.run, cover.load)
            step.advance(self.driver.search(_Cover(self.problem, run.seed, system)), run)

    def pairs(self, _: Step, run: Run) -> None:
        """The rows of two labels cost at least the optimum of halfspaces on them.

        A permutation pairs each label with two others, so its pairs count a mistake at most twice.
        """
        with self.run.off_the_clock():
            from scipy.optimize import linear_sum_assignment
        problem, k = self.problem, len(self.problem.labels)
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
        part = as_binary(self.problem, self.problem.places == b).take(rows)
        # With a clock and a history of its own, since its losses are not those of the problem.
        own = replace(run.aside(), time_limit=run.remaining, started=Run().started, pauses=[])
        claim = Portfolio().claim(part, own)
        run.pauses.extend(own.pauses)
        rule = claim.hypothesis
        assert isinstance(rule, Halfspace)
        zeros, k = (Fraction(0),) * len(rule.weights), len(self.problem.labels)
        parts = [Halfspace(zeros, -Fraction(c != a)) for c in range(k)]
        self.incumbent.offer(LinearMachine.of([*parts[:b], rule, *parts[b + 1 :]]))
        return int(claim.lower_bound / part.unit), claim.stop == "finished"

    def claim(self) -> Claim:
        """Follow the steps, and say what they found."""
        self.follow()
        incumbent = self.incumbent
        claim = incumbent.claim(**self.details)
        # A conflict that gives the whole bound lets `verify` check it.
        enough = self.conflict and self.conflict.bound(self.problem) >= claim.lower_bound
        rule = self.problem.hypotheses.tidied(self.problem, incumbent.hypothesis, incumbent.run)
        stop = incumbent.run.stop(incumbent.closed)
        return replace(
            claim, hypothesis=rule, conflict=self.conflict if enough else None, stop=stop
        )

    @cached_property
    def _system(self) -> Kesler | None:
        size, run = entries(self.problem), self.incumbent.run
        fits = size <= _SMALL or (size <= MAX_ENTRIES and brief(size * _ENTRY, run))
        return in_time(run, lambda: kesler(self.problem)) if fits else None
