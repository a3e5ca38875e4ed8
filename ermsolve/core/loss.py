"""A loss: how it is computed rigorously, how a bound on it is rounded, and when a gap is closed.

Searches count in integers. A *cost* is a loss in multiples of `Loss.unit`, rounded up.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar

from ermsolve.basics.text import counted
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.score import Rational, plain, readable

if TYPE_CHECKING:
    from ermsolve.core.problem import Problem
    from ermsolve.core.result import Result


class Loss(ABC):
    """The weighted sum of the rows' losses, plus the penalty of the class."""

    counts_mistakes: ClassVar[bool] = True  # if not, the class describes them as it sees fit

    @abstractmethod
    def unit(self, problem: "Problem") -> Fraction:
        """The loss that a cost of 1 stands for."""

    @abstractmethod
    def cost(self, problem: "Problem", hypothesis: Hypothesis) -> int:
        """Never below the hypothesis's true loss."""

    @abstractmethod
    def highest_cost(self, problem: "Problem") -> int:
        """An optimum costs no more, unless the class is empty."""

    @abstractmethod
    def bound(self, problem: "Problem", claimed: Fraction) -> int:
        """A lower bound on the loss, as a lower bound on the cost."""

    @abstractmethod
    def tolerance(self, weight: Rational) -> Rational:
        """The largest gap that counts as closed, on rows of this total weight."""

    @abstractmethod
    def headline(self, result: "Result") -> str:
        """The loss of a result that has a hypothesis, in words."""

    def value(self, loss: Rational) -> Rational:
        """A multiple of the unit, as a result holds it."""
        return plain(loss)

    def text(self, loss: Rational) -> str:
        return readable(loss)


@dataclass(frozen=True)
class ZeroOne(Loss):
    """The weight of the mistakes. It is a whole number of units, so nothing needs a tolerance."""

    def unit(self, problem: "Problem") -> Fraction:
        return problem.unit

    def cost(self, problem: "Problem", hypothesis: Hypothesis) -> int:
        cost = int(problem.weights[problem.wrong(hypothesis)].sum())
        if problem.item_weight:
            items, _ = problem.hypotheses.complexity(hypothesis, problem.features)
            cost += problem.item_weight * items
        return cost

    def highest_cost(self, problem: "Problem") -> int:
        return int(problem.weights.sum()) + problem.item_weight * problem.hypotheses.penalty[1]

    def bound(self, problem: "Problem", claimed: Fraction) -> int:
        return math.ceil(claimed / problem.unit)

    def tolerance(self, weight: Rational) -> Rational:
        return 0

    def headline(self, result: "Result") -> str:
        if result.score:
            return result.score.count(result.loss, result.rows)
        found = f"{counted(result.mistakes or 0, 'mistake')} in {counted(result.rows, 'row')}"
        same = result.loss is None or result.loss == result.mistakes
        return found if same else f"{found}, loss {readable(result.loss or 0)}"
