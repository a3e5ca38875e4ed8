"""The decorators that make kernels: compiled on first use, and free of the interpreter's lock."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, update_wrapper
from hashlib import sha256
from numbers import Number
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import caching, event, runtime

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
        self._stamp = _stamp(function.__module__)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._from_python(*arguments, **named)

    @cached_property
    def _from_python(self) -> Any:
        compiled = _njit(**self._options)(self._function)
        with suppress(RuntimeError):  # no folder for the cache can be written
            compiled._cache = _Cache(self._function, self._stamp)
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


@cache
def _stamp(name: str) -> bytes:
    """A digest of all that a module's kernels are made from: its source, and what it imports.

    numba watches a kernel's own file only, and would go on running an old helper or constant.
    """
    module = sys.modules[name]
    digest = sha256(inspect.getsource(module).encode())
    for value in list(vars(module).values()):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        if isinstance(value, Number | tuple | np.ndarray):
            digest.update(repr(np.asarray(value, object).tolist()).encode())
        elif home != name and _is_compiled_in(value, str(home)):
            digest.update(_stamp(home))
        elif inspect.ismodule(value) and home.startswith("ermsolve"):
            digest.update(inspect.getsource(value).encode())
        digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.digest()


def _is_compiled_in(value: object, home: str) -> bool:
    """Whether an imported value can end up in a kernel. Kernels call no plain Python."""
    if inspect.isclass(value) or not home.startswith(("ermsolve.classes", "ermsolve.engine")):
        return False
    return not inspect.isfunction(value) or home.startswith("ermsolve.engine")


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any], stamp: bytes) -> None:
        super().__init__(function)
        # The index is written before the code, so under an old name it could lead to old code.
        name = f"{self._impl.filename_base}-{stamp.hex()[:12]}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, which takes longer than most solves."""
        runtime.rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def can_cache() -> bool:
    with suppress(RuntimeError):
        return bool(caching.FunctionCache(kernel))
    return False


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
