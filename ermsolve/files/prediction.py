"""Apply a rule to the rows of another table."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Integers, Signs
from ermsolve.basics.text import listed
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.score import Score
from ermsolve.files import labels
from ermsolve.files.rules import is_typed, rule_of
from ermsolve.tables import features, matching
from ermsolve.tables.cells import is_number, numbers, spellings
from ermsolve.tables.column import Column
from ermsolve.tables.formats import naming, read_table
from ermsolve.tables.options import Options, split
from ermsolve.tables.raw import RawTable, numbered
from ermsolve.tables.reader import Reader
from ermsolve.tables.table import Table


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Table  # with the features that were asked for
    lines: NDArray[np.int64]
    truth: Signs  # a label's code, or 0 for a row without a known label
    weights: Integers  # in multiples of `unit`; 0 without a known label
    unit: Fraction
    notes: tuple[str, ...]
    carried: Mapping[str, list[str]]


@dataclass(frozen=True, eq=False)
class Predictions(NewRows):
    hypothesis: Hypothesis
    sides: Signs  # a label's code, or 0 on a boundary
    picks: NDArray[np.intp]  # the place of each prediction among the rule's labels
    score: Score | None
    outputs: Mapping[str, NDArray[Any]]

    @property
    def scored(self) -> int:
        return int(np.count_nonzero(self.truth))

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return (self.weights > 0) & (self.sides != self.truth)


@dataclass(frozen=True)
class _Training:
    """The layout of the training table, and how its labels and weights were read."""

    names: list[str]
    named: bool
    label: str | None
    columns: list[str]
    one_against_rest: bool
    options: Options


def predict(
    rule: Any, source: Any, *, carry: Sequence[str] = (), cut_off: int | None = None, **given: Any
) -> Predictions:
    """Find the sides of a table's rows, and score those that have a label.

    `rule` is as for `rule_of`, and `carry` names columns to keep as they are written.
    """
    if is_typed(rule):
        with naming(source):
            raw = read_table(source, options := Options(**given))
        hypothesis, takes_missing, label, _ = rule_of(rule, raw, options).at(cut_off)
        source, reading = raw, _typed_reading(hypothesis, label, raw)
    else:
        hypothesis, takes_missing, _, reading = rule_of(rule, None, Options()).at(cut_off)
    rows = read_new(source, reading, hypothesis, takes_missing, given, carry=carry)
    sides, picks = hypothesis.sides(X := hypothesis.seen(rows.table)), hypothesis.picks(X)
    found = hypothesis.score(sides, rows.truth, hypothesis.outcomes, rows.weights, rows.unit)
    # A row without a label has no weight either, but is no sign of weights.
    found = replace(found, weightless=tuple(i for i in found.weightless if rows.truth[i]))
    score, outputs = found if found.rows else None, hypothesis.outputs(X)
    return Predictions(
        **vars(rows), hypothesis=hypothesis, sides=sides, picks=picks, score=score, outputs=outputs
    )


def _typed_reading(rule: Hypothesis, label: str | None, raw: RawTable) -> Mapping[str, Any] | None:
    """A typed card has no training table, so the new one stands in."""
    layout = {"names": raw.names, "named": True, "columns": list(rule.features), "options": {}}
    return layout | {"label": label or "label", "one_against_rest": False}


def read_new(
    source: Any,
    reading: Mapping[str, Any] | None,
    rule: Hypothesis,
    takes_missing: bool,
    given: Mapping[str, Any],
    like: Table | None = None,
    carry: Sequence[str] = (),
) -> NewRows:
    """Read the columns that a rule uses or, for any rule to come, all those of a table `like`."""
    schema = like.schema if like else rule.schema or rule.implied_schema()
    needed, training = schema if like else rule.needed(), _training(reading, schema)
    names, options = [column.name for column in needed], Options(**given)
    if training.named and 2 * sum(map(is_number, training.columns)) >= len(training.columns):
        options = replace(options, header=options.header is not False)  # they would pass for a row
    with naming(source):
        raw = read_table(source, options, names[0] if len(names) == 1 else None)
        options = features.split_lists(options, raw)
        raw = matching.aligned(raw, schema, names, _layouts(training), training.named)
        cuts = rule.cuts if like is None else partial(_any_cuts, like, rule)
        table = matching.read_rows(raw, schema, needed, cuts, options)
        whole = [table] * (options.drop_missing or not takes_missing)
        keep, dropped = features.complete(raw, whole, options.drop_missing, keepable=())
        table = features.kept(table, keep)
        if like or rule.schema:
            matching.warn_of_unseen(table, raw.lines[keep], needed)
        reader = Reader(raw, _as_in_training(options, training.options))
        column = _label_column(raw, training) if options.label is None else raw.find(options.label)
        truth = _truth(reader, column, rule, training) if column else np.zeros(len(raw), "i1")
        weights, unit, notes = _weights(reader, truth * keep, rule, training, needed)
        table = features.one_hot(table, needed)
        carried = {name: raw[name][keep] for name in map(raw.find, split(carry, raw.match))}
    texts = {name: _as_text(cells) for name, cells in carried.items()}
    notes = (*raw.notes, *dropped, *notes)
    return NewRows(table, raw.lines[keep], truth[keep], weights[keep], unit, notes, texts)


def _as_text(cells: NDArray[Any]) -> list[str]:
    found, rows = spellings(cells)
    return [found[k] for k in rows.tolist()]


def _any_cuts(training: Table, rule: Hypothesis, feature: str) -> Sequence[float] | None:
    """The lowest and the highest cut that a rule trained on this table could have."""
    if not rule.order_only:
        return None
    values = np.unique((own := training.column(feature)[0])[~np.isnan(own)])
    return [values[0], np.nextafter(values[-1], -np.inf)] if len(values) > 1 else []


def _training(reading: Mapping[str, Any] | None, schema: Sequence[Column]) -> _Training:
    names = [column.name for column in schema]
    if not reading:  # solved from arrays
        return _Training(names, names != numbered(len(names)), None, names, False, Options())
    try:
        record = {key: reading[key] for key in _Training.__annotations__}
        record["options"] = Options(**record["options"])
        training = _Training(**record)
        if set(map(type, [training.label, *training.names])) == {str} and training.columns == names:
            return training
    except (KeyError, TypeError, AttributeError, InputError):
        pass
    raise InputError("the result's record of its columns is damaged; solve again to save a new one")


def _layouts(training: _Training) -> list[list[str]]:
    """The lists of columns that a table without names may have."""
    label = training.label or "label"
    unlabelled = [name for name in training.names if name != label]
    return [training.names, unlabelled, training.columns, [*training.columns, label]]


def _as_in_training(given: Options, old: Options) -> Options:
    """The layout is the new table's own, but a label or a weight means what it did in training."""
    return replace(
        given,
        missing=[*old.missing, *given.missing],
        not_missing=[*old.not_missing, *given.not_missing],
        keep_case=old.keep_case,
    )


