"""The improving solutions of HiGHS, when it runs under a library that does not report them.

HiGHS can append each to a file. Passing them on keeps the best from being lost to Ctrl-C.
"""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ermsolve.programs.backends.base import Report, Solution

_POLL = 0.1  # seconds between reads of the file


@contextmanager
def reporting(report: Report) -> Iterator[dict[str, Any]]:
    """Options for HiGHS that get its points reported while the block runs."""
    done = threading.Event()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "points")
        path.touch()
        thread = threading.Thread(target=_follow, args=(path, report, done))
        thread.start()
        try:
            yield {"mip_improving_solution_save": True, "mip_improving_solution_file": str(path)}
        finally:
            done.set()
            thread.join()


def _follow(path: Path, report: Report, done: threading.Event) -> None:
    """A point is a line "# Columns n" and then n lines that each end in a value."""
    text = ""
    with path.open() as file:
        while not done.wait(_POLL):
            _, found, text = (text + file.read()).rpartition("# Columns ")
            count, *lines = text.split("\n")
            if found and lines and len(lines) > int(count):
                values = [float(line.split()[-1]) for line in lines[: int(count)]]
                report(Solution("stopped", np.array(values)))
            else:
                text = found + text
