"""The interface between a branch and bound and the driver.

A *piece* is an open subproblem: a part of the class that is still to be searched. *Work* is a
deterministic measure of effort. A *pass* searches a whole tree against one cutoff.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from ermsolve.core.problem import Problem
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

Piece = TypeVar("Piece")

WORK_PER_SECOND = (
    4e8  # roughly, on one core. Schedules use work, not the clock, so that they repeat
)


class Turn(Protocol):
    """What a tree may use while it works on a piece. Other threads work on others meanwhile."""

    incumbent: Incumbent  # takes every hypothesis that looks better
    run: Run  # for steps so long that they must watch the clock themselves
    counts: Counter[str]  # all that `count` was told in this pass
    log: Callable[[bytes], None] | None  # takes the pieces of the proof, if one is kept

    @property
    def cutoff(self) -> int:
        """What costs this much or more may be pruned. It only falls."""

    @property
    def over(self) -> bool:
        """Whether to return what is left of the piece now."""

    @property
    def waiting(self) -> int:
        """The number of open pieces that no thread has."""

    @property
    def wanted(self) -> bool:
        """Whether a thread is idle, and would take a part of the piece."""

    def give(self, piece: Any) -> None:
        """Hand over a part of the piece."""

    def count(self, **amounts: int) -> None:
        """Add to the counts: `work`, which paces the search, `nodes` and any others.

        A tree may count as `repeated` the nodes that a pass for the incumbent's bound has too.
        """

    def settle_for(self, cost: int) -> None:
        """Prove no more than this, because a part that costs this much is being left out."""


class Tree(ABC, Generic[Piece]):
    """A class of hypotheses, cut into pieces. Threads share a tree, and a cluster gets a pickle."""

    name: ClassVar[str]
    # Whether `bound` rises as pieces are split. If not, rising targets give the bound at a limit.
    best_first: ClassVar[bool] = False
    proof_format: ClassVar[int] = 1  # of the pieces that it logs, if any

    problem: Problem

    @abstractmethod
    def root(self) -> Piece:
        """The piece that holds the whole class."""

    @abstractmethod
    def work(self, piece: Piece, turn: Turn) -> list[Piece]:
        """Work on a piece for at least one slice, and at most until `turn.over`.

        Every member of the piece that costs less than `turn.cutoff` must end up in a piece that
        is returned or given away. Among equal bounds, the last piece is taken up first.
        """

    def bound(self, piece: Piece) -> int:
        """No member of the piece costs less. Working on the piece must not change it."""
        return 0

    def unfolded(self, piece: Piece) -> list[Piece]:
        """Pieces that `to_json` takes, for one that holds a kernel's paused state."""
        return [piece]

    @abstractmethod
    def to_json(self, pieces: list[Piece]) -> Any:
        """For a checkpoint or another machine."""

    @abstractmethod
    def from_json(self, data: Any) -> list[Piece]:
        """The inverse of `to_json`, which may have run under another seed."""
