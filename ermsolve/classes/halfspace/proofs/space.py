"""The coordinates of a proof: a choice of features, and a basis that spans the class on them."""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.proofs.format import (
    MAX_BITS,
    ROOM,
    ROOM_PER_CELL,
    integers,
    matrix,
    require,
)
from ermsolve.classes.halfspace.proofs.rows import Rows
from ermsolve.core.problem import Problem

KEPT_SPACES = 8  # at a time; threads interleave the pieces of a few
_OVERHEAD = 320  # bits for the header of a Python integer, and a pointer to it


class Space(Rows):
    """The rows, and in `lines` their values at each vector of a basis that has been checked."""

    def __init__(self, problem: Problem, given: dict[str, Any]) -> None:
        require(isinstance(given["cancel"], bool), "cancel is not true or false")
        super().__init__(problem, integers(given["columns"]), given["cancel"])
        basis = matrix(given["basis"], self.d + 1)
        self.signs = integers(given["signs"], len(basis))
        require(set(self.signs) <= {-1, 0, 1}, "a sign is not -1, 0 or 1")

        self._room, self._length = ROOM + ROOM_PER_CELL * len(problem.y) * (self.d + 1), 0
        self.reserve(0, KEPT_SPACES * len(basis) * len(self.kept), chain(*basis))
        rows = self.signed()
        self._check_basis(basis, rows)
        lines = self._in_use(basis) @ rows
        self.lines = lines // (math.gcd(*lines.flat) or 1)
        self._length = _length(self.lines.flat)

    def reserve(self, held: int, count: int, entries: Iterable[int]) -> int:
        """Add to `held` the bits that `count` values take at vectors with these entries.

        A few bytes of a proof can ask for a long number in every row, so call this before
        computing.
        """
        length = _length(entries)
        require(length <= MAX_BITS, "a number is too long")
        held += count * (length + self._length + _OVERHEAD)
        if held > self._room:
            raise RefutedClaim("the proof's numbers would take too much memory on these rows")
        return held

    def _in_use(self, vectors: list[list[int]]) -> Integers:
        return np.array(vectors, object).reshape(-1, self.d + 1)[:, [*self.columns, self.d]]

    def _check_basis(self, basis: list[list[int]], rows: Integers) -> None:
        """Confirm that each allowed (w, b) has the values of some Σ vₖ basis[k], signs[k]·vₖ ≥ 0.

        It suffices to show this for each allowed direction of each axis. One with a free sign must
        be in the span of the free vectors. One with a fixed sign may instead be part of a signed
        vector in its direction, if the rest of that vector is in the span.
        """
        import flint

        up, down = self.kind.signed_columns(self.problem.features)
        signed = list(zip(basis, self.signs, strict=True))
        free = [vector for vector, sign in signed if not sign]
        needed = []
        for j in [*self.columns, self.d] if self.kind.bias else self.columns:
            if j in up and j in down:  # this weight is zero
                continue
            direction = (j in up) - (j in down)
            if along := [vector for vector, sign in signed if vector[j] * sign * direction > 0]:
                needed.append([x * (k != j) for k, x in enumerate(along[0])])
            else:
                needed.append([int(k == j) for k in range(self.d + 1)])
        # V·A has the rank of V·A·Aᵀ, whose size does not grow with the number of rows.
        lines = (self._in_use(free + needed) @ (rows @ rows.T)).tolist()
        if flint.fmpz_mat(lines).rank() > flint.fmpz_mat(lines[: len(free)]).rank():
            raise RefutedClaim("the proof's basis leaves out some halfspaces")


def _length(entries: Iterable[int]) -> int:
    return max(map(int.bit_length, entries), default=0)
