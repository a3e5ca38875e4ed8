"""The one way to spread work over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def on_threads(work: Callable[[int], object], count: int) -> None:
    """Call work(0) here and work(1) to work(count - 1) beside it. An error in any is raised."""
    with ThreadPoolExecutor(count) as pool:
        others = [pool.submit(work, k) for k in range(1, count)]
        work(0)
        for other in others:
            other.result()
