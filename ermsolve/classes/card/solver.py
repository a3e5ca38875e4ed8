"""The `cards` solver: a search over sets of questions, and over the points of the best sets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from ermsolve.classes.card.rule import Cards
from ermsolve.classes.card.search.local import LocalSearch
from ermsolve.classes.card.search.matching import matching_bounds
from ermsolve.classes.card.search.presolve import Presolved
from ermsolve.classes.card.search.task import is_card, question_count, task_of
from ermsolve.classes.card.search.tree import CardTree
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.branching import Branching
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.schedule import Schedule, Step
from ermsolve.engine.sizes import smaller_sizes, summary
from ermsolve.runtime.run import Run, in_time

_SIMPLEST = 3  # seconds of work for simpler cards, once a bound has closed the gap by other means
_SAMPLE = 10**7  # answers, on which a large table gets its first card
_GRACE = 0.5  # seconds for that, even if the run is over
_ADVICE = "For a proof, try fewer items or cuts, or more time; a checkpoint keeps the work."


@dataclass(frozen=True, kw_only=True)
class CardSearch(Branching):
    """The best card, with the fewest items and then the fewest points. Its bound is exact.

    It also takes integer weights on columns of zeros and ones, and has the options `heuristic`,
    `checkpoint` and `client`, as `cones` does.

    Parameters
    ----------
    each_size : bool
        Also put the best card of at most 1, 2, ... items in `details["sizes"]`.
    """

    each_size: bool = False

    @property
    def name(self) -> str:
        return "cards"

    def unsupported(self, problem: Problem) -> str | None:
        if is_card(problem):
            return None
        return "it finds cards, and integer weights with a bias on columns of zeros and ones"

    def load(self, problem: Problem) -> None:
        super().load(problem)
        _compile()

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent = Incumbent(problem, run)
        with self.driver(incumbent) as driver:
            sizes = self._smaller_sizes(incumbent) if self.each_size else []
            if self.heuristic and (step := len(problem.y) * question_count(problem) // _SAMPLE) > 1:
                _start_on_sample(incumbent, step, run.overtime(_GRACE))
            details = self._search(driver, run)
        if self.each_size:
            details["sizes"] = [*sizes, summary(_most_items(problem)[1], incumbent)]
        return incumbent.claim(**details, **driver.details)

    def _search(self, driver: Driver, run: Run) -> dict[str, Any]:
        incumbent = driver.incumbent
        if not (tree := in_time(run, lambda: CardTree(incumbent.problem))):
            return {}
        incumbent.prove(tree.data.model.loss.unavoidable)
        steps = _Steps(tree, driver, run, self.heuristic)
        steps.follow()
        if not incumbent.closed:
            return {} if run.interrupt.is_set() else {"advice": _ADVICE}
        ties = Frontier(
            tree, incumbent, incumbent.cost, [] if steps.search.finished else [tree.root()]
        )
        ties.pausing = lambda: ties.counts["work"] > _SIMPLEST * WORK_PER_SECOND
        ties.advance(run)
        return {"simplest": ties.finished}

    def _smaller_sizes(self, incumbent: Incumbent) -> list[dict[str, Any]]:
        def search(_: int, smaller: Incumbent, share: Run) -> None:
            with Driver(smaller, client=self.client) as driver:
                self._search(driver, share)

        problem, kind = incumbent.problem, incumbent.problem.hypotheses
        required = kind.required(problem.features) if isinstance(kind, Cards) else ()
        name, most = _most_items(problem)
        sizes = range(max(len(required), 1), min(most, question_count(problem) + 1))
        return smaller_sizes(incumbent, name, sizes, search)


def _most_items(problem: Problem) -> tuple[str, int]:
    """The field of the class that limits the size, and the largest size."""
    kind: Any = problem.hypotheses
    if isinstance(kind, Cards):
        return "items", kind.items
    d = len(problem.features)
    return "max_features", d if kind.max_features is None else min(kind.max_features, d)


class _Steps(Schedule):
    heuristics = ("local",)

    def __init__(self, tree: CardTree, driver: Driver, run: Run, heuristic: bool) -> None:
        super().__init__(driver, run, heuristic)
        self.tree, self.search = tree, driver.search(tree)
        self._local = LocalSearch(tree.data, self.incumbent, run.seed)
        self._bounds = matching_bounds(tree.data)

    def steps(self) -> Iterator[Step]:
        """A better card and a bound for an early end take turns with the proof, at small shares."""
        run, driver = self.run, self.driver
        seconds, opening = 0.1, run.part(min(run.time_limit / 3, 600))
        while not (opening.over or self.search.finished):
            share = seconds / 20 / run.threads
            yield Step("local", min(share, 5 if driver.workers else 60) + 0.01)
            if seconds > 8:  # any sooner, it delays the proofs that take under a second
                yield Step("climb", clock=min(share, opening.remaining))
            yield Step("subsets", seconds, clock=opening.remaining)
            seconds *= 3
        if not self.search.finished:
            yield Step("matching", clock=min(run.remaining / 4, 600))
        # Each size takes many times as long as the one before.
        alone = not (driver.checkpoint or driver.workers)
        if alone and run.time_limit < math.inf and self.tree.begun < self.tree.items:
            yield Step("local", clock=run.remaining / 2)
            yield Step("subsets", targets=True)
        yield Step("subsets")

    def local(self, step: Step, run: Run) -> None:
        if not self.search.finished:
            self._local.search(run, step.work * WORK_PER_SECOND)

    def matching(self, _: Step, run: Run) -> None:
        while not run.over and (bound := next(self._bounds, None)) is not None:
            self.incumbent.prove(min(bound, self.incumbent.cost))

    def climb(self, step: Step, run: Run) -> None:
        self.matching(step, run)
        self.search.climb(run)

    def subsets(self, step: Step, run: Run) -> None:
        step.advance(self.search, run)


def _start_on_sample(incumbent: Incumbent, step: int, run: Run) -> None:
    problem = incumbent.problem
    weighted = problem.weights[::step].any()
    if weighted and (data := in_time(run, lambda: Presolved(task_of(problem, step)))):
        LocalSearch(data, incumbent, run.seed).search(run, 1)


@cache
def _compile() -> None:
    problem = Problem([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 0, 0], hypotheses=Cards())
    with announced():
        CardSearch().claim(problem, Run())
