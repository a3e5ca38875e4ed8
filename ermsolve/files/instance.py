"""Read a labelled table as a problem."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, listed
from ermsolve.core.flags import COLUMNS, FEATURES
from ermsolve.core.hypothesis_class import HypothesisClass, class_or_default
from ermsolve.core.problem import Problem, Source
from ermsolve.core.result import Result
from ermsolve.files import labels
from ermsolve.tables import advice, cells, features
from ermsolve.tables.column import Column
from ermsolve.tables.formats import naming, read_table
from ermsolve.tables.frames import frame_column, is_frame
from ermsolve.tables.inference import Inference
from ermsolve.tables.options import Options, split
from ermsolve.tables.raw import RawTable, spelled
from ermsolve.tables.table import Table, joined

Columns: TypeAlias = str | int | Iterable[str | int]

_SCALES = {
    "number": "as a fraction of 1",
    "date": "in days since 1970",
    "time": "in hours",
    "ordinal": "by rank from 0",
}


def read(
    path: Any,
    *,
    hypotheses: HypothesisClass | None = None,
    label: str | int | None = None,
    positive: object = None,
    features: Columns | None = None,
    ignore: Columns = (),
    one_hot: bool | Columns = False,
    drop_missing: bool = False,
    weight_column: str | int | None = None,
    class_weight: str | Mapping[Any, Any] | None = None,
    group_column: str | int | None = None,
    side_columns: bool | Columns = (),
    missing: object = (),
    not_missing: str | Iterable[str] = (),
    keep_missing: bool = False,
    keep_case: bool = False,
    skip_lines: str | int | Iterable[str | int] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Problem:
    """Read a data frame, or delimited text, xlsx, ARFF, KEEL, LIBSVM, NPZ or Parquet.

    A column is given by its name, or by its number counted from 1, and several as a list or as
    "a,b". Each option is also a flag of the command line, and messages name it that way:
    `--drop-missing` for `drop_missing`.

    Parameters
    ----------
    path : path, or data frame of pandas or polars
        A file, "-" for standard input, or the name of an instance in the library.
    hypotheses : hypothesis class
        All halfspaces by default. `Cards` takes categories and missing values as they are.
    label : column, optional
        The last column by default. Labels are spelled as in the file, or keep a frame's type.
    positive : label or labels, optional
        By default as for `Problem`. Among more than two, these against the rest.
    features, ignore : columns, optional
        Use only these, or all but these.
    one_hot : bool or columns
        Give each value of these columns a 0/1 feature. True means all columns of text.
    drop_missing : bool
        Leave out rows with a missing value, which are otherwise refused.
    weight_column : column, optional
        The cost of a mistake in each row.
    class_weight : "balanced" or dict from label to number, optional
        A factor on that cost. "balanced" gives every label the same total.
    group_column : column, optional
        No feature, but what `evaluate` keeps within one fold, such as a patient's ID.
    side_columns : bool or columns
        Keep these, or all, for the `by` and `against` of `evaluate`, though they are no features.
    missing : value or values
        More cells that mean a missing value, such as -999.
    not_missing : str or several
        Cells that are values in a column of text, such as "NA".
    keep_missing : bool
        In a column of text, make missing a value of its own.
    keep_case : bool
        Tell apart spellings such as AA and Aa, which are otherwise merged with a warning.
    skip_lines : line or lines
        Lines to leave out, counted from 1, as in 2, [2, 13], "1-3" or "40-".
    header : bool, optional
        Whether the first row holds names.
    delimiter, encoding, sheet : str, optional
    decimal : "point" or "comma", optional
    date_order : "dmy", "mdy" or "ymd", optional
        These six are found from the content by default. Only the last two bear on a frame.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.read("iris", features="petal_length,petal_width")
    <Problem: 100 rows, 2 features, halfspace>
    """
    given = dict(locals())
    del given["path"], given["hypotheses"], given["side_columns"]
    return _read(path, class_or_default(hypotheses), given, side=side_columns)


def read_again(path: Any, result: Result) -> Problem:
    """Read a table with the options and the class that a result was found with."""
    reading, rule = result.reading or {}, result.hypothesis
    options = reading.get("options", {})
    if result.reading is None and rule and rule.negative_label is not None:
        options = {"positive": rule.positive_label}
    try:
        return _read(path, result.hypotheses, options, reading.get("levels"))
    except (TypeError, AttributeError) as error:
        raise InputError(f"the result's reading options are not valid: {error}") from None


def _read(
    path: Any,
    kind: HypothesisClass,
    given: Mapping[str, Any],
    former: Collection[str] | None = None,
    side: bool | Columns = (),
) -> Problem:
    """`former` names the categorical columns of a result from before columns were described."""
    with naming(path) as name:
        options = Options(**given)
        raw = read_table(path, options)
        options = features.split_lists(options, raw)
        if former is not None:  # then a float32 stood for its binary value
            cast = {name for name in raw.names if raw[name].dtype in ("f2", "f4")}
            pairs = zip(raw.names, raw.columns, strict=True)
            own = [raw[name].astype(float) if name in cast else column for name, column in pairs]
            raw = replace(raw, columns=own, nominal=(), ordered={})
        frame = path if is_frame(path) else None
        return _problem(name, raw, kind, options, frame, former, side)


def _split_class_lists(kind: Any, names: Iterable[str]) -> HypothesisClass:
    known = {name.casefold() for name in names}
    lists = {
        key: split(words, lambda word: word.casefold() in known)
        for key, flag in kind.flags.items()
        if flag.settings in (COLUMNS, FEATURES) and (words := getattr(kind, key))
    }
    return replace(kind, **lists) if lists else kind


@dataclass(frozen=True)
class _Roles:
    label: str
    weight: str | None
    group: str | None
    features: list[str]


def _roles(raw: RawTable, options: Options) -> _Roles:
    given = options.label, options.weight_column, options.group_column
    label, weight, group = (c if c is None else raw.find(c) for c in given)
    aside = {weight, group, *map(raw.find, options.ignore)}
    free = [name for name in raw.names if name not in aside and name != raw.index]
    label = label or raw.label or (free or raw.names)[-1]
    if label not in raw.names:
        raise InputError(f"the labels, {label}, are not there; add them, or name a --label column")
    chosen = [n for n in free if n != label and (raw.inputs is None or n in raw.inputs)]
    if options.features is not None:
        chosen = [n for n in dict.fromkeys(map(raw.find, options.features)) if n not in aside]
    if label in chosen or label in (weight, group):
        raise InputError(f"column {label!r} is the label; name another one with --label")
    if not chosen:
        remedy = "if the columns were not told apart, set --delimiter"
        if options.ignore or options.features is not None:
            remedy = "keep one with --features or --ignore"
        raise InputError(f"there is no feature beside the label {label!r}; {remedy}")
    return _Roles(label, weight, group, chosen)


def _problem(
    name: str,
    raw: RawTable,
    kind: HypothesisClass,
    options: Options,
    frame: Any,
    former: Collection[str] | None,
    side: bool | Columns,
) -> Problem:
    roles = _roles(raw, options)
    reader, table = _features(raw, roles, options, kind, former)
    label, costs, groups = _other_columns(reader, roles)
    whole = [*[table] * (options.drop_missing or not kind.takes_table), *costs, *groups, label]
    keep, dropped = features.complete(raw, whole, options.drop_missing, roles.features)
    table, label = (features.drop_levels(features.kept(t, keep)) for t in (table, label))
    table, positive = reader.clipped_again(table, keep), options.each("positive")
    sides = labels.sides(raw, label, keep, positive, kind)
    advice.warn_of_identifiers(raw, table)
    schema = features.one_hot_columns(table)
    kind = _split_class_lists(kind, [*table.names, *(f for c in schema for f in c.features)])
    weights, scale = None, 1
    if costs or options.class_weight:
        columns = [_costs(raw, cost, keep) for cost in costs]
        weights, scale = labels.weights(sides, columns, options.class_weight)
    typed = {} if frame is None else _typed_labels(frame, raw.names.index(roles.label))
    problem = Problem(
        table if kind.takes_table else features.one_hot(table, _limited(schema)),
        np.array([typed.get(name, name) for name in sides.names], object)[sides.places],
        hypotheses=kind,
        sample_weight=weights,
        positive=typed.get(sides.positive, sides.positive),
        side_columns=_side_columns(
            raw, kind, options, keep, _wanted(raw, roles, table, kind, side)
        ),
    )
    if weights is not None and scale != 1:  # one division spares a Fraction for each row
        problem = problem.weighted(weights, Fraction(1, scale))
    reading = {
        "options": replace(options, positive=options.positive and sides.chosen).to_json(),
        "names": raw.names,
        "named": raw.named,
        "label": roles.label,
        "columns": roles.features,
        "one_against_rest": len(sides.rest) > 1,
    }
    notes = _notes(raw, roles, () if kind.takes_table else schema, sides, options.class_weight)
    codes = groups[0].values[keep, 0] if groups else None
    problem.source = Source(name, raw.lines[keep], reading, (*raw.notes, *dropped, *notes), codes)
    return problem


def _typed_labels(frame: Any, position: int) -> dict[str | None, Any]:
    """A frame's labels that are numbers or booleans, by their spelling."""
    found = frame_column(frame, position).tolist()
    return {spelled(v): v for v in {v for v in found if isinstance(v, int | float)}}


