"""A pass on a Dask cluster. Each task works on some pieces briefly and returns what is left.

A task changes nothing but its answer, so Dask may run it again when a worker dies.
"""

import queue
import time
import warnings
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ermsolve.core.hypothesis import Hypothesis
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.tree import Tree
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.cluster import ClusterFailure, asking, threads_at_start
from ermsolve.runtime.run import Run

if TYPE_CHECKING:
    from distributed import Client, Future

TASK_SECONDS = 0.5  # long beside Dask's overhead, and short enough to share a better incumbent
_SPLIT_SECONDS = 0.02  # for a task whose pieces other workers are waiting for
_TASKS_PER_THREAD = 2  # one is queued while the other runs
_MAX_PIECES = 64  # in a task; it would get to no more
_RECOUNT_SECONDS = 1  # between counts of the workers, and the longest wait for one


class _Job(NamedTuple):
    pieces: Any
    target: int
    best: Hypothesis | None
    cost: int
    logging: bool
    seconds: float


class _Answer(NamedTuple):
    pieces: Any  # those that are still open
    target: int  # all that was pruned costs this much
    better: Hypothesis | None
    log: bytes
    counts: Counter[str]


class Workers:
    """A cluster, and the trees that are kept on it."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._trees: dict[Tree[Any], Future] = {}
        self._threads, self._counted = 0, time.monotonic()
        self._lost = False

    def advance(self, frontier: Frontier, run: Run) -> None:
        """As `frontier.advance`, which takes over if the cluster is lost."""
        if self._lost:
            frontier.advance(run)
            return
        try:
            self._keep_busy(frontier, run)
        except ClusterFailure as failure:
            self._lost = True
            warnings.warn(f"{failure}. The search goes on without it", stacklevel=2)

    def _keep_busy(self, frontier: Frontier, run: Run) -> None:
        out: dict[Future, list[Any]] = {}
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        batches: list[list[Any]] = []  # taken, but not yet sent
        frontier.unfolded()
        try:
            while not run.over:
                batches = _batches(frontier, self._slots() - len(out))
                while batches:
                    future = self._submit(frontier.tree, _job(frontier, batches[-1], run))
                    out[future] = batches.pop()
                    future.add_done_callback(done.put)
                while out and not run.over:
                    with suppress(queue.Empty):
                        future = done.get(timeout=0.1)
                        with asking(self._client):
                            answer = future.result()
                        _merge(frontier, answer, out[future])
                        del out[future]
                    if not frontier.pausing():
                        break
                if not out and (frontier.finished or frontier.pausing()):
                    return
        finally:
            for batch in (*batches, *out.values()):
                frontier.returned(batch, batch)
            for future in out:
                future.release()

    def _slots(self) -> int:
        if not self._trees:
            self._threads = threads_at_start(self._client)
        elif time.monotonic() > self._counted + _RECOUNT_SECONDS:
            # A scheduler that does not answer must not hold up a time limit or Ctrl-C.
            with asking(self._client), suppress(TimeoutError):
                workers = self._client.nthreads(callback_timeout=_RECOUNT_SECONDS)
                self._threads = sum(workers.values())
            self._counted = time.monotonic()
        return _TASKS_PER_THREAD * max(self._threads, 1)

    def _submit(self, tree: Tree[Any], job: _Job) -> "Future":
        with asking(self._client):
            if tree not in self._trees:
                # Unlike scattered data, the value of a task outlives the workers that hold it.
                self._trees[tree] = self._client.submit(_keep, tree, pure=False)
            return self._client.submit(_task, self._trees[tree], _Opaque(job), pure=False)


class _Opaque:
    """Dask looks into tuples and lists for tasks, which takes long on many pieces."""

    def __init__(self, job: _Job) -> None:
        self.job = job


def _batches(frontier: Frontier, count: int) -> list[list[Any]]:
    """The next pieces, split evenly into at most `count` batches."""
    pieces: list[Any] = []
    while len(pieces) < count * _MAX_PIECES and (piece := frontier.take()) is not None:
        pieces.append(piece)
    return [pieces[k::count][::-1] for k in range(min(count, len(pieces)))]


def _job(frontier: Frontier, pieces: list[Any], run: Run) -> _Job:
    # An answer that comes after the time limit is lost, and a task may wait behind another.
    seconds = min(TASK_SECONDS, run.remaining / (2 * _TASKS_PER_THREAD)) * (len(pieces) > 1)
    return _Job(
        frontier.tree.to_json(pieces),
        frontier.target,
        frontier.incumbent.hypothesis,
        frontier.incumbent.cost,
        frontier.log is not None,
        max(seconds, _SPLIT_SECONDS),
    )


def _merge(frontier: Frontier, answer: _Answer, sent: list[Any]) -> None:
    if answer.better:
        frontier.incumbent.offer(answer.better)
    frontier.settle_for(answer.target)
    frontier.count(**answer.counts)
    if frontier.log and answer.log:
        frontier.log(answer.log)
    frontier.returned(sent, frontier.tree.from_json(answer.pieces))


# The rest runs on the workers.


def _keep(tree: Tree[Any]) -> Tree[Any]:
    return tree


def _task(tree: Tree[Any], opaque: _Opaque) -> _Answer:
    job, log = opaque.job, bytearray()
    incumbent = Incumbent(tree.problem, Run())
    incumbent.hypothesis, incumbent.cost = job.best, job.cost
    pieces = tree.from_json(job.pieces)
    frontier = Frontier(tree, incumbent, job.target, pieces, log.extend if job.logging else None)
    end = time.monotonic() + job.seconds
    frontier.pausing = lambda: time.monotonic() > end
    frontier.advance(Run())
    rest = tree.to_json(frontier.unfolded())
    better = None if incumbent.hypothesis is job.best else incumbent.hypothesis
    return _Answer(rest, frontier.cutoff, better, bytes(log), frontier.counts)
