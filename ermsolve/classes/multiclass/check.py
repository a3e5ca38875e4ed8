"""Check the bounds that need no search. Nothing here is shared with one."""

from collections import Counter

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.errors import RefutedClaim
from ermsolve.core.conflict import Conflict
from ermsolve.core.hypothesis_class import HypothesisClass
from ermsolve.core.problem import Problem


def check_conflict(_: HypothesisClass, problem: Problem, conflict: Conflict) -> None:
    rows = list(conflict.rows)
    if not rows or len(rows) * len(problem.labels) != len(conflict.multipliers):
        raise RefutedClaim("a conflict needs a multiplier for each row and label")
    table = np.array(exact.whole(conflict.multipliers)[0], object).reshape(len(rows), -1)
    own = np.arange(len(rows)), problem.places[rows]
    if table.min() < 0 or table[own].any() or not table.any():
        raise RefutedClaim("a conflict needs positive multipliers, on other labels than a row's")
    table[own] = -table.sum(axis=1)
    columns = [exact.integer_column(column)[0] for column in problem.X[rows].T]
    if table.sum(axis=0).any() or (np.array(columns) @ table).any():
        raise RefutedClaim("the rows of the conflict do not cancel")


def plain_bound(_: HypothesisClass, problem: Problem, conflict: Conflict | None) -> int:
    """The cost of a conflict, or of all but the heaviest label at each point."""
    points: dict[tuple[float, ...], Counter[int]] = {}
    for x, label, weight in zip(problem.X, problem.y, problem.weights.tolist(), strict=True):
        points.setdefault(tuple(x), Counter())[label] += weight
    minorities = sum(point.total() - max(point.values()) for point in points.values())
    return max(minorities, int(problem.weights[list(conflict.rows)].min()) if conflict else 0)
