"""Compiled kernels on disk.

numba's own cache watches one file for changes, and is not read from a folder that it cannot
write to. This one builds on private parts of it, so pyproject.toml caps numba's version.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import caching, compiler, config, runtime


@cache
def source_digest(name: str) -> bytes:
    """A digest of all that a module's kernels are made from: its source, and what it imports."""
    module = sys.modules[name]
    digest = sha256(inspect.getsource(module).encode())
    for value in list(vars(module).values()):
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        if isinstance(value, Number | tuple | np.ndarray):
            digest.update(repr(np.asarray(value, object).tolist()).encode())
        elif home != name and _is_compiled_in(value, str(home)):
            digest.update(source_digest(home))
        elif inspect.ismodule(value) and home.startswith("ermsolve"):
            digest.update(inspect.getsource(value).encode())
        digest.update(repr(getattr(value, "_fields", ())).encode())
    return digest.digest()


def _is_compiled_in(value: object, home: str) -> bool:
    """Whether an imported value can end up in a kernel. Kernels call no plain Python."""
    ours = home.startswith(("ermsolve.classes", "ermsolve.engine")) and home != __name__
    if inspect.isclass(value) or not ours:
        return False
    return not inspect.isfunction(value) or home.startswith("ermsolve.engine")


def _folders(function: Callable[..., Any]) -> Iterator[tuple[str, bool]]:
    """numba's folders in its order, up to the first that is writable, and whether each is."""
    kinds: list[Any] = [caching.UserProvidedCacheLocator] if vars(config)["CACHE_DIR"] else []
    for kind in *kinds, caching.InTreeCacheLocator, caching.UserWideCacheLocator:
        locator = kind(function, inspect.getfile(function))
        try:
            locator.ensure_cache_path()
        except OSError:
            yield locator.get_cache_path(), False
        else:
            yield locator.get_cache_path(), True
            return


@cache
def can_cache() -> bool:
    return any(writable for _, writable in _folders(_folders))


class KernelCache(caching.NullCache):
    """The compiled forms of one module-level function, by signature and processor."""

    def __init__(self, function: Callable[..., Any], digest: bytes) -> None:
        # The index is written before the code, so under an old name it could lead to old code.
        name = (
            f"{Path(inspect.getfile(function)).stem}.{function.__qualname__}"
            f".{sys.implementation.cache_tag}-{digest.hex()[:12]}"
        )
        self._files = [
            (caching.IndexDataCacheFile(folder, name, digest), writable)
            for folder, writable in _folders(function)
        ]
        if function.__closure__:  # the digest does not cover what it captured
            self._files = []

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, which takes longer than most solves.
        runtime.rtsys.initialize(target_context)
        for file, _ in self._files:
            with suppress(OSError):
                if code := file.load((sig, target_context.codegen().magic_tuple())):
                    return compiler.CompileResult._rebuild(target_context, *code)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        for file, writable in self._files:
            if writable and not cres.library.has_dynamic_globals:
                with suppress(OSError):  # a full disk must not end the solve
                    file.save((sig, cres.codegen.magic_tuple()), cres._reduce())
