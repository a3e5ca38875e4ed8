"""The clock, the seed and the progress of one call to a solver."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from ermsolve.basics import abandon
from ermsolve.basics.arguments import check_limit, check_whole

Stop: TypeAlias = Literal["finished", "limit", "interrupted", "infeasible"]
T = TypeVar("T")

_ECHO = 0.2  # seconds; a wrapper such as `timeout` passes on a Ctrl-C that we also got directly


class Progress(NamedTuple):
    """The best loss (None before there is one) and the best bound after so many seconds."""

    seconds: float
    loss: float | None
    bound: float


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Run:
    """What a solver may spend, and where it reports. Safe to share between threads.

    A solver asks `over` at least every few tenths of a second, and returns its best when it is.
    """

    time_limit: float = math.inf
    threads: int = 1
    seed: int = 0
    # Before Python 3.13, time.monotonic ticks only every 16 ms on Windows.
    started: float = field(default_factory=time.perf_counter)
    history: list[Progress] = field(default_factory=lambda: [Progress(0, None, 0)])
    interrupt: threading.Event = field(default_factory=threading.Event)
    also_over: Callable[[], bool] = bool
    pauses: list[list[float]] = field(default_factory=list)  # when each began, and when it ended

    @property
    def seconds(self) -> float:
        now = time.perf_counter()
        return now - self.started - sum(min(end, now) - start for start, end in self.pauses)

    @property
    def remaining(self) -> float:
        return max(self.time_limit - self.seconds, 0)

    @property
    def over(self) -> bool:
        return self.interrupt.is_set() or not self.remaining or self.also_over()

    def stop(self, finished: bool) -> Stop:
        """Why the solver returns now."""
        return "finished" if finished else "interrupted" if self.interrupt.is_set() else "limit"

    def part(self, seconds: float = math.inf, *, until: Callable[[], bool] = bool) -> "Run":
        """A step of this run, over after `seconds` or once `until()` holds."""
        return replace(
            self,
            time_limit=min(self.time_limit, self.seconds + seconds),
            also_over=lambda: until() or self.also_over(),
        )

    def aside(self) -> "Run":
        """The same run with a history of its own, for the losses and bounds of another problem."""
        return replace(self, history=[Progress(0, None, 0)])

    def overtime(self, seconds: float) -> "Run":
        """A last step, which gets at least `seconds` even if the run is over."""
        soon = self.seconds + seconds
        limit = soon if self.interrupt.is_set() else max(self.time_limit, soon)
        interrupt = threading.Event() if self.interrupt.is_set() else self.interrupt
        return replace(self, time_limit=limit, interrupt=interrupt, also_over=bool)

    def report(self, loss: Fraction | float | None = None, bound: Fraction | float = 0) -> None:
        """Note a loss that is attained or a bound for the class; worse ones are ignored."""
        last = self.history[-1]
        losses = [float(value) for value in (loss, last.loss) if value is not None]
        now = Progress(self.seconds, min(losses, default=None), max(float(bound), last.bound))
        if now[1:] != last[1:]:
            self.history.append(now)

    def status(self) -> str:
        """For the terminal."""
        if self.pauses and self.pauses[-1][1] == math.inf:
            return ""
        _, loss, bound = self.history[-1]
        best = "none yet" if loss is None else f"{loss:.10g}"
        return f"best {best}, bound {bound:.10g}, {self.seconds:.0f} s (Ctrl-C stops here)"

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For compiling what turns out to be needed."""
        self.pauses.append(pause := [time.perf_counter(), math.inf])
        try:
            yield
        finally:
            pause[1] = time.perf_counter()

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Let the first Ctrl-C end the run in good order; a second one raises as usual."""
        with _handling_ctrl_c(self.interrupt):
            yield


@dataclass
class _CtrlC:
    """A signal handler. It sets `interrupt` if there is one to set, and otherwise raises."""

    interrupt: threading.Event | None
    pressed: list[float]  # when, shared with the handler that this one stands in for

    def __call__(self, *_: object) -> None:
        if time.perf_counter() < max(self.pressed, default=-math.inf) + _ECHO:
            return
        self.pressed.append(time.perf_counter())
        if self.interrupt is None or self.interrupt.is_set():
            raise KeyboardInterrupt
        self.interrupt.set()


@contextmanager
def _handling_ctrl_c(interrupt: threading.Event | None, *also: signal.Signals) -> Iterator[None]:
    """Take over the signals that would raise KeyboardInterrupt, and those in `also`."""
    old: dict[signal.Signals, Any] = {}
    pressed: list[float] = []
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            handler = signal.getsignal(number)
            if isinstance(handler, _CtrlC) and handler.interrupt is None:
                old[number], pressed = handler, handler.pressed
            elif handler is signal.default_int_handler or number in also:
                old[number] = handler
    try:
        for number in old:
            signal.signal(number, _CtrlC(interrupt, pressed))
        yield
    finally:
        for number, handler in old.items():
            signal.signal(number, handler)


def sigterm_as_ctrl_c() -> AbstractContextManager[None]:
    """For a program, not a library: `timeout` and batch schedulers ask it to stop with SIGTERM."""
    return _handling_ctrl_c(None, signal.SIGTERM)


def brief(seconds: float, run: Run, most: float = math.inf) -> bool:
    """Whether a call of about this length may be made, though nothing can interrupt it."""
    return seconds <= min(0.5 + run.time_limit / 20, most)


def in_time(run: Run, work: Callable[[], T]) -> T | None:
    """The result of work that changes no state, or None if the run ends first."""
    return abandon.unless(lambda: run.over, work)


def check_limits(time_limit: float | None, threads: int | None, seed: int) -> None:
    check_limit("the time limit", time_limit)
    if threads is not None:
        check_whole("threads", threads, 1, 1024)
    check_whole("the seed", seed, 0, 2**31 - 1)


def start(time_limit: float | None, threads: int | None = 1, seed: int = 0) -> Run:
    """A run under limits as users give them, whose clock starts now."""
    return Run(math.inf if time_limit is None else time_limit, int(threads or cores()), int(seed))


def on_threads(work: Callable[[int], object], count: int) -> None:
    """Call work(0) here and work(1) to work(count - 1) beside it. An error in any is raised."""
    with ThreadPoolExecutor(count) as pool:
        others = [pool.submit(work, k) for k in range(1, count)]
        work(0)
        for other in others:
            other.result()
