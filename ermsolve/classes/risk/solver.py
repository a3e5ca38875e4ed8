"""The `risk` solver: a search over sets of questions, and over the points of the best sets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from ermsolve.classes.card.questions import Questions, questions
from ermsolve.classes.risk.rule import RiskScore, RiskScores
from ermsolve.classes.risk.search.design import Design
from ermsolve.classes.risk.search.floors import matching, relaxation
from ermsolve.classes.risk.search.local import Local
from ermsolve.classes.risk.search.ranking import TIE
from ermsolve.classes.risk.search.tree import RiskTree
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

_SIMPLEST = 3  # seconds of work for simpler scores, once a bound has closed the gap by other means
_SAMPLE = 3 * 10**6  # answers, on which a large table gets its first score
_GRACE = 0.5  # seconds for that, even if asking the questions took all the time
_ADVICE = "For a proof, try fewer items or cuts, or more time; a checkpoint keeps the work."


@dataclass(frozen=True, kw_only=True)
class RiskSearch(Branching):
    """The best risk score, with the fewest items and then the fewest points. Its bound is rigorous.

    It has the options `heuristic`, `checkpoint` and `client`, as `cones` does.

    Parameters
    ----------
    each_size : bool
        Also put the best score of at most 1, 2, ... items in `details["sizes"]`.
    alternatives : int, optional
        List so many best scores that differ in their questions.
    """

    each_size: bool = False
    alternatives: int | None = None

    @property
    def name(self) -> str:
        return "risk"

    def unsupported(self, problem: Problem) -> str | None:
        return None if isinstance(problem.hypotheses, RiskScores) else "it finds risk scores"

    def load(self, problem: Problem) -> None:
        super().load(problem)
        load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent, asked = Incumbent(problem, run), questions(problem)
        with self.driver(incumbent) as driver:
            if self.heuristic:
                _start_on_sample(asked, incumbent, run.overtime(_GRACE))
            sizes = self._smaller_sizes(asked, incumbent) if self.each_size else []
            scores, details = self._search(asked, driver, run, int(self.alternatives or 1))
        if self.each_size:
            details["sizes"] = [*sizes, summary(asked.kind.items, incumbent)]
        if self.alternatives is None:
            return incumbent.claim(**details, **driver.details)
        proven = details.get("simplest", False)
        claim = incumbent.claim(**details, **driver.details, alternatives_proven=proven)
        return replace(claim, alternatives=tuple(scores), stop=run.stop(proven or not run.over))

    def _search(
        self, asked: Questions, driver: Driver, run: Run, ranked: int = 1
    ) -> tuple[list[RiskScore], dict[str, Any]]:
        """The best scores, of which the incumbent holds the first, and details for the claim."""
        incumbent, problem = driver.incumbent, driver.incumbent.problem
        if not (design := in_time(run, lambda: Design(problem, asked))):
            return [incumbent.hypothesis], {}
        tree = RiskTree(problem, ranked, design)
        steps = _Steps(tree, driver, run, self.heuristic)
        steps.follow()
        details: dict[str, Any] = {} if run.interrupt.is_set() else {"advice": _ADVICE}
        if incumbent.closed:
            pieces = [] if steps.search.finished else [tree.root()]
            ties = Frontier(tree, incumbent, incumbent.cost, pieces)
            if ranked == 1:
                ties.pausing = lambda: ties.counts["work"] > _SIMPLEST * WORK_PER_SECOND
            ties.advance(run)
            details = {"simplest": ties.finished}
        return _final_scores(tree, incumbent), details

    def _smaller_sizes(self, asked: Questions, incumbent: Incumbent) -> list[dict[str, Any]]:
        def search(_: int, smaller: Incumbent, share: Run) -> None:
            with Driver(smaller, client=self.client) as driver:
                self._search(questions(smaller.problem), driver, share)

        sizes = range(max(len(asked.required), 1), min(asked.kind.items, len(asked.asked) + 1))
        return smaller_sizes(incumbent, "items", sizes, search)


class _Steps(Schedule):
    heuristics = ("local",)

    def __init__(self, tree: RiskTree, driver: Driver, run: Run, heuristic: bool) -> None:
        super().__init__(driver, run, heuristic)
        self.tree, self.search = tree, driver.search(tree)
        self._local, self._matching = Local(tree, self.incumbent), matching(tree.design)

    def steps(self) -> Iterator[Step]:
        """A better score and a bound for an early end take small turns with the proof."""
        run, driver, design = self.run, self.driver, self.tree.design
        first = [Step("local", 0.02), Step("relaxation", clock=run.remaining / 2)]
        sampled = len(design.rows.label) * design.count >= 2 * _SAMPLE
        yield from reversed(first) if sampled else first
        seconds, opening = 0.5, run.part(min(run.time_limit / 3, 600))
        while not (opening.over or self.search.finished):
            yield Step("subsets", seconds, clock=opening.remaining)
            share = seconds / 15 / run.threads
            yield Step("local", min(share, 5 if driver.workers else 60))
            yield Step("matching", clock=min(share + 0.1, opening.remaining))
            if seconds > 2 and not self.search.finished:
                yield Step("climb", clock=min(share, opening.remaining))
            seconds *= 3
        yield Step("matching", clock=min(run.remaining / 8, 600))
        # Each size takes many times as long as the one before.
        alone = not (driver.checkpoint or driver.workers or self.search.finished)
        if alone and run.time_limit < math.inf and self.tree.begun < self.tree.items:
            yield Step("local", clock=run.remaining / 4)
            yield Step("subsets", targets=True)
        yield Step("subsets")

    def local(self, step: Step, run: Run) -> None:
        if not self.search.finished:
            self._local.search(run, step.work * WORK_PER_SECOND)

    def relaxation(self, _: Step, run: Run) -> None:
        tree, design = self.tree, self.tree.design
        self.incumbent.prove(design.cost(0.0))
        for tree.floor in relaxation(design, lambda: run.over):
            self.incumbent.prove(design.cost(tree.floor))

    def matching(self, _: Step, run: Run) -> None:
        """It seldom reaches half the loss, so it only runs while the bound is lower."""
        incumbent = self.incumbent
        while not (run.over or self.search.finished) and 2 * incumbent.bound < incumbent.cost:
            if (value := next(self._matching, None)) is None:
                break
            incumbent.prove(self.tree.design.cost(value))

    def climb(self, _: Step, run: Run) -> None:
        self.search.climb(run)

    def subsets(self, step: Step, run: Run) -> None:
        step.advance(self.search, run)


def _final_scores(tree: RiskTree, incumbent: Incumbent) -> list[RiskScore]:
    """The ranking's first is the simplest of equals, unless a limit kept it from catching up."""
    design, ranked = tree.design, tree.ranking.scores
    scores = [design.score(score.chosen, score.points) for score in ranked]
    if not ranked or ranked[0].value > design.value(incumbent.cost) + 2 * TIE:
        return [incumbent.hypothesis, *scores][: tree.ranking.length]
    incumbent.adopt(scores[0])
    return scores


def _start_on_sample(asked: Questions, incumbent: Incumbent, run: Run) -> None:
    problem = incumbent.problem
    step = int(np.count_nonzero(problem.weights)) * len(asked.asked) // _SAMPLE
    if step > 1 and (design := in_time(run, lambda: Design(problem, asked, step))):
        Local(RiskTree(problem, 1, design), incumbent).search(run, 0.02 * WORK_PER_SECOND)


@cache
def load() -> None:
    X = [[0, 0], [1, 1], [0, 1], [1, 0], [1, 1]]
    problem = Problem(X, [1, 1, 0, 0, 0], hypotheses=RiskScores())
    with announced():
        RiskSearch().claim(problem, Run())
