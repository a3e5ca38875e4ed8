"""Read a labelled table as a problem."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.table import Table as Typed
from ermsolve.basics.text import counted, listed
from ermsolve.files import features as columns
from ermsolve.files import labels
from ermsolve.files.formats import naming, read_table
from ermsolve.files.table import Table
from ermsolve.hypotheses.base import HypothesisClass
from ermsolve.hypotheses.card import Cards
from ermsolve.hypotheses.halfspace import Halfspaces
from ermsolve.problem import Problem, Source
from ermsolve.result import Result

Columns: TypeAlias = str | int | Iterable[str | int]


def read(
    path: FilePath,
    *,
    hypotheses: HypothesisClass = Halfspaces(),  # noqa: B008
    label: str | int | None = None,
    positive: object = None,
    features: Columns | None = None,
    ignore: Columns = (),
    one_hot: bool | Columns = False,
    drop_missing: bool = False,
    weight_column: str | int | None = None,
    class_weight: str | Mapping[Any, Any] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Problem:
    """Read delimited text, xlsx, ARFF, KEEL, LIBSVM, NPZ or Parquet, compressed or not.

    A column is given by its name, or by its number counted from 1. Each option is also a flag
    of the command line, and messages name it that way: `--drop-missing` for `drop_missing`.

    Parameters
    ----------
    path : path
        A file, "-" for standard input, or the name of an instance in the library.
    hypotheses : hypothesis class
    label : column, optional
        The last column by default. Labels are strings, spelled as in the file.
    positive : label, optional
        The larger one by default. Among more than two, this one against the rest.
    features, ignore : columns, optional
        Use only these, or all but these.
    one_hot : bool or columns
        Give each value of these columns a 0/1 feature. True means all columns of text.
    drop_missing : bool
        Leave out rows with a missing value, which are otherwise refused.
    weight_column : column, optional
        The cost of a mistake in each row.
    class_weight : "balanced" or dict from label to number, optional
        A factor on that cost. "balanced" gives both sides the same total.
    header : bool, optional
        Whether the first row holds names.
    delimiter, encoding, sheet : str, optional
    decimal : "point" or "comma", optional
        These five are found from the content by default.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("read takes a path; for data in memory use ermsolve.Problem(X, y)")
    with naming(path):
        options = {
            "label": _plain(label),
            "positive": None if positive is None else str(positive),
            "features": None if features is None else _list(features),
            "ignore": _list(ignore) or None,
            "one_hot": (one_hot if isinstance(one_hot, bool) else _list(one_hot or ())) or None,
            "drop_missing": bool(drop_missing) or None,
            "weight_column": _plain(weight_column),
            "class_weight": labels.spell_class_weight(class_weight),
            "header": header,
            "delimiter": delimiter,
            "decimal": decimal,
            "encoding": encoding,
            "sheet": sheet,
        }
        table = read_table(path, header=header, delimiter=delimiter, encoding=encoding, sheet=sheet)
        return _problem(os.fspath(path), table, hypotheses, options)


def read_again(path: FilePath, result: Result) -> Problem:
    """Read a file with the options and the class that a result was found with."""
    options = (result.reading or {}).get("options", {})
    if (
        result.reading is None
        and result.hypothesis
        and result.hypothesis.negative_label is not None
    ):
        options = {"positive": result.hypothesis.positive_label}
    try:
        return read(path, hypotheses=result.hypotheses, **options)
    except TypeError as error:
        raise InputError(f"the result's reading options are not valid: {error}") from None


def _plain(column: str | int | None) -> str | int | None:
    return int(column) if isinstance(column, np.integer) else column


def _list(given: Columns) -> list[Any]:
    single = isinstance(given, str) or not isinstance(given, Iterable)
    return [_plain(column) for column in ([given] if single else given)]  # type: ignore


@dataclass(frozen=True)
class _Roles:
    label: str
    weight: str | None
    features: list[str]
    unused: list[str]


