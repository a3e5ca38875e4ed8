"""Training rows and held-out rows, with nothing of the second in the first."""

import copy
import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.classes.card.items import Question
from ermsolve.classes.card.rule import Cards
from ermsolve.classes.halfspace.linear.standard import float_costs
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.multiclass.rule import Multiclass
from ermsolve.core.problem import Problem
from ermsolve.files.prediction import read_new
from ermsolve.tables import matching
from ermsolve.tables.frames import as_table, is_frame
from ermsolve.tables.raw import check_shape
from ermsolve.tables.table import Table

MAX_FOLDS = 10_000  # over all repeats
# The options that a test file shares with the training file.
_SHARED = ("label", "drop_missing", "header", "delimiter", "decimal", "date_order", "encoding")


@dataclass(frozen=True, eq=False)
class Fold:
    train: Problem
    test: Table
    rows: Integers  # where the rows of `test` are among those of the design


@dataclass(frozen=True, eq=False)
class Design:
    """The rows that are scored, and the fold that holds each of them out."""

    problem: Problem
    y: Signs
    weights: Floats
    groups: Integers  # rows of one group are no independent evidence
    folds: Integers  # (repeats, rows)
    test: Table | None = None  # if they are not the problem's own
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return len(self.folds) * (int(self.folds.max()) + 1)

    def __iter__(self) -> Iterator[Fold]:
        if self.test is not None:
            yield Fold(self.problem, self.test, np.arange(len(self.y)))
            return
        for folds in self.folds:
            for k in range(folds.max() + 1):
                train, rows = _rebalanced(self.problem, folds != k), np.flatnonzero(folds == k)
                yield Fold(train, _without_new_values(train, self.problem.table[rows]), rows)


