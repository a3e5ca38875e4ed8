"""The pieces of a proof, which wait in a spool until the search ends."""

import json
import os
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

from ermsolve.basics import exact
from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.core.conflict import Conflict

Spans: TypeAlias = list[list[int]]  # where the pieces of one pass start and end in the spool

_CHUNK = 2**20


class ProofLog:
    """A spool with a name outlives the run, and goes on from the `saved` state of the last one."""

    def __init__(self, path: FilePath, spool: Path | None, saved: dict[str, Any] | None) -> None:
        saved = saved or {"conflict": None, "proven": [], "size": 0, "crc": 0}
        self.path, self._lock = path, threading.Lock()
        self.proven: Spans = saved["proven"]  # the pass that proved the bound
        self.format: int | None = saved.get("format")  # of that pass
        self._conflict, self._size, self._crc = saved["conflict"], saved["size"], 0
        self._failure: OSError | None = None  # once a piece is lost, the spool is of no use
        # Beside the proof, since the usual folder may be held in memory.
        self._spool: IO[bytes] = (
            spool.open("a+b") if spool else tempfile.TemporaryFile(dir=Path(path).parent)  # noqa: SIM115
        )
        for chunk in self._chunks([[0, self._size]]):
            self._crc = zlib.crc32(chunk, self._crc)
        if self._spool.tell() < self._size or saved["crc"] not in (self._crc, None):
            self.close()
            raise InputError(
                f"the checkpoint needs {spool}, which is missing, cut off or damaged; "
                "delete the checkpoint to start afresh, or name another"
            )
        self._spool.truncate(self._size)  # the work since the checkpoint is done again

    def close(self) -> None:
        with suppress(OSError):  # all that counts was flushed before
            self._spool.close()

    def note(self, conflict: Conflict) -> None:
        parts = {"rows": conflict.rows, "multipliers": exact.whole(conflict.multipliers)[0]}
        self._conflict = {key: [f"{x:x}" for x in numbers] for key, numbers in parts.items()}

    def append(self, spans: Spans, piece: bytes) -> None:
        with self._lock, suppress(OSError), self._intact():
            if not spans or spans[-1][1] != self._size:
                spans.append([self._size, self._size])
            self._spool.write(piece)
            self._size = spans[-1][1] = self._size + len(piece)
            self._crc = zlib.crc32(piece, self._crc)

    def saved(self) -> dict[str, Any]:
        """The state for a checkpoint, once the pieces that it counts on have reached the disk."""
        with self._intact():
            self._spool.flush()
            os.fsync(self._spool.fileno())
        state = self._conflict, self.proven, self.format, self._size, self._crc
        return dict(zip(("conflict", "proven", "format", "size", "crc"), state, strict=True))

    def write(self) -> None:
        with self._intact(), replacing(self.path) as scratch, scratch.open("wb") as file:
            chunks = self._chunks(self.proven)
            first = next(chunks, b"")
            # Older checkpoints name no format. Format 2 alone starts with this key.
            version = self.format or 1 + first.startswith(b'{"cancel"')
            head = json.dumps({"conflict": self._conflict})
            file.write(f"ermsolve proof {version}\n{head}\n".encode() + first)
            file.writelines(chunks)

    def _chunks(self, spans: Spans) -> Iterator[bytes]:
        for start, end in spans:
            self._spool.seek(start)
            for at in range(start, end, _CHUNK):
                yield self._spool.read(min(end - at, _CHUNK))

    @contextmanager
    def _intact(self) -> Iterator[None]:
        if self._failure:
            raise self._failure.with_traceback(None)
        try:
            yield
        except OSError as error:
            self._failure = error
            raise
