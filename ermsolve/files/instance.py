"""Read a labelled table as a problem."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, listed
from ermsolve.classes.card.rule import Cards
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.core.groups import group_caps_of
from ermsolve.core.hypothesis_class import HypothesisClass, check_class
from ermsolve.core.problem import Problem, Source
from ermsolve.core.result import Result
from ermsolve.tables import advice, cells, features, labels
from ermsolve.tables.features import split_lists
from ermsolve.tables.formats import naming, read_table
from ermsolve.tables.options import Options, split
from ermsolve.tables.raw import RawTable
from ermsolve.tables.table import Table

Columns: TypeAlias = str | int | Iterable[str | int]


def read(
    path: Any,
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
    group_column: str | int | None = None,
    missing: object = (),
    not_missing: str | Iterable[str] = (),
    keep_missing: bool = False,
    keep_case: bool = False,
    skip_lines: str | int | Iterable[str | int] = (),
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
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
        `Cards` takes text and gaps as they are. Other classes need numbers.
    label : column, optional
        The last column by default. Labels are strings, spelled as in the file.
    positive : label or labels, optional
        The larger one by default. Among more than two, these against the rest.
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
    missing : value or values
        More cells that mean a missing value, such as -999.
    not_missing : str or several
        Cells that are values in a column of text, such as "NA".
    keep_missing : bool
        In a column of text, make the gaps a value of their own.
    keep_case : bool
        Tell apart spellings such as AA and Aa, which are otherwise merged with a warning.
    skip_lines : line or lines
        Lines to leave out, counted from 1, as in 2, [2, 13], "1-3" or "40-".
    header : bool, optional
        Whether the first row holds names.
    delimiter, encoding, sheet : str, optional
    decimal : "point" or "comma", optional
        These five are found from the content by default. Only `decimal` bears on a frame.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.read("iris", features="petal_length,petal_width")
    <Problem: 100 rows, 2 features, halfspace>
    """
    given = dict(locals())
    del given["path"], given["hypotheses"]
    check_class(hypotheses)
    with naming(path) as name:
        options = Options(**given)
        raw = read_table(path, options)
        return _problem(name, raw, hypotheses, split_lists(options, raw))


def read_again(path: Any, result: Result) -> Problem:
    """Read a table with the options and the class that a result was found with."""
    options, rule = (result.reading or {}).get("options", {}), result.hypothesis
    if result.reading is None and rule and rule.negative_label is not None:
        options = {"positive": rule.positive_label}
    try:
        cards = isinstance(result.hypotheses, Cards)
        if result.reading and options.get("one_hot") is True and not cards:
            # Which columns count as text may differ between releases, and the record knows.
            options = options | {"one_hot": list(result.reading.get("levels", [True]))}
        return read(path, hypotheses=result.hypotheses, **options)
    except (TypeError, AttributeError) as error:
        raise InputError(f"the result's reading options are not valid: {error}") from None


