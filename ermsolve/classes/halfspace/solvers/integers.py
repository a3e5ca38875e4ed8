"""What `auto` does for halfspaces with integer weights."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.linear.limits import in_time, too_large
from ermsolve.classes.halfspace.linear.presolve import merged
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.descent import descend, set_up
from ermsolve.classes.halfspace.search.integers import tree
from ermsolve.classes.halfspace.search.integers.neighbours import Neighbours
from ermsolve.classes.halfspace.search.integers.simplest import shorten
from ermsolve.classes.halfspace.tidy import tidy_claim
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.engine.branching import Branching
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Progress, Run
from ermsolve.solvers import solver

_FINE = 50  # weights this large can often match the best real ones
_FEW_ROWS, _FEW_MISTAKES = 1000, 20
_SAMPLE = 5000  # rows for the first rule


@dataclass(frozen=True, kw_only=True)
class Integers(Branching):
    """Branch and bound over boxes of weights. Its bound is exact.

    `real` solves the same problem with real weights, for a bound and for weights to round.
    `heuristic=False` leaves out that and every other source of rules.
    """

    real: Solver
    heuristic: bool = True

    def load(self, problem: Problem) -> None:
        self.load_ahead(problem)
        self.real.load(_relaxed(problem))

    def load_ahead(self, problem: Problem) -> None:
        super().load(problem)
        tree.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent = Incumbent(problem, run)
        with self.driver(incumbent) as driver:
            if too_large(problem, run):
                set_up(incumbent, run)
                return tidy_claim(incumbent, method="descent", methods=["descent"])
            if self.heuristic:
                descend(incumbent, run, 0, _SAMPLE)
            if not (steps := in_time(run, lambda: _Steps(self, driver, run))):
                return tidy_claim(incumbent)
            steps.take()
        simplest = shorten(steps.tree.table, incumbent, run, max(0.5, 3 * steps.work))
        return tidy_claim(incumbent, simplest=simplest, **driver.details)


def _relaxed(problem: Problem) -> Problem:
    kind: Any = problem.hypotheses
    return problem.over(replace(kind, integer_weights=None))


class _Steps:
    """Short turns for each method, and then long ones. Work is in seconds on one core."""

    def __init__(self, options: Integers, driver: Driver, run: Run) -> None:
        self.options, self.driver, self.incumbent = options, driver, driver.incumbent
        self.run = run.part(until=lambda: driver.incumbent.closed)
        self.tree = tree.IntegerTree(driver.incumbent.problem)
        self.search = driver.search(self.tree) if self.tree.searchable else None
        self._neighbours: Neighbours | None = None
        self._certain = merged(self.tree.problem, self.tree.problem.X)[-1]

    @property
    def work(self) -> float:
        return self.search.counts["work"] / WORK_PER_SECOND if self.search else 0

    @property
    def _hopeless(self) -> bool:
        """Whether no pass over the choices of features can end in the time that there is."""
        alone = not (self.driver.checkpoint or self.driver.workers)
        return (
            alone
            and self.tree.least_work > self.run.time_limit * self.run.threads * WORK_PER_SECOND
        )

    def take(self) -> None:
        run, search, limit = self.run, self.search, min(self.run.time_limit, 1200)
        fine = self.tree.table.size >= _FINE
        self.incumbent.prove(self._certain)
        self._improve(0.005)
        if not search or self._hopeless:
            self._relax(limit / (2 if fine else 8))
            self._improve(limit * 4)
            if search:
                search.prove(run)
            return
        search.attempt(run, 0.05)
        self._improve(0.1)
        search.attempt(run, 0.2)
        self._relax(min(limit / 10, 1) * fine)
        search.attempt(run, min(limit / 10, 1))
        self._relax(min(limit / 10, 1))
        self._improve(min(limit / 10, 1))
        self._ask_milp(min(limit / 3, 20))
        search.prove(run, min(limit / 20, 3))
        self._relax(limit / (2 if fine else 8))
        self._improve(min(limit / 4, 120))
        search.prove(run)

    def _due(self, name: str, seconds: float) -> bool:
        """A resumed run repeats no step, unless it has much more time for it."""
        notes = self.driver.notes
        if self.run.over or not self.options.heuristic or seconds <= 2 * notes.get(name, 0):
            return False
        if seconds > 1:
            self.driver.save()  # no checkpoint is written during the step
        notes[name] = seconds
        return True

    def _improve(self, seconds: float, real: Halfspace | None = None) -> None:
        table = self.tree.table
        if table.most and (real or self._due("neighbours", seconds)):
            self._neighbours = self._neighbours or Neighbours(table, self.incumbent, self.run.seed)
            run = self.run.part(max(1.5 * seconds, 1))
            self._neighbours.search(run, seconds, table.vector(real) if real else ())

    def _ask_milp(self, seconds: float) -> None:
        """With few rows and mistakes, it finds rules that no move does. Its bound goes unused."""
        incumbent, problem = self.incumbent, self.incumbent.problem
        few = incumbent.cost * len(problem.y) <= _FEW_MISTAKES * int(problem.weights.sum())
        if not (few and len(problem.y) <= _FEW_ROWS and self._due("milp", seconds)):
            return
        history, enough = [Progress(0, None, 0)], float(incumbent.bound * problem.unit)
        run = self.run.part(seconds, until=lambda: history[-1].loss == enough)
        with warnings.catch_warnings(action="ignore"), suppress(InputError):  # on extreme values
            if rule := solver("milp").claim(problem, replace(run, history=history)).hypothesis:
                incumbent.offer(rule)

    def _relax(self, seconds: float) -> None:
        if not self._due("real", seconds):
            return
        incumbent = self.incumbent
        # Its losses are not attained in the class, so they stay out of the run's history.
        run = replace(self.run.part(seconds), history=[Progress(0, None, 0)])
        claim = self.options.real.claim(_relaxed(incumbent.problem), run)
        empty = claim.stop == "infeasible"
        incumbent.prove(
            incumbent.cost if empty else int(claim.lower_bound / incumbent.problem.unit)
        )
        if claim.stop in ("finished", "infeasible"):
            self.driver.notes["real"] = 1e9
        if isinstance(rule := claim.hypothesis, Halfspace):
            weights, scale = exact.whole(rule.weights)
            incumbent.offer(Halfspace(tuple(map(exact.rational, weights)), rule.bias * scale))
            self._improve(0.05, rule)
