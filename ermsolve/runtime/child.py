"""A child process that runs one call after another, can be killed, and dies with its parent.

It is a plain subprocess: multiprocessing would run a script without a __main__ guard again.
"""

import atexit
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import IO, Any

import cloudpickle
import psutil


class Ended(Exception):
    """The process died. The message says how."""


class Child:
    """What it prints is not shown, and its temporary files are removed however it ends."""

    def __init__(self, variables: Mapping[str, str] | None = None) -> None:
        self.busy = False
        self._parent = os.getpid()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._scratch = tempfile.mkdtemp(prefix="ermsolve-")
        # So that a solver from a module beside the caller's script can be imported.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                env={
                    **os.environ,
                    **(variables or {}),
                    **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch),
                    "PYTHONPATH": path,
                },
                # Out of reach of Ctrl-C: the first on POSIX, and the second on Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except BaseException:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise
        self.pid = self._process.pid
        self._inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        # Pipes block, and the caller must watch the clock.
        for pump, pipe in (self._read, self._process.stdout), (self._write, self._process.stdin):
            threading.Thread(target=pump, args=(pipe,), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._parent == os.getpid() and self._process.poll() is None

    def call(self, function: str, *arguments: Any) -> None:
        """Start "module:function"(say, *arguments). What it says, then returns, can be received."""
        self.busy = True
        self._outbox.put((function, arguments))

    def receive(self, timeout: float) -> Any:
        """The next message, or None. After the last, the child is no longer busy."""
        try:
            kind, value = self._inbox.get(timeout=timeout)
        except queue.Empty:
            if self.alive:
                return None
            kind = "ended"  # a program that it started can keep its pipe open
        if kind == "ended":
            raise Ended(self._exit_reason())
        self.busy = kind == "message"
        if kind == "raised":
            raise value
        return value

    def interrupt(self) -> None:
        """Press Ctrl-C for the programs that the child has started."""
        if self.alive:
            _signal_group(self.pid, "SIGINT")

    def kill(self) -> None:
        """End it with the programs that it started."""
        if self._parent == os.getpid():  # a fork leaves the child to its real parent
            if self.alive:  # or its number may be another process's by now
                _kill_descendants(self.pid)
            _signal_group(self.pid, "SIGKILL")
            self._process.kill()
            self._process.wait()
            self._outbox.put(None)
            self._output.close()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _read(self, pipe: IO[bytes]) -> None:
        try:
            with pipe:
                while True:
                    self._inbox.put(pickle.load(pipe))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._inbox.put(("ended", None))
        except Exception as error:
            self._inbox.put(("raised", error))

    def _write(self, pipe: IO[bytes]) -> None:
        try:
            with suppress(OSError), pipe:
                while call := self._outbox.get():
                    cloudpickle.dump(call, pipe)
                    pipe.flush()
        except Exception as error:
            self._inbox.put(("raised", error))

    def _exit_reason(self) -> str:
        code, last_line = self._process.wait(), []
        with suppress(ValueError):  # another thread may have killed it
            self._output.seek(0)
            last_line = self._output.read().decode(errors="replace").strip().splitlines()[-1:]
        how = f"signal {-code}" if code < 0 else f"exit status {code}"
        return ": ".join([f"its process ended with {how}", *last_line])


def _kill_descendants(pid: int) -> None:
    """Windows has no signal for a group, and elsewhere a descendant may have left the group."""
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def _signal_group(leader: int, name: str) -> None:
    if hasattr(os, "killpg"):  # Windows has no groups, and no SIGKILL
        with suppress(OSError):
            os.killpg(leader, signal.Signals[name])


def _serve(scratch: str) -> None:
    """The child's end."""
    # A write to a dead parent can end it before `listen` does.
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    # A batch scheduler signals every process, and it is for the parent to wind up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # SIG_IGN would pass on to the programs it starts
    # The pipes move out of reach of what a solver reads or prints.
    inward, outward = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    lock = threading.Lock()

    def listen() -> None:
        try:
            while True:
                calls.put(pickle.load(inward))
        except Exception as error:
            print(repr(error), file=sys.stderr, flush=True)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            _kill_descendants(os.getpid())
            _signal_group(os.getpid(), "SIGKILL")
            os._exit(1)

    def send(value: Any, kind: str = "message") -> None:
        with lock:
            cloudpickle.dump((kind, value), outward)
            outward.flush()

    def answer(function: str, arguments: Any) -> tuple[Any, str]:
        try:
            return resolve_name(function)(send, *arguments), "returned"
        except Exception as error:
            return error, "raised"

    threading.Thread(target=listen, daemon=True).start()
    while True:
        send(*answer(*calls.get()))


if __name__ == "__main__":
    _serve(sys.argv[1])
