"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from ermsolve.basics.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path before the work that would be saved there is done."""
    target = Path(path)
    if target.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(
            f"cannot write {path}; name a file in a folder that exists and is writable"
        )
    if target.exists() and any(os.path.exists(i) and target.samefile(i) for i in inputs):
        raise InputError(f"{path} is also the input; choose another name")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` once it is written."""
    check_writable(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
        yield target
        return
    scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
