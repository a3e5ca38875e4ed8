"""A linear or mixed-integer program that belongs to no solver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ermsolve.basics.exact import Floats

ALWAYS = -1  # in `Program.unless`: no variable switches this row off


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise cost·x with row_lower ≤ matrix·x ≤ row_upper and lower ≤ x ≤ upper."""

    cost: Floats
    lower: Floats
    upper: Floats
    integer: NDArray[np.bool_]
    blocks: Mapping[str, slice]  # the variables, in named runs
    matrix: sparse.csr_array
    row_lower: Floats
    row_upper: Floats
    unless: NDArray[np.intp]  # for each row, a binary variable that switches it off, or ALWAYS

    @property
    def has_indicators(self) -> bool:
        return bool((self.unless != ALWAYS).any())

    @property
    def largest(self) -> float:
        """The size of the largest cost, matrix entry or bound on a variable."""
        parts = self.cost, self.matrix.data, self.lower, self.upper
        return max(float(np.abs(part).max(initial=0)) for part in parts)

    def values(self, x: Floats) -> dict[str, Floats]:
        """A solution by block, with a solver's slack on bounds and integrality taken out."""
        x = np.clip(np.where(self.integer, np.rint(x), x), self.lower, self.upper)
        return {name: x[block] for name, block in self.blocks.items()}

    def row(self, i: int) -> list[tuple[int, float]]:
        """The variables in one row, each with its coefficient."""
        span = slice(*self.matrix.indptr[i : i + 2])
        columns, entries = self.matrix.indices[span], self.matrix.data[span]
        return list(zip(columns.tolist(), entries.tolist(), strict=True))

    def one_sided(self) -> tuple[sparse.csr_array, Floats, sparse.csr_array, Floats]:
        """The rows as G·x ≤ h and E·x = f."""
        equal = self.row_lower == self.row_upper
        above, below = (np.isfinite(side) & ~equal for side in (self.row_lower, self.row_upper))
        G = sparse.vstack([-self.matrix[above], self.matrix[below]], format="csr")
        h = np.concatenate([-self.row_lower[above], self.row_upper[below]])
        return G, h, self.matrix[equal], self.row_lower[equal]


class Builder:
    """Collects blocks of variables and of rows. Scalars stand for a whole block."""

    def __init__(self, start: Program | None = None) -> None:
        self.blocks: dict[str, slice] = {}
        self.size = 0
        self._variables: list[tuple[Any, ...]] = []
        self._rows: list[tuple[Any, ...]] = []
        if start:
            self.blocks, self.size = dict(start.blocks), len(start.cost)
            self._variables.append((start.cost, start.lower, start.upper, start.integer))
            self._rows.append((start.matrix.copy(), start.row_lower, start.row_upper, start.unless))

    def variables(
        self,
        name: str,
        size: int,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        cost: ArrayLike = 0,
        integer: bool = False,
    ) -> NDArray[np.intp]:
        """Add a block, and return the positions of its variables."""
        start, self.size = self.size, self.size + size
        self.blocks[name] = slice(start, self.size)
        self._variables.append((*_broadcast(size, cost, lower, upper), np.full(size, integer)))
        return np.arange(start, self.size)

    def binaries(self, name: str, size: int, *, cost: ArrayLike = 0) -> NDArray[np.intp]:
        return self.variables(name, size, 0, 1, cost=cost, integer=True)

    def constrain(
        self,
        terms: Mapping[str, Any],
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        unless: ArrayLike = ALWAYS,
    ) -> None:
        """Add the rows lower ≤ Σ terms[name]·x[name] ≤ upper. Terms are dense or sparse, 2-D."""
        parts = [(sparse.coo_array(term), self.blocks[name]) for name, term in terms.items()]
        count = parts[0][0].shape[0]
        assert all(part.shape == (count, block.stop - block.start) for part, block in parts)
        entries = np.concatenate([part.data for part, _ in parts]).astype(np.float64)
        rows = np.concatenate([part.row for part, _ in parts])
        columns = np.concatenate([part.col + block.start for part, block in parts])
        matrix = sparse.csr_array((entries, (rows, columns)), shape=(count, self.size))
        self._rows.append(
            (matrix, *_broadcast(count, lower, upper), np.full(count, unless, np.intp))
        )

    def build(self, constant: float = 0) -> Program:
        """The program. Not every library takes a constant cost, so it becomes a fixed variable."""
        if constant or not self.size:
            self.variables("one", 1, 1, 1, cost=constant)
        none = sparse.csr_array((0, self.size)), np.zeros(0), np.zeros(0), np.zeros(0, np.intp)
        matrices, *sides = zip(none, *self._rows, strict=True)
        for part in matrices:
            part.resize(part.shape[0], self.size)
        matrix = sparse.vstack(matrices, format="csr")
        matrix.eliminate_zeros()
        cost, lower, upper, integer = map(np.concatenate, zip(*self._variables, strict=True))
        return Program(
            cost, lower, upper, integer, dict(self.blocks), matrix, *map(np.concatenate, sides)
        )


def _broadcast(size: int, *values: ArrayLike) -> list[Floats]:
    return [np.full(size, value, np.float64) for value in values]
