"""The data as a checker sees it: distinct rows y·(x, 1) in whole numbers, and what each costs."""

from fractions import Fraction

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.proofs.format import require
from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.core.problem import Problem


class Rows:
    """A halfspace on these columns costs at least `certain` plus the weights of its wrong rows.

    Equal rows are merged. With `cancel`, the weight that a point has under both labels moves into
    `certain`, the cost that no halfspace avoids. `columns` is one choice of as many features as the
    class allows, or None for all.
    """

    def __init__(self, problem: Problem, columns: list[int] | None, cancel: bool) -> None:
        kind = problem.hypotheses
        assert isinstance(kind, LinearClass)
        lifted = kind.lift(problem.X)
        self.problem, self.kind, self.d = problem, kind, lifted.shape[1]
        if columns is not None:
            given, size = kind.choice(problem.features, self.d)
            known = sorted(set(columns) & set(range(self.d)) | given)
            require(columns == known and len(known) == size, "its features do not fit the class")
        self.columns = list(range(self.d)) if columns is None else columns
        self._points = lifted[:, self.columns]

        keys = list(zip(map(tuple, self._points.tolist()), problem.y.tolist(), strict=True))
        first: dict[tuple[tuple[float, ...], int], int] = {}
        # For each row, the first one that equals it, which takes its costs.
        self.merged = [first.setdefault(key, i) for i, key in enumerate(keys)]
        # For each row: its weight, and what it counts towards each cap.
        self.most = [cap.most for cap in problem.caps]
        each = np.column_stack([problem.weights, *(cap.rows for cap in problem.caps)])
        self.costs = costs = np.zeros(each.shape, problem.weights.dtype)
        np.add.at(costs, self.merged, each)

        self.certain = 0
        for (point, label), i in first.items() if cancel else ():
            if not (kind.bias or any(point)):  # the origin is on every boundary
                self.certain, costs[i, 0] = self.certain + int(costs[i, 0]), 0
            elif (j := first.get((point, -label))) is not None:
                both = int(min(costs[i, 0], costs[j, 0]))
                self.certain += both
                costs[[i, j], 0] -= both
        self.kept = np.unique(self.merged) if self.most else np.flatnonzero(costs[:, 0])

    def signed(self) -> Integers:
        """y·(x, 1), shape (columns + 1, kept rows), all times one positive number."""
        columns = [exact.integer_column(column[self.kept]) for column in self._points.T]
        columns.append((np.ones(len(self.kept), object), 1))
        factors, _ = exact.whole(Fraction(1, scale) for _, scale in columns)
        matrix = np.array([c * f for (c, _), f in zip(columns, factors, strict=True)], object)
        return matrix * self.problem.y[self.kept].astype(object)
