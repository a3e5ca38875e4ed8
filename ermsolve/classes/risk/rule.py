"""Risk scores: the items of a points card, and a logistic curve from its total to a risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import counted
from ermsolve.classes.card.base import PointSystems
from ermsolve.classes.card.flags import FLAGS
from ermsolve.classes.card.rule import Card
from ermsolve.classes.risk.loss import Logistic
from ermsolve.core.additive import Additive
from ermsolve.core.flags import CAPS
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.loss import Loss
from ermsolve.tables.cells import category, label_order

MAX_ITEMS, MAX_POINTS = 30, 100  # the search allows for rounding within these
_LARGEST = 10**100  # so that a logit is a finite float
_PAIRS = (0, 1), (-1, 1), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")
_NO_CAPS = (
    "a risk score is fitted to risks, and its table shows what each threshold would miss. "
    "To cap mistakes, use --class card"
)


@dataclass(frozen=True)
class RiskScore(Card):
    """A card whose total t has the risk 1 / (1 + exp(-(slope · t + intercept))).

    That is the probability of the positive label. The threshold only turns a total into a label.
    """

    name: ClassVar[str] = "risk"
    scene: ClassVar[str] = f"{__package__}.picture:RiskScene"
    gives_risks: ClassVar[bool] = True

    slope: Fraction = Fraction(0)
    intercept: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "slope", exact.rational(self.slope))
        object.__setattr__(self, "intercept", exact.rational(self.intercept))
        if not (0 <= self.slope < _LARGEST and abs(self.intercept) < _LARGEST):
            raise InputError("a slope is 0 or more, and it and the intercept are below 1e100")

    def risks(self, X: Any) -> Floats:
        """The probability of the positive label for each row of X, taken as in `predict`."""
        return self.risks_at(self.totals(X))

    def risks_at(self, totals: Any) -> Floats:
        logits = float(self.slope) * np.asarray(totals) + float(self.intercept)
        return np.exp(-np.logaddexp(0, -logits))

    def outputs(self, X: Any) -> dict[str, Any]:
        return {"total": (totals := self.sums(X)), "risk": self.risks_at(totals)}

    def additive(self) -> Additive:
        return replace(super().additive(), curve=(self.slope, self.intercept))

    def to_json(self) -> dict[str, Any]:
        curve = {"slope": exact.spell(self.slope), "intercept": exact.spell(self.intercept)}
        return curve | super().to_json()

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return replace(super().from_json(data), slope=data["slope"], intercept=data["intercept"])


@dataclass(frozen=True, kw_only=True)
class RiskScores(PointSystems):
    """Risk scores over a table as it is, fitted by the logistic loss.

    A score gives whole points to a few of the questions of `Cards`. The risk of a row is
    1 / (1 + exp(-(slope · total + intercept))), for any real slope ≥ 0 and any real intercept.
    A result is optimal if its loss is within 1e-6 times the total weight of its bound.

    Parameters
    ----------
    items, points, cuts, require, per_column, nonnegative, nonpositive
        As for `Cards`, with at most 30 items of at most 100 points.
        There are no caps on mistakes: choose a threshold on the risks, or use `Cards`.
    item_cost : number
        What each item adds to the loss, in nats. A cost of 1 is Akaike's criterion.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.read("nhefs", hypotheses=ermsolve.RiskScores(items=2))
    >>> ermsolve.solve(problem).hypothesis.risks(problem.X[:3]).round(2).tolist()
    [0.19, 0.06, 0.58]
    """

    name: ClassVar[str] = "risk"
    member: ClassVar[type[Hypothesis]] = RiskScore
    loss: ClassVar[Loss] = Logistic()
    formulations: ClassVar = {"conic": f"{__package__}.conic:formulate"}
    solvers: ClassVar = dict.fromkeys(("auto", "risk"), f"{__package__}.solver:RiskSearch")
    kernels: ClassVar = (f"{__package__}.solver:load",)
    flags: ClassVar = FLAGS
    instead: ClassVar = dict.fromkeys(CAPS, _NO_CAPS)
    size_words: ClassVar = "score", "items"
    typed: ClassVar = f"{__package__}.typed:read_score"
    no_ambiguity: ClassVar = (
        "counts mistakes, which a risk score does not minimise; "
        "list its near-equals with solve --alternatives N"
    )
    check_bound = deferred(f"{__package__}.check:check_bound")
    tally = deferred(f"{__package__}.tally:tally")
    summary = deferred(f"{__package__}.tally:summary")
    describe = deferred(f"{__package__}.text:describe")

    def __post_init__(self) -> None:
        self._check_whole("items", 0, MAX_ITEMS)
        self._check_whole("points", 1, MAX_POINTS)
        super().__post_init__()

    def default_positive(self, labels: Sequence[Any], rows: Sequence[int]) -> Any:
        """A risk is that of the event: a yes, or else the rarer label."""
        words = [category(str(label)) for label in labels]
        for no, yes in _PAIRS:
            if set(words) == {no, yes}:
                return labels[words.index(yes)]
        return label_order([a for a, n in zip(labels, rows, strict=True) if n == min(rows)])[-1]

    def fallbacks(self, problem: Any) -> list[Hypothesis]:
        from ermsolve.classes.risk.fit import fitted

        return [fitted(problem, self.required_items(problem.table))]

    def violation(self, hypothesis: Hypothesis, X: Any, y: Signs) -> str | None:
        if not isinstance(hypothesis, RiskScore):
            return "it is no risk score"
        return self.items_violation(hypothesis.items, X)

    def noun(self) -> str:
        words = f"score of up to {counted(self.items, 'item')}"
        return f"{words} within the restrictions" if self.restricted else words
