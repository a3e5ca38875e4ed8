"""The solvers for several labels. Each keeps the name and options of one for halfspaces."""

from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.schedule import Portfolio
from ermsolve.classes.halfspace.search.convex.surrogates import least_hinge, least_smooth
from ermsolve.classes.halfspace.solvers import cover, hinge, local, logistic, lp, perceptron
from ermsolve.classes.multiclass import kesler
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.classes.multiclass.smooth import Softmax
from ermsolve.classes.multiclass.steps import EFFORT_PER_SECOND, Steps
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.auto import NO_PROOF
from ermsolve.engine.branching import Branching
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.schedule import Step
from ermsolve.runtime.run import Run, in_time

_LONGEST = 480  # seconds that the early steps share, at most


def _too_dense(problem: Problem) -> str | None:
    if (size := kesler.entries(problem)) > kesler.MAX_ENTRIES:
        return f"its inequalities have {size:,} entries, and the limit is {kesler.MAX_ENTRIES:,}"
    return None


class _Dense:
    def unsupported(self, problem: Problem) -> str | None:
        return NO_PROOF if getattr(self, "proof", None) else _too_dense(problem)


class _AnySize:
    def unsupported(self, problem: Problem) -> str | None:
        return None


def _followed(solver: Branching, problem: Problem, run: Run, plan: list[Step]) -> Claim:
    with solver.driver(Incumbent(problem, run)) as driver:
        claim = Steps(plan, driver, solver.heuristic).claim()
    return replace(claim, details={**claim.details, **driver.details})


class Auto(Branching):
    def load(self, problem: Problem) -> None:
        Portfolio(client=self.client).load(problem)

    def load_ahead(self, problem: Problem) -> None:
        super().load(problem)

    def claim(self, problem: Problem, run: Run) -> Claim:
        limit = min(run.time_limit, _LONGEST)
        two = len(problem.labels) == 2 and not self.checkpoint and self.client is None
        plan = [
            *[Step("pairs")] * two,
            Step("softmax"),
            Step("lp", clock=limit / 8),
            Step("local", 0.02, clock=limit / 20),
            Step("cover", 0.02, clock=limit / 20),
            Step("pairs", clock=limit / 5),
            Step("local", 0.3, clock=limit / 20),
            Step("cover", 3, clock=limit / 10),
            Step("local", limit * run.threads, clock=0.2 * limit),
            Step("exchange", clock=0.25 * limit),
            Step("cover"),
            Step("local", limit),  # the inequalities may be too many for cover
        ]
        return _followed(self, problem, run, plan)


class Cover(_Dense, cover.Cover):
    def claim(self, problem: Problem, run: Run) -> Claim:
        plan = [Step("softmax"), Step("local", 0.02, clock=run.time_limit / 2), Step("cover")]
        return _followed(self, problem, run, plan)


class Local(_AnySize, local.Local):
    def claim(self, problem: Problem, run: Run) -> Claim:
        plan = [Step("softmax"), Step("local", self.effort / EFFORT_PER_SECOND)]
        steps = Steps(plan, Driver(Incumbent(problem, run)))
        claim = steps.claim()
        return replace(claim, details={}, stop=run.stop(not run.over))


class LP(_Dense, lp.LP):
    def claim(self, problem: Problem, run: Run) -> Claim:
        steps = Steps([Step("lp"), Step("softmax")], Driver(incumbent := Incumbent(problem, run)))
        details = {} if self.backend == "highs" else self._ask_backend(incumbent, run)
        claim = steps.claim()
        stop = run.stop(incumbent.closed or steps.conflict is not None)
        return replace(claim, conflict=steps.conflict, stop=stop, details=details)


class Perceptron(_Dense, perceptron.Perceptron):
    """A label that scores as much as a row's own loses (x, 1), and the row's label gains it."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        rows, k = np.flatnonzero(problem.weights), len(problem.labels)
        flat = kesler.inequalities(problem, rows, every_label=True)
        flat.weights = problem.weights[rows].repeat(k - 1)
        claim = super().claim(flat, run.aside())
        details = dict(claim.details)
        if "trace" in details:
            details["trace"] = rows.repeat(k - 1)[details["trace"]].tolist()
        rule = None
        if isinstance(claim.hypothesis, Halfspace):
            lines = np.reshape(np.array(claim.hypothesis.weights), (k, -1))
            rule = LinearMachine(tuple(lines[:, :-1]), tuple(lines[:, -1]))
        return replace(claim, hypothesis=rule, details=details)


class Hinge(_Dense, hinge.Hinge):
    """Weston and Watkins's loss: the sum of the hinge losses against each other label."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        if not (fit := in_time(run.overtime(0.2), lambda: Softmax(problem))):
            return Claim(stop=run.stop(False))
        points: Any = fit.A
        points = points if isinstance(points, np.ndarray) else points.toarray()
        A = kesler.kronecker(kesler.contrasts(fit.own[1], fit.k)[..., 1:], points)
        guess = next(fit.sharpened(run.part(run.remaining / 4)))
        signs = np.zeros(A.shape[1], np.int8)
        v, finished = least_hinge(A, fit.data.costs.repeat(fit.k - 1), signs, run)
        v = np.append(np.zeros(points.shape[1]), v) if finished else guess
        return Claim(fit.rule(v), stop=run.stop(finished))


class Logistic(_AnySize, logistic.Logistic):
    """Softmax regression."""

    def baseline(self, problem: Problem, folds: Integers, run: Run) -> Claim:
        return self.claim(problem, run)

    def claim(self, problem: Problem, run: Run) -> Claim:
        if not (fit := in_time(run.overtime(0.2), lambda: Softmax(problem))):
            return Claim(stop=run.stop(False))
        signs = np.zeros(len(fit.zero), np.int8)
        v, finished = least_smooth(lambda v: fit.loss(v, fit.shares), signs, run)
        return Claim(fit.rule(v), stop=run.stop(finished))
