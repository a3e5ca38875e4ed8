"""The `cones` solver: exact branch and bound, for few features and any number of rows."""

import os
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.linear.presolve import System, independent, presolve
from ermsolve.problem import Problem
from ermsolve.proofs.conflict import Conflict
from ermsolve.result import Claim
from ermsolve.runtime.cluster import Cluster, connected, load_dask
from ermsolve.runtime.run import Run
from ermsolve.search import cones, local
from ermsolve.search.cones import remote
from ermsolve.search.cones.journal import Journal
from ermsolve.search.cones.roots import Roots
from ermsolve.search.convex.separate import separate
from ermsolve.search.incumbent import Incumbent
from ermsolve.search.local import restricted
from ermsolve.solvers.base import Solver, linear_only
from ermsolve.solvers.tidy import tidy_claim

if TYPE_CHECKING:
    from distributed import Client

_HONOURS = (
    "nonnegative",
    "nonpositive",
    "max_features",
    "max_false_positives",
    "max_false_negatives",
)
_EFFORT_PER_SECOND = 400  # of the local search, roughly
_HEURISTIC_SHARE = 0.25  # of the time, once a proof looks out of reach
_LONGEST_HEURISTIC = 120  # seconds


@dataclass(frozen=True)
class Cones(Solver):
    """Branch and bound over cones of weight vectors. Its bound is exact.

    Parameters
    ----------
    heuristic : bool
        False leaves out the LP and the local search, which otherwise give it a start.
    proof : path, optional
        Where to write a proof of the bound, for `verify`.
    checkpoint : path, optional
        Where to save the search as it goes. If the file exists, the search carries on from it.
    client : distributed.Client or str, optional
        A Dask cluster to search on, or the address of its scheduler.
    """

    heuristic: bool = True
    proof: str | os.PathLike[str] | None = None
    checkpoint: str | os.PathLike[str] | None = None
    client: "Cluster | None" = None

    def __post_init__(self) -> None:
        check_switch("heuristic", self.heuristic)
        for name in ("proof", "checkpoint"):
            path = getattr(self, name)
            if path == "" or not isinstance(path, str | os.PathLike | None):
                raise InputError(f"{name} must be a path, not {path!r}")

    def unsupported(self, problem: Problem) -> str | None:
        return linear_only(problem, honours=_HONOURS)

    def load(self, problem: Problem) -> None:
        if self.client is not None:
            load_dask()  # on the clock, it would use up a short time limit
        cones.load()
        if self.heuristic:
            local.load()

    def claim(self, problem: Problem, run: Run) -> Claim:
        attack = Attack(problem, run, self.heuristic)
        cluster = nullcontext() if self.client is None else connected(self.client)
        attack.journal = Journal(attack.incumbent, self.proof, self.checkpoint)
        with closing(attack.journal), cluster as client:
            attack.start()
            nodes = attack.branch(client)
            attack.journal.write_proof()
        return attack.claim(nodes=nodes)


class Attack:
    """The steps of an exact solve for halfspaces, which share one incumbent."""

    def __init__(self, problem: Problem, run: Run, heuristic: bool = True) -> None:
        self.problem, self.run, self.heuristic = problem, run, heuristic
        self.system, self.incumbent = presolve(problem), Incumbent(problem, run)
        self.incumbent.prove(self.system.certain)
        size = self.system.kind.max_features
        self.subset_size = size if size is not None and size < self.system.X.shape[1] else None
        self.restricted = self.system.kind.capped or self.subset_size is not None
        self.journal = Journal(self.incumbent)
        self._rounds = 0

    @property
    def done(self) -> bool:
        return self.incumbent.closed or self.run.over

    @cached_property
    def reduced(self) -> System:
        return independent(self.system)

    def start(self) -> None:
        """Decide whether the rows are separable, and if not find a good hypothesis."""
        system, resumed = self.system, self.journal.resumed
        if not self.heuristic or self.done or (resumed and self.incumbent.bound > system.certain):
            return
        # An LP that the last run had no time for must not take all of this one.
        run = self.run.part(self.run.remaining / 2) if resumed else self.run
        rows = np.flatnonzero(system.weights)
        verdict = separate(system, run, None if len(rows) == len(system.A) else rows)
        if isinstance(verdict, Conflict):
            self.incumbent.prove(system.certain + int(system.weights[rows].min()))
            self.journal.note(verdict)
        elif verdict is not None:
            self.incumbent.offer(system.hypothesis(verdict))
        self.improve(1 / _EFFORT_PER_SECOND)

    def improve(self, seconds: float) -> None:
        """Search locally, with about this many seconds' work on one core."""
        if not self.heuristic or self.done:
            return
        self._rounds += 1
        run = replace(self.run.part(self.run.remaining / 2), seed=self.run.seed + self._rounds)
        if self.restricted:
            restricted.search(self.incumbent, run, seconds * _EFFORT_PER_SECOND)
        else:
            local.search(self.reduced, self.incumbent, run, seconds * _EFFORT_PER_SECOND)

    @property
    def _long_turn(self) -> float:
        seconds = min(self.run.time_limit * _HEURISTIC_SHARE, _LONGEST_HEURISTIC)
        return seconds * self.run.threads * self.heuristic

    def improve_at_length(self) -> None:
        self.improve(self._long_turn)

    def branch(self, client: "Client | None" = None) -> int:
        """Search the cones and count them. The harder it gets, the more the heuristic tries."""
        if self.done and not self.journal.checkpoint:
            return 0
        run, whole = self.run, None if self.done or self.subset_size is not None else self.reduced
        search = cones.Search(Roots(self.problem, run.seed, whole), self.journal)
        size = max(1, self.system.A.size / 50_000)  # a large set needs longer to show anything
        for seconds in () if self.journal.resumed else (0.03, 0.3):
            search.attempt(run, seconds * size)
            self.improve(seconds / 3)
        if client and not self.done:  # what was over in a moment is not worth sending
            search.serve = remote.Workers(client, self.problem, run.seed).serve
        # A search that began under a short limit gets a longer turn when there is time for one.
        polished = self._long_turn <= 2 * search.polished
        if polished or not search.climb(run, min(run.time_limit / 20, 3)):
            if not (polished or run.over):
                search.save()
                self.improve_at_length()
                search.polished = self._long_turn
            search.climb(run)
        search.attempt(run)
        search.save()
        return search.counts["nodes"]

    def claim(self, **details: object) -> Claim:
        return tidy_claim(self.incumbent, self.system, **details)
