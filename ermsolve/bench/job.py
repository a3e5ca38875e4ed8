"""One run of one solver on one instance, and what identifies it."""

import marshal
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from ermsolve.bench.records import Record, digest
from ermsolve.core.fingerprints import for_records, options
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver


@dataclass(frozen=True)
class Job:
    instance: str
    problem: Problem
    solver: Solver
    time_limit: float | None
    seed: int = 0
    threads: int = 1
    memory_limit: float | None = None  # in MB
    label: str | None = None  # in place of the solver's name
    tags: Mapping[str, Any] = field(default_factory=dict)  # a study's own keys

    def describe(self) -> Record:
        """The keys of its record that are known before it runs."""
        m, d = self.problem.X.shape
        return {
            "instance": self.instance,
            "solver": self.label or self.solver.name,
            "options": options(self.solver),
            "solver_hash": _solver_hash(self.solver),
            "rows": m,
            "columns": d,
            "data_hash": for_records(self.problem),
            "seed": self.seed,
            "threads": self.threads,
            "time_limit": self.time_limit,
            "memory_limit": self.memory_limit,
            **self.tags,
        }


def _solver_hash(solver: Solver) -> str:
    """Of the methods and constants of its class. A notebook has no source file to read."""
    members = [item for kind in type(solver).__mro__ for item in vars(kind).items()]
    codes = [
        _without_location(value.__code__) for _, value in members if hasattr(value, "__code__")
    ]
    constants = [(n, v) for n, v in members if isinstance(v, int | float | str) and n[:2] != "__"]
    # Version 2 is the last whose output does not depend on reference counts.
    return digest([marshal.dumps(codes, 2), constants])


def _without_location(value: Any) -> Any:
    """Code without its file and line, which change whenever a notebook is restarted."""
    if not isinstance(value, CodeType):
        return repr(value) if isinstance(value, slice) else value  # marshal 2 has no slices
    inner = tuple(map(_without_location, value.co_consts))
    return value.replace(co_filename="", co_firstlineno=1, co_consts=inner)
