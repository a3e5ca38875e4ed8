"""The features that the weights multiply, computed only as they are needed."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ermsolve.basics import exact
from ermsolve.basics.abandon import pausing
from ermsolve.basics.exact import Floats, Numbers
from ermsolve.classes.halfspace.linear.scaling import Scaled, scaled_column, scaled_integers
from ermsolve.classes.halfspace.polynomial import (
    Polynomials,
    exact_monomials,
    is_short,
    rounded_monomials,
)
from ermsolve.classes.halfspace.rule import LinearClass

_FEW = 20_000  # entries that are lifted exactly in a moment


class Lifted:
    """Stands for kind.lift(points[rows]). Indexing by rows gives those, exactly."""

    def __init__(self, kind: LinearClass, points: Floats, rows: exact.Integers) -> None:
        self._kind, self._points, self._rows = kind, points, rows
        self._degree = kind.degree if isinstance(kind, Polynomials) else 0
        d = len(kind.terms(points)) if isinstance(kind, Polynomials) else points.shape[1]
        self.shape = len(rows), d
        self._all = kind.lift(points[rows]) if len(rows) * d <= _FEW else None
        # Of many monomials, it is known only once they have been `scaled`.
        self.dtype: Any = np.float64 if self._all is None else self._all.dtype

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Numbers:
        if self._all is not None:
            return self._all[rows]
        return self._kind.lift(self._points[self._rows[rows]])

    def floats(self, rows: Any) -> Floats:
        """These rows to within a few roundings. A monomial may overflow."""
        if self._all is not None and self._all.dtype != object:
            return self._all[rows]
        points = self._points[self._rows[rows]]
        with np.errstate(all="ignore"):
            return rounded_monomials(points, self._degree) if self._degree else points

    def scaled(self, columns: Sequence[int]) -> Iterator[Scaled | None]:
        """Each of these columns in turn. Those of monomials are in rising order."""
        if self._degree and self._all is None:
            for j, monomial in enumerate(exact_monomials(self._points[self._rows], self._degree)):
                self.dtype = self.dtype if is_short(*monomial) else object
                if j in columns:
                    yield scaled_integers(*monomial, self._kind.bias)
            return
        X, rows = (
            (self._points, self._rows) if self._all is None else (self._all, np.arange(len(self)))
        )
        for block in exact.blocks(len(columns), len(self) // 16):
            for numbers in pausing(np.ascontiguousarray(X[rows[:, None], columns[block]].T)):
                yield scaled_column(numbers, self._kind.bias)
