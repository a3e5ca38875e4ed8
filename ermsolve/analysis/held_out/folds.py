"""Training rows and held-out rows, with nothing of the second in the first."""

import math
import os
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.core.problem import Problem, float_weights
from ermsolve.files.prediction import read_new
from ermsolve.tables import matching
from ermsolve.tables.frames import is_frame
from ermsolve.tables.table import Table, joined

MAX_FOLDS = 10_000  # over all repeats
_INNER_FOLDS = 5
# The options that a test file shares with the training file.
_SHARED = ("label", "drop_missing", "header", "delimiter", "decimal", "date_order", "encoding")


@dataclass(frozen=True, eq=False)
class Fold:
    train: Problem
    test: Table
    rows: Integers  # where the rows of `test` are among those that are scored
    groups: Integers  # of the training rows


@dataclass(frozen=True, eq=False)
class Splits:
    """The rows that are scored, and the fold that holds each of them out."""

    problem: Problem
    y: Signs
    weights: Floats
    groups: Integers  # rows of one group are no independent evidence
    folds: Integers  # (repeats, rows)
    test: Table | None = None  # if they are not the problem's own
    notes: tuple[str, ...] = ()
    side: Table | None = None  # the columns of `test` that are no features

    @property
    def columns(self) -> Table:
        """The features and the side columns of the rows that are scored."""
        if self.test is None:
            return joined(self.problem.table, self.problem.side)
        return joined(self.test, self.side)

    @property
    def held_out(self) -> list[Integers]:
        """The rows of each fold."""
        orders = ((np.argsort(f, kind="stable"), np.bincount(f).cumsum()[:-1]) for f in self.folds)
        return [rows for order, ends in orders for rows in np.split(order, ends)]

    @property
    def count(self) -> int:
        return len(self.folds) * (int(self.folds.max()) + 1)

    def __iter__(self) -> Iterator[Fold]:
        if self.test is not None:
            groups = _group_codes(self.problem, None)
            yield Fold(self.problem, self.test, np.arange(len(self.y)), groups)
            return
        for folds in self.folds:
            for k in range(folds.max() + 1):
                train, rows = _rebalanced(self.problem, folds != k), np.flatnonzero(folds == k)
                test = _without_new_values(train, self.problem.table[rows])
                yield Fold(train, test, rows, self.groups[folds != k])


def by_folds(problem: Problem, folds: int, repeats: int, groups: Any, seed: int) -> Splits:
    check_whole("the number of folds", folds, 2, MAX_FOLDS)
    check_whole(f"with {folds:,} folds, the number of repeats", repeats, 1, MAX_FOLDS // folds)
    codes = _group_codes(problem, groups)
    sizes = _group_sizes(problem, codes)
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
    dealt = np.array(
        [_stratified(sizes, folds, rng).astype(np.int16)[codes] for _ in range(repeats)]
    )
    return Splits(problem, problem.y, float_weights(problem.weights), codes, dealt)


def inner_folds(fold: Fold, seed: int) -> Integers:
    """Folds of a fold's training rows."""
    codes = np.unique(fold.groups, return_inverse=True)[1]
    sizes = _group_sizes(fold.train, codes)
    return _stratified(sizes, _INNER_FOLDS, np.random.default_rng(seed))[codes]


def _group_sizes(problem: Problem, codes: Integers) -> Integers:
    """Of each group, how many rows of each label count."""
    counts = problem.weights > 0
    return np.column_stack([np.bincount(codes, counts & (problem.y == y)) for y in problem.codes])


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


def _stratified(sizes: Integers, folds: int, rng: np.random.Generator) -> Integers:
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
    if options_of(problem).get("class_weight") != "balanced":
        return train
    totals = [int(train.weights[train.y == y].sum()) or 1 for y in train.codes]
    factors = np.array([math.lcm(*totals) // total for total in totals], object)
    weights = train.weights.astype(object) * factors[train.places]
    mean = int(problem.weights.sum()) * problem.unit / len(problem.y)
    return train.weighted(weights, mean * Fraction(len(weights), weights.sum()))


def options_of(problem: Problem) -> dict[str, Any]:
    return problem.source.reading.get("options", {}) if problem.source else {}


def _without_new_values(train: Problem, test: Table) -> Table:
    """Clear the one-hot features that only held-out rows have, as if they had not been made."""
    if made := [f for column in train.table.read_as if column.one_hot for f in column.features]:
        test.values[:, np.isin(train.features, made) & ~train.X.any(axis=0)] = 0
    return test


def by_test_rows(problem: Problem, test: Any, wanted: Collection[str] = ()) -> Splits:
    """Of the problem's side columns, the test rows need the `wanted` ones."""
    extra = [name for name in problem.side.names if name in wanted] if problem.side else []
    extra = [name for name in extra if name not in problem.features]
    notes: tuple[str, ...] = ()
    if isinstance(test, Problem):
        own = (*test.features, *(test.side.names if test.side else ()))
        if absent := [name for name in (*problem.features, *extra) if name not in own]:
            raise InputError(
                f"the test rows lack {listed(absent)}; if they come from a file or a frame, "
                "pass that, and it is encoded as the training rows were"
            )
        table, weights, side = joined(test.table, test.side), test.weights, None
        y = test.sides_for(*problem.labels, codes=problem.codes)
    elif problem.source and (is_frame(test) or isinstance(test, str | os.PathLike)):
        rule = problem.named(problem.fallbacks[0])  # for its labels
        given = {key: value for key, value in options_of(problem).items() if key in _SHARED}
        takes_missing = problem.hypotheses.takes_table
        new = read_new(test, problem.source.reading, rule, takes_missing, given, problem.table)
        table, y, weights, notes = new.table, new.truth, new.weights, new.notes
        side = _side_rows(problem, test, extra, given, new.lines) if extra else None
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
        side = joined(side, table) if side else table
        table = Table(np.column_stack(columns), problem.features, problem.table.levels)
        problem.hypotheses.validate(table.numbers(), problem.features)
    m = len(y)
    folds = np.zeros((1, m), int)
    return Splits(problem, y, float_weights(weights), np.arange(m), folds, table, notes, side)


def _side_rows(
    problem: Problem, source: Any, names: list[str], given: dict[str, Any], lines: Integers
) -> Table:
    """These side columns of a test table, on these lines."""
    assert problem.source
    assert problem.side
    side = problem.side
    like = Table.of(len(side), len(names), ((side.described(n), side.column(n)[0]) for n in names))
    reading = {**problem.source.reading, "columns": names}
    rule = problem.named(problem.fallbacks[0])
    new = read_new(source, reading, rule, True, given | {"drop_missing": False}, like)
    return new.table[np.searchsorted(new.lines, lines)]
