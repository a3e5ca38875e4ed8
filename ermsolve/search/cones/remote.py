"""A pass on a Dask cluster. Each task searches some cones briefly and returns what is left.

A task changes nothing but its answer, so Dask may run it again when a worker dies.
"""

import queue
import time
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ermsolve.hypotheses.halfspace import Halfspace
from ermsolve.problem import Problem
from ermsolve.runtime.cluster import ClusterFailure, asking, threads_at_start
from ermsolve.runtime.run import Run
from ermsolve.search.cones.cone import Cone
from ermsolve.search.cones.journal import Journal, Spans
from ermsolve.search.cones.roots import Roots, packed
from ermsolve.search.cones.sweep import Sweep
from ermsolve.search.incumbent import Incumbent

if TYPE_CHECKING:
    from distributed import Client, Future

TASK_SECONDS = 0.5  # long beside Dask's overhead, and short enough to share a better incumbent
_SPLIT_SECONDS = 0.02  # for a task whose cones other workers are waiting for
_TASKS_PER_THREAD = 2  # one is queued while the other runs
_ROOTS_PER_TASK = 4
_CENSUS_SECONDS = 1  # between counts of the workers, and the longest wait for one


class _Answer(NamedTuple):
    cones: dict[str, Any]  # those that are still open
    target: int  # all that was pruned costs this much
    better: Halfspace | None
    pieces: bytes
    counts: Counter[str]


class Workers:
    """A cluster, and the roots of one search, which are kept on it."""

    def __init__(self, client: "Client", problem: Problem, seed: int) -> None:
        self._client, self._recipe = client, (problem, seed)
        self._roots: Future | None = None
        self._threads, self._counted = 0, time.monotonic()
        self._lost = False

    def serve(self, sweep: Sweep, run: Run) -> bool:
        """Work until the pass ends, the run is over or a checkpoint is due. False once lost."""
        if not self._lost:
            try:
                self._keep_busy(sweep, run)
            except ClusterFailure as failure:
                self._lost = True
                warnings.warn(f"{failure}. The search goes on without it", stacklevel=2)
        return not self._lost

    def _keep_busy(self, sweep: Sweep, run: Run) -> None:
        out: dict[Future, list[Cone]] = {}
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        cones: list[Cone] = []  # dealt, but not yet sent
        try:
            while not run.over:
                pausing, slots = sweep.journal.due(), self._slots()
                while len(out) < slots and not pausing:
                    if not (cones := sweep.deal(slots - len(out), _ROOTS_PER_TASK)):
                        break
                    future = self._submit(_Job.of(sweep, cones, run))
                    out[future], cones = cones, []
                    future.add_done_callback(done.put)
                if not out:
                    sweep.finished = not pausing
                    return
                try:
                    future = done.get(timeout=0.1)
                except queue.Empty:
                    continue
                with asking(self._client):
                    answer = future.result()
                _merge(sweep, answer, out[future])
                del out[future]
        finally:
            sweep.open += cones
            for future, cones in out.items():
                sweep.open += cones
                future.release()

    def _slots(self) -> int:
        if self._roots is None:
            self._threads = threads_at_start(self._client)
        elif time.monotonic() > self._counted + _CENSUS_SECONDS:
            # A scheduler that does not answer must not hold up a time limit or Ctrl-C.
            with asking(self._client), suppress(TimeoutError):
                workers = self._client.nthreads(callback_timeout=_CENSUS_SECONDS)
                self._threads = sum(workers.values())
            self._counted = time.monotonic()
        return _TASKS_PER_THREAD * max(self._threads, 1)

    def _submit(self, job: "_Job") -> "Future":
        with asking(self._client):
            if self._roots is None:
                # Unlike scattered data, the value of a task outlives the workers that hold it.
                self._roots = self._client.submit(Roots, *self._recipe, pure=False)
            return self._client.submit(_task, self._roots, job, pure=False)


def _merge(sweep: Sweep, answer: _Answer, sent: list[Cone]) -> None:
    if answer.better:
        sweep.incumbent.offer(answer.better)
    sweep.target = min(sweep.target, answer.target)
    sweep.counts.update(answer.counts)
    if answer.pieces:
        sweep.journal.append(sweep.spans, answer.pieces)
    sweep.open += sweep.roots.unpacked(answer.cones, [cone.space for cone in sent])


@dataclass(frozen=True)
class _Job:
    cones: dict[str, Any]
    target: int
    best: Halfspace | None  # long weights are rounded to suit it
    cost: int
    recording: bool
    seconds: float

    @classmethod
    def of(cls, sweep: Sweep, cones: list[Cone], run: Run) -> "_Job":
        # An answer that comes after the time limit is lost, and a task may wait behind another.
        seconds = min(TASK_SECONDS, run.remaining / (2 * _TASKS_PER_THREAD))
        return cls(
            packed(cones),
            sweep.target,
            sweep.incumbent.hypothesis,
            sweep.incumbent.cost,
            sweep.journal.recording,
            max(seconds * (len(cones) > 1), _SPLIT_SECONDS),
        )


# The rest runs on the workers.


class _Collector(Journal):
    """Keeps a task's pieces in memory, and pauses it as a checkpoint would."""

    def __init__(self, incumbent: Incumbent, job: _Job) -> None:
        super().__init__(incumbent)
        self.recording, self.pieces = job.recording, bytearray()
        self._end = time.monotonic() + job.seconds

    def append(self, spans: Spans, piece: bytes) -> None:
        self.pieces += piece

    def due(self) -> bool:
        return time.monotonic() > self._end


def _task(roots: Roots, job: _Job) -> _Answer:
    cones, run = roots.unpacked(job.cones), Run()
    incumbent = Incumbent(roots.problem, run)
    incumbent.hypothesis, incumbent.cost = job.best, job.cost
    journal = _Collector(incumbent, job)
    sweep = Sweep(roots, journal, job.target, only=cones)
    sweep.advance(run)
    rest, target = packed(sweep.dissolved()), min(sweep.target, incumbent.cost)
    better = incumbent.hypothesis if incumbent.cost < job.cost else None
    return _Answer(rest, target, better, bytes(journal.pieces), sweep.counts)
