"""Load the kernels of several searches, compiling those that are not cached on a core each."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pkgutil import resolve_name

from numba.core import event

from ermsolve.engine.cache import can_cache
from ermsolve.engine.compiled import OnCompile
from ermsolve.runtime.child import Child, Ended
from ermsolve.runtime.run import Run, cores

Loader = Callable[[], None]

_loaded: set[Loader] = set()


class _Interrupted(BaseException):
    """numba would take an Exception for a fault in the kernel."""


def load_together(run: Run, *loaders: Loader) -> None:
    """Each loader calls its search's kernels once. The slowest to compile should come first."""
    if not (waiting := [load for load in loaders if load not in _loaded]):
        return
    children: dict[Loader, Child] = {}

    def compiling() -> None:
        if run.interrupt.is_set():
            raise _Interrupted
        # numba compiles one thing at a time, so other processes fill its cache.
        for load in waiting[1 : cores() if can_cache() and not children else 0]:
            children[load] = child = Child()
            stack.callback(child.kill)
            child.call(f"{__name__}:_load", f"{load.__module__}:{load.__name__}")

    with run.off_the_clock(), suppress(_Interrupted), ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compile", OnCompile(compiling)))
        while waiting:
            with suppress(Ended):  # then this process compiles it
                while (child := children.get(waiting[0])) and child.busy:
                    compiling()
                    child.receive(0.1)
            waiting[0]()
            _loaded.add(waiting.pop(0))


def _load(_: object, loader: str) -> None:
    resolve_name(loader)()
