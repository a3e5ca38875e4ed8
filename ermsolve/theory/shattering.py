"""VC dimensions, and shattering decided by solving."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis_class import HypothesisClass, check_class
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run
from ermsolve.solvers import solve
from ermsolve.tables.frames import as_table

MAX_POINTS = 14  # each point doubles the problems to solve
MAX_FEATURES = 1_000_000


@dataclass(frozen=True)
class Dimension:
    """A VC dimension if `exact`, and otherwise an upper bound on it."""

    value: float
    exact: bool

    def __str__(self) -> str:
        return (
            "infinite" if self.value == math.inf else f"{'at most ' * (not self.exact)}{self.value}"
        )


def vc_dimension(hypotheses: HypothesisClass, features: int) -> Dimension:
    """The most points that a class shatters, when each has this many features.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.theory.vc_dimension(ermsolve.Boxes(), 2).value
    4
    """
    check_class(hypotheses)
    check_whole("features", features, 1, MAX_FEATURES)
    return Dimension(*hypotheses.vc_dimension(int(features)))


@dataclass(frozen=True)
class Shattering:
    """True if the points are shattered. If not, no member gives them `labelling`."""

    labelling: tuple[int, ...] | None

    def __bool__(self) -> bool:
        return self.labelling is None

    def __str__(self) -> str:
        if self.labelling is None:
            return "Shattered: every labelling is realised."
        signs = " ".join("+" if label > 0 else "-" for label in self.labelling)
        return f"Not shattered: no member gives the labelling {signs}"


def shatters(hypotheses: HypothesisClass, points: Any) -> Shattering:
    """Whether a class gives some points every labelling, by solving for each.

    Parameters
    ----------
    hypotheses : hypothesis class
    points : array, shape (m, d)
        At most 14 points.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.theory.shatters(ermsolve.Boxes(), [[0], [1], [2]]).labelling
    (1, -1, 1)
    """
    X = as_table(points)
    if not hypotheses.loss.counts_mistakes:
        raise InputError(f"the class {hypotheses.name} does not minimise mistakes; ask about cards")
    if len(X) > MAX_POINTS:
        raise InputError(f"{len(X):,} points have too many labellings; give at most {MAX_POINTS}")
    run = Run()
    with run.catching_ctrl_c():  # or it would end one solve only
        for labelling in product((1, -1), repeat=len(X)):
            problem = Problem(X, labelling, hypotheses=hypotheses, positive=1)
            result = solve(problem, threads=1)
            if run.over:
                raise KeyboardInterrupt
            if result.lower_bound > 0 or result.stop == "infeasible":
                return Shattering(labelling)
            if result.loss != 0:
                raise InputError(f"the labelling {labelling} stays undecided; try a smaller class")
    return Shattering(None)
