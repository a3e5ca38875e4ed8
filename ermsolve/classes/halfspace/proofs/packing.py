"""Check a tree that branches on rows, and whose bounds are packings of conflicts."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ermsolve.basics.errors import RefutedClaim
from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.proofs.format import (
    LONGEST_LINE,
    MAX_BITS,
    ROOM,
    integers,
    member_type,
    require,
)
from ermsolve.classes.halfspace.proofs.rows import Rows
from ermsolve.core.problem import Problem

_CACHED = 2**16  # conflicts; a node has many of its parent's
_OVERHEAD = 4000  # bits of a waiting node, besides its two for each row
_SHORT, _FLOATS = 60, 200  # bits of entries that fit int64, and that keep floats in their range
_ROUNDING, _UNDERFLOW = 2.0**-51, 2.0**-500  # above what one operation can lose


class Node(NamedTuple):
    """The halfspaces that get the dropped rows wrong, and the forced rows right."""

    dropped: int  # a bit for each row
    settled: int  # the rows that are dropped or forced
    fixed_cost: int  # the unavoidable cost, plus the weight of the dropped rows


def check_nodes(
    problem: Problem, file: BinaryIO, first: dict[str, Any], rest: Iterator[Any], target: int
) -> None:
    """Each node that may cost less than `target` waits for a later piece, and none may be left."""
    require(isinstance(first["cancel"], bool), "cancel is not true or false")
    data = _Conflicts(problem, first["cancel"])
    unit, root = integers([first["unit"], first["node"]])
    require(unit > 0, "the unit is not positive")
    waiting = {root: Node(0, 0, data.certain)} if data.certain < target else {}
    for piece in chain([first], rest):
        name, size = integers([piece["node"], piece["bytes"]])
        require(0 <= size <= LONGEST_LINE, "a node has the wrong size")
        require(len(body := file.read(size)) == size, "it is cut off")
        if not (node := waiting.pop(name, None)):  # one above it has reached the target
            continue
        if children := _children(data, node, piece, body, unit, target):
            for name, child in zip(integers(piece["next"], len(children)), children, strict=True):
                require(
                    name not in waiting and 0 <= name < 2**128,
                    "a node's name is repeated or out of range",
                )
                if child.fixed_cost < target:
                    waiting[name] = child
        if len(waiting) * (2 * len(problem.y) + _OVERHEAD) > 2 * ROOM:
            raise RefutedClaim("the proof's waiting nodes would take too much memory")
    if waiting:
        raise RefutedClaim("the proof leaves out a node that does not reach the bound")


def _children(
    data: "_Conflicts", node: Node, piece: dict[str, Any], body: bytes, unit: int, target: int
) -> list[Node]:
    """Nodes that hold every halfspace of this one that costs less than `target`."""
    amounts, (shift,) = integers(piece["amounts"]), integers([piece["shift"]])
    require(0 <= shift <= MAX_BITS and min(amounts, default=0) >= 0, "an amount is out of range")
    conflicts, load = data.split(body, len(amounts)), dict[int, int]()
    for members, amount in zip(conflicts, amounts, strict=True):
        for row in members:
            load[row] = load.get(row, 0) + amount
    if any(node.dropped >> row & 1 for row in load):
        raise RefutedClaim("a conflict of the proof has a row that is dropped already")

    def unused(row: int) -> int:
        return (data.weights[row] << shift) - load.get(row, 0) * unit

    free = (row for row in load if row < len(data.weights) and not node.settled >> row & 1)
    packed = sum(amounts) * unit + sum(min(unused(row), 0) for row in free)
    slack = (target - 1 - node.fixed_cost << shift) - packed  # costs are whole numbers
    forced, branch = data.named(piece["forced"]), data.named(piece["branch"])
    if (slack < 0 or forced) and not all(map(data.holds, conflicts)):
        raise RefutedClaim("a set of rows in the proof is no conflict")
    if slack < 0:
        return []

    settled = node.settled
    for row in forced + branch:
        require(not settled >> row & 1, "a row is settled twice")
        settled |= 1 << row
    if any(unused(row) <= slack for row in forced):
        raise RefutedClaim("the proof forces a row whose mistake does not reach the bound")
    require(len(branch) < 2, "a node branches on several rows")
    wrong = [
        Node(node.dropped | 1 << row, settled, node.fixed_cost + data.weights[row])
        for row in branch
    ]
    return [Node(node.dropped, settled, node.fixed_cost), *wrong]


class _Conflicts(Rows):
    """The m rows, and as member m + j the inequality that the sign of weight j must meet."""

    def __init__(self, problem: Problem, cancel: bool) -> None:
        super().__init__(problem, None, cancel)
        self.weights: list[int] = self.costs[:, 0].tolist()
        self.kept = np.arange(len(problem.y))
        up, down = self.kind.signed_columns(problem.features)
        used = [j for j in range(self.d + self.kind.bias) if j not in up & down]
        signs = {j: 1 if j in up else -1 for j in up ^ down}
        columns = [column // (math.gcd(*column) or 1) for column in self.signed()[used]]
        rows = np.array(columns, object).reshape(len(used), len(self.kept)).T
        sign_rows = [[sign * (j == k) for k in used] for j, sign in signs.items()]
        self._lines = np.vstack(
            [rows, np.array(sign_rows, object).reshape(len(sign_rows), len(used))]
        )
        self._bits = max(map(int.bit_length, self._lines.flat), default=0)
        if self._bits <= _SHORT:
            self._lines = self._lines.astype(np.int64)
        self._places = dict(enumerate(self.merged, 1))  # in `_lines`, by the number in a proof
        self._places |= {len(rows) + j + 1: len(rows) + k for k, j in enumerate(signs)}
        self._type = member_type(len(rows) + self.d)
        self.holds = lru_cache(_CACHED // (1 + len(used) // 64))(self._holds)

    def named(self, texts: Any) -> list[int]:
        require(min(rows := integers(texts), default=0) >= 0, "a row is negative")
        return [self.merged[row] for row in rows]

    def split(self, body: bytes, count: int) -> list[tuple[int, ...]]:
        """So many lists of members, each of which ends in 0."""
        require(not len(body) % self._type.itemsize, "a conflict is cut off")
        numbers = np.frombuffer(body, self._type)
        starts, listed = [0, *(np.flatnonzero(numbers == 0) + 1).tolist()], numbers.tolist()
        require(len(starts) == count + 1 and starts[-1] == len(listed), "amounts do not match")
        parts = (listed[starts[k] : starts[k + 1] - 1] for k in range(count))
        return [tuple(map(self._places.__getitem__, part)) for part in parts]

    def _holds(self, members: tuple[int, ...]) -> bool:
        """Whether Σ λᵢaᵢ = 0 for some λ ≥ 0 that is not 0. The signs alone never cancel."""
        import flint

        most = min(len(self._lines), self._lines.shape[1] + 1)
        require(0 < len(set(members)) == len(members) <= most, "a conflict has the wrong size")
        A = self._lines[list(members)]
        if self.kind.bias:  # taking multiples of its column from the others clears constant ones
            A[:, :-1] -= A[:, -1:] * (A[0, -1] * A[0, :-1])
        A = A[:, (A != 0).any(axis=0)]
        if A.shape[1] == len(A) - 1 > 0 and self._bits <= _FLOATS and _certified_positive(A):
            return True
        null, count = flint.fmpz_mat(A.shape[1], len(A), A.T.ravel().tolist()).nullspace()
        vectors = ([null[i, k] for i in range(len(A))] for k in range(count))
        return any(min(vector) >= 0 or max(vector) <= 0 for vector in vectors)


def _certified_positive(A: Integers) -> bool:
    """Whether floats show that the last row is a negative combination of the others: Bλ = b, λ > 0.

    For any R and x with ‖I - RB‖ ≤ 1/2, λ exists and ‖λ - x‖ ≤ 2‖R(b - Bx)‖, in the maximum norm.
    Both norms are bounded with every rounding, that of A too. Testing with 1/3 and 4 in place of
    1/2 and 2 covers the rounding of the bounds themselves.
    """
    B, b, slack = A[:-1].T.astype(float), -A[-1].astype(float), (len(A) + 2) * _ROUNDING
    with np.errstate(all="ignore"):  # an overflow fails the comparisons
        try:
            R = np.linalg.inv(B)
        except np.linalg.LinAlgError:
            return False
        x, sizes, inverse_sizes = R @ b, abs(B), abs(R)
        defect = (
            abs(R @ B - np.identity(len(b))).sum(axis=1) + inverse_sizes @ sizes.sum(axis=1) * slack
        )
        residual = abs(b - B @ x) + (sizes @ abs(x) + abs(b)) * slack + _UNDERFLOW
        return bool(
            defect.max() < 1 / 3 and x.min() > 4 * (inverse_sizes @ residual).max() + _UNDERFLOW
        )
