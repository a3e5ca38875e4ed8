"""Held-out performance, beside that of a given rule, logistic regression and a constant."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from inspect import signature
from itertools import islice
from typing import Any

import numpy as np

from ermsolve.analysis.held_out import cut_offs
from ermsolve.analysis.held_out.baselines import Baseline, Constant, Logistic
from ermsolve.analysis.held_out.evaluation import Evaluation, chosen, rows_of
from ermsolve.analysis.held_out.folds import Splits, by_folds, by_test_rows
from ermsolve.analysis.held_out.given import given_rule
from ermsolve.analysis.held_out.predictions import Trial
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import HypothesisClass, classes
from ermsolve.core.problem import Problem, check_problem
from ermsolve.core.result import Result, judge
from ermsolve.core.solver import Solver
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import Run, check_limits, start
from ermsolve.solvers import as_solver, suited
from ermsolve.tables.table import joined

SIZES = tuple(dict.fromkeys(name for kind in classes().values() for name in kind.sizes))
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
    against: Any = None,
    by: str | None = None,
    cut_off: int | None = None,
    refit: bool = False,
    time_limit: float | None = 60,
    threads: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Estimate how a rule does on new rows, beside logistic regression and the constant rule.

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
    against : hypothesis, Result, or path of a result or of a typed card, optional
        A rule to score on the same rows, as it is.
    by : str, optional
        A feature or a side column. The held-out rates are also given for each of its values.
    cut_off : int, optional
        For a risk score: flag this total or more, in the rule of all rows and in its rates.
    refit : bool
        Also fit the chosen size to all rows, as is always done for cards and risk scores.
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
    arguments = {key: value for key, value in locals().items() if key != "problem"}
    check_problem("evaluate", problem)
    check_limits(time_limit, threads, seed)
    method = suited(as_solver(solver), problem)
    parameter, kinds = _classes(problem.hypotheses, sizes)
    arguments["sizes"] = parameter and {parameter: list(kinds)}
    for kind in kinds.values():
        if reason := method.unsupported(problem.over(kind)):
            raise InputError(f"solver {method.name} cannot take this problem: {reason}; try auto")
    if cut_off is not None and not problem.hypotheses.member.gives_risks:
        raise InputError(
            "only a risk score is evaluated at a cut-off, since other rules are fitted with their "
            "threshold; use --class risk, or move it with --max-false-negatives or --class-weight"
        )
    given = None if against is None else given_rule(against, problem)
    if by is not None:
        if problem.positive_label is None:
            raise InputError("rates by group need a positive label; set one with --positive")
        by = cut_offs.column_named(joined(problem.table, problem.side), by)
    if test is None:
        splits = by_folds(problem, folds, repeats, groups, seed)
    elif (folds, repeats) != (5, 1) or groups is not None:
        raise InputError("test rows take the place of folds; leave out folds, repeats and groups")
    else:
        splits = by_test_rows(problem, test, [*(given.columns if given else ()), by or ""])
    members = cut_offs.groups_by(splits, by) if by else {}
    references = [given.trial(splits)] if given else []
    trials = [Trial(splits, method.name, size, kind) for size, kind in kinds.items()]
    if method.name == "logistic" and list(kinds.values()) == [problem.hypotheses.for_baselines()]:
        trials = []  # it is a baseline
    logistic, constant = Trial(splits, "logistic"), Trial(splits, "constant")
    refit = bool(trials) and (refit or test is not None or _has_points(problem))
    run = start(time_limit, threads, seed)
    fits = _Fits(splits, run, parameter, splits.count * len(trials) + (refit and test is None))
    with run.catching_ctrl_c(), showing(fits.status):
        fits.make(constant, Constant())
        fits.make(logistic, Logistic())
        # Small sizes are quick, and leave their time to the large ones.
        for trial, smaller in zip(trials, [None, *trials], strict=False):
            fits.make(trial, method, smaller)
        ours = chosen(trials)
        result = fits.final(ours, method) if refit and ours else None
    results = [r for trial in (*trials, logistic, constant) for r in trial.results]
    done = len(results) == splits.count * (len(trials) + 2) and not (refit and ours and not result)
    if cut_off is not None and ours and result:
        place = trials.index(ours)
        ours, result = cut_offs.at_cut_off(ours, result, cut_off)
        trials[place] = ours
    rule = result.hypothesis if result else None
    scale = None
    if ours and ours.pred and rule and cut_offs.points_of(rule):
        scale = cut_offs.TotalScale(problem, rule, ours)
    grouped = cut_offs.group_rates(ours or logistic, members, scale) if ours or not trials else []
    grouped += cut_offs.group_rates(references[0], members, None) if references else []
    return Evaluation(
        rows=rows_of(every := (*trials, *references, logistic, constant)),
        parameter=parameter,
        choice=ours.size if ours else None,
        result=result,
        totals=scale.levels() if scale else (),
        cut_offs=scale.cut_offs() if scale else (),
        items=cut_offs.chosen_items(ours, rule) if ours else (),
        by=by,
        groups=tuple(grouped),
        stop=run.stop(done and all(r.stop != "limit" for r in (*results, result) if r)),
        seconds=run.seconds,
        trials=every,
        arguments={key: v for key, v in arguments.items() if not _is_default(key, v)},
    )


def _is_default(name: str, value: Any) -> bool:
    plain = isinstance(value, str | int | float | None)
    return plain and value == signature(evaluate).parameters[name].default


def _has_points(problem: Problem) -> bool:
    return any(cut_offs.points_of(problem.named(rule)) for rule in problem.fallbacks[:1])


def _classes(kind: Any, sizes: Any) -> tuple[str | None, dict[int | None, HypothesisClass]]:
    if sizes is None:
        return None, {None: kind}
    if not (known := kind.sizes):
        raise InputError(f"the class {kind.name} has no size; leave out sizes")
    if not (isinstance(sizes, Mapping) and len(sizes) == 1 and set(sizes) <= set(known)):
        raise InputError(f"sizes names one of {', '.join(known)}, as in {{{known[0]!r}: [1, 2]}}")
    ((name, given),) = sizes.items()
    values = list(islice(given, MAX_SIZES + 1)) if np.iterable(given) else []
    if not 0 < len(values) <= MAX_SIZES or any(value is None for value in values):
        raise InputError(f"give {name} a list of 1 to {MAX_SIZES} whole numbers")
    kinds = [replace(kind, **{name: value}) for value in values]
    return name, dict(sorted({getattr(own, name): own for own in kinds}.items()))


@dataclass
class _Fits:
    """Shares out the time of one run."""

    splits: Splits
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
        count, began, self._extra = self.splits.count, self.run.seconds, 0
        name = trial.solver if trial.size is None else f"{self.parameter} {trial.size}"
        for k, fold in enumerate(self.splits):
            if self.run.over:
                return
            self._label = f"{name}, fold {k + 1} of {count}, {self.left:,} searches left"
            if isinstance(method, Baseline):  # it may take half of the time, and seldom needs any
                fold, parts = method.prepared(fold), (count - k) * (2 if self.left else 1)
            else:
                assert trial.kind
                fold, parts = replace(fold, train=fold.train.over(trial.kind)), self.left
                self.left -= 1
            rule = smaller.results[k].hypothesis if smaller else None
            result = self._solve(fold.train, method, parts, rule)
            if self.run.interrupt.is_set() and not result.optimal:
                return
            trial.add(fold, result)
            spent, began = self.run.seconds - began, self.run.seconds
            self._extra = spent - min(result.seconds, self._fit.time_limit)

    def final(self, trial: Trial, method: Solver) -> Result | None:
        """The trial's class on all rows, with the time that is left."""
        if self.splits.test is not None:
            return trial.results[0] if trial.results else None
        if self.run.over:
            return None
        assert trial.kind
        self._label, self._extra = "the rule of all rows", 0
        return self._solve(self.splits.problem.over(trial.kind), method, 1, None)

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