def _wanted(
    raw: RawTable, roles: _Roles, table: Table, kind: HypothesisClass, side: bool | Columns
) -> list[str]:
    """Of the columns that were asked for, those that are not features as they stand."""
    if isinstance(side, bool):
        names = [name for name in raw.names if side and name != roles.label]
    else:
        names = list(map(raw.find, [side] if isinstance(side, str | int) else side))
    own = [
        n for n, text in zip(table.names, table.levels, strict=True) if kind.takes_table or not text
    ]
    return [name for name in names if name not in own]


def _side_columns(
    raw: RawTable, kind: HypothesisClass, options: Options, keep: features.Mask, wanted: list[str]
) -> Table | None:
    """The columns that group caps name, whether or not they are features, and the `wanted` ones."""
    tables = []
    if given := tuple(dict.fromkeys(cap.column for cap in kind.group_caps)):
        names = list(map(raw.find, given))
        reader = Inference(raw, options, names, codes=True, lenient=True, ordered=False)
        tables.append(replace(reader.table(names), names=given))
    if names := [name for name in wanted if name not in given]:
        reader = Inference(raw, options, names, codes=True, lenient=True, censored=True)
        tables.append(reader.table(names))
    return joined(*tables)[keep] if tables else None


def _features(
    raw: RawTable,
    roles: _Roles,
    options: Options,
    kind: HypothesisClass,
    former: Collection[str] | None,
) -> tuple[Inference, Table]:
    one_hot = options.each("one_hot")
    any_text = former is None and (kind.takes_table or any(column is True for column in one_hot))
    named = {raw.find(column) for column in one_hot if column is not True}.union(former or ())
    weight = [roles.weight] if roles.weight else []
    numeric = [name for name in roles.features if name not in named] + weight
    reader = Inference(raw, options, numeric, codes=any_text, censored=kind.member.order_only)
    table = reader.table(roles.features, named)
    texts = {n: levels for n, levels in features.levels_of(table).items() if n not in named}
    if texts and not any_text:
        raise advice.text_columns(raw, table, texts)
    return reader, table


