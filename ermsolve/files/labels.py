"""The label column: which rows are positive, and what a mistake in each costs."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers
from ermsolve.basics.text import listed
from ermsolve.files.cells import category
from ermsolve.files.features import Field, Mask, levels_in_use
from ermsolve.files.table import Table

_WEIGHT = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?|\d+/[1-9]\d*")


@dataclass(frozen=True, eq=False)
class Sides:
    is_positive: Mask
    positive: str
    negative: str | None
    rest: list[str]  # the labels that make up the negative side, if there are several


def sides(table: Table, label: Field, keep: Mask, positive: object) -> Sides:
    assert label.levels is not None
    labels = levels_in_use(label, keep)
    if positive is None and len(labels) > 2:
        rarest = np.argmax(np.where(keep, label.values, -1))  # levels come commonest first
        raise InputError(
            f"the label column {label.name!r} has {len(labels):,} values ({listed(labels, 6)}), "
            f"the rarest on line {table.lines[rarest]}; choose one against the rest with "
            "--positive VALUE, or another column with --label"
            + ("" if table.named else ", or add --header if the first row holds names")
        )
    chosen = labels[-1] if positive is None else _among(labels, positive, "--positive")
    others = [other for other in labels if other != chosen]
    if not others:
        warnings.warn(
            f"every row has the label {chosen!r} in column {label.name!r}; "
            "--label names another column",
            stacklevel=4,
        )
    is_positive = label.values[keep] == label.levels.index(chosen)
    if len(others) > 1:
        return Sides(is_positive, chosen, f"not {chosen}", others)
    return Sides(is_positive, chosen, others[0] if others else None, [])


def _among(labels: list[str], wanted: object, flag: str) -> str:
    for label in labels:
        if category(label) == category(str(wanted)):
            return label
    raise InputError(f"{flag} names {str(wanted)!r}, but the labels are {listed(labels)}")


def spell_class_weight(class_weight: Any) -> str | dict[str, str] | None:
    """The option as JSON, with exact numbers."""
    if class_weight is None or class_weight == "balanced":
        return class_weight
    if not isinstance(class_weight, Mapping):
        raise InputError("--class-weight is LABEL=WEIGHT, or balanced")
    for weight in map(str, class_weight.values()):
        if len(weight) > 100 or not _WEIGHT.fullmatch(weight):
            raise InputError(f"a class weight is a number such as 2, 0.5 or 1/3, not {weight!r}")
    return {str(label): str(weight) for label, weight in class_weight.items()}


def weights(
    split: Sides, column: Floats | None, class_weight: str | dict[str, str] | None
) -> tuple[Integers, int]:
    """Each row's weight times its class's, as integers over one denominator."""
    rows, scale = exact.integer_column(
        np.ones(len(split.is_positive)) if column is None else column
    )
    labels = [split.positive] if split.negative is None else [split.positive, split.negative]
    factors = [Fraction(1), Fraction(1)]
    if class_weight == "balanced":
        totals = rows[split.is_positive].sum(), rows[~split.is_positive].sum()
        factors = [Fraction(sum(totals), len(labels) * total or 1) for total in totals]
    elif isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            factors[labels.index(_among(labels, label, "--class-weight"))] = Fraction(weight)
    (up, down), denominator = exact.whole(factors)
    products = np.where(split.is_positive, rows * up, rows * down)
    if not products.any():
        raise InputError("every row has weight 0; give some a positive weight")
    return products, scale * denominator
