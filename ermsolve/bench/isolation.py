"""Run jobs in another process, under hard limits on time and memory.

The process is kept from job to job, because starting Python and loading kernels take longer than
most runs. It is replaced after a failure, and when it has grown.
"""

import json
import math
import os
import pickle
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import cloudpickle
import psutil

from ermsolve.basics.errors import InputError
from ermsolve.bench.job import Job
from ermsolve.bench.records import Record
from ermsolve.runtime.child import Child

MB = 2**20
LOAD_SECONDS = 600  # far more than compiling every kernel takes
POLL_SECONDS = 0.05  # looking more often would take time from the runs
# Freed memory stays with a process, where it would hide the next run's use.
MAX_GROWTH_MB = 200
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def hard_limit(time_limit: float | None) -> float:
    """Twice the overrun that a solver is allowed, which is 10% and a second."""
    return math.inf if time_limit is None else 1.2 * time_limit + 2


def resident(pid: int) -> int:
    """The bytes that a process holds, with its children: some back ends run in one."""
    total = 0
    for member in _process_tree(pid):
        with suppress(psutil.Error):
            total += member.memory_info().rss
    return total


def children_cpu_seconds() -> float:
    """Of this process's descendants, ended or not. The system counts them in hundredths."""
    own, *descendants = _process_tree(os.getpid())
    total = sum(own.cpu_times()[2:4])
    for member in descendants:
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return float(total)


def _process_tree(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


class _RunFailed(Exception):
    """The run ended without an answer. The arguments are its status and the reason."""


@dataclass(frozen=True)
class PickledJob:
    """A job that only its own process unpickles, and the limits that its parent enforces."""

    data: bytes = field(repr=False)
    threads: int
    time_limit: float | None
    memory_limit: float | None

    @classmethod
    def of(cls, job: Job) -> Self:
        try:
            return cls(cloudpickle.dumps(job), job.threads, job.time_limit, job.memory_limit)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"solver {job.solver.name} cannot be sent to another process ({error}); "
                "open files and connections in its load method"
            ) from None


class Worker:
    """Runs one job at a time. `close` may be called from another thread."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, job: Job) -> Record:
        """The outcome of a job, whatever its solver does."""
        return self.run_pickled(PickledJob.of(job))

    def run_pickled(self, pickled_job: PickledJob) -> Record:
        variables = dict.fromkeys(_THREAD_VARIABLES, str(pickled_job.threads))
        with self._lock:
            if self._closed:
                raise KeyboardInterrupt
            child = self._child = self._child or Child(variables)
            monitor = _Monitor(child)
        outcome, reusable = monitor.run(pickled_job)
        with self._lock:
            if self._closed:  # the solver is not to blame, so there must be no record
                raise KeyboardInterrupt
            if not reusable:
                self._kill_child()
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._kill_child()

    def _kill_child(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None


@dataclass
class _Monitor:
    """The clock and the memory of one job."""

    child: Child
    peak: int = 0

    def run(self, pickled_job: PickledJob) -> tuple[Record, bool]:
        """The outcome, and whether the process is fit for another job."""
        self.child.call("ermsolve.bench.worker:run", pickled_job.data)
        memory = psutil.virtual_memory().total / MB / 2
        memory = memory if pickled_job.memory_limit is None else pickled_job.memory_limit
        before, started = None, time.perf_counter()
        try:
            outcome = self._answer(LOAD_SECONDS)
            if self.child.busy:
                before = self.peak = outcome["resident"]
                started = time.perf_counter()
                outcome = self._answer(hard_limit(pickled_job.time_limit), before, memory)
        except _RunFailed as failure:
            outcome = dict(zip(("status", "reason"), failure.args, strict=True))
        except Exception as error:
            outcome = {"status": "crashed", "reason": str(error)}
        after = outcome.pop("resident", math.inf)
        if before is None:
            return outcome, outcome["status"] == "skipped"
        measured = {
            "seconds": time.perf_counter() - started,
            "memory_mb": round((self.peak - before) / MB, 1),
        }
        return measured | outcome, "reason" not in outcome and after - before < MAX_GROWTH_MB * MB

    def _answer(self, seconds: float, before: int = 0, memory: float = math.inf) -> Record:
        deadline = time.perf_counter() + seconds
        while True:
            text = self.child.receive(POLL_SECONDS)
            answer = json.loads(text) if text else {"resident": resident(self.child.pid)}
            self.peak = max(self.peak, answer["resident"])
            if answer["resident"] - before > memory * MB:
                raise _RunFailed("out of memory", f"it took more than {memory:,.0f} MB")
            if text:
                return answer
            if time.perf_counter() > deadline:
                raise _RunFailed("hung", f"it was killed after {seconds:.3g} s without an answer")
