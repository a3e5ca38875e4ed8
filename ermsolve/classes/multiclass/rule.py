"""Several labels: each has a linear score, and the highest one wins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics import exact
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import EPSILON, TINY, Floats, Signs
from ermsolve.basics.text import printable, width
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import MAX_LABELS, HypothesisClass
from ermsolve.core.problem import Problem
from ermsolve.core.score import confusion


@dataclass(frozen=True)
class LinearMachine(Hypothesis):
    """The label c with the highest score weights[c]·x + biases[c].

    Its sides number the labels from 1, and are 0 where the highest score is shared.
    """

    name: ClassVar[str] = "multiclass"
    scene: ClassVar[str] = f"{__package__}.picture:MachineScene"
    score: ClassVar = staticmethod(confusion)

    weights: tuple[tuple[Fraction, ...], ...]
    biases: tuple[Fraction, ...]
    labels: tuple[Any, ...] = ()
    _: KW_ONLY
    positive_label: Any = None
    negative_label: Any = None

    def __post_init__(self) -> None:
        weights = tuple(tuple(map(exact.rational, w)) for w in self.weights)
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "biases", tuple(map(exact.rational, self.biases)))
        object.__setattr__(self, "labels", tuple(self.labels) or self.codes(len(weights)))
        if not 1 < len(weights) == len(self.biases) == len(self.labels) <= Multiclass.most_labels:
            raise ValueError("each label needs weights and a bias")
        if len(set(map(len, weights))) > 1:
            raise ValueError("each label needs a weight for every feature")

    @classmethod
    def of(cls, parts: Sequence[Halfspace]) -> Self:
        """With the score of a halfspace for each label."""
        return cls(tuple(part.weights for part in parts), tuple(part.bias for part in parts))

    @staticmethod
    def codes(count: int) -> tuple[int, ...]:
        return tuple(range(1, count + 1))

    @property
    def outcomes(self) -> tuple[Any, ...]:
        return self.labels

    def named(self, features: tuple[str, ...], labels: Sequence[Any]) -> Self:
        return replace(self, features=features, labels=tuple(labels))

    def sides(self, X: Floats) -> Signs:
        top = self._highest(X)
        return np.where(top.sum(axis=1) == 1, top.argmax(axis=1) + 1, 0).astype(np.int8)

    def picks(self, X: Floats) -> NDArray[np.intp]:
        return self._highest(X).argmax(axis=1)

    def decision_scores(self, X: Floats) -> Floats:
        lines = self.coefficients()
        scores = X @ lines[:, :-1].T + lines[:, -1]
        # Whatever the rounding, the highest is that of the exact prediction.
        scores[np.arange(len(X)), self.picks(X)] = np.nextafter(scores.max(axis=1), np.inf)
        return scores

    def coefficients(self) -> Floats:
        return np.c_[np.array(self.weights, float), np.array(self.biases, float)]

    def _highest(self, X: Floats) -> NDArray[np.bool_]:
        """For each row, exactly which labels have the highest score."""
        rules = [[*w, b] for w, b in zip(self.weights, self.biases, strict=True)]
        V = exact.floats([value for rule in rules for value in rule]).reshape(len(rules), -1).T
        # Twice the roundings of x, of w, of their product and of the additions.
        slack = np.abs(V) * ((len(V) + 3) * EPSILON) + TINY
        top = np.empty((len(X), len(rules)), bool)
        with np.errstate(all="ignore"):
            # Large blocks, since each product may wait for BLAS threads on a busy machine.
            for block in exact.blocks(len(X), sum(V.shape) // 8):
                score, error = X[block] @ V[:-1] + V[-1], np.abs(X[block]) @ slack[:-1] + slack[-1]
                top[block] = score + error >= (score - error).max(axis=1, keepdims=True)
                top[block] |= ~np.isfinite(score + error).all(axis=1, keepdims=True)
        if len(rows := np.flatnonzero(top.sum(axis=1) != 1)):
            found = list(exact.many_scores(X[rows], rules))
            common = math.lcm(*(scale for _, scale in found))
            scores = np.column_stack([totals * (common // scale) for totals, scale in found])
            top[rows] = scores == scores.max(axis=1, keepdims=True)
        return top

    def used(self) -> list[int]:
        return [j for j, column in enumerate(zip(*self.weights, strict=True)) if any(column)]

    def condition(self) -> str:
        return "the label with the highest score"

    def lines(self) -> list[str]:
        names = list(map(printable, self.labels))
        lines, room = [self.condition()], max(map(width, names))
        for name, w, b in zip(names, self.weights, self.biases, strict=True):
            total = exact.spell(b)
            if any(w):
                terms = Halfspace(w, features=self.features).condition().removesuffix(" > 0")
                total = terms + f" {'-' if b < 0 else '+'} {exact.spell(abs(b))}" * bool(b)
            lines.append(f"  {name}:{' ' * (room - width(name))} {total}")
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def to_json(self) -> dict[str, Any]:
        weights = [list(map(exact.spell, w)) for w in self.weights]
        return {"weights": weights, "biases": list(map(exact.spell, self.biases))}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["weights"], data["biases"])


@dataclass(frozen=True, kw_only=True)
class Multiclass(HypothesisClass):
    """The rules that give each of 2 to 50 labels its own weights and bias.

    A row is right when its own label scores strictly higher than every other.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.Problem([[1], [2], [3]], list("abc"), hypotheses=ermsolve.Multiclass())
    >>> ermsolve.solve(problem).mistakes
    0
    """

    name: ClassVar[str] = "multiclass"
    member: ClassVar[type[Hypothesis]] = LinearMachine
    most_labels: ClassVar[int] = MAX_LABELS
    solvers: ClassVar = {
        name.lower(): f"{__package__}.solvers:{name}"
        for name in ("Auto", "Cover", "Local", "LP", "Perceptron", "Hinge", "Logistic")
    }
    formulations: ClassVar = {name: f"{__package__}.formulations:{name}" for name in ("lp", "milp")}
    no_ambiguity: ClassVar = "takes two labels; set one against the rest with --positive"
    tidied = deferred(f"{__package__}.kesler:tidied")
    check_conflict = deferred(f"{__package__}.check:check_conflict")
    plain_bound = deferred(f"{__package__}.check:plain_bound")

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        # Only the best constant rule, since each takes a pass over all rows and labels to recount.
        weights = [int(problem.weights[problem.y == code].sum()) for code in problem.codes]
        zeros = ((Fraction(0),) * problem.X.shape[1],) * len(weights)
        biases = np.eye(len(weights), dtype=int)[weights.index(max(weights))]
        return [LinearMachine(zeros, tuple(biases))]

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        if type(hypothesis) is LinearMachine and len(hypothesis.weights[0]) == X.shape[1]:
            return None
        return f"it is no {self.noun()} on these features"

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        raise InputError("the VC dimension is for two labels; use --class halfspace")

    def noun(self) -> str:
        return "linear rule"