def _split_class_lists(kind: Any, names: Iterable[str]) -> HypothesisClass:
    known = {name.casefold() for name in names}
    lists = {
        key: split(words, lambda word: word.casefold() in known)
        for key in ("nonnegative", "nonpositive", "require", "keep")
        if (words := getattr(kind, key, ()))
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
        mend = "if the columns were not told apart, set --delimiter"
        if options.ignore or options.features is not None:
            mend = "keep one with --features or --ignore"
        raise InputError(f"there is no feature beside the label {label!r}; {mend}")
    return _Roles(label, weight, group, chosen)


def _problem(name: str, raw: RawTable, kind: HypothesisClass, options: Options) -> Problem:
    roles, cards = _roles(raw, options), isinstance(kind, Cards)
    table, label, costs = _tables(raw, roles, options, cards)
    groups = [
        features.Reader(raw, options, ()).table([g], {g: ()}, None) for g in [roles.group] if g
    ]
    whole = [*[table] * (options.drop_missing or not cards), *costs, *groups, label]
    keep, dropped = features.complete(raw, whole, options.drop_missing, roles.features)
    table, label = (features.tidy(features.kept(t, keep)) for t in (table, label))
    sides = labels.sides(raw, label, keep, options.each("positive"), kind)
    advice.doubt_identifiers(raw, table)
    levels = features.levels_of(table)
    valued = features.feature_names(table.names, levels)
    kind = _split_class_lists(kind, [*table.names, *valued])
    weights, scale = None, 1
    if costs or options.class_weight:
        columns = [_costs(raw, cost, keep) for cost in costs]
        weights, scale = labels.weights(sides, columns, options.class_weight)
    problem = Problem(
        table if cards else features.one_hot(table, _limited(levels)),
        np.array(sides.names, object)[sides.places],
        hypotheses=Cards(cuts=0) if cards else kind,  # an item's cost must wait for the unit
        sample_weight=weights,
        positive=sides.positive,
        side_columns=_capped_columns(raw, kind, options, keep),
    )
    problem.unit /= scale  # whole weights and one division spare a Fraction for each row
    reading = {
        "options": replace(options, positive=options.positive and sides.chosen).to_json(),
        "names": raw.names,
        "named": raw.named,
        "label": roles.label,
        "columns": roles.features,
        "levels": levels,
        "one_against_rest": len(sides.rest) > 1,
    }
    notes = _notes(raw, roles, {} if cards else levels, sides, options.class_weight)
    codes = groups[0].values[keep, 0] if groups else None
    problem.source = Source(name, raw.lines[keep], reading, (*raw.notes, *dropped, *notes), codes)
    return problem.over(kind) if cards else problem


def _capped_columns(
    raw: RawTable, kind: HypothesisClass, options: Options, keep: features.Mask
) -> Table | None:
    """The columns that group caps name, whether or not they are features."""
    if not (given := tuple(dict.fromkeys(cap.column for cap in group_caps_of(kind)))):
        return None
    names = list(map(raw.find, given))
    table = features.Reader(raw, options, names).table(names, {}, codes=True)
    return replace(table[keep], names=given)


def _tables(
    raw: RawTable, roles: _Roles, options: Options, cards: bool
) -> tuple[Table, Table, list[Table]]:
    """The features, the labels, and each column of weights."""
    one_hot = options.each("one_hot")
    any_text = cards or any(column is True for column in one_hot)
    named = {raw.find(column): () for column in one_hot if column is not True}
    weight = [roles.weight] if roles.weight else []
    reader = features.Reader(raw, options, [n for n in roles.features if n not in named] + weight)
    table = reader.table(roles.features, named, codes=any_text)
    texts = {n: levels for n, levels in features.levels_of(table).items() if n not in named}
    if texts and not any_text:
        raise advice.text_columns(raw, table, texts)
    codes, levels = reader.text(roles.label)
    costs = [reader.table(weight, {}, codes=None)] if weight else []
    if raw.weights is not None:
        own = np.nan_to_num(cells.numbers(raw.weights, "."), nan=-1)
        costs.append(Table(own[:, None], ("{weight}",), (None,)))
    return table, Table(codes[:, None], (roles.label,), (levels,)), costs


def _costs(raw: RawTable, table: Table, keep: features.Mask) -> Floats:
    values, levels = table.column(name := table.names[0])
    if (bad := keep & ((values < 0) | (levels is not None))).any():
        raise InputError(
            f"line {raw.lines[bad.argmax()]}, column {name!r}: a weight must be a number, 0 or more"
        )
    return values[keep]


def _limited(levels: dict[str, list[str]]) -> dict[str, list[str]]:
    for name, values in levels.items():
        if len(values) > advice.MAX_LEVELS:
            raise InputError(
                f"column {name!r} has {len(values):,} values, over the limit of "
                f"{advice.MAX_LEVELS:,} for --one-hot; leave it out with --ignore"
            )
    return levels


def _notes(
    raw: RawTable,
    roles: _Roles,
    one_hot: Iterable[str],
    sides: labels.Sides | labels.Several,
    class_weight: Any,
) -> Iterable[str]:
    used = {roles.label, roles.weight, roles.group, *roles.features}
    if raw.index and raw.index not in used:
        yield "Left out the first column, an unnamed row index."
    if unused := [name for name in raw.names if name not in used and name != raw.index]:
        yield f"Left out {counted(len(unused), 'column')}: {listed(unused)}."
    if one_hot:
        yield f"One-hot: {listed([*one_hot])}."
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
