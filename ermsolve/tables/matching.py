"""Read new rows as a rule's training rows were read."""

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, listed, places
from ermsolve.tables import advice
from ermsolve.tables.column import Column
from ermsolve.tables.options import Options
from ermsolve.tables.raw import TEXT, RawTable, Sparse, folded, numbered, spelled
from ermsolve.tables.reader import Reader
from ermsolve.tables.table import Table

# For a feature, the cuts c at which a rule asks x > c, or None if it needs the value itself.
Cuts: TypeAlias = Callable[[str], Sequence[float] | None]


def aligned(
    raw: RawTable,
    schema: Sequence[Column],
    needed: Sequence[str],
    layouts: Sequence[Sequence[str]] = (),
    named: bool | None = None,
) -> RawTable:
    """The table with the names of training on its columns.

    They are matched by name or, where one side has none, by position. `layouts` are other lists
    of columns that the table may have, and `named` says whether the training table had names.
    """
    columns = [column.name for column in schema]
    named = columns != numbered(len(columns)) if named is None else named
    if raw.sparse:
        if named and needed:
            raise InputError(f"LIBSVM has no names, but the result needs {listed(needed)}")
        absent = sorted(set(needed) - set(raw.names))
        zeros = [Sparse(np.zeros(0, int), np.zeros(0))] * len(absent)
        return replace(raw, names=[*absent, *raw.names], columns=[*zeros, *raw.columns])
    # The x2 of a file with x0, x1, x2 is not the second column of one without names.
    asked = needed if named or len(raw.names) < len(columns) else columns
    found = {raw.match(name): name for name in asked}
    if raw.named and None not in found and len(found) == len(asked):
        _check_unique(raw, asked, set(columns).union(*layouts))
        others = {raw.match(name): name for name in columns if name not in raw.names}
        others = {own: name for own, name in others.items() if own not in set(columns)}
        return raw.renamed([found.get(name) or others.get(name, name) for name in raw.names])
    has_names = raw.named and not raw.numbers_as_names
    if has_names and (named or any(column.one_hot for column in schema)):
        absent = [name for name in asked if not raw.match(name)] or list(asked)
        raise InputError(
            f"the rule needs the {'columns' if absent[1:] else 'column'} {listed(absent)}, "
            f"but the table has {listed(raw.names)}; add or rename columns, "
            "or add --no-header if a file's first row is data"
        )
    index = [""] * bool(raw.index)
    # Without names, a table that lacks some columns cannot say which, so all are asked for.
    for names in (*layouts, columns):
        if len(index) + len(names) == len(raw.names):
            notes = (*raw.notes, f"Matched columns by position: {listed(names)}.")
            return replace(raw.renamed([*index, *names]), notes=notes)
    raise InputError(
        f"the table has {counted(len(raw.names) - len(index), 'column')}, not {len(columns)}, and "
        f"no names that match; give it the columns {listed(columns)}, "
        f"or a header that names {listed(needed)}"
    )


def _check_unique(raw: RawTable, asked: Sequence[str], known: set[str]) -> None:
    """Refuse to choose among columns of one name, unless training had the same ones."""
    wanted, exact = {folded(name): name for name in asked}, set(raw.names)
    for other, first in raw.repeated.items():
        name = wanted.get(folded(first))
        is_the_one, told_apart = other == name, name in exact and first != name
        if name and not (is_the_one or told_apart or other in known):
            raise InputError(f"two columns are named {name!r}; rename or remove one of them")


def encoded_schema(
    raw: RawTable, schema: Sequence[Column], needed: Sequence[Column], features: Sequence[str]
) -> tuple[Column, ...]:
    """The description of a table that holds a rule's features already, as `Problem.X` does.

    Then dates are days, say, and one-hot columns are spread out. It is empty for any other table.
    """
    if not any(
        column.one_hot or (column.recoded and column.kind != "category") for column in schema
    ):
        return ()
    numeric = [raw[name].dtype != TEXT for name in raw.names]
    if raw.named and not raw.numbers_as_names:
        absent = [column for column in needed if not raw.match(column.name)]
        spread = all(any(map(raw.match, column.features)) for column in absent)
        if not (absent and spread):
            return ()
        as_numbers = {
            name for name in features if (own := raw.match(name)) and raw[own].dtype != TEXT
        }
    elif len(raw.names) == len(features) and all(numeric):
        as_numbers = set(features)
    else:
        return ()
    kept = {
        column.name: column
        for column in schema
        if not column.one_hot
        and (column.kind == "category" or not column.recoded or column.name not in as_numbers)
    }
    return tuple(kept.get(name) or Column(name) for name in features)


