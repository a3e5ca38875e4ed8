"""Run jobs on a Dask cluster. Dask places them, and moves those of a worker that dies.

A task carries its data, and runs in a process under the Dask worker, with the usual hard limits.
"""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from ermsolve.bench.isolation import PickledJob, Worker
from ermsolve.bench.job import Job
from ermsolve.bench.records import Record, environment
from ermsolve.runtime.cluster import asking, threads_at_start

if TYPE_CHECKING:
    from distributed import Client, Future

# Each waiting job holds a copy of its data on the scheduler, so not all are sent at once.
LEAST_IN_FLIGHT = 64  # enough for a cluster that is still starting to see work and grow
IDLE_SECONDS = 30  # far longer than the gap between two jobs of a study
WATCH_SECONDS = 0.2  # between looks at whether a run is still wanted


class Remote:
    """Stands in for any number of local workers: `run` may be called from many threads."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._study = uuid.uuid4().hex
        self._waiting: set[Future] = set()
        self._closed = False
        self._lock = threading.Lock()
        self.in_flight = max(2 * threads_at_start(client), LEAST_IN_FLIGHT)

    def run(self, job: Job) -> Record:
        """The outcome of a job, with the machine that it ran on."""
        from distributed import KilledWorker

        pickled_job = PickledJob.of(job)
        with asking(self._client):  # whatever a solver does is an outcome, and raises nothing
            try:
                return self._outcome(pickled_job)
            except KilledWorker:
                return {"status": "crashed", "reason": "each Dask worker that was given it died"}

    def _outcome(self, pickled_job: PickledJob) -> Record:
        with self._lock:
            if self._closed:
                raise KeyboardInterrupt
            future = self._client.submit(_task, pickled_job, self._study, pure=False)
            self._waiting.add(future)
        try:
            return future.result()
        finally:
            with self._lock:
                self._waiting.remove(future)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            waiting = list(self._waiting)
        if waiting and self._client.status == "running":
            self._client.cancel(waiting)


# The rest runs on the Dask workers.

# Each process between two jobs, with its study and number of threads, and the timer to end it.
_idle: dict[Worker, tuple[tuple[str, int], threading.Timer]] = {}
_idle_lock = threading.Lock()


def _task(pickled_job: PickledJob, study: str) -> Record:
    from distributed import get_worker

    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    use = (study, pickled_job.threads)
    worker = _borrow(use)
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(worker.run_pickled, pickled_job)
        while not wait([outcome], WATCH_SECONDS).done:
            # Dask cannot stop a task. It marks one whose client has cancelled it, or has gone.
            if task.state == "cancelled":
                worker.close()
                return {}
    _hand_back(worker, use)
    return outcome.result() | environment()


def _borrow(use: tuple[str, int]) -> Worker:
    with _idle_lock:
        for worker, (its_use, timer) in _idle.items():
            if its_use == use:
                timer.cancel()
                del _idle[worker]
                return worker
    return Worker()


def _hand_back(worker: Worker, use: tuple[str, int]) -> None:
    """A timer ends the process, since a client that is killed cannot say that it is done."""

    def expire() -> None:
        with _idle_lock:
            if _idle.pop(worker, None):
                worker.close()

    timer = threading.Timer(IDLE_SECONDS, expire)
    timer.daemon = True
    with _idle_lock:
        _idle[worker] = (use, timer)
    timer.start()
