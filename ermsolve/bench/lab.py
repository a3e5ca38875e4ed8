"""Where records are made: each once, however often a study is killed and started again."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from shutil import get_terminal_size
from typing import Any, Self

from ermsolve.basics.text import printable
from ermsolve.bench.audit import FAILED
from ermsolve.bench.isolation import Worker
from ermsolve.bench.job import Job
from ermsolve.bench.records import Journal, Record, digest, environment
from ermsolve.bench.remote import Remote
from ermsolve.core.solver import Solver
from ermsolve.runtime.cluster import Cluster, connected

_NO_RESULT = {"mistakes": None, "loss": None, "lower_bound": None, "optimal": False}
_NOT_RUN = {"seconds": None, "cpu_seconds": None, "memory_mb": None, "reason": None}


@dataclass(frozen=True)
class Overrides:
    """What the user chose in place of the studies' defaults."""

    seeds: int | None = None
    time_limit: float | None = None
    sizes: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by the name of their flag
    solvers: Mapping[str, Solver] | None = None


class Lab:
    """Runs jobs, `workers` at a time, in processes that end with its `with` block.

    With a `cluster`, the jobs run there, as many at a time as it has room for.
    `records` holds what was asked for, whether it was run now or found in the journal.
    """

    def __init__(
        self,
        journal: Journal,
        *,
        workers: int = 1,
        cluster: "Cluster | None" = None,
        quick: bool = False,
        progress: bool = False,
        overrides: Overrides | None = None,
    ) -> None:
        self.quick = quick
        self.overrides = overrides or Overrides()
        self.records: list[Record] = []
        self._journal = journal
        self._progress = progress
        # Part of each key, so that times from a cluster never stand in for this machine's.
        self._place = [] if cluster is None else ["cluster"]
        self._idle: list[Worker | Remote]
        with ExitStack() as stack:
            if cluster is None:
                self._idle = [Worker() for _ in range(workers)]
            else:
                remote = Remote(stack.enter_context(connected(cluster)))
                self._idle = [remote] * remote.in_flight
            self._pool = ThreadPoolExecutor(len(self._idle))
            stack.callback(self._pool.shutdown, cancel_futures=True)
            for worker in set(self._idle):
                stack.callback(worker.close)
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()
        self._show("")

    def seeds(self, full: int, *, quick: int) -> int:
        """The number of seeds: the user's, or else the study's default for this kind of run."""
        return self.overrides.seeds or (quick if self.quick else full)

    def time_limit(self, full: float, *, quick: float) -> float:
        return self.overrides.time_limit or (quick if self.quick else full)

    def sizes(self, name: str, default: Iterable[int]) -> Iterable[int]:
        return self.overrides.sizes.get(name, default)

    def measure(self, point: Mapping[str, Any], compute: Callable[[], Mapping[str, Any]]) -> Record:
        """Record `point | compute()`, in this process. `point` must identify the measurement."""
        key = digest([point, self.quick, environment()])
        record = self._journal.get(key) or self._journal.add(key, {**point, **compute()})
        self.records.append(record)
        return record

    def run(self, jobs: Iterable[Job]) -> list[Record]:
        return self.series([[job]] for job in jobs)

    def series(self, series: Iterable[Iterable[Iterable[Job]]]) -> list[Record]:
        """Run series side by side. Each is a sequence of steps, and a step is a group of jobs.

        A series ends after the first step in which at least half of the runs give no answer in
        time. Later steps are not asked for, so a generator does not build their problems.
        """
        futures = [self._pool.submit(self._run_series, steps) for steps in series]
        try:
            for future in as_completed(futures):
                future.result()  # raises as soon as one does
        finally:  # after Ctrl-C, what has ended is kept
            ended = [future for future in futures if future.done() and not future.exception()]
            records = [record for future in ended for record in future.result()]
            self.records += records
        return records

    def _run_series(self, steps: Iterable[Iterable[Job]]) -> list[Record]:
        records: list[Record] = []
        worker = self._idle.pop()
        try:
            for step in steps:
                made = [self._record(job, worker) for job in step]
                records += made
                if 2 * sum(map(censored, made)) >= len(made):
                    break
        finally:
            self._idle.append(worker)
        return records

    def _record(self, job: Job, worker: Worker | Remote) -> Record:
        known = job.describe()
        key = digest([known, environment(), *self._place])
        if record := self._journal.get(key):
            return record
        outcome = worker.run(job)
        record = self._journal.add(key, known | _NO_RESULT | _NOT_RUN | outcome | known)
        took = "" if record["seconds"] is None else f", {record['seconds']:.3g} s"
        self._show(f"  {record['instance']}, {record['solver']}: {record['status']}{took}")
        return record

    def announce(self, text: str) -> None:
        """A line of progress that stays."""
        self._show("")
        print(text, file=sys.stderr)

    def _show(self, text: str) -> None:
        """On a terminal each line replaces the last, and an empty one clears it."""
        if not self._progress:
            return
        if sys.stderr.isatty():
            sys.stderr.write(f"\x1b[K{printable(text)[: get_terminal_size().columns - 1]}\r")
        elif text:
            sys.stderr.write(f"{printable(text)}\n")
        sys.stderr.flush()


def censored(record: Record) -> bool:
    """Whether a run's time says only that it would have needed longer."""
    # A search that the limit stopped can still reach the optimum as its last rule is polished.
    late = (limit := record.get("time_limit")) and (record.get("seconds") or 0) > limit
    return bool(late) or record["status"] in ("limit", "skipped", *FAILED)
