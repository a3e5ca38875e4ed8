"""Apply a result to the rows of another table."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Integers, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.classes.card.rule import Card
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.result import Result
from ermsolve.core.score import Score
from ermsolve.tables import advice, features, labels
from ermsolve.tables.cells import is_number, numbers
from ermsolve.tables.formats import naming, read_table
from ermsolve.tables.options import Options
from ermsolve.tables.raw import RawTable, Sparse, numbered
from ermsolve.tables.table import Table


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Table  # with the features that were asked for
    lines: NDArray[np.int64]
    truth: Signs  # a label's code, or 0 for a row without a known label
    weights: Integers  # in multiples of `unit`; 0 without a known label
    unit: Fraction
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Predictions(NewRows):
    sides: Signs  # a label's code, or 0 on a boundary
    picks: NDArray[np.intp]  # the place of each prediction among the rule's labels
    score: Score | None

    @property
    def scored(self) -> int:
        return int(np.count_nonzero(self.truth))

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return (self.truth != 0) & (self.sides != self.truth)


@dataclass(frozen=True)
class _Training:
    """How the training table was read."""

    names: list[str]
    named: bool
    label: str | None
    columns: list[str]
    levels: dict[str, list[str]]
    one_against_rest: bool
    options: Options


def predict(result: Result, source: Any, **given: Any) -> Predictions:
    """Find the sides of a table's rows, and score those that have a label."""
    hypothesis = result.hypothesis
    if hypothesis is None:
        raise InputError("the result has no hypothesis to predict with")
    rows = read_new(source, result.reading, hypothesis, given)
    sides, picks = hypothesis.sides(X := hypothesis.seen(rows.table)), hypothesis.picks(X)
    found = hypothesis.score(sides, rows.truth, hypothesis.outcomes, rows.weights, rows.unit)
    # A row without a label has no weight either, but is no sign of weights.
    found = replace(found, weightless=tuple(i for i in found.weightless if rows.truth[i]))
    return Predictions(**vars(rows), sides=sides, picks=picks, score=found if found.rows else None)


def read_new(
    source: Any,
    reading: Mapping[str, Any] | None,
    hypothesis: Hypothesis,
    given: Mapping[str, Any],
    *,
    every_column: bool = False,
) -> NewRows:
    """Read a table's cells as the training cells were read, by default those that the rule uses."""
    training, card = _training(reading, hypothesis), isinstance(hypothesis, Card)
    needed, levels = (
        (training.columns, training.levels) if every_column else _needs(hypothesis, training)
    )
    options = Options(**given)
    if training.named and 2 * sum(map(is_number, training.columns)) >= len(training.columns):
        options = replace(options, header=options.header is not False)  # they would pass for a row
    with naming(source):
        raw = read_table(source, options, needed[0] if len(needed) == 1 else None)
        options = _as_in_training(features.split_lists(options, raw), training.options)
        raw = _aligned(raw, training, needed)
        reader = features.Reader(raw, options, [name for name in needed if name not in levels])
        table = reader.table(needed, levels, codes=None)
        found = features.levels_of(table)
        if texts := [name for name in found if name not in levels]:
            raise InputError(f"{advice.text_cell(raw, table, texts[0])}, as it was in training")
        whole = [table] * (options.drop_missing or not card)
        keep, dropped = features.complete(raw, whole, options.drop_missing, keepable=())
        for name, known in levels.items() if reading else ():
            if new := found[name][len(known) :]:
                warnings.warn(
                    f"column {name!r} has values that were not in training, and that count as "
                    f"none of those: {listed(new, 5)}",
                    stacklevel=2,
                )
        column = _label_column(raw, training) if options.label is None else raw.find(options.label)
        truth = _truth(reader, column, hypothesis, training) if column else np.zeros(len(raw), "i1")
        weights, unit, notes = _weights(raw, options, truth * keep, hypothesis, training)
        table = features.kept(table, keep)
        table = table if card else features.one_hot(table, levels)
    notes = (*raw.notes, *dropped, *notes)
    return NewRows(table, raw.lines[keep], truth[keep], weights[keep], unit, notes)


def _training(reading: Mapping[str, Any] | None, hypothesis: Hypothesis) -> _Training:
    names = list(hypothesis.features)
    if not reading:  # solved from arrays
        named, card = names != numbered(len(names)), isinstance(hypothesis, Card)
        return _Training(names, named, None, names, {}, False, Options(keep_case=card))
    try:
        record = {key: reading[key] for key in _Training.__annotations__}
        record["options"] = Options(**record["options"])
        training = _Training(**record)
        texts = [training.label, *training.names, *training.columns]
        texts += [level for levels in training.levels.values() for level in levels]
        encoded = {} if isinstance(hypothesis, Card) else training.levels
        if set(map(type, texts)) == {str} and (
            features.feature_names(training.columns, encoded) == names
        ):
            return training
    except (KeyError, TypeError, AttributeError, InputError):
        pass
    raise InputError("the result's record of its columns is damaged; solve again to save a new one")


