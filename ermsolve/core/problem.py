"""A problem: labelled rows, their weights, and the class to search."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Integers, Signs
from ermsolve.basics.text import counted, listed
from ermsolve.core.caps import Cap
from ermsolve.core.groups import GroupCap, side_table
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import (
    MAX_LABELS,
    HypothesisClass,
    check_class,
    class_or_default,
)
from ermsolve.core.score import Score
from ermsolve.tables.cells import label_order
from ermsolve.tables.frames import as_table

H = TypeVar("H", bound=Hypothesis)


@dataclass(frozen=True, eq=False)
class Source:
    """The file that a problem came from."""

    name: str
    lines: NDArray[np.int64]  # the file's own line for each row
    reading: Mapping[str, Any] = field(default_factory=dict)  # JSON: enough to read it again
    notes: tuple[str, ...] = ()  # what was left out or changed
    groups: Floats | None = None  # a code for each row


class Problem:
    """Labelled points and a hypothesis class.

    Parameters
    ----------
    X : array, data frame or sparse matrix, shape (m, d)
        Each number is read to float64, and stands for that float's shortest decimal.
        With `Cards`, it may also hold text, and None or NaN for a missing value.
    y : sequence of m labels
        Any two values, or more with `Multiclass` or `positive`.
    hypotheses : hypothesis class
        All halfspaces by default.
    sample_weight : sequence of m numbers, optional
        The cost of a mistake in each row, 0 or more. Fractions stay exact.
    positive : label, optional
        The larger label by default: numerically if both are numbers, else in sorted order.
        With `RiskScores`, 1, yes or true of such a pair, and otherwise the rarer label.
        Among more than two, this one against the rest.
    features : sequence of d names, optional
        A frame's column names by default, else x1, x2 and so on.
    side_columns : dict of columns by name, or data frame, optional
        Columns that are no features, for the `group_caps` of the class.

    Attributes
    ----------
    X : read-only float64 array, shape (m, d)
        With `Cards`, a table with a `shape`, whose rows `X[rows]` a card can predict.
    y : read-only array of 1 (positive) and -1 (negative), shape (m,)
        With `Multiclass`, the place of each row's label in `labels`, counted from 1.
    labels : tuple
        The negative and the positive label or, with `Multiclass`, all of them in order.
    weights, unit : read-only array of whole numbers, shape (m,), and a Fraction
        A mistake in row i costs `weights[i] * unit`.
    features, positive_label, negative_label, hypotheses

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.Problem([[0, 0], [0, 1], [1, 1]], ["no", "no", "yes"]).y.tolist()
    [-1, -1, 1]
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        hypotheses: HypothesisClass | None = None,
        sample_weight: Any = None,
        positive: Any = None,
        features: Sequence[str] | None = None,
        side_columns: Any = None,
    ) -> None:
        if hasattr(X, "__len__") and 0 in (getattr(X, "shape", None) or np.shape(X[:1])):
            raise InputError("X has no rows or no columns; give at least one of each")
        hypotheses = class_or_default(hypotheses)
        table = as_table(X, hypotheses.takes_table, hypotheses.member.order_only)
        m, d = table.shape
        self.features = _names(table.names if features is None else features, d)
        self.table = replace(table, names=self.features)
        self.y, self.labels = _labelled(_column(y, "y", m), positive, hypotheses)
        self.codes = tuple(range(len(self.labels)))  # what stands for each label in y
        self.source: Source | None = None
        # Row i costs weights[i] * unit, and an item of a card item_weight * unit, so that
        # solvers count in integers.
        self.weights, self.unit = _weights(sample_weight, m)
        self.item_weight = 0
        self.side = None if side_columns is None else side_table(side_columns, m)
        self._adopt(hypotheses)

    def _adopt(self, hypotheses: HypothesisClass, known: Sequence[GroupCap] = ()) -> None:
        check_class(hypotheses)
        _check_labels(self.labels, hypotheses)
        if (codes := hypotheses.member.codes(len(self.labels))) != self.codes:
            self.y, self.codes = np.array(codes, np.int8)[self.places], codes
        sided = hypotheses.most_labels == 2
        self.negative_label, self.positive_label = self.labels if sided else (None, None)
        if not hypotheses.member.order_only:
            self.table.check_uncensored()
        self.X: Floats = hypotheses.member.view(self.table)
        hypotheses.validate(self.X, self.features)
        # A mistyped value is refused, but a part of the rows may well lack a group.
        self.group_rows = [
            cap.members(self.side, self.table, must_occur=cap not in known)
            for cap in hypotheses.group_caps
        ]
        self.hypotheses = hypotheses
        item_cost = hypotheses.penalty[0]
        if item_cost or self.item_weight:
            common = math.gcd(*self.weights.tolist())
            ratio = item_cost / (common * self.unit)
            self.weights = _narrow(self.weights.astype(object) // common * ratio.denominator)
            self.unit *= Fraction(common, ratio.denominator)
            self.item_weight = ratio.numerator
        for array in (self.table.values, self.y, self.weights):
            array.flags.writeable = False

    def __repr__(self) -> str:
        m, d = self.X.shape
        return f"<Problem: {counted(m, 'row')}, {counted(d, 'feature')}, {self.hypotheses.noun()}>"

    @property
    def places(self) -> NDArray[np.intp]:
        """Of each row's label in `labels`."""
        return np.searchsorted(self.codes, self.y)

    @property
    def fallbacks(self) -> list[Hypothesis]:
        return self.hypotheses.fallbacks(self)

    @property
    def caps(self) -> list[Cap]:
        groups = zip(self.hypotheses.group_caps, self.group_rows, strict=True)
        return [*self.hypotheses.caps(self.y), *(cap.on(rows, self.y) for cap, rows in groups)]

    def over(self, hypotheses: HypothesisClass) -> Self:
        """The same rows with another class."""
        other = copy.copy(self)
        other._adopt(hypotheses, self.hypotheses.group_caps)
        return other

    def take(self, rows: Any) -> Self:
        """The problem on these rows, given as positions or as a mask.

        Labels and weights mean what they did, and a card's cuts come from these rows alone.
        To score a hypothesis on other rows, use `take(others).score(hypothesis)`.
        """
        rows = np.asarray(rows) if len(rows) else np.zeros(0, int)
        other = copy.copy(self)
        other.table, other.y, other.weights = self.table[rows], self.y[rows], self.weights[rows]
        other.side = None if self.side is None else self.side[rows]
        if source := self.source:
            groups = None if source.groups is None else source.groups[rows]
            other.source = replace(source, lines=source.lines[rows], groups=groups)
        if other.y.ndim != 1 or not other.weights.any():
            raise InputError("take needs a list of rows, of which one at least has some weight")
        other._adopt(self.hypotheses, self.hypotheses.group_caps)
        return other

    def weighted(self, weights: Integers, unit: Fraction) -> Self:
        """The same rows, with mistakes that cost `weights * unit`."""
        other, common = copy.copy(self), math.gcd(*weights.tolist())
        other.weights, other.unit, other.item_weight = _narrow(weights // common), unit * common, 0
        return other.over(self.hypotheses)

    def lines(self, rows: Any) -> tuple[int, ...] | None:
        """Where these rows are in the file, if there was one."""
        return tuple(self.source.lines[list(rows)].tolist()) if self.source else None

    def named(self, hypothesis: H) -> H:
        """The hypothesis with this problem's feature names, labels and description of columns."""
        return hypothesis.named(self.features, self.labels).described(self.table.schema)

    def violation(self, hypothesis: Hypothesis) -> str | None:
        """Say why a hypothesis is not in the class, if it is not."""
        if len(hypothesis.outcomes) != len(self.labels):
            return f"it has {len(hypothesis.outcomes)} labels, not {len(self.labels)}"
        if fault := self.hypotheses.violation(self.named(hypothesis), self.X, self.y):
            return fault
        if caps := self.caps:
            wrong = self.wrong(hypothesis)
            if any(wrong[cap.rows].sum() > cap.most for cap in caps):
                return "it makes more mistakes of one kind than the cap allows"
        return None

    def wrong(self, hypothesis: Hypothesis) -> NDArray[np.bool_]:
        """Which rows a hypothesis gets wrong, exactly."""
        return hypothesis.sides(self.X) != self.y

    def score(self, hypothesis: Hypothesis) -> Score:
        """A hypothesis's mistakes on these rows by kind, and the best constant rule's, exactly.

        Its features are matched as in `predict`, and its labels by their spelling.

        Examples
        --------
        >>> import ermsolve
        >>> problem = ermsolve.read("flips")
        >>> problem.score(ermsolve.solve(problem).hypothesis)
        <Score: 19 mistakes in 200 rows>
        """
        if not isinstance(hypothesis, Hypothesis):
            raise InputError("score takes a hypothesis, such as result.hypothesis")
        # Without features it was made by hand, and has no labels of its own.
        labels = hypothesis.outcomes if hypothesis.features else self.labels
        y = self.sides_for(*labels, codes=hypothesis.codes(len(labels)))
        sides = hypothesis.sides(hypothesis.matched(self.table))
        return hypothesis.score(sides, y, labels, self.weights, self.unit)

    def sides_for(self, *labels: Any, codes: Sequence[int] = (-1, 1)) -> Signs:
        """`y` as a rule with these labels sees it. If it has one label, all others are negative."""
        sides = []
        for label in self.labels:
            pairs = list(zip(codes, labels, strict=False))
            known = [code for code, other in pairs if label == other]
            known = known or [code for code, other in pairs if str(label) == str(other)]
            if not (known or label is None or labels[0] is None):
                raise InputError(
                    f"the rows have the label {label!r}, but the rule says "
                    f"{' or '.join(map(repr, labels))}; give both the same labels"
                )
            sides.append(known[-1] if known else codes[0])
        return np.array(sides, np.int8)[self.places]

    def cost(self, hypothesis: Hypothesis) -> int:
        """Its loss, in multiples of `cost_unit`."""
        return self.hypotheses.loss.cost(self, hypothesis)

    @property
    def cost_unit(self) -> Fraction:
        return self.hypotheses.loss.unit(self)

    @property
    def total_weight(self) -> Fraction:
        return int(self.weights.sum()) * self.unit


def check_problem(caller: str, value: object) -> None:
    if not isinstance(value, Problem):
        raise InputError(f"{caller} takes a problem: ermsolve.Problem(X, y) or ermsolve.read(path)")


def float_weights(weights: Integers) -> Floats:
    """Row weights as floats of at most 1."""
    return (weights / weights.max(initial=1)).astype(np.float64)


def _names(names: Sequence[str], d: int) -> tuple[str, ...]:
    features = tuple(map(str, names)) or tuple(f"x{j + 1}" for j in range(d))
    if len(features) != d:
        raise InputError(f"there are {counted(len(features), 'name')} for {counted(d, 'feature')}")
    if len(set(features)) < d:
        twice = next(name for j, name in enumerate(features) if name in features[:j])
        raise InputError(f"two features are named {twice!r}; rename one")
    return features


def _column(values: Any, name: str, m: int) -> NDArray[Any]:
    column = np.asarray(values)
    if column.shape not in ((m,), (m, 1)):
        raise InputError(
            f"X has {counted(m, 'row')} but {name} has shape {column.shape}; give one value a row"
        )
    return column.ravel()


def _labelled(
    y: NDArray[Any], positive: Any, kind: HypothesisClass
) -> tuple[Signs, tuple[Any, ...]]:
    """The place of each row's label, and the labels. Of two sides, the negative one is first."""
    found = [_plain(label) for label in dict.fromkeys(y.tolist())]
    if any(str(label) in ("None", "nan", "<NA>") and not isinstance(label, str) for label in found):
        raise InputError("y has a missing label (None or NaN); fill it in or drop the row")
    labels = label_order(found)
    if positive is None:
        _check_labels(labels, kind)
    if kind.most_labels > 2:
        if positive is not None:
            raise InputError(f"the class {kind.name} has no positive label; leave out positive")
        places = {label: place for place, label in enumerate(labels)}
        return np.array([places[label] for label in y.tolist()], np.int8), tuple(labels)
    if positive is None:
        positive = kind.default_positive(labels, [int((y == label).sum()) for label in labels])
    elif positive in labels:
        positive = labels[labels.index(positive)]
    elif len(labels) > 1:
        raise InputError(f"positive is {positive!r}, but the labels are {labels[:10]}")
    rest = [label for label in labels if label != positive] or [None]
    negative = f"not {positive}" if rest[1:] else rest[0]
    return (y == positive).astype(np.int8), (negative, _plain(positive))


def _check_labels(labels: Sequence[Any], kind: HypothesisClass) -> None:
    if (count := len(labels)) > kind.most_labels:
        most = "two"
        advice = "pass hypotheses=Multiclass(), or positive=label for one against the rest"
        if count > MAX_LABELS:
            most = f"even with Multiclass() {MAX_LABELS}"
            advice = "is it an ID or a measurement?"
        raise InputError(
            f"y has {count:,} labels ({listed(labels, 5)}), and {most} are the most; {advice}"
        )
    if kind.most_labels > 2 and (count < 2 or labels[0] is None):
        raise InputError(f"there is only one label, and the class {kind.name} needs two or more")


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _weights(sample_weight: Any, m: int) -> tuple[Integers, Fraction]:
    if sample_weight is None:
        return np.ones(m, np.int64), Fraction(1)
    column = _column(sample_weight, "sample_weight", m)
    try:
        integers, scale = exact.integer_column(
            column if column.dtype == object else column.astype(np.float64)
        )
    except (TypeError, ValueError, OverflowError):
        raise InputError("sample_weight must hold finite numbers") from None
    if integers.min() < 0 or not integers.any():
        raise InputError("sample_weight must not be negative, nor all zero")
    common = math.gcd(*integers)
    integers = integers // common  # a copy has its objects in order in memory, and sums far faster
    if integers.sum() * Fraction(common, scale) > 1e300:
        raise InputError("sample_weight adds up to more than 1e300; rescale it")
    return _narrow(integers), Fraction(common, scale)


def _narrow(integers: Integers) -> Integers:
    return integers.astype(np.int64 if integers.sum() < 2**62 else object)
