"""The description of a rule's columns in a result file."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.tables.column import Column
from ermsolve.tables.options import Options


class _FormerReading(Struct):
    """What results recorded of their columns before the rule did."""

    options: dict[str, Any]
    columns: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]


def schema_to_json(rule: Hypothesis) -> dict[str, Any]:
    """The keys "features" and "columns" of a stored rule."""
    columns = [{"name": c.name, "kind": c.kind} | to_builtins(c) for c in rule.schema]
    return {"features": stored_features(rule), **({"columns": columns} if columns else {})}


def stored_features(rule: Hypothesis) -> tuple[str, ...]:
    """The features, with numbers in place of the values of one-hot columns that go unused."""
    features, start = list(rule.features), 0
    for column, after in zip(rule.schema, [*rule.schema[1:], None], strict=False):
        if not column.one_hot or column.values:
            start += len(column.features)
            continue
        first, stop = start, after.features[:1] if after else []
        while (
            start < len(features)
            and features[start].startswith(f"{column.name}=")
            and features[start] not in stop
        ):
            features[start], start = f"{column.name}=#{start - first + 1}", start + 1
    return tuple(features)


def restored(rule: Hypothesis, problem: Problem) -> Hypothesis:
    """A loaded rule with the problem's features, if its own are those as they are stored."""
    if rule.features == problem.features or len(rule.features) != len(problem.features):
        return rule
    whole = rule.named(problem.features, rule.outcomes)
    return whole if stored_features(whole) == rule.features else rule


def with_schema(
    rule: Hypothesis, data: Mapping[str, Any], reading: Mapping[str, Any] | None, takes_table: bool
) -> Hypothesis:
    """A loaded rule with the description that its file holds. Raises ValueError if it is unfit."""
    if "columns" in data:
        schema = convert(data["columns"], tuple[Column, ...])
    elif reading and "levels" in reading:
        schema = _former_schema(reading, takes_table)
    else:
        return rule
    described = {feature for column in schema for feature in column.features}
    if any(rule.features[j] not in described for j in rule.used()):
        raise ValueError("its record of its columns is damaged")
    return rule.described(schema)


def _former_schema(reading: Mapping[str, Any], takes_table: bool) -> tuple[Column, ...]:
    former = convert(reading, _FormerReading)
    options = Options(**former.options)
    number = Column("", missing=tuple(options.missing), binary_floats=True)
    if options.decimal:
        number = replace(number, decimal="." if options.decimal in ("point", ".") else ",")
    category = Column(
        "",
        "category",
        missing=number.missing,
        not_missing=tuple(options.not_missing),
        keep_case=options.keep_case,
        keep_missing=options.keep_missing,
        one_hot=not takes_table,
    )
    return tuple(
        replace(category, name=name, values=former.levels[name])
        if name in former.levels
        else replace(number, name=name)
        for name in former.columns
    )


def reads_alike(problem: Problem, rule: Hypothesis, reading: Mapping[str, Any]) -> bool:
    """Whether a rule describes its columns as the problem's own were read."""
    found = problem.table.schema
    if "levels" in reading:
        levels = {column.name: list(column.values) for column in found if column.values}
        if levels != reading["levels"]:
            return False
        found = _former_schema(reading, problem.hypotheses.takes_table)
    found = rule.described(found).schema
    return len(found) == len(rule.schema) and all(map(_alike, found, rule.schema))


def _alike(one: Column, other: Column) -> bool:
    """A frame or a workbook of the same rows shows no decimal mark, and no currency."""
    if one.kind == "number" and None in (one.decimal, other.decimal):
        one, other = (
            replace(c, decimal=None, thousands="", prefix="", suffix="%" * (c.unit == "%"))
            for c in (one, other)
        )
    return one == other
