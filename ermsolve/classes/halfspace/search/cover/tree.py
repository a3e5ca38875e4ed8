"""The nodes of the branch and cut, as pieces for the driver."""

import base64
import zlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Integers
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.linear.system import System
from ermsolve.classes.halfspace.search.cover.branch import expand
from ermsolve.classes.halfspace.search.cover.model import UNCHECKED, Model, Node
from ermsolve.classes.halfspace.search.cover.proof_writer import Writer
from ermsolve.classes.halfspace.search.cover.relaxation import Relaxation
from ermsolve.core.fingerprints import digest
from ermsolve.core.problem import Problem
from ermsolve.engine.compiled import announced
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import Tree, Turn
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

_MEMORY = 2**28  # bytes of open nodes; beyond them the search goes depth first
_OVERHEAD = 1000  # bytes of a node besides its arrays
_DIVING = 0.5  # the share of the nodes that may go to dives, which do not raise the bound
_SAVED_BASES = 2000  # nodes; the others start from the conflicts of a neighbour
_NODE, _ENTRY = 300_000, 150  # the work of a node, and more for each entry of the system


def load() -> None:
    problem = Problem(np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), [1, 1, -1, -1])
    with announced(), Driver(Incumbent(problem, Run())) as driver:
        driver.search(CoverTree(problem, 0)).attempt(Run())


class CoverTree(Tree[Node]):
    """`system` is the problem's, with independent columns, if it is known."""

    name, best_first, proof_format = "cover", True, 2

    def __init__(self, problem: Problem, seed: int, system: System | None = None) -> None:
        self.problem, self._seed = problem, seed
        self._system = system or self.system_of(problem)
        self._latest: Node | None = None

    @staticmethod
    def system_of(problem: Problem) -> System:
        return independent(presolve(problem))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine gets the problem, and works out the rest."""
        return type(self), (self.problem, self._seed)

    @cached_property
    def _model(self) -> Model:
        return Model(self._system, self._seed)

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self._system)

    def root(self) -> Node:
        return Node.root(self._system)

    def bound(self, piece: Node) -> int:
        return piece.bound

    def work(self, piece: Node, turn: Turn) -> list[Node]:
        """A dive goes on dropping rows, to find hypotheses."""
        system = self._system
        if not system.A.size:  # every halfspace is as good as any other
            turn.incumbent.offer(system.hypothesis(np.zeros(system.A.shape[1])))
            if turn.log and len(system.A):  # each row is a conflict by itself
                alone = np.arange(len(system.A))[:, None]
                turn.log(self._writer.piece(piece, alone, np.ones(len(alone)), []))
            turn.settle_for(system.certain + int(system.weights.sum()))
            return []
        if not len(piece.cuts) and self._latest:
            piece = replace(piece, cuts=self._latest.cuts, status=self._latest.status)
        stack, diving = [piece], turn.counts["dived"] < _DIVING * turn.counts["nodes"]
        memory_full = turn.waiting * _size(piece) > _MEMORY
        while True:
            node, seed = stack.pop(), (turn.run.seed * 7919 + turn.counts["nodes"]) % 2**31
            turn.count(nodes=1, dived=diving, work=_NODE + _ENTRY * system.A.size)
            lp = Relaxation(self._model, node, turn.run, seed)
            children = expand(lp, node, turn.incumbent)
            if turn.log:
                turn.log(self._writer.piece(node, *lp.evidence(), children))
            stack += children
            self._latest = children[0] if children else self._latest
            if not ((diving and len(children) > 1) or (stack and memory_full)) or turn.over:
                return stack

    def to_json(self, pieces: list[Node]) -> dict[str, Any]:
        sizes = [len(node.tight) for node in pieces]
        sizes[:-_SAVED_BASES] = [0] * len(sizes[:-_SAVED_BASES])
        bases = [
            np.column_stack([node.tight[:k], node.cuts[:k]]).ravel()
            for node, k in zip(pieces, sizes, strict=True)
            if k
        ]
        return {
            "rows": self._rows,
            "bounds": [node.bound for node in pieces],
            "sizes": sizes,
            "states": _packed([node.state for node in pieces], "i1"),
            "bases": _packed(bases, "<u4"),
        }

    def from_json(self, data: dict[str, Any]) -> list[Node]:
        if data["rows"] != self._rows:
            raise InputError(
                "the search began on other rows than this machine works out; "
                "use the same versions of ermsolve and SciPy, or start afresh"
            )
        root = self.root()
        states = _unpacked(data["states"], "i1").reshape(-1, len(root.state))
        lines = _unpacked(data["bases"], "<u4").reshape(-1, 1 + root.cuts.shape[1])
        bases = np.split(lines, np.cumsum(data["sizes"], dtype=int))
        return [
            Node(
                bound,
                state,
                basis[:, 1:].astype(np.uint32),
                np.full(len(basis), UNCHECKED, np.int8),
                basis[:, 0].astype(np.int64),
            )
            for bound, state, basis in zip(data["bounds"], states, bases[:-1], strict=True)
        ]

    @cached_property
    def _rows(self) -> str:
        """Nodes name rows and signs by their places."""
        return digest([self._system.rows.tolist(), self._system.signs.tolist()])


def _size(node: Node) -> int:
    return _OVERHEAD + node.state.nbytes + node.cuts.nbytes // 2  # siblings share their conflicts


def _packed(arrays: list[Integers], dtype: str) -> str:
    data = b"".join(array.astype(dtype).tobytes() for array in arrays)
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _unpacked(text: str, dtype: str) -> Integers:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
