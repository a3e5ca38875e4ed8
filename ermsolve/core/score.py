"""A rule's mistakes by kind, beside those of the best constant rule."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from ermsolve.basics.exact import Integers, Signs, exponent, spell, to_digits
from ermsolve.basics.text import aligned, counted, percent, printable, width

Rational: TypeAlias = int | Fraction

_SHORT_FRACTION, _SHORT_DECIMAL = 9, 15  # characters


@dataclass(frozen=True, repr=False)
class Score:
    """How a hypothesis does on some labelled rows. Rows of weight 0 play no part.

    Attributes
    ----------
    rows, mistakes, false_positives, false_negatives : int
        Counts of rows. One on the boundary is a mistake, whatever its label.
    loss : int or Fraction
        The weight of the mistakes, without the cost of a card's items.
    sensitivity, specificity : float or None
        The shares of the positive and of the negative rows that are right, by weight.
    constant_label, constant_mistakes, constant_loss
        What the constant rule with the least loss says, and how it does.
    """

    # Each pair is for the negative rows, and then for the positive ones.
    labels: tuple[Any, ...]
    sizes: tuple[int, ...]
    misses: tuple[int, ...]
    weights: tuple[Rational, ...]
    losses: tuple[Rational, ...]
    weightless: tuple[int, ...]  # the positions of the wrong rows of weight 0

    def __post_init__(self) -> None:
        pairs = zip((*self.misses, *self.losses), (*self.sizes, *self.weights), strict=True)
        shapes = {len(self.sizes), len(self.misses), len(self.weights)}
        if shapes != {len(self.labels)} or not all(
            0 <= part <= whole < 1e301 for part, whole in pairs
        ):
            raise ValueError("the counts of its score do not fit together")

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def mistakes(self) -> int:
        return sum(self.misses)

    @property
    def false_positives(self) -> int | None:
        return self.misses[0]

    @property
    def false_negatives(self) -> int | None:
        return self.misses[1]

    @property
    def loss(self) -> Rational:
        return plain(sum(self.losses))

    @property
    def weight(self) -> Rational:
        return plain(sum(self.weights))

    @property
    def weighted(self) -> bool:
        return bool(self.weightless) or (self.weights, self.losses) != (self.sizes, self.misses)

    @property
    def sensitivity(self) -> float | None:
        return self._right(1)

    @property
    def specificity(self) -> float | None:
        return self._right(0)

    def _right(self, side: int) -> float | None:
        weight = self.weights[side]
        return float(1 - Fraction(self.losses[side], weight)) if weight else None

    @property
    def _heavier(self) -> int:
        return max(range(len(self.labels)), key=lambda c: (self.weights[c], self.sizes[c], c))

    @property
    def constant_label(self) -> Any:
        return self.labels[self._heavier]

    @property
    def constant_mistakes(self) -> int:
        return self.rows - self.sizes[self._heavier]

    @property
    def constant_loss(self) -> Rational:
        return plain(self.weight - self.weights[self._heavier])

    def __repr__(self) -> str:
        return f"<Score: {self.count()}>"

    def __str__(self) -> str:
        return "\n".join([f"{self.count()}.", *self.context()])

    def count(self, loss: Rational | None = None, rows: int = 0, noun: str = "row") -> str:
        """The headline. A result's `loss` also has its items, and its `rows` those of weight 0."""
        found = f"{counted(self.mistakes, 'mistake')} in {counted(self.rows, noun)}"
        loss = self.loss if loss is None else loss
        if rows > self.rows:
            found += " of weight above 0"
        if self.weighted:
            whole = f" of {readable(self.weight)}" * (loss == self.loss)
            return f"Loss {readable(loss)}{whole}, with {found}"
        return found if loss == self.loss else f"{found}, loss {readable(loss)}"

    def context(self) -> list[str]:
        does = f"makes {counted(self.constant_mistakes, 'mistake')}"
        if self.weighted:
            does = f"has a loss of {readable(self.constant_loss)}"
        label = f"not {self.labels[1]}" if self.constant_label is None else self.constant_label
        return [*self._kinds(), f"The best constant rule, always {printable(label)}, {does}."]

    def _kinds(self) -> list[str]:
        rates = ", ".join(
            f"{name} {percent(rate)}"
            for name in ("sensitivity", "specificity")
            if (rate := getattr(self, name)) is not None
        )
        return [
            f"{counted(self.misses[0], 'false positive')} and "
            f"{counted(self.misses[1], 'false negative')}: {rates}{', by weight' * self.weighted}."
        ]