def _label_column(raw: RawTable, training: _Training) -> str | None:
    if training.label and (name := raw.match(training.label)):
        return name
    if raw.label in raw.names:
        return raw.label
    last = raw.names[-1]
    return last if training.label is None and last not in training.columns else None


def _truth(reader: Reader, name: str, rule: Hypothesis, training: _Training) -> Signs:
    several = training.options.each("positive")
    known = dict(zip(map(str, rule.outcomes), rule.codes(len(rule.outcomes)), strict=True))
    if several[1:]:
        known = {str(rule.negative_label): -1} | dict.fromkeys(several, 1)
    codes, found = reader.text(reader.category(name, [*known]))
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
    reader: Reader, truth: Signs, rule: Hypothesis, training: _Training, needed: Sequence[Column]
) -> tuple[Integers, Fraction, tuple[str, ...]]:
    """Weigh the labelled rows as in training. Labelling them must not fail for want of weights."""
    raw = reader.raw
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
            if name is None:
                raise InputError(f"there is no column {wanted!r} of numbers")
            numeric = [column.name for column in needed if column.kind == "number"]
            own = replace(reader, numeric=[name, *numeric], trained=[*needed, Column(name)])
            columns.append(own.weights(name))
        if not all((column[scored] >= 0).all() for column in columns):
            raise InputError("a weight is missing or negative")
        names = [None if label is None else str(label) for label in rule.outcomes]
        sides = labels.Labels(np.searchsorted(rule.codes(len(names)), truth[scored]), names)
        found, scale = labels.weights(sides, [c[scored] for c in columns], old.class_weight)
    except InputError as error:
        return weights, Fraction(1), (f"Scored without weights: {error}.",)
    weights = weights.astype(object)
    weights[scored] = found
    return weights, Fraction(1, scale), ()
