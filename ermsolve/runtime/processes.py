"""Both ends of a child process that takes pickled jobs on standard input, and dies with its parent.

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
from typing import IO, Any

_SCRATCH = "ERMSOLVE_SCRATCH"


class Process(subprocess.Popen[bytes]):
    """Runs a module. Its temporary files go to a folder that is removed however it ends."""

    stdin: IO[bytes]
    stdout: IO[bytes]

    def __init__(
        self,
        *words: str,
        output: IO[bytes] | int = subprocess.DEVNULL,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._scratch = tempfile.mkdtemp(prefix="ermsolve-")
        folders = dict.fromkeys(("TMPDIR", _SCRATCH), self._scratch)
        # So that a solver from a module beside the caller's script can be imported.
        path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        try:
            super().__init__(
                [sys.executable, "-P", "-m", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env={**os.environ, **(variables or {}), **folders, **path},
                start_new_session=True,  # out of reach of Ctrl-C, and one group with what it starts
            )
        except BaseException:
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise

    def end(self) -> None:
        """Kill it and the programs that it started."""
        signal_group(self.pid, "SIGKILL")
        self.kill()
        self.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)


def signal_group(leader: int, name: str) -> None:
    if hasattr(os, "killpg"):  # Windows has no groups, and no SIGKILL
        with suppress(OSError):
            os.killpg(leader, signal.Signals[name])


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """In the child: its input and output, moved out of reach of what a solver reads or prints."""
    atexit.register(_remove_scratch)  # a write to a dead parent can end it before `listen` does
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def listen(pipe: IO[bytes]) -> "queue.SimpleQueue[Any]":
    """In the child: the jobs as they come. Once the parent is gone, the process ends at once."""
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        try:
            while True:
                jobs.put(pickle.load(pipe))
        finally:
            _remove_scratch()
            signal_group(os.getpid(), "SIGKILL")
            os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    return jobs


def _remove_scratch() -> None:
    shutil.rmtree(os.environ.get(_SCRATCH, ""), ignore_errors=True)
