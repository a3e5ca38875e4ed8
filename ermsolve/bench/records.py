"""Records, one JSON object a line, and the journal from which a killed study resumes."""

import hashlib
import json
import os
import platform
import threading
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import numpy as np

from ermsolve import __version__
from ermsolve.basics.atomic import FilePath, check_writable, replacing
from ermsolve.basics.errors import InputError
from ermsolve.runtime.run import cores

Record: TypeAlias = dict[str, Any]

FORMAT = 1
_OPENING = b'{"record_format": '  # how every line starts
_PACKAGES = ("numpy", "scipy", "numba", "highspy", "pyscipopt", "cvxpy", "pulp")


class _Header(msgspec.Struct):
    """What every record has. The rest depends on its study."""

    record_format: int
    key: str


def line(record: Record) -> str:
    return json.dumps({"record_format": FORMAT} | record, default=_plain) + "\n"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()[:24]


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def grouped(records: Iterable[Record], *keys: str) -> dict[Any, list[Record]]:
    """Records by their value of a key, or tuple of values, in order of appearance."""
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(itemgetter(*keys)(record), []).append(record)
    return groups


def read_records(path: FilePath) -> list[Record]:
    """Every whole line. A last line without its end was torn by a kill, and is left out."""
    *lines, torn = Path(path).read_bytes().split(b"\n")
    if not _OPENING.startswith(torn[: len(_OPENING)]):
        lines.append(torn)
    return [_parsed(text, f"line {i} of {path}") for i, text in enumerate(lines, 1)]


def _parsed(text: bytes, place: str) -> Record:
    try:
        version = msgspec.convert(record := json.loads(text), _Header).record_format
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise InputError(f"{place} is no record; delete the line, or name another file") from None
    if version != FORMAT:
        raise InputError(f"{place} has format {version}, and this ermsolve reads format {FORMAT}")
    return record


def write_records(path: FilePath, records: Iterable[Record]) -> None:
    with replacing(path) as scratch:
        scratch.write_text("".join(map(line, records)))


class Journal:
    """Records by key, each appended to a file as it is made. Safe to share between threads."""

    def __init__(self, path: FilePath | None = None) -> None:
        self._path = None if path is None else Path(path)
        self._records: dict[str, Record] = {}
        self._lock = threading.Lock()
        if self._path:
            check_writable(self._path)
            if self._path.is_file():
                self._records = {record["key"]: record for record in read_records(self._path)}
                os.truncate(self._path, self._path.read_bytes().rfind(b"\n") + 1)

    def get(self, key: str) -> Record | None:
        return self._records.get(key)

    def add(self, key: str, record: Record) -> Record:
        """Store a record with its key, and return it as it will read back.

        One that names no machine was made on this one.
        """
        text = line({"key": key} | record | environment() | record)
        with self._lock:
            self._records[key] = json.loads(text)
            if self._path:
                with self._path.open("ab") as file:
                    file.write(text.encode())
            return self._records[key]


@cache
def environment() -> Record:
    """The machine and the software. It is part of every key, so old timings are never mixed in."""
    package = Path(__file__).parents[1]
    versions = {name: metadata.version(name) for name in _PACKAGES}
    return {
        "cpu": _processor(),
        "cores": cores(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), "ermsolve": __version__} | versions,
        "source_hash": digest([path.read_bytes() for path in sorted(package.rglob("*.py"))]),
    }


def _processor() -> str:
    # On Linux, platform.processor() gives at most the architecture.
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (text.partition(":")[2].strip() for text in lines if text.startswith("model name"))
    return next(names, platform.processor() or platform.machine())