@dataclass(frozen=True, repr=False)
class Confusion(Score):
    """The score of a rule with no positive label, and so with no false positives or rates.

    `confusion[a][b]` counts the rows of label a that get label b. Ties are in the last column.
    """

    confusion: tuple[tuple[int, ...], ...]

    false_positives = false_negatives = sensitivity = specificity = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if [len(line) - 1 for line in self.confusion] != [len(self.labels)] * len(self.labels):
            raise ValueError("its confusion table does not fit its labels")

    def _kinds(self) -> list[str]:
        names = list(map(printable, self.labels))
        # Many long names would not fit side by side, so the columns go by number.
        heads = names if sum(map(width, names)) + 2 * len(names) < 70 else []
        if not heads:
            heads = [str(c) for c in range(1, len(names) + 1)]
            names = [
                f"{head:>{len(heads[-1])}} {name}" for head, name in zip(heads, names, strict=True)
            ]
        columns = [["label \\ predicted", *names]]
        for head, *counts in zip([*heads, "tie"], *self.confusion, strict=True):
            if len(columns) <= len(names) or any(counts):
                columns.append([head, *(f"{count:,}" for count in counts)])
        return [f"  {line}" for line in aligned(list(zip(*columns, strict=True)))]


def score(
    sides: Signs,
    y: Signs,
    labels: tuple[Any, ...],
    weights: Integers,
    unit: Fraction,
    codes: Iterable[int] = (-1, 1),
) -> Score:
    """Score the sides that a rule gives to rows which cost `weights * unit`."""
    wrong, counts = sides != y, weights > 0
    groups = [counts & (y == side) for side in codes]
    missed = [group & wrong for group in groups]
    return Score(
        labels,
        sizes=tuple(int(rows.sum()) for rows in groups),
        misses=tuple(int(rows.sum()) for rows in missed),
        weights=tuple(plain(int(weights[rows].sum()) * unit) for rows in groups),
        losses=tuple(plain(int(weights[rows].sum()) * unit) for rows in missed),
        weightless=tuple(np.flatnonzero(wrong & ~counts).tolist()),
    )


def confusion(
    sides: Signs, y: Signs, labels: tuple[Any, ...], weights: Integers, unit: Fraction
) -> Confusion:
    """The same for labels that are numbered from 1, with 0 for a tie."""
    k = len(labels)
    table = np.zeros((k + 1, k + 1), int)
    np.add.at(table, (y - 1, sides - 1), weights > 0)
    found = score(sides, y, labels, weights, unit, range(1, k + 1))
    return Confusion(**vars(found), confusion=tuple(map(tuple, table[:k].tolist())))


def summary(found: Score | None) -> Mapping[str, Any]:
    """The keys that put a count in context, in the JSON of every command that scores."""
    keys = ("false_positives", "false_negatives", "sensitivity", "specificity", "constant_mistakes")
    label = found and found.constant_label
    return {key: found and getattr(found, key) for key in keys} | {
        "constant_loss": found and number(found.constant_loss),
        "constant_label": None if label is None else str(label),
        **({"confusion": list(map(list, found.confusion))} if isinstance(found, Confusion) else {}),
    }


def plain(value: Rational) -> Rational:
    return value.numerator if value.denominator == 1 else value


def number(loss: Rational) -> int | float:
    """As near as JSON comes."""
    return float(loss) if loss.denominator > 1 and loss < 2**53 else round(loss)


def readable(loss: Rational) -> str:
    """Exactly if that is short, and otherwise rounded."""
    text = spell(loss)
    if len(text) <= (_SHORT_FRACTION if "/" in text else _SHORT_DECIMAL):
        return f"{text} ≈ {to_digits(loss, 6):g}" if "/" in text else text
    # Enough digits to tell apart two large losses that differ by a row of weight 1.
    digits = min(max(exponent(max(loss, -loss)) + 3, 6), _SHORT_DECIMAL)
    return f"≈ {to_digits(loss, digits):g}"
