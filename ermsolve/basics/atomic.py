"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ermsolve.basics.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse a path before the work that would be saved there is done."""
    advice = "name a file in a folder that exists and is writable"
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError(f"cannot write {path}; {advice}")
    if os.path.exists(path) and any(
        os.path.exists(i) and os.path.samefile(path, i) for i in inputs
    ):
        raise InputError(f"{path} is also the input; choose another name")
    try:
        with suppress(FileNotFoundError):
            os.stat(path)
        if not _is_device(path):
            scratch = _scratch(path)
            scratch.touch()
            scratch.unlink()
    except OSError as error:
        advice = "choose a shorter name" if error.errno == errno.ENAMETOOLONG else advice
        raise InputError(f"cannot write {path} ({error.strerror}); {advice}") from None


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """The same for all the files of one command, of which None stands for one that it lacks."""
    paths, sources = list(filter(None, outputs)), list(filter(None, inputs))
    for path in paths:
        check_writable(path, sources)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("two outputs have the same name; give each its own")


def check_suffix(path: FilePath | None, content: str, advice: str = "") -> None:
    """Refuse a name that promises another format, as no program would then open the file."""
    if path and (suffix := Path(path).suffix.lower()) in (".xlsx", ".parquet", ".html", ".sql"):
        raise InputError(
            f"{path} would hold {content}; end its name in .{content.lower()}, not {suffix}{advice}"
        )


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` once it is written.

    A file that is replaced keeps its permissions.
    """
    check_writable(path)
    if _is_device(path):
        yield Path(path)
        return
    scratch = _scratch(path)
    try:
        # Until it has the old file's permissions, nobody else may open it.
        scratch.touch(0o600 if os.path.exists(path) else 0o666, exist_ok=False)
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            _copy_permissions(path, scratch)
        scratch.replace(os.path.realpath(path))
    except OSError as error:
        if error.strerror and str(error.filename) in ("None", str(scratch)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def _copy_permissions(path: FilePath, scratch: Path) -> None:
    """The mode and the access control list and, as far as this user may, the group and owner."""
    old, new = os.stat(path), scratch.stat()
    for owner, group in (-1, old.st_gid), (old.st_uid, -1):
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):  # never on Windows
            with suppress(OSError):
                os.chown(scratch, owner, group)
    with suppress(PermissionError):  # some file systems have no modes
        shutil.copystat(path, scratch)
        os.utime(scratch)
        if scratch.stat().st_gid != old.st_gid:  # the rights were given to another group
            scratch.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)


def _is_device(path: FilePath) -> bool:
    """A device or a pipe must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _scratch(path: FilePath) -> Path:
    """Beside the target, with a short name: the target's own may be as long as names can be."""
    name = f".ermsolve-{secrets.token_hex(4)}{Path(path).suffix[:16]}"
    return Path(os.path.realpath(path)).with_name(name)
