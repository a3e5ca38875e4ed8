"""One driver for every branch and bound. A search gives it a `Tree`.

with Driver(incumbent, checkpoint=path) as driver:
    search = driver.search(tree)
    search.attempt(run, 0.3)  # the whole proof, briefly
    search.prove(run)  # rising targets, and then the whole proof
return incumbent.claim(**driver.details)
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from ermsolve.basics.atomic import FilePath, check_writable
from ermsolve.basics.errors import InputError
from ermsolve.engine.driver.checkpoint import Checkpoint
from ermsolve.engine.driver.proof_log import ProofLog
from ermsolve.engine.driver.targets import Search
from ermsolve.engine.driver.tree import WORK_PER_SECOND, Tree
from ermsolve.engine.driver.workers import Workers
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.cluster import Cluster, connected

INTERVAL = 10.0  # seconds between checkpoints


class Driver:
    """The searches of one run, with their checkpoint, their proof and their cluster.

    A write that fails, as on a full disk, draws a warning: an error would cost the result too.
    """

    LOCAL_WORK = WORK_PER_SECOND / 2

    def __init__(
        self,
        incumbent: Incumbent,
        *,
        proof: FilePath | None = None,
        checkpoint: FilePath | None = None,
        client: "Cluster | None" = None,
    ) -> None:
        self.incumbent = incumbent
        self.notes: dict[str, Any] = {}  # JSON values that the solver wants kept in the checkpoint
        self._searches: dict[str, Search] = {}
        self._unwritten: set[str] = set()
        for path in filter(None, (proof, checkpoint)):
            check_writable(path)
        self.checkpoint = Checkpoint(checkpoint, incumbent.problem) if checkpoint else None
        with ExitStack() as stack:
            if self.checkpoint and proof and Path(proof).resolve() in self.checkpoint.files:
                raise InputError(f"the checkpoint needs the name {proof}; choose another")
            saved = self.checkpoint and self._resume(stack.enter_context(self.checkpoint), proof)
            self.resumed, self._saved = bool(saved), saved["searches"] if saved else {}
            self.proof = None
            if proof:
                spool = self.checkpoint.spool if self.checkpoint else None
                log = ProofLog(proof, spool, saved["proof"] if saved else None)
                self.proof = stack.enter_context(closing(log))
            self.workers = (
                None if client is None else Workers(stack.enter_context(connected(client)))
            )
            self._held = stack.pop_all()
        self._last_save = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._held:
            if not failure:
                self.save()
                if self.proof:
                    with self._writing(self.proof.path):
                        self.proof.write()

    @property
    def details(self) -> dict[str, Any]:
        """For the claim."""
        nodes = sum(search.counts["nodes"] for search in self._searches.values())
        return ({"nodes": nodes} if nodes else {}) | (
            {"unwritten": sorted(self._unwritten)} if self._unwritten else {}
        )

    def search(self, tree: Tree[Any]) -> Search:
        """The search of the tree with this name. It goes on from where it was left."""
        if tree.name not in self._searches:
            self._searches[tree.name] = Search(tree, self, self._saved.get(tree.name))
        return self._searches[tree.name]

    def due(self) -> bool:
        return bool(self.checkpoint) and time.monotonic() > self._last_save + INTERVAL

    def save(self) -> None:
        """Write a checkpoint, if one is kept. No search may be running."""
        if not self.checkpoint:
            return
        best = self.incumbent.hypothesis
        searches = self._saved | {name: search.saved() for name, search in self._searches.items()}
        state = {"best": best and best.to_json(), "bound": self.incumbent.bound}
        with self._writing(self.checkpoint.path):
            proof = self.proof and self.proof.saved()
            self.checkpoint.write(
                state | {"proof": proof, "searches": searches, "notes": self.notes}
            )
        self._last_save = time.monotonic()

    def _resume(self, checkpoint: Checkpoint, proof: FilePath | None) -> dict[str, Any] | None:
        if not (saved := checkpoint.read()):
            return None
        if bool(saved["proof"]) != bool(proof):
            made, advice = ("with", "add") if saved["proof"] else ("without", "drop")
            raise checkpoint.refusal(f"was made {made} a proof", f"{advice} --proof")
        if saved["best"]:
            self.incumbent.offer(self.incumbent.problem.hypotheses.member.from_json(saved["best"]))
        self.incumbent.prove(saved["bound"])
        self.notes = saved["notes"]
        return saved

    @contextmanager
    def _writing(self, path: FilePath) -> Iterator[None]:
        try:
            yield
            self._unwritten.discard(str(path))
        except (OSError, InputError) as error:
            if str(path) not in self._unwritten:
                cause = error.strerror if isinstance(error, OSError) else error
                warnings.warn(f"could not write {path}: {cause}", stacklevel=1)
            self._unwritten.add(str(path))
