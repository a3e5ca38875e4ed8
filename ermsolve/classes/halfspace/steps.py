"""The steps of which schedules for halfspaces are made. Each search resumes where it stopped."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ermsolve.classes.halfspace.linear.limits import fits_a_tree
from ermsolve.classes.halfspace.linear.presolve import System, independent
from ermsolve.classes.halfspace.linear.system import feature_choice
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.boxes import tree as boxes
from ermsolve.classes.halfspace.search.boxes.tree import BoxTree
from ermsolve.classes.halfspace.search.cones import tree as cones
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.classes.halfspace.search.convex.separate import decide
from ermsolve.classes.halfspace.search.cover import tree as cover
from ermsolve.classes.halfspace.search.cover.tree import CoverTree
from ermsolve.classes.halfspace.search.descent import descend, set_up
from ermsolve.classes.halfspace.search.local import restricted
from ermsolve.classes.halfspace.search.subsets import screen, swaps
from ermsolve.classes.halfspace.search.subsets.columns import SortedColumns
from ermsolve.classes.halfspace.search.subsets.tree import SubsetTree
from ermsolve.classes.halfspace.tidy import tidy_claim
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.auto import UNSIZED
from ermsolve.engine.branching import Branching, OptionalPath
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.targets import Search
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.loading import load_together
from ermsolve.engine.schedule import Schedule, Step
from ermsolve.engine.sizes import smaller_sizes, summary
from ermsolve.runtime.run import Run, in_time

_EFFORT_PER_SECOND = 400  # of the local search, roughly
_CLOSE = 0.75  # a bound of this share of the cost suggests that a longer run may close
# The slowest to compile comes first.
_LOADERS = {
    "cones": cones.load,
    "cover": cover.load,
    "local": local.load,
    "boxes": boxes.load,
}
_EVIDENCE = 64_000  # work for each row; less tells nothing about `boxes`
_STUCK, _EXACT = 2_000_000, 200_000  # extra work of these steps in the long integers of its cones
_MIN_CHOICES = 10  # choices of features from which their work is a guide to that of the others
_FEW_PICKS = 5


class Shape(NamedTuple):
    """All that a schedule may depend on."""

    columns: int  # that are independent, with the bias
    mistakes: float  # of the best rule so far, less those that no rule avoids
    rows: int = 100  # that are distinct
    restricted: bool = False  # by caps or max_features
    time_limit: float = 60
    threads: int = 1
    # If choices of features are screened: the seconds of work that the rest are expected to take.
    screening: float | None = None
    pairs: bool = False  # whether `boxes` can be used
    stalled: bool = False  # whether ties have held it up


@dataclass(frozen=True, kw_only=True)
class Scheduled(Branching):
    """`heuristic=False` leaves out the LP and the local search, which give a start."""

    proof: OptionalPath = None

    @abstractmethod
    def schedule(self, shape: Shape) -> list[Step]:
        """It is asked again after each step, for the first step that has not been taken."""

    def load(self, problem: Problem) -> None:
        super().load(problem)
        load_together(Run(), *_LOADERS.values())
        if getattr(problem.hypotheses, "max_features", None) is not None:
            load_together(Run(), screen.load)

    def load_ahead(self, problem: Problem) -> None:
        super().load(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        with self.driver(Incumbent(problem, run)) as driver:
            claim = self._follow(driver, run)
        # A checkpoint or proof that could not be written is known only now.
        return replace(claim, details={**claim.details, **driver.details})

    def _follow(self, driver: Driver, run: Run) -> Claim:
        incumbent = driver.incumbent
        if not (system := set_up(incumbent, run)):
            ended = incumbent.closed or run.interrupt.is_set()
            advice = {} if ended else {"advice": "For a proof, try more time or a smaller table."}
            return tidy_claim(incumbent, None, method="descent", methods=["descent"], **advice)
        steps = _Steps(self, driver, system, run)
        steps.follow()
        details = steps.details
        if system.kind.max_features is not None and incumbent.hypothesis:
            details["simplest"] = incumbent.closed and steps.minimise_features()
        return tidy_claim(incumbent, steps.system, **details, **steps.advice())


@dataclass(frozen=True, kw_only=True)
class Sized(Scheduled):
    """One that can also list the best rule for each smaller `max_features`."""

    each_size: bool = False

    def unsupported(self, problem: Problem) -> str | None:
        sized = getattr(problem.hypotheses, "max_features", None)
        return UNSIZED if self.each_size and not sized else None

    def _follow(self, driver: Driver, run: Run) -> Claim:
        follow, incumbent = super()._follow, driver.incumbent
        if not self.each_size:
            return follow(driver, run)

        def search(_: int, smaller: Incumbent, share: Run) -> None:
            with Driver(smaller, client=self.client) as own:
                smaller.adopt(follow(own, share).hypothesis)

        kind, features = incumbent.kind, incumbent.problem.features
        most = min(kind.max_features, len(features) - len(kind.kept_columns(features)))
        sizes = smaller_sizes(incumbent, "max_features", range(1, most), search)
        incumbent.adopt((claim := follow(driver, run)).hypothesis)
        sizes.append(summary(kind.max_features, incumbent))
        return replace(claim, details={**claim.details, "sizes": sizes})


class _Steps(Schedule):
    heuristics = "lp", "local", "swaps"

    def __init__(self, solver: Scheduled, driver: Driver, system: System, run: Run) -> None:
        super().__init__(driver, run, solver.heuristic)
        self._schedule, self.system = solver.schedule, system
        self._choosing = feature_choice(self.problem)[1] < system.X.shape[1]
        self._restricted = self._choosing or bool(self.problem.caps)
        self._screening = self._choosing and not driver.proof
        self._effort: Counter[str] = Counter()  # of the whole proof
        self._searches: dict[str, Search] = {}
        self._stalled = False

    def steps(self) -> Iterator[Step]:
        while not self.run.over:
            plan = filter(self.allows, self._schedule(self.shape()))
            if not (left := [step for step in plan if step not in self.taken]):
                return
            # The next search is likely to be needed too, and can be compiled meanwhile.
            soon = list(dict.fromkeys(step.method for step in left))
            soon = soon[: 1 + (soon[0] == "local")]
            load_together(self.run, *(load for name, load in _LOADERS.items() if name in soon))
            if not self.run.over:
                yield left[0]

    @property
    def _searched(self) -> int:
        """Turns of the local search."""
        return sum(step.method == "local" for step in self.taken)

    def shape(self) -> Shape:
        system, weights = self.system, self.system.weights
        # The first steps need no shape, and may end the run before the columns are looked at.
        columns = (self._reduced if self._searched and not self._choosing else system).A.shape[1]
        avoidable = min(self.incumbent.cost - system.certain, total := int(weights.sum()))
        mistakes = avoidable * len(weights) / (total or 1)
        return Shape(
            columns,
            mistakes,
            rows=len(weights),
            restricted=self._restricted,
            time_limit=self.run.time_limit,
            threads=self.run.threads,
            screening=self._screening_estimate(),
            pairs=self._pairs(),
            stalled=self._stalled_on_ties(),
        )

    def _pairs(self) -> bool:
        return bool(self._searched) and not self._restricted and boxes.suits(self._reduced)

    def _stalled_on_ties(self) -> bool:
        """Ties send `boxes` back to cones with a bias, which alone are then far quicker."""
        if search := self._searches.get("boxes"):
            own, work = search.count("boxes"), search.count("work")
            work += _STUCK * search.count("stuck") + _EXACT * search.count("exact")
            self._stalled |= work - own > own + _EVIDENCE * max(len(self.system.weights), 250)
        return self._stalled

    def _screening_estimate(self) -> float | None:
        """The most promising choices come first and take longest, so this errs on the high side."""
        if not self._screening:
            return None
        if not ((done := self._effort["choices"]) >= _MIN_CHOICES and self._subsets):
            return math.inf
        return min(self._subsets.choices // done, 10**30) * self._effort["work"] / WORK_PER_SECOND

    def lp(self, _: Step, run: Run) -> None:
        system, incumbent = self.system, self.incumbent
        if incumbent.bound > system.certain:
            return
        if self.driver.resumed:  # an LP that the last run had no time for must not take all of this
            run = run.part(run.remaining / 2)
        if (conflict := decide(system, incumbent, run)) and self.driver.proof:
            self.driver.proof.note(conflict)

    def local(self, step: Step, run: Run, share: float = 0.5) -> None:
        run = replace(run.part(run.remaining * share), seed=run.seed + self._searched)
        if self._restricted:
            restricted.search(self.incumbent, run, step.work * _EFFORT_PER_SECOND)
        else:
            local.search(self._reduced, self.incumbent, run, step.work * _EFFORT_PER_SECOND)

    def swaps(self, step: Step, run: Run) -> None:
        if tree := self._subsets:
            swaps.improve(tree, self.incumbent, run, step.work * WORK_PER_SECOND)
            if tree.picks > _FEW_PICKS:  # the screen seldom gets so far, and a smooth fit does
                descend(self.incumbent, self.run, 0)

    def _branch(self, step: Step, run: Run) -> None:
        if self._screening:
            if tree := self._subsets:
                step.advance(search := self.driver.search(tree), run)
                self._effort = search.whole_counts
        elif not (self._choosing or fits_a_tree(self._reduced, self.run)):
            if step.work == step.clock == math.inf:
                self.local(step, run, share=1)
        elif not run.over:
            self._searches[step.method] = self.driver.search(getattr(self, f"_{step.method}"))
            step.advance(self._searches[step.method], run)

    cones = cover = _branch

    def boxes(self, step: Step, run: Run) -> None:
        anyway = step in self._schedule(self.shape()._replace(stalled=True))
        self._branch(step, run if anyway else run.part(until=self._stalled_on_ties))

    def minimise_features(self) -> bool:
        """Prefer an optimum with fewer features. True if it has the fewest."""
        work = max(WORK_PER_SECOND / 2, 3 * self._effort["work"])
        tree = self._subsets
        return tree is not None and swaps.minimise_features(
            tree.table, self.incumbent, self.run, work
        )

    def advice(self) -> dict[str, str]:
        incumbent, features = self.incumbent, self.system.X.shape[1]
        if incumbent.closed or self.run.interrupt.is_set():
            return {}
        if incumbent.bound >= _CLOSE * incumbent.cost or features <= 5:
            return {"advice": "For a proof, try more time; a checkpoint keeps the work."}
        fewer = "a lower max_features" if self._choosing else "fewer features (max_features)"
        return {"advice": f"For a proof, try {fewer}, the class card, or much more time."}

    @cached_property
    def _reduced(self) -> System:
        # A later run, or another machine, must arrive at the same columns whatever its time limit.
        shared = self.driver.checkpoint or self.driver.workers
        return independent(
            self.system, Run(also_over=lambda: self.run.over) if shared else self.run
        )

    @cached_property
    def _cones(self) -> ConeTree:
        whole = None if self._choosing else self._reduced
        return ConeTree(self.problem, self.run.seed, whole)

    @cached_property
    def _boxes(self) -> BoxTree:
        return BoxTree(self.problem, self.run.seed, self._reduced)

    @cached_property
    def _subsets(self) -> SubsetTree | None:
        load_together(run := self.run, cones.load, screen.load)
        table = None if run.over else in_time(run, lambda: SortedColumns(self.system, run.seed))
        return SubsetTree(self.problem, run.seed, table) if table else None

    @cached_property
    def _cover(self) -> CoverTree:
        return CoverTree(self.problem, self.run.seed, self._reduced)
