"""Decide exactly whether a halfspace gets some rows all right.

HiGHS maximises t subject to A·v ≥ t and |v| ≤ 1 on a growing set of rows. Its v counts only once
the exact signs agree. Otherwise its multipliers start the exact method, which usually just
confirms them.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import EPSILON, TINY, Floats, Signs
from ermsolve.classes.halfspace.linear.system import System, linear_class
from ermsolve.classes.halfspace.search.convex import gordan
from ermsolve.classes.halfspace.search.convex.highs import ENTRY, DenseLP
from ermsolve.core.conflict import Conflict
from ermsolve.core.equal import Rows, equal_points
from ermsolve.core.problem import Problem
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, brief, in_time

_NOISE = 1e-11  # a margin or a multiplier below this is rounding; either way it is only a guess


def decide(system: System, incumbent: Incumbent, run: Run) -> Conflict | None:
    """Offer a separator of the rows that have a weight, or else prove that they cost something."""
    rows = np.flatnonzero(system.weights)
    verdict = separate(system, run, None if len(rows) == len(system.A) else rows)
    if isinstance(verdict, Conflict):
        incumbent.prove(system.certain + int(system.weights[rows].min()))
        return verdict
    if verdict is not None:
        incumbent.offer(system.member(verdict))
    return None


def separate(
    system: System, run: Run, rows: Sequence[int] | Rows | None = None
) -> list[Fraction] | Conflict | None:
    """A v that makes these rows of the system positive, or a conflict. None if time is short.

    A conflict names rows of the problem, at most one more than the system has columns.
    `positions` leads back to the rows of the system.
    """
    chosen = np.arange(len(system.A)) if rows is None else np.asarray(rows, np.intp)
    A = system.A if rows is None else system.A[chosen]
    if not len(A):
        return certify(system, run, chosen, np.zeros(A.shape[1]))
    batch = _batch(system)
    working = fresh = np.arange(0, len(A), math.ceil(len(A) / batch / 2))
    if run.over or not brief(np.count_nonzero(A[: len(fresh)]) * ENTRY, run):
        return None
    lp = _MarginLP(system.signs, _typical(A), run)
    while lp.solve(A, fresh) and lp.v.any():
        scores = A @ lp.v
        scores[working] = np.inf
        if not len(fresh := _lowest(scores, np.flatnonzero(scores <= 0), batch)):
            break
        working = np.concatenate([working, fresh])
    binding = chosen[working[lp.binding]]
    return in_time(run, lambda: certify(system, run, chosen, lp.v, binding, lp.binding_signs))


def certify(
    system: System,
    run: Run,
    rows: Rows,
    guess: Floats,
    binding: Sequence[int] | Rows = (),
    fixed: Sequence[int] | Rows = (),
) -> list[Fraction] | Conflict | None:
    """The exact verdict, from a guess at v and at the rows and signs that are binding."""
    v = [Fraction(value) for value in np.where(guess * system.signs < 0, 0, guess).tolist()]
    working = np.asarray(binding, np.intp)
    start = [*range(len(working)), *(len(working) + int(k) for k in fixed)]
    fresh = _violated(system, rows, v) if any(v) else working if len(working) else rows[:1]
    while len(fresh):
        before = len(working)
        working = np.concatenate([working, np.setdiff1d(fresh, working)])
        start = [i if i < before else i - before + len(working) for i in start]
        if run.over or not gordan.affordable(len(start), len(v), run):
            return None
        verdict = gordan.decide(system.exact(working), system.signs, start, run)
        if verdict is None:
            return None
        multipliers, separator = verdict
        if separator is None:
            return _conflict(
                system, {working[i]: z for i, z in multipliers.items() if i < len(working)}
            )
        largest = 1 << max(value.bit_length() for value in separator)
        v, start = [Fraction(value, largest) for value in separator], list(multipliers)
        fresh = _violated(system, rows, v)
    return v


def _typical(A: Floats) -> Floats:
    """The size of a column's usual entry. Presolve goes by the largest, which may be an outlier."""
    sample = np.sort(np.abs(A[:: 1 + len(A) // 200]), axis=0)
    zeros = np.count_nonzero(sample == 0, axis=0)
    middle = sample[(zeros + len(sample) - 1) // 2, np.arange(A.shape[1])]
    return np.where(middle > TINY, middle, 1)


def _batch(system: System) -> int:
    """How many rows join in one round: about twice as many as can bind."""
    return max(2 * (system.A.shape[1] + 1), 16)


def _lowest(scores: Floats, among: Rows, count: int) -> Rows:
    if len(among) <= count:
        return among
    return np.sort(among[np.argpartition(scores[among], count)[:count]])


def _violated(system: System, rows: Rows, v: list[Fraction]) -> Rows:
    """The worst few of the rows with A·v ≤ 0 in exact arithmetic."""
    floats = np.array(v, float)
    part = slice(None) if 4 * len(rows) > len(system.A) else rows  # copying costs more than a scan
    scores, error = np.empty((2, len(system.A)))
    scores[part] = system.A[part] @ floats
    # Entries of A are at most 1; a term carries the rounding of v, of the product and of the sum.
    rounding = (len(v) + 3) * EPSILON * np.abs(floats).sum() + TINY
    error[part] = 2 * (system.error[part] @ np.abs(floats)) + rounding
    wrong = rows[scores[rows] < -error[rows]]
    if not len(wrong) and len(doubtful := rows[scores[rows] <= error[rows]]):
        points = system.problem.X[system.rows[doubtful]]
        wrong = doubtful[system.hypothesis(v).sides(points) != system.y[doubtful]]
    return _lowest(scores, wrong, _batch(system))


def _conflict(system: System, multipliers: dict[int, int]) -> Conflict:
    common = math.gcd(*multipliers.values())
    pairs = sorted((_with_weight(system, i), Fraction(z // common)) for i, z in multipliers.items())
    return Conflict(tuple(row for row, _ in pairs), tuple(z for _, z in pairs))


def _with_weight(system: System, i: int) -> int:
    """A row of the problem for one of the system: if possible, one of positive weight."""
    problem, row = system.problem, int(system.rows[i])
    if problem.weights[row] or not system.weights[i]:
        return row
    alike = (problem.X[row] == problem.X).all(axis=1) & (problem.y == problem.y[row])
    return next((int(k) for k in np.flatnonzero(alike) if problem.weights[k]), row)


def positions(system: System, conflict: Conflict) -> Rows:
    """The rows of the system that a conflict stands for. It may name later copies of them."""
    X, named = system.problem.X, np.array(conflict.rows)
    found = np.searchsorted(system.rows, named).clip(max=len(system.rows) - 1)
    for k in np.flatnonzero(system.rows[found] != named):
        alike = (X[system.rows] == X[named[k]]).all(axis=1)
        found[k] = np.flatnonzero(alike & (system.y == system.problem.y[named[k]]))[0]
    return found


def contradiction(problem: Problem) -> Conflict | None:
    """A conflict that presolve cancels: a point with both labels, or the origin without a bias."""
    rows = np.flatnonzero(problem.weights)
    if not linear_class(problem).bias and len(zero := rows[~problem.X.any(axis=1).take(rows)]):
        return Conflict((int(zero[0]),), (Fraction(1),))
    _, firsts, places = np.unique(equal_points(problem.X)[rows], True, True)
    others = rows[firsts[places]]
    clashes = np.flatnonzero(problem.y[others] != problem.y[rows])
    pairs = ((int(others[k]), int(rows[k])) for k in clashes)
    return next((Conflict(pair, (Fraction(1),) * 2) for pair in pairs), None)


class _MarginLP:
    """The LP and its last solution: v (zero without a margin) and the rows and signs that bind."""

    def __init__(self, signs: Signs, units: Floats, run: Run) -> None:
        n = len(signs)
        self.signs, self.units, self.v = signs, units, np.zeros(n)
        self.binding = self.binding_signs = np.empty(0, np.intp)
        lower, upper = np.append(-1.0 * (signs <= 0), -1), np.append(1.0 * (signs >= 0), n + 1)
        self.lp = DenseLP(np.append(np.zeros(n), -1), lower, upper, run)

    def solve(self, A: Floats, fresh: Rows) -> bool:
        """Add these rows and go on from the last basis. False if HiGHS gives no solution."""
        for part in exact.blocks(len(fresh), A.shape[1] // 16):
            rows = A[fresh[part]] / self.units
            sizes = np.maximum(np.abs(rows).max(axis=1, initial=0, keepdims=True), TINY)
            block = np.column_stack([rows / sizes, np.full(len(rows), -1.0)])
            self.lp.add(block, np.zeros(len(rows)), np.full(len(rows), np.inf))
        solution, optimal = self.lp.solve()
        if not optimal:
            return False
        *v, margin = solution.col_value
        self.v = v * (self.units.min(initial=1) / self.units) * (margin > _NOISE)
        self.binding = np.flatnonzero(np.abs(solution.row_dual) > _NOISE)
        self.binding_signs = np.flatnonzero(
            (self.signs * solution.col_dual[:-1])[self.signs != 0] > _NOISE
        )
        return True
