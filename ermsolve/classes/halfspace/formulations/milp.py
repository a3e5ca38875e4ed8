"""The big-M program of the agnostic case, for halfspaces with any restrictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.formulations.coordinates import Coordinates
from ermsolve.classes.halfspace.linear.boundary import normalised
from ermsolve.classes.halfspace.linear.presolve import distinct
from ermsolve.classes.halfspace.linear.system import feature_choice
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, check_margin, costs
from ermsolve.programs.program import Builder

# Solvers take 1e-6 for zero in an integer variable, so a row may be off by a millionth of its M.
MARGIN = 1e-4  # above that error while M is below 100
_SMALL_M = 1e5  # up to here, M and the weights together allow less than a quarter of a margin of 1


def formulate(
    problem: Problem,
    *,
    margin: float | None = None,
    two_way: bool = False,
    indicators: bool = False,
) -> Formulation:
    """Minimise Σ weightᵢ zᵢ with yᵢ(w·xᵢ + b) ≥ margin - Mᵢ zᵢ and z binary.

    The solver sees v and c in [-1, 1], the weights and the bias for columns that are centred and
    scaled into (-1, 1), and one indicator t for each set of equal rows. Mᵢ is the least that lets
    row i be wrong for every v and c. With `max_features`, a binary uⱼ allows vⱼ ≠ 0. A weight to
    normalise is only kept from being negative, and the rule is divided by it when it is read.

    The optimum is the true one only if some best halfspace has the margin, and nothing tells
    whether one has. The exception is `integer_weights` on short decimals: scores then lie on a
    grid, the margin is half its step, and the program is equivalent to the problem.

    Parameters
    ----------
    margin : float, optional
        In scaled units, where a score is about 1. By default 1e-4, or half a step of the grid.
    two_way : bool
        Whether zᵢ = 1 forces row i to be wrong by the margin. Otherwise it only allows it.
    indicators : bool
        Whether SCIP's indicator constraints take the place of M, and free the weights of bounds.
    """
    check_margin(margin)
    check_switch("two_way", two_way)
    check_switch("indicators", indicators)
    if two_way and indicators:
        raise InputError("indicator constraints are one-way; leave out two_way or indicators")
    rows, groups, weights = distinct(problem)
    box, narrowed = _choose_box(Coordinates.of(problem, rows), margin, indicators)
    kind = box.space.kind
    if two_way and not kind.bias:
        narrowed = narrowed or "halfspaces with no row on their boundary"

    builder = Builder()
    builder.variables("v", len(box.lower), box.lower, box.upper, integer=box.integer)
    if kind.bias:
        builder.variables("c", 1, -box.bias, box.bias, integer=box.on_grid)
    t = builder.binaries("t", len(rows), cost=costs(problem, weights))
    if indicators:
        builder.constrain(box.scores, lower=box.margin, unless=t)
    else:
        _link_mistakes(builder, box, two_way)
    if kind.max_features is not None:
        _limit_features(builder, box, *feature_choice(problem))
    for cap in problem.caps:
        if cap.most < cap.rows.sum():
            counts = np.bincount(groups[cap.rows], minlength=len(rows))
            builder.constrain({"t": [counts]}, upper=cap.most)

    m = len(groups)
    z = {"t": sparse.csr_array((np.ones(m), (np.arange(m), groups)))}
    return Formulation(
        problem,
        builder.build(),
        lambda values: normalised(problem, box.space.read(values)),
        narrowed=narrowed,
        views=box.space.views() | {"z": z},
        two_way=two_way,
    )


@dataclass(frozen=True)
class _Box:
    """Where v and c may lie, and by how much a row must be right."""

    space: Coordinates
    size: float  # of an entry of v
    margin: float
    # Whether an odd c loses nothing. With a continuous c, SCIP at times cuts off the optimum.
    on_grid: bool = False

    @property
    def integer(self) -> bool:
        return self.space.kind.integer_weights is not None

    @property
    def lower(self) -> Floats:
        return np.where(self.space.lower, -self.size, 0.0)

    @property
    def upper(self) -> Floats:
        return np.where(self.space.upper, self.size, 0.0)

    @property
    def bias(self) -> float:
        """The size of c. Integer weights cannot shrink, so c must reach past every score."""
        if not self.space.kind.bias:
            return 0
        if not self.integer:
            return self.size
        return max(self._reach(1).max(), self._reach(-1).max()) + self.margin

    @property
    def scores(self) -> dict[str, Any]:
        return {"v": self.space.A} | ({"c": self.space.y[:, None]} if self.space.kind.bias else {})

    def big_m(self, sign: int) -> Floats:
        """The margin plus how far each row can be wrong (sign = -1) or right (sign = 1)."""
        return self._reach(sign) + self.bias + self.margin

    def _reach(self, sign: int) -> Floats:
        terms = np.maximum(sign * self.space.A * self.lower, sign * self.space.A * self.upper)
        if (most := self.space.kind.max_features) is not None:
            terms = -np.sort(-terms, axis=1)[:, : most + len(self.space.kind.keep)]
        return terms.sum(axis=1)


def _choose_box(
    space: Coordinates, margin: float | None, indicators: bool
) -> tuple[_Box, str | None]:
    """The box, and what the model then covers: None for the whole class."""
    size = space.kind.integer_weights
    if size is None and indicators:
        return _Box(space, np.inf, 1), "halfspaces whose margin SCIP's tolerances can see"
    if size is not None and margin is None and (whole := space.whole()):
        box = _Box(whole, min(size, _SMALL_M), 1, on_grid=True)
        if max(box.big_m(1).max(), box.big_m(-1).max()) < _SMALL_M:
            return box, None
    margin = margin or MARGIN
    narrowed = f"halfspaces with margin at least {margin:g}"
    if size is None:
        return _Box(space, 1, margin), narrowed
    size = min(size, int(_SMALL_M))
    return _Box(space.unscaled(), size, margin * max(size, 1)), narrowed


def _link_mistakes(builder: Builder, box: _Box, two_way: bool) -> None:
    builder.constrain(box.scores | {"t": sparse.diags_array(box.big_m(-1))}, lower=box.margin)
    if two_way:
        M = box.big_m(1)
        # Without a bias the origin is always wrong, though never by a margin.
        origin = ~box.space.A.any(axis=1) & (not box.space.kind.bias)
        terms = box.scores | {"t": sparse.diags_array(M)}
        builder.constrain(terms, upper=M - box.margin * ~origin)


def _limit_features(builder: Builder, box: _Box, given: set[int], most: int) -> None:
    d = len(box.lower)
    u, v = builder.binaries("u", d), sparse.eye_array(d)
    builder.constrain({"u": np.ones((1, d))}, upper=most)
    if given:
        builder.constrain({"u": [[float(j in given) for j in range(d)]]}, lower=len(given))
    if np.isinf(box.size):
        builder.constrain({"v": v}, 0, 0, unless=u)
    else:
        builder.constrain({"v": v, "u": sparse.diags_array(-box.lower)}, lower=0)
        builder.constrain({"v": v, "u": sparse.diags_array(-box.upper)}, upper=0)
