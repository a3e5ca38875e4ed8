"""The label column: which label each row has, and what a mistake in each costs."""

import warnings
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers
from ermsolve.basics.text import listed
from ermsolve.core.hypothesis_class import HypothesisClass, class_for_many_labels
from ermsolve.tables.cells import category
from ermsolve.tables.features import Mask
from ermsolve.tables.options import split
from ermsolve.tables.raw import RawTable
from ermsolve.tables.table import Table


class Labels(NamedTuple):
    places: Integers  # of each row's label among the names
    names: list[Any]  # with a positive label, the negative one and then that
    positive: str | None = None
    chosen: Sequence[str] = ()  # the labels that make up the positive side
    rest: Sequence[str] = ()


def sides(
    raw: RawTable, label: Table, keep: Mask, positive: list[str], kind: HypothesisClass
) -> Labels:
    most, widest = kind.most_labels, class_for_many_labels()
    name, codes = label.names[0], label.values[:, 0].astype(int)
    labels = list(label.levels[0] or ())
    if positive and most > 2:
        raise InputError("--positive does not apply to a class with several labels; leave it out")
    if not positive and len(labels) > most:
        several = f"keep them all with --class {widest.name},"
        if len(labels) > widest.most_labels:
            several = f"--class {widest.name} takes at most {widest.most_labels}, so"
        line = raw.lines[keep][np.argmax(codes == np.bincount(codes).argmin())]
        raise InputError(
            f"the label column {name!r} has {len(labels):,} values ({listed(labels, 6)}), "
            f"the rarest on line {line}; {several} choose one against the rest with "
            "--positive VALUE, or another column with --label"
            + ("" if raw.named else ", or add --header if the first row holds names")
        )
    if most > 2:
        return Labels(codes, labels)
    sizes = np.bincount(codes, minlength=len(labels)).tolist()
    words = split(positive, lambda word: _like(labels, word))
    words = words or [kind.default_positive(labels, sizes)]
    chosen = list(dict.fromkeys(_among(labels, word, "--positive") for word in words))
    rest = [other for other in labels if other not in chosen]
    if not rest:
        warnings.warn(
            f"every row has the label {' or '.join(map(repr, chosen))} in column {name!r}; "
            "--label names another column",
            stacklevel=2,
        )
    yes, no = " or ".join(chosen), next(iter(rest), None)
    if rest[1:]:
        no = f"neither {' nor '.join(chosen)}" if chosen[1:] else f"not {yes}"
    places = np.isin(codes, list(map(labels.index, chosen))).astype(int)
    return Labels(places, [no, yes], yes, chosen, rest)


def _like(labels: list[str], wanted: str) -> list[str]:
    return [wanted] if wanted in labels else [v for v in labels if category(v) == category(wanted)]


def _among(labels: list[str], wanted: str, flag: str) -> str:
    if len(found := _like(labels, wanted)) != 1:
        raise InputError(f"{flag} names {wanted!r}, but the labels are {listed(labels)}")
    return found[0]


def weights(
    sides: Labels, columns: list[Floats], class_weight: str | dict[str, str] | None
) -> tuple[Integers, int]:
    """The product of each row's weights and its class's, as integers over one denominator."""
    rows, scale = np.ones(len(sides.places), object), 1
    for integers, denominator in map(exact.integer_column, columns):
        rows, scale = rows * integers, scale * denominator
    labels = [label for label in sides.names if label is not None]
    factors = [Fraction(1)] * len(sides.names)
    if class_weight == "balanced":
        totals = [rows[sides.places == place].sum() for place in range(len(factors))]
        factors = [Fraction(sum(totals), len(labels) * total or 1) for total in totals]
    elif isinstance(class_weight, dict):
        given = {_among(labels, k, "--class-weight"): w for k, w in class_weight.items()}
        if len(given) < len(class_weight):
            raise InputError("--class-weight is given twice for one label; keep one")
        factors = [Fraction(given.get(label or "", 1)) for label in sides.names]
    multiples, denominator = exact.whole(factors)
    products = rows * np.array(multiples, object)[sides.places]
    if not products.any():
        raise InputError("every row has weight 0; give some a positive weight")
    return products, scale * denominator
