"""The decorators that make kernels: compiled on first use, and free of the interpreter's lock."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event

from ermsolve.engine.cache import KernelCache, can_cache, source_digest
from ermsolve.runtime.progress import showing

_njit: Any = numba.njit  # its annotations lack the options that are used here

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, **options: Any) -> F:
    return cast(F, _Kernel(function, nogil=True, error_model="numpy", **options))


def bare(function: F) -> F:
    """A kernel that allocates nothing, so that passing arrays around costs no reference counts."""
    return kernel(function, _nrt=False, forceinline=True)


def inlined(function: F) -> F:
    """A helper that is compiled into each kernel that calls it."""
    return cast(F, _njit(inline="always", error_model="numpy")(function))


class _Kernel:
    """Python calls a form that is cached on disk. Kernels call one that is quicker to compile."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options | {"no_cfunc_wrapper": True}
        self._digest = source_digest(function.__module__)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._from_python(*arguments, **named)

    @cached_property
    def _from_python(self) -> Any:
        compiled = _njit(**self._options)(self._function)
        compiled._cache = KernelCache(self._function, self._digest)
        return compiled

    @cached_property
    def _numba_type_(self) -> Any:
        compiled = _njit(no_cpython_wrapper=True, **self._options)(self._function)
        typed = compiled.get_call_template
        # Otherwise each constant that it is called with has it compiled again.
        compiled.get_call_template = lambda kinds, named: typed(
            tuple(map(types.unliteral, kinds)), named
        )
        self._from_kernels = compiled  # its type holds it only weakly
        return types.Dispatcher(compiled)


class OnCompile(event.Listener):
    """Calls a function before each thing that numba compiles."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.on_start = lambda _: action()

    on_start: Any = None

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    later = "later runs skip this" if can_cache() else "set NUMBA_CACHE_DIR to keep them"
    print(f"ermsolve: compiling kernels; {later}", file=sys.stderr)


@contextmanager
def announced() -> Iterator[None]:
    """Say so on standard error, and show progress, if the kernels called inside are not cached."""
    begun: list[None] = []
    counting = OnCompile(lambda: begun.append(_announce()))
    with (
        event.install_listener("numba:compile", counting),
        showing(lambda: f"compiling function {len(begun)}" if begun else ""),
    ):
        yield