def read_rows(
    raw: RawTable,
    schema: Sequence[Column],
    needed: Sequence[Column],
    cuts: Cuts,
    options: Options = Options(),  # noqa: B008
) -> Table:
    """The needed columns of an aligned table. New categories come after the known ones."""
    own = set(raw.names)
    numeric = [column.name for column in schema if column.kind == "number" and column.name in own]
    reader = Reader(raw, options, numeric, needed)
    read = (_read(reader, _with_codes(column, options), cuts) for column in needed)
    return Table.of(len(raw), len(needed), read)


def _with_codes(column: Column, options: Options) -> Column:
    kept = options.not_missing if column.kind == "category" else ()
    return msgspec.structs.replace(
        column,
        missing=(*column.missing, *options.missing),
        not_missing=(*column.not_missing, *kept),
    )


def _read(reader: Reader, column: Column, cuts: Cuts) -> tuple[Column, Floats]:
    raw, name = reader.raw, column.name
    if column.kind == "category":
        values, levels = reader.text(column)
        return msgspec.structs.replace(column, values=levels), values
    if column.kind == "number":
        return column, _numbers(reader, column, cuts(name))
    if column.kind == "ordinal":
        values = reader.text(column)[0]
        words, expected = np.flatnonzero(values >= len(column.values)), listed(column.values)
        expected = f"one of {expected}"
    else:
        read = reader.moments(column)
        values, words, expected = read.values, read.words, f"a {column.kind}"
        if any(moment.kind != column.kind for moment in read.found):
            words = np.flatnonzero(~np.isnan(values))
    if len(words):
        raise advice.unlike_training(raw, int(words[0]), name, expected)
    if column.kind == "date":
        days, rows = np.unique(values, return_inverse=True)
        starts = [column.rounded_down(v) if v == v else v for v in days.tolist()]
        values = np.array(starts)[rows]
    return column, values


def _numbers(reader: Reader, column: Column, cuts: Sequence[float] | None) -> Floats:
    raw, read = reader.raw, reader.numbers(column)
    if len(read.words):
        raise advice.unlike_training(raw, int(read.words[0]), column.name, "a number")
    reader.check_units(column, read)
    if not read.sides.any():
        return read.values
    if cuts is None:
        raise advice.censored_cell(raw, int(np.flatnonzero(read.sides)[0]), column.name, True)
    for cut in cuts:
        if (open_ := np.where(read.values > cut, read.sides < 0, read.sides > 0)).any():
            raise advice.undecided_cell(raw, int(open_.argmax()), column, cut)
    return np.clip(read.values, -sys.float_info.max, sys.float_info.max)


def warn_of_unseen(table: Table, lines: NDArray[np.int64], needed: Sequence[Column]) -> None:
    """Point out categories and missing values that training never saw."""
    for j, column in enumerate(needed):
        if new := (table.levels[j] or ())[len(column.values) :]:
            warnings.warn(
                f"column {column.name!r} has values that were not in training, and that count as "
                f"none of those: {listed(new, 5)}",
                stacklevel=4,
            )
        if column.complete and (missing := lines[np.isnan(table.values[:, j])].tolist()):
            warnings.warn(
                f"column {column.name!r} had no missing value in training, but has on "
                f"{places('line', missing)}, where its comparisons answer no",
                stacklevel=4,
            )


def conformed(table: Table, column: Column) -> tuple[Floats, tuple[str, ...] | None]:
    """A column of a table that was read on its own, in the encoding of another description."""
    (values, levels), own = table.column(column.name), table.described(column.name)
    listed_in_either = {own.kind, column.kind} & {"category", "ordinal"}
    extended = own.kind == column.kind and own.values[: len(column.values)] == column.values
    if not listed_in_either or (extended and (levels or own.values == column.values)):
        return values, levels
    if column.kind == "ordinal" and not table.read_as:  # a bare matrix holds the positions
        return values, None
    found, rows = np.unique(values, return_inverse=True)
    spell = (lambda v: levels[int(v)]) if levels else own.spell if own.recoded else spelled
    texts = np.array([spell(v) if v == v else "" for v in found.tolist()], TEXT)[rows]
    raw = RawTable([column.name], [texts], np.arange(len(texts)) + 1)
    return read_rows(raw, [column], [column], lambda _: None).column(column.name)
