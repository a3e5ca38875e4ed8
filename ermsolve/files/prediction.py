"""Apply a result to the rows of another file."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Signs
from ermsolve.basics.text import counted, listed
from ermsolve.files import features
from ermsolve.files.cells import category, is_number
from ermsolve.files.formats import naming, read_table
from ermsolve.files.table import Table, numbered
from ermsolve.hypotheses.base import Hypothesis
from ermsolve.result import Result


@dataclass(frozen=True, eq=False)
class Predictions:
    lines: NDArray[np.int64]
    sides: Signs  # 1, -1, or 0 on the boundary
    truth: Signs  # 1, -1, or 0 for a row without a known label
    notes: tuple[str, ...]

    @property
    def scored(self) -> int:
        return int(np.count_nonzero(self.truth))

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return (self.truth != 0) & (self.sides != self.truth)


@dataclass(frozen=True)
class _Layout:
    """How the training file was read."""

    names: list[str]
    named: bool
    label: str | None
    columns: list[str]
    levels: dict[str, list[str]]
    one_against_rest: bool

    @property
    def numbers_as_names(self) -> bool:
        """Whether such a header would pass for a row."""
        return self.named and 2 * sum(map(is_number, self.columns)) >= len(self.columns)


def predict(
    result: Result,
    path: FilePath,
    *,
    label: str | None = None,
    drop_missing: bool = False,
    header: bool | None = None,
    decimal: str | None = None,
    **format_options: Any,
) -> Predictions:
    """Encode a file's rows as the training rows were, and find their sides."""
    hypothesis = result.hypothesis
    if hypothesis is None:
        raise InputError("the result has no hypothesis to predict with")
    layout = _layout(result.reading, hypothesis)
    if header is None and layout.numbers_as_names:
        header = True
    with naming(path):
        table = _aligned(read_table(path, header=header, **format_options), layout)
        fields = features.parse(table, layout.columns, layout.levels, decimal)
        keep, dropped = features.complete(table, fields, drop_missing)
        _warn_of_new_levels(fields, layout, keep)
        X, _ = features.matrix(fields, layout.levels, keep)
        column = table.find(label) if label else _label_column(table, layout)
        truth = np.zeros(len(keep), np.int8)
        if column:
            truth = _truth(features.categorical(table, column), hypothesis, layout)
    return Predictions(
        table.lines[keep], hypothesis.sides(X), truth[keep], (*table.notes, *dropped)
    )


def _layout(reading: Mapping[str, Any] | None, hypothesis: Hypothesis) -> _Layout:
    names = list(hypothesis.features)
    if not reading:  # solved from arrays
        return _Layout(names, names != numbered(len(names)), None, names, {}, False)
    try:
        layout = _Layout(**{key: reading[key] for key in _Layout.__annotations__})
        texts = [layout.label, *layout.names, *layout.columns]
        texts += [level for levels in layout.levels.values() for level in levels]
        if set(map(type, texts)) == {str} and (
            features.feature_names(layout.columns, layout.levels) == names
        ):
            return layout
    except (KeyError, TypeError, AttributeError):
        pass
    raise InputError("the result's record of its columns is damaged; solve again to save a new one")


def _aligned(table: Table, layout: _Layout) -> Table:
    """The table with the training file's names on its columns."""
    if table.sparse:
        return _widened(table, layout)
    found = {table.match(name): name for name in layout.columns}
    if table.named and None not in found and len(found) == len(layout.columns):
        return replace(table, names=[found.get(name, name) for name in table.names])
    if table.named and (layout.named or layout.levels):
        absent = [name for name in layout.columns if not table.match(name)] or layout.columns
        raise InputError(
            f"the result needs the {'columns' if absent[1:] else 'column'} {listed(absent)}, "
            f"but the file has {listed(table.names)}; rename them, "
            "or add --no-header if its first row is data"
        )
    cells = table.columns[bool(table.index) :]
    label = layout.label or "label"
    unlabelled = [name for name in layout.names if name != label]
    for names in (layout.names, unlabelled, layout.columns, [*layout.columns, label]):
        if len(names) == len(cells):
            note = f"Matched columns by position: {listed(names)}."
            return replace(table, names=names, columns=cells, notes=(*table.notes, note))
    raise InputError(
        f"the file has {counted(len(cells), 'column')}, and no names that match; "
        f"give it the columns {listed(layout.columns)}"
    )


def _widened(table: Table, layout: _Layout) -> Table:
    if layout.named:
        raise InputError(f"LIBSVM has no names, but the result needs {listed(layout.columns)}")
    absent = sorted(set(layout.columns) - set(table.names))
    zeros = [np.zeros(len(table.lines))] * len(absent)
    return replace(table, names=[*absent, *table.names], columns=[*zeros, *table.columns])


def _label_column(table: Table, layout: _Layout) -> str | None:
    if layout.label and (name := table.match(layout.label)):
        return name
    if table.label in table.names:
        return table.label
    last = table.names[-1]
    return last if layout.label is None and last not in layout.columns else None


def _truth(label: features.Field, hypothesis: Hypothesis, layout: _Layout) -> Signs:
    assert label.levels is not None
    known = {category(str(hypothesis.negative_label)): -1}
    known[category(str(hypothesis.positive_label))] = 1
    other = -1 if layout.one_against_rest or hypothesis.negative_label is None else 0
    sides = [known.get(category(level), other) for level in label.levels]
    if unknown := [level for level, side in zip(label.levels, sides, strict=True) if not side]:
        warnings.warn(
            f"rows are not scored where column {label.name!r} has a label that the result "
            f"does not know: {listed(unknown, 5)}",
            stacklevel=3,
        )
    return np.array([*sides, 0], np.int8)[np.nan_to_num(label.values, nan=-1).astype(int)]


def _warn_of_new_levels(fields: list[features.Field], layout: _Layout, keep: features.Mask) -> None:
    for field in fields:
        if field.levels is not None:
            known = set(map(category, layout.levels[field.name]))
            if new := [v for v in features.levels_in_use(field, keep) if category(v) not in known]:
                warnings.warn(
                    f"column {field.name!r} has values that were not in training, and its "
                    f"features are all 0 for them: {listed(new, 5)}",
                    stacklevel=3,
                )
