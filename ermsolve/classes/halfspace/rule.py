"""Halfspaces, w·x + b > 0, and the restrictions on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.deferred import deferred
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Numbers, Signs
from ermsolve.basics.text import counted, printable
from ermsolve.core.additive import Additive, Term
from ermsolve.core.caps import Cap, Limit, checked_limit, side_caps
from ermsolve.core.flags import CAPS, COUNT, FEATURES, SIGNS, Flag
from ermsolve.core.groups import checked_group_caps
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.hypothesis_class import OMIT_DEFAULT, HypothesisClass
from ermsolve.core.parts import column_list, column_position
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result


@dataclass(frozen=True)
class Halfspace(Hypothesis):
    """The rule w·x + b > 0.

    Parameters
    ----------
    weights : sequence of d numbers
    bias : number
        Both are kept as exact fractions.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.Halfspace([1, 1], -1.5).predict([[0, 1], [1, 1]]).tolist()
    [-1, 1]
    """

    name: ClassVar[str] = "halfspace"
    scene: ClassVar[str] = f"{__package__}.picture:HalfspaceScene"

    weights: tuple[Fraction, ...]
    bias: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(map(exact.rational, self.weights)))
        object.__setattr__(self, "bias", exact.rational(self.bias))

    def sides(self, X: Floats) -> Signs:
        if X.shape[1] != len(self.weights):
            raise InputError(f"the halfspace needs {counted(X.shape[1], 'weight')}")
        return exact.signs(X, self.weights, self.bias)

    def lifted(self, X: Floats) -> Floats:
        """What the weights multiply, in floats."""
        return X

    def decision_scores(self, X: Floats) -> Floats:
        scores = self.lifted(X) @ np.array(self.weights, float) + float(self.bias)
        return self.sides(X) * np.maximum(np.abs(scores), exact.TINY)

    def coefficients(self) -> Floats | None:
        return np.array([*self.weights, self.bias], float)

    def additive(self) -> Additive | None:
        categories = {
            feature: (column.name, "=", value)
            for column in self.schema
            if column.one_hot
            for feature, value in zip(column.features, column.values, strict=True)
        }
        terms = (
            Term(*categories[name], weight, name)
            if name in categories
            else Term(name, "times", None, weight, name)
            for weight, name in zip(self.weights, self.terms(), strict=True)
            if weight
        )
        return Additive(tuple(terms), Fraction(0), self.bias, points=False)

    def used(self) -> list[int]:
        return [j for j, weight in enumerate(self.weights) if weight]

    def terms(self) -> Sequence[str]:
        """The name of what each weight multiplies."""
        return self.features or [f"x{j + 1}" for j in range(len(self.weights))]

    def condition(self) -> str:
        if self.bias and not any(self.weights):  # without a bias, all rows are on the boundary
            return "true" if self.bias > 0 else "false"
        parts = [
            f"{'-' if w < 0 else '+'} {'' if abs(w) == 1 else exact.spell(abs(w)) + '·'}{term}"
            for w, term in zip(self.weights, self.terms(), strict=True)
            if w
        ]
        total = " ".join(parts).removeprefix("+ ") or "0"
        return f"{'-' + total[2:] if total[:2] == '- ' else total} > {exact.spell(-self.bias)}"

    def to_json(self) -> dict[str, Any]:
        return {"weights": list(map(exact.spell, self.weights)), "bias": exact.spell(self.bias)}


class LinearClass(HypothesisClass):
    """Halfspaces over some exact lift of the features. Every halfspace solver handles these."""

    solvers: ClassVar = {"auto": f"{__package__}.schedule:Portfolio"} | {
        name.lower(): f"{__package__}.solvers.{name.lower()}:{name}"
        for name in ("LP", "Perceptron", "Cones", "Cover", "Local", "Hinge", "Logistic", "Margin")
    }
    formulations: ClassVar = {
        name: f"{__package__}.formulations.{name}:formulate" for name in ("lp", "milp", "cover")
    }
    kernels: ClassVar = tuple(
        f"{__package__}.{module}:load"
        for module in (
            *(f"search.{name}.tree" for name in ("cones", "boxes", "cover", "integers")),
            *("search.local", "search.subsets.screen", "search.convex.perceptron", "proofs.boxes"),
        )
    )
    repaired = deferred(f"{__package__}.linear.boundary:repaired")
    tidied = deferred(f"{__package__}.tidy:tidied")
    check_conflict = deferred(f"{__package__}.proofs.check:check_conflict")
    plain_bound = deferred(f"{__package__}.proofs.check:plain_bound")
    check_bound = deferred(f"{__package__}.proofs.check:check_bound")

    bias: bool = True
    max_features: int | None = None
    integer_weights: int | None = None
    nonnegative: Sequence[str | int] = ()
    nonpositive: Sequence[str | int] = ()
    max_false_positives: Limit | None = None
    max_false_negatives: Limit | None = None
    keep: Sequence[str | int] = ()
    normalise: str | int | None = None

    def rival_search(self, problem: Problem) -> str:
        return f"{__package__}.rivals.search:HalfspaceRivals"

    def lift(self, X: Floats) -> Numbers:
        """The columns that the weights multiply."""
        return X

    def build(self, weights: Sequence[Fraction], bias: Fraction) -> Halfspace:
        """The member with these weights on the lifted columns."""
        return Halfspace(tuple(weights), bias)

    def restrictions(self) -> list[str]:
        """The names of the restrictions that are set, the bias aside."""
        return [name for name in _RESTRICTIONS if getattr(self, name) not in (None, ())]

    def caps(self, y: Signs) -> list[Cap]:
        return side_caps(y, self.max_false_positives, self.max_false_negatives)

    def signed_columns(self, features: Sequence[str]) -> tuple[set[int], set[int]]:
        """The positions of the weights that must be ≥ 0, and of those that must be ≤ 0.

        A normalised weight is among the first. Allowing it 0 lowers no loss, since a small
        enough step up from there keeps every right row right.
        """
        up, down = (
            {column_position("a sign is set for", column, features) for column in columns}
            for columns in (self.nonnegative, self.nonpositive)
        )
        return up if (unit := self.unit_column(features)) is None else up | {unit}, down

    def unit_column(self, features: Sequence[str]) -> int | None:
        """The position of the weight that must be 1."""
        column = self.normalise
        return None if column is None else column_position("normalise names", column, features)

    def kept_columns(self, features: Sequence[str]) -> set[int]:
        return {column_position("keep names", column, features) for column in self.keep}

    def counted(self, rule: Halfspace, features: Sequence[str]) -> int:
        """How many of a rule's features count against `max_features`."""
        return len(set(rule.used()) - self.kept_columns(features))

    def complexity(self, hypothesis: Halfspace, features: tuple[str, ...]) -> tuple[int, int]:
        if self.integer_weights:
            return len(hypothesis.used()), int(sum(map(abs, hypothesis.weights)))
        return 0 if self.max_features is None else self.counted(hypothesis, features), 0

    def choice(self, features: Sequence[str], d: int) -> tuple[set[int], int]:
        """Each member lies within a choice of so many of d columns, which includes these."""
        kept, unit = self.kept_columns(features), self.unit_column(features)
        size = d if self.max_features is None else min(self.max_features + len(kept), d)
        return kept if unit is None else kept | {unit}, size

    def fallbacks(self, problem: Problem) -> list[Hypothesis]:
        zeros = [Fraction(0)] * self.lift(problem.X[:1]).shape[1]
        return [self.build(zeros, Fraction(b)) for b in ((1, -1) if self.bias else (0,))]


