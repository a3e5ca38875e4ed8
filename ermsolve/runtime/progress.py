"""A line on the terminal that shows how a long run is doing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ermsolve.runtime.run import Run

_CLEAR = "\r\x1b[K"


@contextmanager
def showing(run: Run) -> Iterator[None]:
    """From the first second on, keep the best loss, the bound and the time on standard error."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = threading.Event()

    def show() -> None:
        if done.wait(1):
            return
        while not done.is_set():
            _, loss, bound = run.history[-1]
            best = "none yet" if loss is None else f"{loss:.10g}"
            line = f"best {best}, bound {bound:.10g}, {run.seconds:.0f} s (Ctrl-C stops here)"
            print(_CLEAR + line, end="", file=sys.stderr, flush=True)
            done.wait(0.25)
        print(_CLEAR, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
