"""A line on the terminal that shows how long work is going."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_CLEAR = "\r\x1b[K"


@contextmanager
def showing(line: Callable[[], str]) -> Iterator[None]:
    """From the first second on, keep the line on standard error, whenever it is not empty."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = threading.Event()

    def show() -> None:
        if done.wait(1):
            return
        while not done.is_set():
            if text := line():
                print(_CLEAR + text, end="", file=sys.stderr, flush=True)
            done.wait(0.25)
        print(_CLEAR, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