def _needs(hypothesis: Hypothesis, training: _Training) -> tuple[list[str], dict[str, list[str]]]:
    """The columns that the rule uses, and the known values of those that hold text."""
    used, levels = {hypothesis.features[j] for j in hypothesis.used()}, dict(training.levels)
    if isinstance(hypothesis, Card):
        compared = {item.column for item in hypothesis.items if item.test in (">", "<=")}
        for name in used - compared - levels.keys() if training.label is None else ():
            levels[name] = [i.value for i in hypothesis.items if i.column == name and i.value]
        needed = [name for name in training.columns if name in used]
    else:
        needed = [n for n in training.columns if used & {*features.feature_names([n], levels)}]
    return needed, {name: levels[name] for name in needed if name in levels}


def _as_in_training(given: Options, old: Options) -> Options:
    """The layout is the new table's own, but a cell means what it did in training."""
    return replace(
        given,
        missing=[*old.missing, *given.missing],
        not_missing=[*old.not_missing, *given.not_missing],
        keep_missing=old.keep_missing,
        keep_case=old.keep_case,
    )


def _aligned(raw: RawTable, training: _Training, needed: list[str]) -> RawTable:
    """The table with the training table's names on its columns."""
    if raw.sparse:
        if training.named and needed:
            raise InputError(f"LIBSVM has no names, but the result needs {listed(needed)}")
        absent = sorted(set(needed) - set(raw.names))
        zeros = [Sparse(np.zeros(0, int), np.zeros(0))] * len(absent)
        return replace(raw, names=[*absent, *raw.names], columns=[*zeros, *raw.columns])
    # The x2 of a file with x0, x1, x2 is not the second column of one without names.
    asked = needed if training.named or len(raw.names) < len(training.columns) else training.columns
    found = {raw.match(name): name for name in asked}
    if raw.named and None not in found and len(found) == len(asked):
        return raw.renamed([found.get(name, name) for name in raw.names])
    if raw.named and (training.named or training.levels):
        absent = [name for name in asked if not raw.match(name)] or asked
        raise InputError(
            f"the result needs the {'columns' if absent[1:] else 'column'} {listed(absent)}, "
            f"but the file has {listed(raw.names)}; add or rename columns, "
            "or add --no-header if its first row is data"
        )
    index, label = [""] * bool(raw.index), training.label or "label"
    unlabelled = [name for name in training.names if name != label]
    # Without names, a table that lacks some columns cannot say which, so all are asked for.
    for names in (training.names, unlabelled, training.columns, [*training.columns, label]):
        if len(index) + len(names) == len(raw.names):
            notes = (*raw.notes, f"Matched columns by position: {listed(names)}.")
            return replace(raw.renamed(index + names), notes=notes)
    raise InputError(
        f"the file has {counted(len(raw.names) - len(index), 'column')}, and no names that match; "
        f"give it the columns {listed(training.columns)}, or a header that names {listed(needed)}"
    )


def _label_column(raw: RawTable, training: _Training) -> str | None:
    if training.label and (name := raw.match(training.label)):
        return name
    if raw.label in raw.names:
        return raw.label
    last = raw.names[-1]
    return last if training.label is None and last not in training.columns else None


def _truth(reader: features.Reader, name: str, rule: Hypothesis, training: _Training) -> Signs:
    several = training.options.each("positive")
    known = dict(zip(map(str, rule.outcomes), rule.codes(len(rule.outcomes)), strict=True))
    if several[1:]:
        known = {str(rule.negative_label): -1} | dict.fromkeys(several, 1)
    codes, found = reader.text(name, [*known])
    other = -1 if training.one_against_rest or rule.outcomes[0] is None else 0
    # Where spellings are kept apart, "high." is no "high", but surely not one of the rest either.
    sides = [known.get(label, 0 if label.removesuffix(".") in known else other) for label in found]
    if unknown := [label for label, side in zip(found, sides, strict=True) if not side]:
        warnings.warn(
            f"rows are not scored where column {name!r} has a label that the result "
            f"does not know: {listed(unknown, 5)}",
            stacklevel=2,
        )
    return np.array([*sides, 0], np.int8)[np.nan_to_num(codes, nan=-1).astype(int)]


def _weights(
    raw: RawTable, options: Options, truth: Signs, rule: Hypothesis, training: _Training
) -> tuple[Integers, Fraction, tuple[str, ...]]:
    """Weigh the labelled rows as in training. Labelling them must not fail for want of weights."""
    weights, scored, old = (truth != 0).astype(np.int64), truth != 0, training.options
    if not scored.any() or (
        old.weight_column is None and not old.class_weight and raw.weights is None
    ):
        return weights, Fraction(1), ()
    try:
        columns = [] if raw.weights is None else [numbers(raw.weights, ".")]
        if old.weight_column is not None:
            header = RawTable(training.names, [raw.lines] * len(training.names), raw.lines)
            name = raw.match(wanted := header.find(old.weight_column))
            if (
                name is None
                or (values := features.Reader(raw, options, [name]).numbers(name)) is None
            ):
                raise InputError(f"there is no column {wanted!r} of numbers")
            columns.append(values)
        if not all((column[scored] >= 0).all() for column in columns):
            raise InputError("a weight is missing or negative")
        names = [None if label is None else str(label) for label in rule.outcomes]
        sides = labels.Several(np.searchsorted(rule.codes(len(names)), truth[scored]), names)
        found, scale = labels.weights(sides, [c[scored] for c in columns], old.class_weight)
    except InputError as error:
        return weights, Fraction(1), (f"Scored without weights: {error}.",)
    weights = weights.astype(object)
    weights[scored] = found
    return weights, Fraction(1, scale), ()
