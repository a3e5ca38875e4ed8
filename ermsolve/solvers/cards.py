"""The `cards` solver: a search over sets of questions, and over the points of the best sets."""

from dataclasses import dataclass
from functools import cache

from ermsolve.basics.arguments import check_switch
from ermsolve.hypotheses.card import Cards
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.search.cards.local import Local
from ermsolve.search.cards.task import is_card
from ermsolve.search.cards.tree import CardTree
from ermsolve.search.compiled import announced
from ermsolve.search.driver import Driver
from ermsolve.search.driver.frontier import Frontier
from ermsolve.search.driver.tree import WORK_PER_SECOND
from ermsolve.search.incumbent import Incumbent
from ermsolve.solvers.branching import Branching

_SIMPLEST = 5  # seconds of work for simpler cards, once a bound has closed the gap by other means


@dataclass(frozen=True, kw_only=True)
class CardSearch(Branching):
    """The best card, with the fewest items and then the fewest points. Its bound is exact.

    It also takes integer weights on columns of zeros and ones, and has the options `heuristic`,
    `checkpoint` and `client`, as `cones` does.
    """

    heuristic: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_switch("heuristic", self.heuristic)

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
            self._search(CardTree(problem), driver, run)
        return incumbent.claim(**driver.details)

    def _search(self, tree: CardTree, driver: Driver, run: Run) -> None:
        incumbent, table = driver.incumbent, tree.table
        incumbent.prove(table.tallies.true.certain)
        local, search = Local(table, incumbent, run.seed), driver.search(tree)
        # The two take turns, until the local search has had a tenth of the time.
        seconds = 0.01
        while self.heuristic and not (incumbent.closed or run.over or search.finished):
            local.search(run, seconds * WORK_PER_SECOND)
            if seconds > min(run.time_limit / 30, 10):
                break
            search.attempt(run, 10 * seconds)
            seconds *= 3
        search.attempt(run)
        if incumbent.closed and not search.finished:
            ties = Frontier(tree, incumbent, incumbent.cost, [tree.root()])
            ties.pausing = lambda: ties.counts["work"] > _SIMPLEST * WORK_PER_SECOND
            ties.advance(run)


@cache
def _compile() -> None:
    problem = Problem([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 0, 0], hypotheses=Cards())
    with announced():
        CardSearch().claim(problem, Run())
