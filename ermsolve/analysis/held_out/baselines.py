"""The baselines: logistic regression and a constant, under the same caps and weights."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ermsolve.analysis.held_out.folds import Fold, inner_folds
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.core.solver import Solver
from ermsolve.runtime.run import Run
from ermsolve.solvers import solver, suited
from ermsolve.tables.raw import check_shape, numbered
from ermsolve.tables.table import Table, joined


class Baseline(Solver):
    def prepared(self, fold: Fold) -> Fold:
        """The fold as this baseline takes it."""
        return _over(fold, np.zeros((len(fold.train.y), 1)), np.zeros((len(fold.test), 1)))


class Constant(Baseline):
    def claim(self, problem: Problem, run: Run) -> Claim:
        return Claim()


class Logistic(Baseline):
    _fold: Fold | None = None  # the one that was prepared last, whose groups the penalty respects

    def prepared(self, fold: Fold) -> Fold:
        """With one-hot categories, and the mean and an indicator for a missing value."""
        self._fold, own = fold, fold.train.table
        if not fold.train.hypotheses.takes_table:
            test = [fold.test.column(name)[0] for name in own.names]
            return _over(fold, own.values, np.column_stack(test))
        made = []
        for name in own.names:
            values, levels = own.column(name)
            present = values[~np.isnan(values)]
            asked = [levels[int(k)] for k in np.unique(present)] if levels else []
            mean = None if levels else (present / len(present)).sum()
            made.append((name, asked, len(present) < len(values), mean))
        check_shape(len(own), sum(len(asked) + 1 + missing for _, asked, missing, _ in made))

        def encoded(table: Table) -> Any:
            columns = []
            for name, asked, missing, mean in made:
                values, levels = table.column(name)
                places = {level: k for k, level in enumerate(levels or ())}
                columns += [values == places.get(level, np.nan) for level in asked]
                columns += [np.isnan(values)] * missing
                columns += [] if mean is None else [np.nan_to_num(values, nan=mean)]
            return np.array(columns, np.float64).T

        return _over(fold, encoded(own), encoded(fold.test))

    def claim(self, problem: Problem, run: Run) -> Claim:
        assert self._fold
        method: Any = suited(solver("logistic"), problem)
        return method.baseline(problem, inner_folds(self._fold, run.seed), run)


def _over(fold: Fold, train: Any, test: Any) -> Fold:
    """The fold with these matrices in place of its tables, over the class of linear rules."""
    names, problem = tuple(numbered(train.shape[1])), copy.copy(fold.train)
    if problem.group_rows:  # the caps name the old columns
        problem.side = joined(problem.side or problem.table, problem.table)
    problem.table, problem.features = Table(train, names, (None,) * len(names)), names
    problem = problem.over(problem.hypotheses.for_baselines())
    return replace(fold, train=problem, test=replace(problem.table, values=test))
