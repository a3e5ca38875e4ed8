"""The `auto` solver: the method that suits the class and the shape of the data."""

import math
from dataclasses import dataclass, replace

from ermsolve.hypotheses.halfspace import LinearClass
from ermsolve.problem import Problem
from ermsolve.result import Claim
from ermsolve.runtime.run import Run
from ermsolve.search import cones, cover, points
from ermsolve.search.cones.roots import Roots
from ermsolve.search.incumbent import Incumbent
from ermsolve.solvers import solver
from ermsolve.solvers.base import Solver
from ermsolve.solvers.cones import Attack, Cones
from ermsolve.solvers.cover import Cover
from ermsolve.solvers.tidy import tidy_claim

# Measured limits. Columns count the bias; mistakes are the best known, less the certain ones.
_CONES_QUICK, _CONES_POSSIBLE = 7, 9  # columns
_FEW_MISTAKES = 32
_COVER_SHARE = 0.3  # of the time, for its bound, when `cones` cannot finish
_SCORES_PER_SECOND = 2e7  # when integer weights are enumerated


@dataclass(frozen=True)
class Auto(Solver):
    """Presolve, the LP, a local search, and then the exact search that suits the shape."""

    def unsupported(self, problem: Problem) -> str | None:
        return _method(problem).unsupported(problem)

    def load(self, problem: Problem) -> None:
        _method(problem).load(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        return _method(problem).claim(problem, run)


def too_wide_for_cones(problem: Problem) -> bool:
    """Whether the number of features alone speaks for `cover`."""
    kind = problem.hypotheses
    assert isinstance(kind, LinearClass)
    columns = kind.lift(problem.X[:1]).shape[1] + kind.bias
    return columns > _CONES_POSSIBLE and not Cover().unsupported(problem)


def _method(problem: Problem) -> Solver:
    if not isinstance(problem.hypotheses, LinearClass):
        return solver("direct")
    return _RealWeights() if problem.hypotheses.integer_weights is None else _IntegerWeights()


class _RealWeights(Solver):
    def load(self, problem: Problem) -> None:
        Cones().load(problem)
        cover.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        attack = _Portfolio(problem, run)
        attack.start()
        if attack.done:
            return attack.claim()
        if not attack.restricted and attack.suits_cover():
            attack.cover()
            return attack.claim(method="cover")
        attack.branch()
        return attack.claim(method="cones")


class _Portfolio(Attack):
    @property
    def columns(self) -> int:
        return self.reduced.A.shape[1]

    @property
    def mistakes(self) -> float:
        weights = self.system.weights
        return (self.incumbent.cost - self.system.certain) * len(weights) / int(weights.sum())

    def suits_cover(self) -> bool:
        """With few mistakes and few columns either may win, so `cones` gets a short try."""
        if self.columns > _CONES_POSSIBLE:
            return True
        if self.mistakes > _FEW_MISTAKES:
            return False
        return self.columns > _CONES_QUICK or not self._closes_at_once()

    def _closes_at_once(self) -> bool:
        search = cones.Search(Roots(self.problem, self.run.seed, self.reduced), self.journal)
        search.attempt(self.run, 0.01)
        self.improve(0.01)
        search.attempt(self.run, 0.2)
        return self.done

    def cover(self) -> None:
        """The heuristic first gets a time that grows as the search is expected to."""
        seconds = 0.01
        while math.log(seconds / 0.02) < self.mistakes * self.columns / 100 and not self.done:
            if seconds > 2:
                super().improve_at_length()
                break
            self.improve(seconds)
            seconds *= 3
        cover.search(self.reduced, self.incumbent, self.run)

    def improve_at_length(self) -> None:
        """Where `cones` is slow to raise the bound, `cover` is often quicker."""
        super().improve_at_length()
        if not self.restricted and self.columns > _CONES_QUICK:
            seconds = min(self.run.time_limit * _COVER_SHARE, 60)
            cover.search(self.reduced, self.incumbent, self.run.part(seconds))


class _IntegerWeights(Solver):
    """Enumerates them if the time allows, and otherwise solves the mixed-integer program."""

    def load(self, problem: Problem) -> None:
        solver("milp").load(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        if points.work(problem) > _SCORES_PER_SECOND * min(run.time_limit / 2, 600):
            claim = solver("milp").claim(problem, run)
            return replace(claim, details={"method": "milp", **claim.details})
        incumbent = Incumbent(problem, run)
        points.search(incumbent, run)
        return tidy_claim(incumbent, method="enumeration")
