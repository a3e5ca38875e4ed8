"""From a path to a table. The content tells the format, so the file's name does not matter."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import IO

from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.files import library
from ermsolve.files.binary import read_parquet, read_zip
from ermsolve.files.table import MAX_BYTES, Table, check_bytes
from ermsolve.files.textual import read_text

_PACKERS = {b"\x1f\x8b": "gzip", b"BZh9": "bz2", b"\xfd7zXZ": "lzma"}
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_table(
    path: FilePath,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The table in a file, in standard input ("-"), or in the library."""
    content = _content(os.fspath(path))
    for magic, module in _PACKERS.items():
        if content.startswith(magic):
            with (
                _damaged(f"{module} data"),
                import_module(module).open(io.BytesIO(content)) as file,
            ):
                content = _bounded(file)
    if content.startswith(b"PK\x03\x04"):
        with _damaged("archive"):
            return read_zip(content, sheet, header)
    if content.startswith(b"PAR1\x15"):
        with _damaged("Parquet data"):
            return read_parquet(content)
    if content.startswith(_OLD_EXCEL):
        raise InputError("this is an old or encrypted Excel file; save it as xlsx or CSV")
    return read_text(content, encoding, delimiter, header)


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before each refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from None


def _content(name: str) -> bytes:
    if name == "-":
        return _bounded(sys.stdin.buffer)
    path = library.locate(name)
    try:
        check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            return _bounded(file)
    except FileNotFoundError:
        close = get_close_matches(name, library.index(), n=1, cutoff=0.65)
        hint = f"; did you mean the instance {close[0]}?" if close else ""
        raise InputError(f"no such file, nor an instance from `ermsolve instances`{hint}") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def _bounded(file: IO[bytes]) -> bytes:
    content = file.read(MAX_BYTES + 1)
    check_bytes(len(content))
    return content


@contextmanager
def _damaged(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"reading it needs a package: pip install {error.name}") from None
    except Exception as error:  # each library has its own many kinds for a damaged file
        raise InputError(f"the {kind} cannot be read ({error}); save it again") from None