@dataclass(frozen=True, kw_only=True)
class Halfspaces(LinearClass):
    """The class of all rules w·x + b > 0, or of those that meet some restrictions.

    Parameters
    ----------
    bias : bool
        False fixes b = 0.
    max_features : int, optional
        At most this many weights are not zero.
    integer_weights : int, optional
        The weights are integers of at most this size. The bias stays free.
    nonnegative, nonpositive : sequence of column names or positions
        These weights are ≥ 0, or ≤ 0.
    max_false_positives, max_false_negatives : int or str, optional
        At most this many negative, or positive, training rows are mistakes; or a rate, as "10%".
    group_caps : sequence of (column, value, kind, most)
        Among the rows with this value in this column, at most so many "mistakes",
        "false_positives" or "false_negatives": `[("sex", "female", "false_negatives", 2)]`.
    keep : sequence of column names or positions
        These features do not count against `max_features`.
    normalise : column name or position, optional
        Its weight is 1: it must be positive, and the others and the bias are divided by it.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.read("and", hypotheses=ermsolve.Halfspaces(max_features=1))
    >>> ermsolve.solve(problem).mistakes
    1
    """

    name: ClassVar[str] = "halfspace"
    member: ClassVar[type[Hypothesis]] = Halfspace
    sizes: ClassVar = "max_features", "integer_weights"
    flags: ClassVar = {
        "bias": Flag("--no-bias", "halfspaces through the origin", {"action": "store_false"}),
        "max_features": Flag("--max-features", "use at most K features", COUNT),
        "keep": Flag("--keep", "they do not count against --max-features", FEATURES),
        "normalise": Flag(
            "--normalise", "its weight is positive, and scaled to 1", {"metavar": "FEATURE"}
        ),
        "integer_weights": Flag(
            "--integer-weights", "whole weights in [-K, K]; see --class card", COUNT
        ),
        **SIGNS,
        **CAPS,
    }

    bias: bool = True
    max_features: int | None = None
    integer_weights: int | None = None
    nonnegative: Sequence[str | int] = ()
    nonpositive: Sequence[str | int] = ()
    max_false_positives: Limit | None = None
    max_false_negatives: Limit | None = None
    group_caps: Sequence[Any] = field(default=(), metadata=OMIT_DEFAULT)
    keep: Sequence[str | int] = field(default=(), metadata=OMIT_DEFAULT)
    normalise: str | int | None = field(default=None, metadata=OMIT_DEFAULT)

    def __post_init__(self) -> None:
        object.__setattr__(self, "bias", bool(self.bias))
        for name in _RESTRICTIONS:
            value = getattr(self, name)
            if name in ("nonnegative", "nonpositive", "keep"):
                value = column_list(name, value)
            elif name == "group_caps":
                value = checked_group_caps(value)
            elif name == "normalise" and value is not None:
                if len(columns := column_list(name, value)) != 1:
                    raise InputError(f"normalise takes one feature, not {value!r}")
                value = columns[0]
            elif name in CAPS and value is not None:
                value = checked_limit(name, value)
            elif value is not None:
                check_whole(name, value, 0)
                value = int(value)
            object.__setattr__(self, name, value)
        if self.keep and self.max_features is None:
            raise InputError("keep exempts features from max_features; set that, or leave keep out")
        if self.integer_weights is not None and (self.keep or self.normalise is not None):
            name = "keep" if self.keep else "normalise"
            raise InputError(f"{name} is for real weights; leave it or integer_weights out")

    def exact_solver(self, problem: Problem) -> str:
        if self.on_binary_columns(problem):
            return "ermsolve.classes.card.solver:CardSearch"
        if self.integer_weights is not None:
            return f"{__package__}.solvers.integers:Integers"
        return super().exact_solver(problem)

    def rival_search(self, problem: Problem) -> str:
        if self.on_binary_columns(problem):
            return "ermsolve.classes.card.rivals:CardRivals"
        return super().rival_search(problem)

    def on_binary_columns(self, problem: Problem) -> bool:
        """Whether its members are points cards in all but name."""
        X = problem.X
        return bool(self.integer_weights and self.bias and ((X == 0) | (X == 1)).all())

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:
        if self.unit_column(features) in self.signed_columns(features)[1]:
            raise InputError(
                f"normalise makes the weight of {self.normalise!r} positive, and nonpositive "
                "forbids that; negate the column, or name the other label as positive"
            )
        given, size = self.choice(features, len(features))
        if len(given) > size:
            raise InputError("max_features is 0, so the feature to normalise must be in keep")

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        if type(hypothesis) is not Halfspace or len(hypothesis.weights) != X.shape[1]:
            return f"it is no halfspace with {counted(X.shape[1], 'weight')}"
        w, features = hypothesis.weights, hypothesis.features
        up, down = self.signed_columns(features)
        if hypothesis.bias and not self.bias:
            return "its bias is not zero"
        if any(w[j] < 0 for j in up) or any(w[j] > 0 for j in down):
            return "a weight has the wrong sign"
        if (unit := self.unit_column(features)) is not None and w[unit] != 1:
            return "its normalised weight is not 1"
        if self.max_features is not None and self.counted(hypothesis, features) > self.max_features:
            return "it uses too many features"
        if (size := self.integer_weights) is not None and any(v % 1 or abs(v) > size for v in w):
            return f"its weights are not integers in [-{size}, {size}]"
        return None

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        return d + self.bias, not self.restrictions()

    def noun(self) -> str:
        words = "halfspace" if self.bias else "halfspace through the origin"
        return f"{words} within the restrictions" if self.restrictions() else words

    def describe(self, result: Result) -> Iterator[str]:
        yield from super().describe(result)
        if self.integer_weights is not None and isinstance(rule := result.hypothesis, Halfspace):
            used = zip(rule.weights, rule.terms(), strict=True)
            yield "Points card:"
            yield from (printable(f"  {int(w):+4} × {name}") for w, name in used if w)
            threshold = exact.spell(-rule.bias)
            yield printable(f"  {rule.positive_label} if the total is above {threshold}")


_RESTRICTIONS = (
    "max_features",
    "integer_weights",
    "nonnegative",
    "nonpositive",
    "max_false_positives",
    "max_false_negatives",
    "group_caps",
    "keep",
    "normalise",
)
