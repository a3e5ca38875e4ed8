"""What `auto` does for halfspaces with integer weights."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.classes.halfspace.linear.limits import too_large
from ermsolve.classes.halfspace.linear.presolve import merged
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.schedule import Portfolio
from ermsolve.classes.halfspace.search.descent import descend, set_up
from ermsolve.classes.halfspace.search.integers import tree
from ermsolve.classes.halfspace.search.integers.neighbours import Neighbours
from ermsolve.classes.halfspace.search.integers.simplest import shorten
from ermsolve.classes.halfspace.tidy import tidy_claim
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.branching import Branching
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.schedule import Schedule, Step
from ermsolve.runtime.run import Run, in_time

_FINE = 50  # weights this large can often match the best real ones
_FEW_ROWS, _FEW_MISTAKES = 1000, 20
_SAMPLE = 5000  # rows for the first rule
_SOLVED = 1e9  # work that marks the problem with real weights as solved


@dataclass(frozen=True, kw_only=True)
class Integers(Branching):
    """Branch and bound over boxes of weights. Its bound is exact.

    The same problem with real weights gives a bound, and weights to round.
    """

    def load(self, problem: Problem) -> None:
        self.load_ahead(problem)
        Portfolio().load(_relaxed(problem))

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
            if not (steps := in_time(run, lambda: _Steps(driver, run, self.heuristic))):
                return tidy_claim(incumbent)
            steps.follow()
        simplest = shorten(steps.tree.points, incumbent, run, max(0.5, 3 * steps.work))
        return tidy_claim(incumbent, simplest=simplest, **driver.details)


def _relaxed(problem: Problem) -> Problem:
    kind: Any = problem.hypotheses
    return problem.over(replace(kind, integer_weights=None))


class _Steps(Schedule):
    """Short turns for each method, and then long ones."""

    heuristics = "neighbours", "real", "milp"

    def __init__(self, driver: Driver, run: Run, heuristic: bool) -> None:
        super().__init__(driver, run.part(until=lambda: driver.incumbent.closed), heuristic)
        self.tree = tree.IntegerTree(driver.incumbent.problem)
        self.search = driver.search(self.tree) if self.tree.searchable else None
        self._neighbours: Neighbours | None = None
        self._certain = merged(self.tree.problem, self.tree.problem.X)[-1]

    @property
    def work(self) -> float:
        return self.search.counts["work"] / WORK_PER_SECOND if self.search else 0

    @property
    def _out_of_reach(self) -> bool:
        """Whether no pass over the choices of features can end in the time that there is."""
        alone = not (self.driver.checkpoint or self.driver.workers)
        return (
            alone
            and self.tree.least_work > self.run.time_limit * self.run.threads * WORK_PER_SECOND
        )

    def steps(self) -> Iterator[Step]:
        limit, fine = min(self.run.time_limit, 1200), self.tree.points.size >= _FINE
        short, real = min(limit / 10, 1), Step("real", limit / (2 if fine else 8))
        self.incumbent.prove(self._certain)
        yield Step("neighbours", 0.005)
        if not self.search or self._out_of_reach:
            yield from (real, Step("neighbours", limit * 4), Step("boxes", targets=True))
            return
        yield from (Step("boxes", 0.05), Step("neighbours", 0.1), Step("boxes", 0.2))
        yield from (Step("real", short * fine), Step("boxes", short))
        yield from (Step("real", short * (not fine)), Step("neighbours", short))
        yield from (Step("milp", min(limit / 3, 20)), Step("boxes", min(limit / 20, 3), True))
        yield from (real, Step("neighbours", min(limit / 4, 120)), Step("boxes", targets=True))

    def boxes(self, step: Step, run: Run) -> None:
        if self.search:
            step.advance(self.search, run)

    def neighbours(self, step: Step, _: Run) -> None:
        self._improve(step.work)

    def _improve(self, seconds: float, real: Halfspace | None = None) -> None:
        points = self.tree.points
        if points.most:
            self._neighbours = self._neighbours or Neighbours(points, self.incumbent, self.run.seed)
            run = self.run.part(max(1.5 * seconds, 1))
            self._neighbours.search(run, seconds, points.vector(real) if real else ())

    def milp(self, step: Step, run: Run) -> None:
        """With few rows and mistakes, it finds rules that no move does. Its bound goes unused."""
        incumbent, problem = self.incumbent, self.incumbent.problem
        few = incumbent.cost * len(problem.y) <= _FEW_MISTAKES * int(problem.weights.sum())
        if not (few and len(problem.y) <= _FEW_ROWS):
            return
        from ermsolve.programs.milp import MILP  # which imports SciPy

        own, enough = run.aside(), float(incumbent.bound * problem.unit)
        run = own.part(step.work, until=lambda: own.history[-1].loss == enough)
        with warnings.catch_warnings(action="ignore"), suppress(InputError):  # on extreme values
            if rule := MILP().claim(problem, run).hypothesis:
                incumbent.offer(rule)

    def real(self, step: Step, run: Run) -> None:
        if self.driver.notes.get("real") == _SOLVED:
            return
        incumbent = self.incumbent
        claim = Portfolio().claim(_relaxed(incumbent.problem), run.part(step.work).aside())
        empty = claim.stop == "infeasible"
        incumbent.prove(
            incumbent.cost if empty else int(claim.lower_bound / incumbent.problem.unit)
        )
        if claim.stop in ("finished", "infeasible"):
            self.driver.notes["real"] = _SOLVED
        if isinstance(rule := claim.hypothesis, Halfspace):
            weights, scale = exact.whole(rule.weights)
            incumbent.offer(Halfspace(tuple(map(exact.rational, weights)), rule.bias * scale))
            self._improve(0.05, rule)