def by_folds(problem: Problem, folds: int, repeats: int, groups: Any, seed: int) -> Design:
    check_whole("the number of folds", folds, 2, MAX_FOLDS)
    check_whole(f"with {folds:,} folds, the number of repeats", repeats, 1, MAX_FOLDS // folds)
    codes, counts = _group_codes(problem, groups), problem.weights > 0
    # Of each group, how many rows of each label count.
    sizes = np.column_stack([np.bincount(codes, counts & (problem.y == y)) for y in problem.codes])
    noun = "row" if len(sizes) == len(codes) else "group"
    if (usable := int(sizes.any(axis=1).sum())) < folds:
        raise InputError(
            f"{folds:,} folds need as many {noun}s{' of positive weight' * (usable < len(sizes))}, "
            f"but there are {usable:,}; lower --folds"
        )
    if (rarest := int(np.count_nonzero(sizes, axis=0).min())) < 2:
        warnings.warn(
            f"one label is in only {counted(rarest, noun)}, so some rules are trained without it",
            stacklevel=3,
        )
    rng = np.random.default_rng(seed)
    dealt = np.array([_deal(sizes, folds, rng).astype(np.int16)[codes] for _ in range(repeats)])
    return Design(problem, problem.y, float_costs(problem.weights), codes, dealt)


def _group_codes(problem: Problem, groups: Any) -> Integers:
    if groups is None and (groups := problem.source and problem.source.groups) is None:
        return np.arange(len(problem.y))
    if np.shape(groups) != problem.y.shape:
        raise InputError(
            f"groups needs a value for each of the {counted(len(problem.y), 'row')}; "
            "to take them from a column, use ermsolve.read(path, group_column=NAME)"
        )
    # As text, since long IDs would fall together as floats.
    names = np.array([str(value) for value in groups], np.dtypes.StringDType())
    if any(value is None or str(value) in ("nan", "<NA>", "NaT") for value in groups):
        raise InputError("groups has a missing value (None or NaN); fill it in or drop the row")
    return np.unique(names, return_inverse=True)[1]


def _deal(sizes: Integers, folds: int, rng: np.random.Generator) -> Integers:
    """A fold for each group, so that each fold gets its share of each label."""
    order, dealt = rng.permutation(len(sizes)), np.empty(len(sizes), np.int64)
    if sizes.sum(axis=1).max() == 1:
        order = order[np.argsort(-(sizes @ np.arange(1, sizes.shape[1] + 1))[order], kind="stable")]
        dealt[order] = np.arange(len(order)) % folds
        return dealt
    # The largest go first, each to the fold that has least of its labels, or else the fewest rows.
    shares, filled = sizes / np.maximum(sizes.sum(axis=0), 1), np.zeros((folds, sizes.shape[1]))
    for group in order[np.argsort(-sizes.sum(axis=1)[order], kind="stable")]:
        dealt[group] = k = np.lexsort((filled.sum(axis=1), filled @ shares[group]))[0]
        filled[k] += shares[group]
    return dealt


def _rebalanced(problem: Problem, rows: Any) -> Problem:
    """These rows. Balanced class weights are learned from labels, so they are found again."""
    train = problem.take(rows)
    if _options(problem).get("class_weight") != "balanced":
        return train
    totals = [int(train.weights[train.y == y].sum()) or 1 for y in train.codes]
    factors = np.array([math.lcm(*totals) // total for total in totals], object)
    weights = train.weights.astype(object) * factors[train.places]
    mean = int(problem.weights.sum()) * problem.unit / len(problem.y)
    return train.weighted(weights, mean * Fraction(len(weights), weights.sum()))


def _options(problem: Problem) -> dict[str, Any]:
    return problem.source.reading.get("options", {}) if problem.source else {}


def _without_new_values(train: Problem, test: Table) -> Table:
    """Clear the one-hot features that only held-out rows have, as if they had not been made."""
    if made := [f for column in train.table.read_as if column.one_hot for f in column.features]:
        test.values[:, np.isin(train.features, made) & ~train.X.any(axis=0)] = 0
    return test


def by_test_rows(problem: Problem, test: Any) -> Design:
    notes: tuple[str, ...] = ()
    if isinstance(test, Problem):
        if absent := [name for name in problem.features if name not in test.features]:
            raise InputError(
                f"the test rows lack {listed(absent)}; if they come from a file or a frame, "
                "pass that, and it is encoded as the training rows were"
            )
        table, weights = test.table, test.weights
        y = test.sides_for(*problem.labels, codes=problem.codes)
    elif problem.source and (is_frame(test) or isinstance(test, str | os.PathLike)):
        rule = problem.named(problem.fallbacks[0])  # for its labels
        given = {key: value for key, value in _options(problem).items() if key in _SHARED}
        takes_missing = problem.hypotheses.takes_table
        new = read_new(test, problem.source.reading, rule, takes_missing, given, problem.table)
        table, y, weights, notes = new.table, new.truth, new.weights, new.notes
        if not y.any():
            label = problem.source.reading["label"]
            raise InputError(f"no test row has a known label; give them the column {label!r}")
    else:
        raise InputError("test is a Problem or, if the problem came from `read`, a path or a frame")
    for name, levels in zip(problem.features, problem.table.levels, strict=True):
        if table.column(name)[1] and not levels and not problem.table.described(name).values:
            raise InputError(f"column {name!r} holds text in the test rows, but not in training")
    if not problem.hypotheses.takes_table:
        columns = [
            matching.conformed(table, problem.table.described(name))[0] for name in problem.features
        ]
        table = Table(np.column_stack(columns), problem.features, problem.table.levels)
        problem.hypotheses.validate(table.numbers(), problem.features)
    m = len(y)
    return Design(
        problem, y, float_costs(weights), np.arange(m), np.zeros((1, m), int), table, notes
    )


def for_baselines(fold: Fold) -> Fold:
    """The fold over all halfspaces: one-hot categories, and mean imputation with an indicator."""
    if isinstance(fold.train.hypotheses, Multiclass):
        return fold
    if not isinstance(fold.train.hypotheses, Cards):
        train = copy.copy(fold.train)
        train.table = replace(train.table, read_as=())  # a censored cell counts as its limit
        return replace(fold, train=train.over(Halfspaces()))
    own, made = fold.train.table, []
    for name in own.names:
        values, levels = own.column(name)
        present = values[~np.isnan(values)]
        asked = [Question(name, "=", levels[int(k)]) for k in np.unique(present)] if levels else []
        asked += [Question(name, "missing")] * (len(present) < len(values))
        made.append((name, asked, None if levels else (present / len(present)).sum()))
    check_shape(len(own), sum(len(asked) + 1 for _, asked, _ in made))

    def encoded(table: Table) -> Table:
        columns: list[Any] = []
        for name, asked, mean in made:
            values, levels = table.column(name)
            columns += [question.answers(values, levels) for question in asked]
            columns += [] if mean is None else [np.nan_to_num(values, nan=mean)]
        names = tuple(f"x{j + 1}" for j in range(len(columns)))
        return replace(as_table(np.array(columns, np.float64).T), names=names)

    train = copy.copy(fold.train)
    train.table = encoded(own)
    train.features = train.table.names
    return Fold(train.over(Halfspaces()), encoded(fold.test), fold.rows)
