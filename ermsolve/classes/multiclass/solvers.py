"""The solvers for several labels. Each keeps the name and options of one for halfspaces."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.classes.halfspace.linear.limits import in_time
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.convex.surrogates import least_hinge, least_smooth
from ermsolve.classes.halfspace.solvers import auto, cover, hinge, local, logistic, lp, perceptron
from ermsolve.classes.multiclass import kesler
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.classes.multiclass.smooth import Softmax
from ermsolve.classes.multiclass.steps import EFFORT_PER_SECOND, Steps
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Progress, Run

_LONGEST = 480  # seconds that the early steps share, at most


class _Several:
    def unsupported(self, problem: Problem) -> str | None:
        if getattr(self, "proof", None):
            return "a proof is written only for halfspaces with real weights"
        if getattr(self, "each_size", False):
            return "each_size needs a class with a size, and multiclass has none"
        return None


class _Dense(_Several):
    def unsupported(self, problem: Problem) -> str | None:
        if (size := kesler.entries(problem)) > kesler.MOST_ENTRIES:
            return (
                f"its inequalities have {size:,} entries, and the limit is {kesler.MOST_ENTRIES:,}"
            )
        return super().unsupported(problem)


class Auto(_Several, auto.Auto):
    def _specialist(self, problem: Problem) -> None:
        return None

    def claim(self, problem: Problem, run: Run) -> Claim:
        incumbent, limit = Incumbent(problem, run), min(run.time_limit, _LONGEST)
        with self.driver(incumbent) as driver:
            steps = Steps(incumbent, driver)
            if len(problem.labels) == 2 and not (self.checkpoint or driver.workers):
                steps.pairs(math.inf)
            if self.heuristic:
                steps.fit()
                steps.separate(limit / 8)
            steps.walk(0.02 * self.heuristic, limit / 20)
            steps.cover(0.02, limit / 20)
            steps.pairs(limit / 5)
            steps.walk(0.3 * self.heuristic, limit / 20)
            steps.cover(3, limit / 10)
            if self.heuristic:
                steps.walk(limit * run.threads, 0.2 * limit)
                steps.exchange(0.25 * limit)
            steps.cover()
            if self.heuristic:  # the inequalities may be too many for cover
                steps.walk(limit)
        return steps.claim(**driver.details)


class Cover(_Dense, cover.Cover):
    def claim(self, problem: Problem, run: Run) -> Claim:
        with self.driver(incumbent := Incumbent(problem, run)) as driver:
            steps = Steps(incumbent, driver)
            if self.heuristic:
                steps.fit()
                steps.walk(0.02, run.time_limit / 2)
            steps.cover()
        return steps.claim(**driver.details)


class Local(_Several, local.Local):
    def claim(self, problem: Problem, run: Run) -> Claim:
        steps = Steps(Incumbent(problem, run))
        steps.fit()
        steps.walk(self.effort / EFFORT_PER_SECOND)
        return replace(steps.claim(), details={}, stop=run.stop(not run.over))


class LP(_Dense, lp.LP):
    def claim(self, problem: Problem, run: Run) -> Claim:
        steps = Steps(incumbent := Incumbent(problem, run))
        details = {} if self.backend == "highs" else self._ask_backend(incumbent, run)
        steps.separate(math.inf)
        steps.fit()
        stop = run.stop(incumbent.closed or steps.conflict is not None)
        return replace(steps.claim(), conflict=steps.conflict, stop=stop, details=details)


class Perceptron(_Dense, perceptron.Perceptron):
    """Where a rival scores as much as a row's label, it loses (x, 1) and the label gains that."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        rows, k = np.flatnonzero(problem.weights), len(problem.labels)
        flat = kesler.inequalities(problem, rows, every_label=True)
        flat.weights = problem.weights[rows].repeat(k - 1)
        claim = super().claim(flat, replace(run, history=[Progress(0, None, 0)]))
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
        A = kesler.spread(kesler.contrasts(fit.own[1], fit.k)[..., 1:], points)
        guess = next(fit.sharpened(run.part(run.remaining / 4)))
        signs = np.zeros(A.shape[1], np.int8)
        v, finished = least_hinge(A, fit.data.costs.repeat(fit.k - 1), signs, run)
        v = np.append(np.zeros(points.shape[1]), v) if finished else guess
        return Claim(fit.rule(v), stop=run.stop(finished))


class Logistic(_Several, logistic.Logistic):
    """Softmax regression."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        return self.fit(problem, run)

    def fit(self, problem: Problem, run: Run) -> Claim:
        if not (fit := in_time(run.overtime(0.2), lambda: Softmax(problem))):
            return Claim(stop=run.stop(False))
        signs = np.zeros(len(fit.zero), np.int8)
        v, finished = least_smooth(lambda v: fit.loss(v, fit.shares), signs, run)
        return Claim(fit.rule(v), stop=run.stop(finished))


NAMESAKES: dict[type, Any] = {
    kind.__bases__[1]: kind for kind in (Auto, Cover, Local, LP, Perceptron, Hinge, Logistic)
}
