"""From a path or a frame to a table. The content tells the format, whatever the file's name."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from importlib import import_module
from typing import IO, Any

from ermsolve.basics.errors import InputError
from ermsolve.basics.text import places
from ermsolve.tables import library
from ermsolve.tables.binary import read_zip
from ermsolve.tables.frames import is_frame, read_frame, read_parquet
from ermsolve.tables.options import Options
from ermsolve.tables.raw import RawTable, check_bytes, check_shape
from ermsolve.tables.textual import read_text

_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh[1-9](1AY&SY|\x17rE8)": "bz2", rb"\xfd7zXZ": "lzma"}
_FOREIGN = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file; save it as xlsx or CSV",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "a Stata file; save it as CSV with export "
    "delimited, or give ermsolve.read the frame from pandas.read_stata",
    rb"\$FL[23]@\(#\)": "an SPSS file; save it as CSV or xlsx, or give ermsolve.read the frame "
    "from pandas.read_spss",
}


def read_table(source: Any, options: Options, alone: str | None = None) -> RawTable:
    """The table in a frame, in a file, in standard input ("-"), or in the library.

    A text file whose first line is the name `alone` has that one column, and no delimiter.
    """
    if isinstance(source, RawTable):
        return source
    if is_frame(source):
        check_shape(*source.shape)
    table = read_frame(source) if is_frame(source) else _file(os.fspath(source), options, alone)
    if not table.names or not len(table):
        raise InputError("there are no rows")
    if not options.skip_lines:
        return table
    # Text and sheets have lost these lines already, before their layout was judged.
    keep = [not options.skips(line) for line in table.lines.tolist()]
    if not any(keep):
        raise InputError("--skip-lines leaves no rows")
    if not all(keep):
        columns = [table[name][keep] for name in table.names]
        table = replace(table, columns=columns, lines=table.lines[keep])
    return replace(table, notes=(f"Skipped {places('line', options.skip_lines)}.", *table.notes))


def _file(name: str, options: Options, alone: str | None) -> RawTable:
    content = _content(name)
    for magic, module in _PACKERS.items():
        if re.match(magic, content):
            with (
                _damaged(f"{module} data"),
                import_module(module).open(io.BytesIO(content)) as file,
            ):
                content = _bounded(file)
    for magic, words in _FOREIGN.items():
        if re.match(magic, content):
            raise InputError(f"this is {words}")
    if content.startswith(b"PK\x03\x04"):
        with _damaged("archive"):
            return read_zip(content, options)
    if content.startswith(b"PAR1\x15"):
        with _damaged("Parquet data"):
            return read_parquet(content)
    return read_text(content, options, alone)


@contextmanager
def naming(source: Any) -> Iterator[str]:
    """Give the source's name, and put it before each refusal."""
    if isinstance(source, RawTable):  # its reader names it
        yield ""
        return
    if not is_frame(source) and not isinstance(source, str | os.PathLike):
        raise InputError(
            "read takes a path, or a data frame of pandas or polars; "
            "for arrays use ermsolve.Problem(X, y)"
        )
    name = "data frame" if is_frame(source) else os.fspath(source)
    try:
        yield name
    except InputError as error:
        raise InputError(f"{'standard input' if name == '-' else name}: {error}") from None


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
    content = io.BytesIO()
    while piece := file.read(2**20):  # one read up to the limit would reserve that much memory
        content.write(piece)
        check_bytes(content.tell())
    return content.getvalue()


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
