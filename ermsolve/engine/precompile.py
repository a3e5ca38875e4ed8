"""Compile every search ahead of time, as for an image or a CI cache."""

from collections.abc import Sequence
from contextlib import ExitStack
from pkgutil import resolve_name

from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis_class import classes
from ermsolve.runtime.child import Child, Ended
from ermsolve.runtime.progress import showing
from ermsolve.runtime.run import check_limits, cores

_REMEDY = "set NUMBA_CACHE_DIR to a writable folder with room, now and when solving"


def precompile(*, threads: int | None = None) -> int:
    """Compile and cache the kernels of all searches, so that no later solve waits for that.

    Parameters
    ----------
    threads : int, optional
        How many searches are compiled at once, each in a process. All cores by default.

    Returns
    -------
    The number of searches that were not in the cache yet.

    Examples
    --------
    >>> import ermsolve
    >>> ermsolve.precompile()  # doctest: +SKIP
    """
    from ermsolve.engine.cache import can_cache

    check_limits(None, threads, 0)
    if not can_cache():
        raise InputError(f"no folder can hold compiled kernels; {_REMEDY}")
    loaders = list(dict.fromkeys(name for kind in classes().values() for name in kind.kernels))
    compiled = _load_all(loaders, threads or cores())
    # A solve ignores a cache that cannot be written, so only a new process shows what was kept.
    if compiled and _load_all(loaders, 1):
        raise InputError(f"the compiled kernels could not be saved; {_REMEDY}")
    return compiled


def _load_all(loaders: Sequence[str], processes: int) -> int:
    """How many of them had to compile. numba compiles one thing at a time in each process."""
    waiting, answers = list(loaders), list[bool]()
    with ExitStack() as stack, showing(lambda: f"{len(answers)} of {len(loaders)} searches ready"):
        children = []
        for _ in range(min(processes, len(loaders))):
            children.append(child := Child())
            stack.callback(child.kill)
        while len(answers) < len(loaders):
            for child in children:
                if waiting and not child.busy:
                    child.call(f"{__name__}:_load", waiting.pop(0))
                try:
                    if child.busy and (answer := child.receive(0.05)) is not None:
                        answers.append(answer)
                except Ended as error:
                    raise MemoryError(f"a search could not be compiled, as {error}") from None
    return sum(answers)


def _load(_: object, loader: str) -> bool:
    from numba.core import event

    with event.install_recorder("numba:compile") as compilations:
        resolve_name(loader)()
    return bool(compilations.buffer)
