"""Solve a Program with HiGHS, SciPy, cvxpy, PuLP or SCIP. Nothing here knows about learning.

Every library runs in a child process. Some overrun their time limit, ignore Ctrl-C or print from
C, and a process can be silenced and killed. It is kept for the next call, so only the first waits.
"""

import atexit
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from ermsolve.basics.errors import InputError
from ermsolve.programs.backends.base import Report, Settings, Solution
from ermsolve.programs.program import Program
from ermsolve.runtime.child import Child, Ended
from ermsolve.runtime.run import Run

T = TypeVar("T")

# Each is a module here, named with a trailing underscore, that defines ENGINE and
# solve(program, settings, report) -> Solution.
BACKENDS = ("highs", "scipy", "cvxpy", "pulp", "scip")
WARM_STARTED = ("highs", "scip")  # those that complete a partial solution

_POLL = 0.05  # seconds between checks of the clock
_GRACE = 0.3  # seconds past the limit for a library to hand over its best, before it is killed
_SHARE = 0.05  # and this much of the limit on top, as a large model is slow to stop
_CBC_GRACE = 0.6  # seconds for CBC to hand over its best after Ctrl-C

_idle: dict[str, list[Child]] = {backend: [] for backend in BACKENDS}
_lock = threading.Lock()


def check(backend: str) -> None:
    if backend not in BACKENDS:
        raise InputError(f"there is no back end {backend!r}; choose one of {', '.join(BACKENDS)}")


def load(backend: str, *modules: str) -> None:
    """Have a process stand by, with the library and these modules imported."""
    check(backend)
    with borrowed(backend) as child:
        child.call(f"{__name__}.worker:load", f"{__name__}.{backend}_", *modules)
        try:
            while child.busy:
                child.receive(_POLL)
        except (Ended, ImportError) as error:
            raise InputError(f"the back end {backend} cannot start: {error}") from None


def prepare(build: Callable[[], T], backend: str, run: Run) -> T | None:
    """Build a model in the back end's process, which can be stopped. None if the run ends first."""
    built = None
    if not run.over:
        with borrowed(backend) as child:
            child.call(f"{__name__}.worker:compute", build)
            try:
                while child.busy and not run.over:
                    built = child.receive(_POLL)
            except Ended as error:
                raise MemoryError(f"the model could not be built, as {error}") from None
    return built


def solve(
    program: Program,
    backend: str,
    run: Run,
    report: Report | None = None,
    start: Mapping[int, float] | None = None,
) -> Solution:
    """Solve to a gap of zero, or until the run is over.

    `report` is told of better points (x is not None) and bounds, if the library tells of them.
    """
    check(backend)
    if program.has_indicators and backend != "scip":
        raise InputError("only the back end scip takes indicator constraints")
    best = Solution("stopped")
    if run.over:
        return best
    with borrowed(backend) as child:
        settings = Settings(time.time() + run.remaining, run.threads, run.seed, start)
        child.call(f"{__name__}.worker:solve", backend, program, settings)
        try:
            while child.busy and not _overdue(run):
                if update := child.receive(_POLL):
                    x = best.x if update.x is None else update.x
                    bound, nodes = max(update.bound, best.bound), max(update.nodes, best.nodes)
                    best = replace(update, x=x, bound=bound, nodes=nodes)
                    if report and child.busy:
                        report(update)
            # CBC reports nothing until it ends, but heeds Ctrl-C. Only its point is then believed.
            if child.busy and best.engine.startswith("CBC"):
                child.interrupt()
                if update := child.receive(_CBC_GRACE):
                    best = replace(best, x=update.x)
        except Ended as error:
            best = replace(best, status="failed", message=str(error))
    return best


def _overdue(run: Run) -> bool:
    late = run.seconds > run.time_limit * (1 + _SHARE) + _GRACE
    return late or run.interrupt.is_set() or run.also_over()


@contextmanager
def borrowed(backend: str) -> Iterator[Child]:
    """An idle child or a new one. It is killed if it is handed back while still at work."""
    with _lock:
        child = _idle[backend].pop() if _idle[backend] else Child()
    if not child.alive:
        child.kill()
        child = Child()
    try:
        yield child
    finally:
        if child.busy or not child.alive:
            child.kill()
        else:
            _idle[backend].append(child)


@atexit.register
def _kill_idle() -> None:
    for children in _idle.values():
        while children:
            children.pop().kill()
