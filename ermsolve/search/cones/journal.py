"""What a search keeps on disk: the pieces of its proof, and checkpoints to carry on from."""

import hashlib
import json
import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

from ermsolve.basics import exact
from ermsolve.basics.atomic import FilePath, check_writable, replacing
from ermsolve.basics.errors import InputError
from ermsolve.problem import Problem
from ermsolve.proofs.conflict import Conflict
from ermsolve.proofs.format import MAGIC
from ermsolve.search.cones.cone import hexadecimal
from ermsolve.search.incumbent import Incumbent

Spans: TypeAlias = list[list[int]]  # where the pieces of one pass start and end in the spool

FORMAT = 1
INTERVAL = 10.0  # seconds between checkpoints
_LARGEST = 2**28  # bytes of a checkpoint
_CHUNK = 2**20
_ENDINGS = ("", ".pieces", ".lock")  # of the files of a checkpoint
_AFRESH = "delete it to start afresh, or name another"


class Journal:
    """With neither path it keeps nothing. Pieces wait in a spool until the proof is written.

    A write that fails, as on a full disk, draws a warning: an error would cost the result too.
    """

    def __init__(
        self,
        incumbent: Incumbent,
        proof: FilePath | None = None,
        checkpoint: FilePath | None = None,
    ) -> None:
        self.incumbent, self.proof, self.checkpoint = incumbent, proof, checkpoint
        self.recording = bool(proof)
        self.proven: Spans = []  # the last pass that finished
        self.resumed: dict[str, Any] | None = None  # the state of the search in the checkpoint
        self._conflict: dict[str, list[str]] | None = None
        self._spool: IO[bytes] | None = None
        self._size = 0
        self._saved, self._lock = time.monotonic(), threading.Lock()
        self._broken = False  # whether the spool has lost a piece
        for path in filter(None, (proof, checkpoint)):
            check_writable(path)
        with ExitStack() as stack:
            if checkpoint:
                if proof and Path(proof).resolve() in [self._beside(end) for end in _ENDINGS]:
                    raise InputError(f"the checkpoint needs the name {proof}; choose another")
                stack.enter_context(self._alone())
                self._data = _fingerprint(incumbent.problem)
                if os.path.exists(checkpoint):
                    self._resume(_read(checkpoint))
            if proof:
                self._spool = self._open_spool(proof)
            self._held = stack.pop_all()

    def close(self) -> None:
        with self._held, suppress(OSError):  # all that counts was flushed before
            if self._spool:
                self._spool.close()

    def note(self, conflict: Conflict) -> None:
        if self.proof:
            multipliers = hexadecimal(exact.whole(conflict.multipliers)[0])
            self._conflict = {"rows": hexadecimal(conflict.rows), "multipliers": multipliers}

    def append(self, spans: Spans, piece: bytes) -> None:
        assert self._spool is not None
        with self._lock, self._spooling():
            if self._broken:
                return
            if not spans or spans[-1][1] != self._size:
                spans.append([self._size, self._size])
            self._spool.write(piece)
            self._size = spans[-1][1] = self._size + len(piece)

    def write_proof(self) -> None:
        if not (self.proof and self._spool) or self._broken:
            return
        with _warning(self.proof), replacing(self.proof) as scratch, scratch.open("wb") as file:
            file.write(MAGIC + json.dumps({"conflict": self._conflict}).encode() + b"\n")
            for start, end in self.proven:
                self._spool.seek(start)
                for at in range(start, end, _CHUNK):
                    file.write(self._spool.read(min(end - at, _CHUNK)))

    def due(self) -> bool:
        saving = bool(self.checkpoint) and not self._broken
        return saving and time.monotonic() - self._saved > INTERVAL

    def save(self, search: dict[str, Any]) -> None:
        """Write a checkpoint. The pieces that it counts on reach the disk first."""
        assert self.checkpoint is not None
        if self._spool and not self._broken:
            with self._spooling():
                self._spool.flush()
                os.fsync(self._spool.fileno())
        if self._broken:
            return
        best = self.incumbent.hypothesis
        state = {
            "data": self._data,
            "best": best and hexadecimal(exact.whole([*best.weights, best.bias])[0]),
            "bound": self.incumbent.bound,
            "proof": self._spool and [self._conflict, self.proven, self._size],
            "search": search,
        }
        text = json.dumps({"format": FORMAT, "checksum": digest(state), "checkpoint": state})
        with _warning(self.checkpoint), replacing(self.checkpoint) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
        self._saved = time.monotonic()

    @contextmanager
    def _spooling(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._broken = True
            paths = " or ".join(map(str, filter(None, (self.proof, self.checkpoint))))
            message = f"the search goes on without writing {paths}: {error.strerror}"
            warnings.warn(message, stacklevel=1)

    def _beside(self, ending: str) -> Path:
        return Path(f"{os.path.realpath(self.checkpoint or '')}{ending}")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep other searches out, which would mix their pieces with ours. A kill frees it."""
        path = self._beside(".lock")
        with path.open("ab") as file:
            if not _lock(file):
                raise InputError(
                    f"another search is using the checkpoint {self.checkpoint}; "
                    "let it end, or name another"
                )
            try:
                yield
            finally:
                with suppress(OSError):
                    path.unlink()

    def _refusal(self, fault: str, mend: str = _AFRESH) -> InputError:
        return InputError(f"the checkpoint {self.checkpoint} {fault}; {mend}")

    def _resume(self, state: dict[str, Any]) -> None:
        if state["data"] != self._data:
            raise self._refusal("is for other data, weights or restrictions")
        if bool(state["proof"]) != bool(self.proof):
            made, mend = ("with", "add") if state["proof"] else ("without", "drop")
            raise self._refusal(f"was made {made} a proof", f"{mend} --proof, or name another")
        if state["best"]:
            *w, b = (exact.rational(int(text, 16)) for text in state["best"])
            self.incumbent.offer(self.incumbent.kind.build(w, b))
        self.incumbent.prove(state["bound"])
        self._conflict, self.proven, self._size = state["proof"] or (None, [], 0)
        self.resumed = state["search"]

    def _open_spool(self, proof: FilePath) -> IO[bytes]:
        if not self.checkpoint:  # beside the proof, since the usual folder may be held in memory
            return tempfile.TemporaryFile(dir=Path(proof).parent)
        path = self._beside(".pieces")
        if self._size and not (path.exists() and path.stat().st_size >= self._size):
            raise self._refusal(f"needs {path}, which is missing or cut off")
        spool = path.open("a+b")
        spool.truncate(self._size)  # the work since the checkpoint is done again
        return spool


def _lock(file: IO[bytes]) -> bool:
    """False if another process holds the file, or held it and has deleted it."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some network file systems have no locks
            return not isinstance(error, BlockingIOError)
    return os.fstat(file.fileno()).st_nlink > 0


@contextmanager
def _warning(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        cause = error.strerror if isinstance(error, OSError) else "its folder is not writable"
        warnings.warn(f"could not write {path}: {cause}", stacklevel=1)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _fingerprint(problem: Problem) -> str:
    kind = problem.hypotheses
    points = hashlib.sha256(problem.X.astype("<f8").tobytes()).hexdigest()
    rows = problem.y.tolist(), problem.weights.tolist()
    return digest([points, *rows, problem.features, kind.name, kind.to_json()])


def _read(path: FilePath) -> dict[str, Any]:
    with open(path, "rb") as file:
        content = file.read(_LARGEST)
    try:
        data = json.loads(content)
        if data["format"] > FORMAT:
            raise InputError(f"{path} has format {data['format']}, not {FORMAT}; upgrade ermsolve")
        if digest(data["checkpoint"]) == data["checksum"]:
            return dict(data["checkpoint"])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise InputError(f"{path} is not a checkpoint, or is damaged; name another file")
