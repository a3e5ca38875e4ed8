"""The file from which a search carries on. docs/proofs.md describes it."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec

from ermsolve.basics import exact
from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.core.fingerprints import digest, for_checkpoints
from ermsolve.core.problem import Problem

FORMAT = 2
_LARGEST = 2**28  # bytes


class _File(msgspec.Struct):
    format: int
    checksum: str
    checkpoint: dict[str, Any]


class _State(msgspec.Struct):
    """What both formats have. The searches read their own parts."""

    data: str
    bound: int
    best: dict[str, Any] | list[str] | None
    proof: dict[str, Any] | list[Any] | None


class Checkpoint:
    """Holding it keeps other searches out, which would mix their pieces with ours."""

    def __init__(self, path: FilePath, problem: Problem) -> None:
        from filelock import FileLock

        self.path, self._problem, self._data = path, problem, for_checkpoints(problem)
        real = os.path.realpath(path)
        self.spool, lock = Path(f"{real}.pieces"), Path(f"{real}.lock")
        self.files = Path(real), self.spool, lock
        self._lock = FileLock(lock, blocking=False)

    def __enter__(self) -> "Checkpoint":
        try:
            self._lock.acquire()
        except TimeoutError:
            raise self.refusal("is in use by another search", "let that end") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def refusal(self, fault: str, advice: str = "delete it to start afresh") -> InputError:
        return InputError(f"the checkpoint {self.path} {fault}; {advice}, or name another")

    def write(self, state: dict[str, Any]) -> None:
        state = state | {"data": self._data}
        text = json.dumps({"format": FORMAT, "checksum": digest(state), "checkpoint": state})
        with replacing(self.path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def read(self) -> dict[str, Any] | None:
        if not os.path.exists(self.path):
            return None
        with open(self.path, "rb") as file:
            content = file.read(_LARGEST)
        try:
            version, checksum, state = msgspec.structs.astuple(
                msgspec.convert(json.loads(content), _File)
            )
            if version <= FORMAT:
                msgspec.convert(state, _State)
        except (ValueError, RecursionError, msgspec.ValidationError):
            version, checksum, state = FORMAT, None, {}
        if version > FORMAT:
            raise self.refusal(f"has format {version}, not {FORMAT}", "upgrade ermsolve")
        if digest(state) != checksum:
            raise InputError(f"{self.path} is not a checkpoint, or is damaged; name another file")
        if state["data"] != self._data:
            former = self._problem.over(self._problem.hypotheses.former())
            if state["data"] != for_checkpoints(former):
                raise self.refusal("is for other data, weights or restrictions")
            # Its best hypothesis is still a member, but its search left members out.
            return state | {"bound": 0, "searches": {}, "notes": {}}
        return _from_format_1(state, self._problem) if version == 1 else state


def _from_format_1(state: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """It held one search, of cones, and no checksum of the spool."""

    def each_pass(old: dict[str, Any]) -> dict[str, Any]:
        pieces = {key: old[key] for key in ("spaces", "open", "taken")}
        return {"pieces": pieces} | {key: old[key] for key in ("target", "counts", "spans")}

    best, old, proof = None, state["search"], state["proof"]
    if state["best"]:
        *w, b = (exact.rational(int(text, 16)) for text in state["best"])
        best = problem.hypotheses.build(w, b).to_json()  # type: ignore[attr-defined]
    search = {key: old[key] for key in ("ceiling", "spent")} | {
        "whole": each_pass(old["whole"]),
        "partial": old["rung"] and each_pass(old["rung"]),
        "proven": old["rungs"],
    }
    return {
        "best": best,
        "bound": state["bound"],
        "proof": proof
        and dict(zip(("conflict", "proven", "size", "crc"), [*proof, None], strict=True)),
        "searches": {"cones": search},
        "notes": {"local": old["polished"]},
    }
