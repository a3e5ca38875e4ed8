"""What a back end is given, and what it answers."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ermsolve.basics.exact import Floats

Status: TypeAlias = Literal["optimal", "infeasible", "stopped", "failed"]


@dataclass(frozen=True)
class Solution:
    """A back end's word, which holds only up to its tolerances and is sometimes plain wrong."""

    status: Status
    x: Floats | None = None
    bound: float = -math.inf  # on the objective
    engine: str = ""  # what really ran, such as "HiGHS through PuLP"
    message: str = ""  # why it failed
    nodes: int = 0  # of its branch and bound, if it tells


Report: TypeAlias = Callable[[Solution], None]


@dataclass(frozen=True)
class Settings:
    deadline: float  # by time.time(), which processes share
    threads: int
    seed: int
    start: Mapping[int, float] | None = None  # some variables of a good point, by position

    @property
    def remaining(self) -> float:
        """Finite and positive, as every library wants it."""
        return min(max(self.deadline - time.time(), 1e-3), 1e9)


def finite(bound: float) -> float | None:
    """A bound as PuLP and SCIP take it."""
    return float(bound) if math.isfinite(bound) else None
