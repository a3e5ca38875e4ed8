"""The processes that run the libraries, as their parent sees them. worker.py is the other end."""

import atexit
import os
import pickle
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ermsolve.backends.base import Settings, Solution
from ermsolve.backends.program import Program
from ermsolve.runtime.processes import Process, signal_group


class Child:
    """A process that solves one program after another with one back end."""

    def __init__(self, backend: str) -> None:
        self.backend = backend
        self.ready = self.busy = False
        self._parent = os.getpid()
        self._process = Process("ermsolve.backends.worker", backend)
        self._inbox: queue.SimpleQueue[tuple[str, Solution | None]] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[tuple[Program, Settings] | None] = queue.SimpleQueue()
        for pump in (self._read, self._write):  # pipes block, and the caller must watch the clock
            threading.Thread(target=pump, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._parent == os.getpid() and self._process.poll() is None

    def send(self, program: Program, settings: Settings) -> None:
        self.busy = True
        self._outbox.put((program, settings))

    def receive(self, timeout: float) -> Solution | None:
        """The next report or the answer, after which the child is no longer busy."""
        try:
            kind, solution = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        self.ready = True
        self.busy &= kind != "answer"
        return solution

    def hurry(self) -> None:
        """Press Ctrl-C for the programs that the child has started."""
        if self.alive:
            signal_group(self._process.pid, "SIGINT")

    def kill(self) -> None:
        if self._parent == os.getpid():  # a fork leaves the child to its real parent
            self._process.end()
            self._outbox.put(None)

    def _read(self) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                self._inbox.put(pickle.load(pipe))
        self._inbox.put(("answer", Solution("failed", message="its process ended")))

    def _write(self) -> None:
        with suppress(OSError), self._process.stdin as pipe:
            while job := self._outbox.get():
                pickle.dump(job, pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()


_idle: list[Child] = []
_lock = threading.Lock()


@contextmanager
def borrowed(backend: str) -> Iterator[Child]:
    """An idle child or a new one. It is killed if it is handed back while still at work."""
    with _lock:
        child = next((c for c in _idle if c.backend == backend), None)
        if child:
            _idle.remove(child)
    if child and not child.alive:
        child.kill()
        child = None
    child = child or Child(backend)
    try:
        yield child
    finally:
        if child.busy or not child.alive:
            child.kill()
        else:
            _idle.append(child)


@atexit.register
def _dismiss() -> None:
    while _idle:
        _idle.pop().kill()
