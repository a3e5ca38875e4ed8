"""Solve a Program with HiGHS, SciPy, cvxpy, PuLP or SCIP. Nothing here knows about learning.

Every library runs in a child process. Some overrun their time limit, ignore Ctrl-C or print from
C, and a process can be silenced and killed. It is kept for the next call, so only the first waits.
"""

import time
from dataclasses import replace

from ermsolve.backends import child
from ermsolve.backends.base import Report, Settings, Solution
from ermsolve.backends.program import Program
from ermsolve.basics.errors import InputError
from ermsolve.runtime.run import Run

# Each is a module here, named with a trailing underscore, that defines ENGINE and
# solve(program, settings, report) -> Solution.
BACKENDS = ("highs", "scipy", "cvxpy", "pulp", "scip")

_POLL = 0.05  # seconds between looks at the clock
_GRACE = 0.3  # seconds past the limit for a library to hand over its best, before it is killed
_SHARE = 0.05  # and this much of the limit on top, as a large model is slow to stop
_LAST_WORD = 0.6  # seconds for CBC to hand over its best after Ctrl-C


def check(backend: str) -> None:
    if backend not in BACKENDS:
        raise InputError(f"there is no back end {backend!r}; choose one of {', '.join(BACKENDS)}")


def load(backend: str) -> None:
    """Have a process with the library imported stand by."""
    check(backend)
    with child.borrowed(backend) as process:
        while not process.ready and process.alive:
            process.receive(_POLL)


def solve(program: Program, backend: str, run: Run, report: Report | None = None) -> Solution:
    """Solve to a gap of zero, or until the run is over.

    `report` is told of better points (x is not None) and bounds, if the library tells of them.
    """
    check(backend)
    if program.has_indicators and backend != "scip":
        raise InputError("only the back end scip takes indicator constraints")
    best = Solution("stopped")
    if run.over:
        return best
    with child.borrowed(backend) as process:
        process.send(program, Settings(time.time() + run.remaining, run.threads, run.seed))
        while process.busy and not _out_of_patience(run):
            if news := process.receive(_POLL):
                x = best.x if news.x is None else news.x
                best = replace(news, x=x, bound=max(news.bound, best.bound))
                if report and process.busy:
                    report(news)
        # CBC reports nothing until it ends, but heeds Ctrl-C. Only its point is then believed.
        if process.busy and best.engine.startswith("CBC"):
            process.hurry()
            if news := process.receive(_LAST_WORD):
                best = replace(best, x=news.x)
    return best


def _out_of_patience(run: Run) -> bool:
    late = run.seconds > run.time_limit * (1 + _SHARE) + _GRACE
    return late or run.interrupt.is_set() or run.also_over()
