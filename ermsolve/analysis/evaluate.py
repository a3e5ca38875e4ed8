"""Held-out error, beside that of logistic regression and of the constant rule."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from typing import Any

import numpy as np

from ermsolve.analysis.evaluation import Evaluation, evaluation
from ermsolve.analysis.folds import Design, by_folds, by_test_rows, for_baselines
from ermsolve.analysis.rates import Trial
from ermsolve.basics.errors import InputError
from ermsolve.classes.card.rule import Cards
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.halfspace.solvers.logistic import Logistic
from ermsolve.classes.multiclass.rule import Multiclass
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import Claim, Result, judge
from ermsolve.core.solver import Solver
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import Run, check_limits, start
from ermsolve.solvers import as_solver, suited

SIZES = ("items", "points", "max_features", "integer_weights", "degree")
MAX_SIZES = 100


def evaluate(
    problem: Problem,
    solver: str | Solver = "auto",
    *,
    sizes: Mapping[str, Iterable[int]] | None = None,
    folds: int = 5,
    repeats: int = 1,
    groups: Any = None,
    test: Any = None,
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Estimate the error on new rows, beside logistic regression and the constant rule.

    Parameters
    ----------
    problem : Problem
    solver : str or Solver
    sizes : dict, optional
        One of the class's "items", "points", "max_features", "integer_weights" and "degree",
        with the values to try.
    folds, repeats : int
        Each row is held out once in each repeat. The folds are stratified by label.
    groups : sequence of m values, optional
        Rows with equal values stay in one fold. By default, the `group_column` of `read`.
    test : Problem, path or data frame, optional
        Train on the whole problem and score these rows, in place of folds.
    time_limit : float or None
        In seconds, for all the fits together. Each gets an equal share of what is left.
        Ctrl-C keeps the fits that are done.
    threads : int, optional
    seed : int
        For the folds and for the solver.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.read("iris-setosa")
    >>> found = ermsolve.evaluate(problem, sizes={"max_features": [0, 1, 2]})
    >>> found.choice, round(found.rows[0].test_error, 2)
    (1, 0.33)
    """
    check_problem("evaluate", problem)
    check_limits(time_limit, threads, seed)
    method = suited(as_solver(solver), problem)
    parameter, kinds = _classes(problem.hypotheses, sizes)
    for kind in kinds.values():
        if reason := method.unsupported(problem.over(kind)):
            raise InputError(f"solver {method.name} cannot take this problem: {reason}; try auto")
    if test is None:
        design = by_folds(problem, folds, repeats, groups, seed)
    elif (folds, repeats) != (5, 1) or groups is not None:
        raise InputError("test rows take the place of folds; leave out folds, repeats and groups")
    else:
        design = by_test_rows(problem, test)
    trials = [Trial(design, method.name, size, kind) for size, kind in kinds.items()]
    several = isinstance(problem.hypotheses, Multiclass)
    if isinstance(method, Logistic) and (several or list(kinds.values()) == [Halfspaces()]):
        trials = []  # it is a baseline
    logistic, constant = (Trial(design, name, None, None) for name in ("logistic", "constant"))
    run = start(time_limit, threads, seed)
    fits = _Fits(design, run, parameter, left=design.count * len(trials))
    with run.catching_ctrl_c(), showing(fits.status):
        fits.make(constant, _Constant())
        fits.make(logistic, suited(Logistic(), problem) if several else _Logistic())
        # Small sizes are quick, and leave their time to the large ones.
        for trial, smaller in zip(trials, [None, *trials], strict=False):
            fits.make(trial, method, smaller)
    return evaluation(design, [*trials, logistic, constant], parameter, run)


def _classes(kind: Any, sizes: Any) -> tuple[str | None, dict[int | None, HypothesisClass]]:
    if sizes is None:
        return None, {None: kind}
    known = [own.name for own in fields(kind) if own.name in SIZES]
    if not known:
        raise InputError(f"the class {kind.name} has no size; leave out sizes")
    if not (isinstance(sizes, Mapping) and len(sizes) == 1 and set(sizes) <= set(known)):
        raise InputError(f"sizes names one of {', '.join(known)}, as in {{{known[0]!r}: [1, 2]}}")
    ((name, given),) = sizes.items()
    values = list(islice(given, MAX_SIZES + 1)) if np.iterable(given) else []
    if not 0 < len(values) <= MAX_SIZES or any(value is None for value in values):
        raise InputError(f"give {name} a list of 1 to {MAX_SIZES} whole numbers")
    kinds = [replace(kind, **{name: value}) for value in values]
    return name, dict(sorted({getattr(own, name): own for own in kinds}.items()))


class _Logistic(Logistic):
    """Only its labels count here, and separation leaves those well enough defined."""

    name = "logistic"

    def claim(self, problem: Problem, run: Run) -> Claim:
        return self.fit(problem, run)


class _Constant(Solver):
    name = "constant"

    def claim(self, problem: Problem, run: Run) -> Claim:
        return Claim()


@dataclass
class _Fits:
    """Shares out the time of one run."""

    design: Design
    run: Run
    parameter: str | None
    left: int  # fits to come, the baselines aside
    _label: str = ""
    _extra: float = 0  # seconds that the last fit took beside its search, or beyond its share
    _fit: Run = field(default_factory=Run)

    def status(self) -> str:
        compiling = not (self.run.status() and self._fit.status())
        return "" if compiling else f"{self._label}, {self.run.seconds:.0f} s (Ctrl-C stops here)"

    def make(self, trial: Trial, method: Solver, smaller: Trial | None = None) -> None:
        count, began, self._extra = self.design.count, self.run.seconds, 0
        name = trial.solver if trial.size is None else f"{self.parameter} {trial.size}"
        for k, fold in enumerate(self.design):
            if self.run.over:
                return
            self._label = f"{name}, fold {k + 1} of {count}, {self.left:,} searches left"
            if isinstance(method, _Constant) and isinstance(fold.train.hypotheses, Cards):
                fold, parts = replace(fold, train=fold.train.over(Cards(items=0, cuts=0))), 1
            elif trial.kind is None:  # a baseline may take half of the time, and seldom needs any
                fold, parts = for_baselines(fold), (count - k) * (2 if self.left else 1)
            else:
                fold, parts = replace(fold, train=fold.train.over(trial.kind)), self.left
                self.left -= 1
            rule = smaller.results[k].hypothesis if smaller else None
            result = self._solve(fold.train, method, parts, rule)
            if self.run.interrupt.is_set() and not result.optimal:
                return
            trial.add(fold, result)
            spent, began = self.run.seconds - began, self.run.seconds
            self._extra = spent - min(result.seconds, self._fit.time_limit)

    def _solve(
        self, train: Problem, method: Solver, parts: int, smaller: Hypothesis | None
    ) -> Result:
        run = self.run
        with run.off_the_clock():
            method.load_ahead(train)
        share = run.remaining / parts
        share -= min(self._extra, share / 2)  # or the last fits would find no time left
        self._fit = fit = Run(share, run.threads, run.seed, interrupt=run.interrupt)
        claim = method.claim(train, fit)
        # A search that is cut short must not lose to that of a smaller class.
        if claim.stop == "limit" and smaller and not train.violation(smaller):
            best = min(filter(None, [claim.hypothesis, smaller]), key=train.cost)
            claim = replace(claim, hypothesis=best)
        run.pauses.extend(fit.pauses)
        return judge(train, claim, method.name, fit)