def _roles(table: Table, options: Mapping[str, Any]) -> _Roles:
    label, weight = (
        None if options[key] is None else table.find(options[key])
        for key in ("label", "weight_column")
    )
    aside = {weight, *map(table.find, options["ignore"] or ())}
    free = [name for name in table.names if name not in aside and name != table.index]
    label = label or table.label or (free or table.names)[-1]
    if label not in table.names:
        raise InputError(f"the labels, {label}, are not there; add them, or name a --label column")
    chosen = [name for name in free if name != label]
    if options["features"] is not None:
        named = dict.fromkeys(map(table.find, options["features"]))
        chosen = [name for name in named if name not in aside]
    if label in chosen or label == weight:
        raise InputError(f"column {label!r} is the label; name another one with --label")
    if not chosen:
        mend = "if the columns were not told apart, set --delimiter"
        if options["ignore"] or options["features"] is not None:
            mend = "keep one with --features or --ignore"
        raise InputError(f"there is no feature beside the label {label!r}; {mend}")
    used = {label, weight, *chosen}
    return _Roles(label, weight, chosen, [name for name in table.names if name not in used])


def _problem(
    name: str, table: Table, hypotheses: HypothesisClass, options: Mapping[str, Any]
) -> Problem:
    roles = _roles(table, options)
    raw = isinstance(hypotheses, Cards)
    one_hot = options["one_hot"] or raw
    if not isinstance(one_hot, bool):
        one_hot = set(map(table.find, one_hot))
    numeric = [*roles.features, *filter(None, [roles.weight])]
    fields = columns.parse(table, numeric, one_hot, options["decimal"])
    label = columns.categorical(table, roles.label)
    keep, dropped = columns.complete(
        table,
        [
            *(fields[len(roles.features) :] if raw and not options["drop_missing"] else fields),
            label,
        ],
        options["drop_missing"],
    )
    costs = _costs(fields.pop(), keep, table) if roles.weight else None
    split = labels.sides(table, label, keep, options["positive"])
    levels = {} if raw else _levels(fields, keep)
    columns.warn_of_identifiers(fields, keep)
    X: Any
    if raw:
        names = roles.features
        texts = tuple(tuple(f.levels) if f.levels else None for f in fields)
        X = Typed(np.column_stack([f.values[keep] for f in fields]) + 0.0, tuple(names), texts)
    else:
        X, names = columns.matrix(fields, levels, keep)
    weighted = costs is not None or options["class_weight"] is not None
    weights, scale = (
        labels.weights(split, costs, options["class_weight"]) if weighted else (None, 1)
    )
    y = np.array([split.negative, split.positive], object)[split.is_positive.astype(int)]
    problem = Problem(
        X,
        y,
        hypotheses=Cards(cuts=0) if raw else hypotheses,
        sample_weight=weights,
        positive=split.positive,
        features=names,
    )
    problem.unit /= scale  # whole weights and one division spare a Fraction for each row
    problem = problem.over(hypotheses)
    reading = {
        "options": {key: value for key, value in options.items() if value is not None},
        "names": table.names,
        "named": table.named,
        "label": roles.label,
        "columns": roles.features,
        "levels": levels,
        "one_against_rest": bool(split.rest),
    }
    notes = (*table.notes, *dropped, *_notes(table, roles, levels, split, options["class_weight"]))
    problem.source = Source(name, table.lines[keep], reading, notes)
    return problem


def _costs(field: columns.Field, keep: columns.Mask, table: Table) -> Floats:
    bad = keep & ((field.values < 0) | (field.levels is not None))
    if bad.any():
        raise InputError(
            f"line {table.lines[bad.argmax()]}, column {field.name!r}: "
            "a weight must be a number, 0 or more"
        )
    return field.values[keep]


def _levels(fields: list[columns.Field], keep: columns.Mask) -> dict[str, list[str]]:
    levels = {f.name: columns.levels_in_use(f, keep) for f in fields if f.levels is not None}
    for name, values in levels.items():
        if len(values) > columns.MAX_LEVELS:
            raise InputError(
                f"column {name!r} has {len(values):,} values, over the limit of "
                f"{columns.MAX_LEVELS:,} for --one-hot; leave it out with --ignore"
            )
    return levels


def _notes(
    table: Table, roles: _Roles, levels: columns.Levels, split: labels.Sides, class_weight: Any
) -> Iterable[str]:
    if table.index in roles.unused:
        yield "Left out the first column, an unnamed row index."
    if unused := [name for name in roles.unused if name != table.index]:
        yield f"Left out {counted(len(unused), 'column')}: {listed(unused)}."
    if levels:
        yield f"One-hot: {listed([*levels])}."
    if split.rest:
        yield f"The negative side joins {listed(split.rest)}."
    if roles.weight:
        yield f"Row weights: column {roles.weight}."
    if isinstance(class_weight, dict):
        class_weight = listed([f"{label}={weight}" for label, weight in class_weight.items()])
    if class_weight:
        yield f"Class weights: {class_weight}."
