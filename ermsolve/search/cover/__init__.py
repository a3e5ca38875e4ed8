"""Branch and cut over conflicts: the search for many features and few mistakes."""

import heapq
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ermsolve.linear.presolve import System, presolve
from ermsolve.problem import Problem
from ermsolve.runtime.run import Run
from ermsolve.search.compiled import announced
from ermsolve.search.cover.branch import expand
from ermsolve.search.cover.model import Model, Node
from ermsolve.search.incumbent import Incumbent

_MEMORY = 2**28  # bytes of open nodes; beyond them the search goes depth first
_OVERHEAD = 1000  # bytes of a node besides its arrays
_DIVING = 0.5  # the share of the nodes that dives may take from the rise of the bound
_POLL = 0.02  # seconds between an idle thread's looks at the clock


def load() -> None:
    problem = Problem(np.array([[0, 0], [1, 1], [0, 1], [1, 0]]), [1, 1, -1, -1])
    with announced():
        search(presolve(problem), Incumbent(problem, Run()), Run())


def search(system: System, incumbent: Incumbent, run: Run) -> int:
    """Raise the bound and offer hypotheses until they meet or the run is over; count the nodes."""
    incumbent.prove(system.certain)
    if not system.A.size:  # every halfspace is as good as any other
        incumbent.offer(system.hypothesis(np.zeros(system.A.shape[1])))
        incumbent.prove(system.certain + int(system.weights.sum()))
    if run.over or incumbent.closed or not system.A.size:
        return 0
    tree = _Tree(Model(system, run.seed), incumbent, run)
    with ThreadPoolExecutor(run.threads) as pool:
        others = [pool.submit(tree.work) for _ in range(run.threads - 1)]
        tree.work()
        for other in others:
            other.result()
    return tree.nodes


class _Tree:
    """The open nodes: the lowest bound first, and among equals the newest."""

    def __init__(self, model: Model, incumbent: Incumbent, run: Run) -> None:
        self.model, self.incumbent, self.nodes = model, incumbent, 0
        self._ended = threading.Event()
        self.run = run.part(until=lambda: incumbent.closed or self._ended.is_set())
        self._changed = threading.Condition()
        self._open: list[tuple[int, int, Node]] = []
        self._taken: list[int] = []  # the bounds of the nodes that threads are working on
        self._order, self._bytes, self._dived = itertools.count(), 0, 0
        self._push(model.root())

    def work(self) -> None:
        try:
            while node := self._take():
                self._give(node, self._explore(node))
        finally:
            self._ended.set()  # an error in one thread must not leave the others waiting

    def _explore(self, node: Node) -> list[Node]:
        """The nodes that are left of this one. A dive goes on dropping rows, to find hypotheses."""
        stack, diving = [node], self._dived < _DIVING * self.nodes
        while True:
            with self._changed:
                number, self.nodes = self.nodes, self.nodes + 1
                self._dived += diving
            children = expand(self.model, stack.pop(), self.incumbent, self.run, number)
            stack += children
            deeper = (diving and len(children) > 1) or (stack and self._bytes > _MEMORY)
            if not deeper or self.run.over:
                return stack

    def _take(self) -> Node | None:
        with self._changed:
            while not self.run.over:
                if self._open and self._open[0][0] < self.incumbent.cost:
                    node = heapq.heappop(self._open)[2]
                    self._bytes -= _size(node)
                    self._taken.append(node.bound)
                    return node
                self._prove()
                if self._taken:
                    self._changed.wait(_POLL)
        return None

    def _give(self, node: Node, children: list[Node]) -> None:
        with self._changed:
            for child in children:
                self._push(child)
            self._taken.remove(node.bound)
            self._prove()
            self._changed.notify_all()

    def _push(self, node: Node) -> None:
        heapq.heappush(self._open, (node.bound, -next(self._order), node))
        self._bytes += _size(node)

    def _prove(self) -> None:
        """A halfspace is in an open node, or costs as much as some incumbent did."""
        lowest = [entry[0] for entry in self._open[:1]]
        self.incumbent.prove(min([self.incumbent.cost, *lowest, *self._taken]))


def _size(node: Node) -> int:
    return _OVERHEAD + node.state.nbytes + node.cuts.nbytes // 2  # siblings share their conflicts