def _other_columns(reader: Inference, roles: _Roles) -> tuple[Table, list[Table], list[Table]]:
    """The labels, each column of weights, and the groups if there are any."""
    codes, levels = reader.text(reader.category(roles.label))
    weights = {roles.weight: reader.weights(roles.weight)} if roles.weight else {}
    if reader.raw.weights is not None:
        weights["{weight}"] = np.nan_to_num(cells.numbers(reader.raw.weights, "."), nan=-1)
    costs = [Table(values[:, None], (name,), (None,)) for name, values in weights.items()]
    groups = [reader.table([roles.group], [roles.group])] if roles.group else []
    return Table(codes[:, None], (roles.label,), (levels,)), costs, groups


def _costs(raw: RawTable, table: Table, keep: features.Mask) -> Floats:
    values, _ = table.column(name := table.names[0])
    if (bad := keep & (values < 0)).any():
        raise InputError(
            f"line {raw.lines[bad.argmax()]}, column {name!r}: a weight must be a number, 0 or more"
        )
    return values[keep]


def _limited(schema: list[Column]) -> list[Column]:
    for column in schema:
        if column.one_hot and len(column.values) > advice.MAX_LEVELS:
            raise InputError(
                f"column {column.name!r} has {len(column.values):,} values, over the limit of "
                f"{advice.MAX_LEVELS:,} for --one-hot; leave it out with --ignore"
            )
    return schema


def _notes(
    raw: RawTable,
    roles: _Roles,
    encoded: Collection[Column],
    sides: labels.Labels,
    class_weight: Any,
) -> Iterable[str]:
    used = {roles.label, roles.weight, roles.group, *roles.features}
    if raw.index and raw.index not in used:
        yield "Left out the first column, an unnamed row index."
    if unused := [name for name in raw.names if name not in used and name != raw.index]:
        yield f"Left out {counted(len(unused), 'column')}: {listed(unused)}."
    if one_hot := [column.name for column in encoded if column.one_hot]:
        yield f"One-hot: {listed(one_hot)}."
    if recoded := [f"{c.name} {_SCALES[c.kind]}" for c in encoded if c.recoded and not c.one_hot]:
        yield f"As numbers: {listed(recoded)}."
    if len(sides.rest) > 1:
        yield f"The negative side joins {listed(sides.rest)}."
    if roles.group:
        yield f"Groups: column {roles.group}."
    if roles.weight:
        yield f"Row weights: column {roles.weight}."
    if raw.weights is not None:
        yield "Row weights: the file's own, in braces."
    if isinstance(class_weight, dict):
        class_weight = listed([f"{label}={weight}" for label, weight in class_weight.items()])
    if class_weight:
        yield f"Class weights: {class_weight}."
