"""The logistic loss of a risk score, with every rounding made upward."""

import math
from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Integers
from ermsolve.basics.text import counted
from ermsolve.core.loss import Loss
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.core.score import Rational, readable

TOLERANCE = Fraction(1, 10**6)  # of the total weight
_WEIGHT_DIGITS = 12  # of the total weight, in units
_FLOAT_DIGITS = 15  # so that a loss is exactly the decimal that its float stands for
_LIGHTEST = 1e-200  # total weight: that float is then normal, and an item's cost over it finite
_DIGITS = 40
_ERROR = Fraction(1, 10**35)  # above the effect of four roundings to that many digits
_FLAT = 80  # ln(1 + exp(-z)) is below that error from here on


class ByTotal(NamedTuple):
    """The totals that rows have, rising, and the weight of each label's rows with that total."""

    totals: NDArray[np.int64]
    positive: Integers
    negative: Integers


def by_total(totals: NDArray[np.int64], y: exact.Signs, weights: Integers) -> ByTotal:
    low = totals.min()
    occurs = np.bincount(totals - low) > 0
    sums = np.zeros((2, occurs.sum()), weights.dtype)
    np.add.at(sums, ((y < 0).astype(np.intp), (occurs.cumsum() - 1)[totals - low]), weights)
    return ByTotal(np.flatnonzero(occurs) + low, *sums)


def _last_digit(value: Fraction, digits: int) -> Fraction:
    return Fraction(10) ** (exact.to_digits(value).adjusted() + 1 - digits)


def _curved_part(z: Fraction) -> Fraction:
    """An upper bound on ln(1 + exp(-|z|)). A decimal's exp and ln are correctly rounded."""
    context, z = Context(prec=_DIGITS), min(abs(z), Fraction(_FLAT))
    power = context.exp(context.divide(-z.numerator, z.denominator))
    return Fraction(context.ln(context.add(1, power))) + _ERROR


@dataclass(frozen=True)
class Logistic(Loss):
    """The weighted sum of ln(1 + exp(-y · logit)), in nats, plus the cost of the items."""

    counts_mistakes: ClassVar = False

    def unit(self, problem: Problem) -> Fraction:
        kind: Any = problem.hypotheses
        if (weight := problem.total_weight) < _LIGHTEST:
            raise InputError(f"the weights add up to less than {_LIGHTEST}; rescale them")
        least = _last_digit(weight + kind.item_cost * len(kind.require), _FLOAT_DIGITS)
        return max(_last_digit(weight, _WEIGHT_DIGITS), least)

    def cost(self, problem: Problem, hypothesis: Any) -> int:
        loss = Fraction(problem.item_weight * len(hypothesis.items))
        sums = by_total(hypothesis.sums(problem.table), problem.y, problem.weights)
        for total, positive, negative in zip(*(part.tolist() for part in sums), strict=True):
            z = hypothesis.slope * total + hypothesis.intercept
            loss += (positive + negative) * _curved_part(z) + max(negative * z, -positive * z)
        return math.ceil(loss * problem.unit / self.unit(problem))

    def highest_cost(self, problem: Problem) -> int:
        # A risk of one half costs ln 2 a row, which is below 1.
        cost, items = problem.hypotheses.penalty
        return math.ceil((problem.total_weight + cost * items) / self.unit(problem))

    def bound(self, problem: Problem, claimed: Fraction) -> int:
        return math.floor(claimed / self.unit(problem))

    def tolerance(self, weight: Rational) -> Rational:
        return TOLERANCE * weight

    def headline(self, result: Result) -> str:
        assert result.score
        assert result.loss is not None
        hypothesis: Any = result.hypothesis
        found = f"Logistic loss {self.text(result.loss)} in {counted(result.score.rows, 'row')}"
        weight, each = result.score.weight, "a row"
        if result.score.weighted:
            found, each = f"{found} of total weight {readable(weight)}", "a unit of weight"
        penalty = result.hypotheses.penalty[0] * len(hypothesis.items)
        items = f", plus {readable(penalty)} for its items" if penalty else ""
        return f"{found} ({float((result.loss - penalty) / weight):.3f} {each}{items})"

    def value(self, loss: Rational) -> Any:
        return float(loss)

    def text(self, loss: Rational | float) -> str:
        return f"{float(loss):,.2f}" if 10 <= loss < 1e12 else f"{float(loss):.4g}"
