"""The options of every solver that runs on the driver."""

import os
from dataclasses import dataclass
from typing import TypeAlias

from ermsolve.basics.arguments import check_switch, check_whole
from ermsolve.basics.errors import InputError
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.cluster import Cluster, load_dask

OptionalPath: TypeAlias = str | os.PathLike[str] | None
MAX_ALTERNATIVES = 1000


@dataclass(frozen=True, kw_only=True)
class Branching(Solver):
    """A branch and bound.

    Parameters
    ----------
    checkpoint : path, optional
        Where to save the search as it goes. If the file exists, the search carries on from it.
    client : distributed.Client or str, optional
        A Dask cluster to search on, or the address of its scheduler.
    heuristic : bool
        False leaves out the steps that only give the search a start.
    """

    checkpoint: OptionalPath = None
    client: "Cluster | None" = None
    heuristic: bool = True

    def __post_init__(self) -> None:
        for name in ("heuristic", "each_size"):
            check_switch(name, getattr(self, name, False))
        if (count := getattr(self, "alternatives", None)) is not None:
            check_whole("alternatives", count, 1, MAX_ALTERNATIVES)
        for name in ("proof", "checkpoint"):
            path = getattr(self, name, None)
            if path == "" or not isinstance(path, str | os.PathLike | None):
                raise InputError(f"{name} must be a path, not {path!r}")

    def load(self, problem: Problem) -> None:
        if self.client is not None:
            load_dask()  # on the clock, it would use up a short time limit

    def driver(self, incumbent: Incumbent) -> Driver:
        proof = getattr(self, "proof", None)
        return Driver(incumbent, proof=proof, checkpoint=self.checkpoint, client=self.client)
