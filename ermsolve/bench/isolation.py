"""Run jobs in another process, under hard limits on time and memory.

The process is kept from job to job, because starting Python and loading kernels take longer than
most runs. It is replaced after a failure, and when it has grown.
"""

import json
import math
import pickle
import queue
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import cloudpickle
import psutil

from ermsolve.basics.errors import InputError
from ermsolve.bench.job import Job
from ermsolve.bench.records import Record
from ermsolve.runtime.processes import Process

MB = 2**20
LOAD_SECONDS = 600  # far more than compiling every kernel takes
POLL_SECONDS = 0.05  # looking more often would take time from the runs
# Freed memory stays with a process, where it would hide the next run's use.
RETIRE_MB = 200
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def hard_limit(time_limit: float | None) -> float:
    """Twice the overrun that a solver is allowed, which is 10% and a second."""
    return math.inf if time_limit is None else 1.2 * time_limit + 2


def resident(process: psutil.Process) -> int:
    """The bytes that a process holds, with its children: some back ends run in one."""
    total = 0
    for member in _family(process):
        with suppress(psutil.Error):
            total += member.memory_info().rss
    return total


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


class _Lost(Exception):
    """The run ended without an answer. The arguments are its status and the reason."""


@dataclass(frozen=True)
class Parcel:
    """A job that only the process that runs it unpacks, with its limits on the outside."""

    pickled: bytes = field(repr=False)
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
        self._process: _Process | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, job: Job) -> Record:
        """The outcome of a job, whatever its solver does."""
        return self.deliver(Parcel.of(job))

    def deliver(self, parcel: Parcel) -> Record:
        with self._lock:
            if self._closed:
                raise KeyboardInterrupt
            process = self._process = self._process or _Process(parcel.threads)
        outcome, reusable = process.run(parcel)
        with self._lock:
            if self._closed:  # the solver is not to blame, so there must be no record
                raise KeyboardInterrupt
            if not reusable:
                process.kill()
                self._process = None
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
                self._process = None


class _Process:
    def __init__(self, threads: int) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        variables = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        self._child = Process("ermsolve.bench.worker", output=self._output, variables=variables)
        self._watched = psutil.Process(self._child.pid)
        self._answers: queue.SimpleQueue[Record | None] = queue.SimpleQueue()
        self._peak = 0
        threading.Thread(target=self._listen, args=(self._child.stdout,), daemon=True).start()

    def run(self, parcel: Parcel) -> tuple[Record, bool]:
        """The outcome, and whether this process is fit for another job."""
        with suppress(OSError, ValueError):  # a dead process shows in its answer
            pickle.dump(parcel.pickled, self._child.stdin)
            self._child.stdin.flush()
        memory = psutil.virtual_memory().total / MB / 2
        memory = memory if parcel.memory_limit is None else parcel.memory_limit
        before, started = None, time.monotonic()
        try:
            outcome = self._answer(LOAD_SECONDS)
            if "status" not in outcome:
                before = self._peak = outcome["resident"]
                started = time.monotonic()
                outcome = self._answer(hard_limit(parcel.time_limit), before, memory)
        except _Lost as lost:
            outcome = dict(zip(("status", "reason"), lost.args, strict=True))
        after = outcome.pop("resident", math.inf)
        if before is None:
            return outcome, outcome["status"] == "skipped"
        measured = {
            "seconds": time.monotonic() - started,
            "memory_mb": round((self._peak - before) / MB, 1),
        }
        return measured | outcome, "reason" not in outcome and after - before < RETIRE_MB * MB

    def _answer(self, seconds: float, before: int = 0, memory: float = math.inf) -> Record:
        deadline = time.monotonic() + seconds
        while True:
            try:
                answer = self._answers.get(timeout=POLL_SECONDS)
            except queue.Empty:
                # A child of a dead process can keep its pipe open.
                alive = self._child.poll() is None
                answer = {"waiting": True, "resident": resident(self._watched)} if alive else None
            if answer is None:
                raise _Lost("crashed", self._last_words())
            self._peak = max(self._peak, answer["resident"])
            if answer["resident"] - before > memory * MB:
                raise _Lost("out of memory", f"it took more than {memory:,.0f} MB")
            if "waiting" not in answer:
                return answer
            if time.monotonic() > deadline:
                raise _Lost("hung", f"it was killed after {seconds:.3g} s without an answer")

    def _listen(self, lines: Iterable[bytes]) -> None:
        with suppress(ValueError), self._child.stdout:
            for text in lines:
                self._answers.put(json.loads(text))
        self._answers.put(None)

    def _last_words(self) -> str:
        code = self._child.wait() or 0
        self._output.seek(0)
        said = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        how = f"signal {-code}" if code < 0 else f"exit status {code}"
        return ": ".join([f"its process ended with {how}", *said])

    def kill(self) -> None:
        for process in _family(self._watched):  # a back end's process has a group of its own
            with suppress(psutil.Error):
                process.kill()
        self._child.end()
        with suppress(OSError):
            self._child.stdin.close()
        self._output.close()
