"""The covering program over a first family of conflicts: a relaxation with no big M."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

from ermsolve.basics import exact
from ermsolve.basics.arguments import check_whole
from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted
from ermsolve.classes.halfspace.formulations.coordinates import Coordinates
from ermsolve.classes.halfspace.linear.presolve import distinct
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.conflict import Conflict
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, Values, costs
from ermsolve.programs.program import Builder

_ZERO = 1e-9  # a smaller multiplier is a solver's way to write zero; conflicts are checked anyway
_SAMPLE = 2000  # rows to look for conflicts in, so that each LP is quick
_ROUND = 10  # tries between two solutions of the covering LP
_SPREAD = 0.05  # random cost, so that ties in z give different conflicts


def formulate(problem: Problem, *, cuts: int = 200) -> Formulation:
    """Minimise Σ weightᵢ zᵢ with z binary and Σ zᵢ ≥ 1 over each of some conflicts.

    A conflict is a set of rows that no halfspace gets all right; each is checked exactly. With all
    of them the optimum is the true one. With some it is a lower bound, and the rows with z = 0 may
    not be separable: `decode` fits them with the least hinge loss. The solver sees one indicator t
    for each set of equal rows. There are no variables w and b.

    Parameters
    ----------
    cuts : int
        How many times to look for a conflict that the LP relaxation violates.
    """
    check_whole("cuts", cuts, 1)
    rows, groups, weights = distinct(problem)
    space = Coordinates.of(problem, rows)
    if others := set(space.kind.restrictions()) - {"nonnegative", "nonpositive"}:
        raise InputError(f"a cover cannot honour {min(others)}; use the formulation milp")
    cost = costs(problem, weights)
    family = _family(problem, rows, space, cost, int(cuts))

    builder = Builder()
    builder.binaries("t", len(rows), cost=cost)
    builder.constrain({"t": _incidence(family, len(rows))}, lower=1)

    def read(values: Values) -> Halfspace | None:
        return _fit(space, values["t"] < 0.5)

    m, size = len(groups), counted(len(family), "conflict")
    z = {"t": sparse.csr_array((np.ones(m), (np.arange(m), groups)))}
    narrowed = f"a relaxation of the class to {size}, whose optimum is only a lower bound"
    return Formulation(problem, builder.build(), read, narrowed=narrowed, views={"z": z})


def _homogeneous(space: Coordinates) -> tuple[Floats, Floats, Floats]:
    """The rows with the bias as a column, and the signs that each weight may take."""
    bias = int(space.kind.bias)
    A = np.column_stack([space.A, bias * space.y])
    return A, np.append(space.lower, -bias), np.append(space.upper, bias)


def _family(
    problem: Problem, rows: NDArray[np.intp], space: Coordinates, cost: Floats, tries: int
) -> list[tuple[int, ...]]:
    """Vertices of {λ ≥ 0, Σ λᵢaᵢ = 0, Σ λᵢ = 1} with little z. Their rows are conflicts."""
    rng = np.random.default_rng(0)
    sample = np.sort(rng.permutation(len(rows))[:_SAMPLE])
    A, lower, upper = _homogeneous(space)
    # A weight that may rise needs a sum of at most 0 in its column, and likewise one that may fall.
    limits = np.vstack([A[sample].T[upper > 0], -A[sample].T[lower < 0]])
    polytope = limits, np.zeros(len(limits)), np.ones((1, len(sample))), [1]
    family: dict[tuple[int, ...], None] = {}
    z = np.zeros(len(sample))
    for attempt in range(tries):
        if attempt % _ROUND == 0:
            if family:
                cover = -_incidence(list(family), len(rows))[:, sample]
                solved = linprog(cost[sample], cover, -np.ones(len(family)))
                z = solved.x if solved.success else z
            price = z + _SPREAD * rng.random(len(sample))
        vertex = linprog(price, *polytope, method="highs-ds")
        if not vertex.success:
            break
        support = vertex.x > _ZERO
        price[support] *= 1 + 2 * rng.random(support.sum())
        balanced = np.abs(vertex.x @ A[sample])[:-1] <= _ZERO
        if _is_conflict(problem, rows[sample[support]], balanced | (lower * upper < 0)[:-1]):
            family[tuple(sample[support].tolist())] = None
    return list(family)


def _is_conflict(problem: Problem, rows: NDArray[np.intp], balanced: NDArray[np.bool_]) -> bool:
    """Find exact multipliers that cancel the balanced columns, and have them checked."""
    kind: Any = problem.hypotheses
    up, down = kind.signed_columns(problem.features)
    X, y = kind.lift(problem.X[rows]), problem.y[rows].astype(object)
    columns = [
        exact.integer_column(X[:, j])[0] for j in set(np.flatnonzero(balanced)) - (up & down)
    ]
    equations = [(column * y).tolist() for column in [*columns, int(kind.bias)]]
    null, _ = flint.fmpz_mat(equations).nullspace()
    multipliers = tuple(Fraction(abs(int(null[i, 0]))) for i in range(len(rows)))
    try:
        Conflict(tuple(rows.tolist()), multipliers).bound(problem)
    except RefutedClaim:
        return False
    return True


def _incidence(family: list[tuple[int, ...]], m: int) -> sparse.csr_array:
    members = np.array([i for conflict in family for i in conflict], np.intp)
    ends = np.cumsum([0, *map(len, family)])
    return sparse.csr_array((np.ones(len(members)), members, ends), shape=(len(family), m))


def _fit(space: Coordinates, kept: NDArray[np.bool_]) -> Halfspace | None:
    """The halfspace with the least hinge loss on the kept rows."""
    A, lower, upper = _homogeneous(space)
    m, n = int(kept.sum()), A.shape[1]
    bounds = np.column_stack([np.where(lower, -np.inf, 0), np.where(upper, np.inf, 0)])
    solved = linprog(
        np.append(np.zeros(n), np.ones(m)),
        -sparse.hstack([sparse.csr_array(A[kept]), sparse.eye_array(m)]),
        -np.ones(m),
        bounds=np.vstack([bounds, np.tile([0, np.inf], (m, 1))]),
    )
    if not solved.success:
        return None
    v = np.clip(solved.x[:n], *bounds.T)
    return space.read({"v": v[:-1], "c": v[-1:]})
