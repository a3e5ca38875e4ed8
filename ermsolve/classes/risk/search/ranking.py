"""The best scores so far that differ in their questions, and what a new one has to beat."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

from ermsolve.classes.risk.search.fit import ALLOWANCE

TIE = 8 * ALLOWANCE  # values this close are equal; it is about a twentieth of the tolerance


class Score(NamedTuple):
    value: float
    chosen: Sequence[int]
    points: Sequence[int]

    @property
    def complexity(self) -> tuple[int, int]:
        return len(self.points), sum(map(abs, self.points))

    def beats(self, other: "Score") -> bool:
        if self.complexity < other.complexity:
            return self.value <= other.value + TIE
        return self.value < other.value - TIE / 2


class Limits(NamedTuple):
    """Wanted are values below `strict`, and below `tie` with less `complexity`."""

    strict: float
    tie: float = -math.inf
    complexity: tuple[int, int] = 0, 0

    def of_size(self, size: int) -> float:
        return self.tie if (size, size) < self.complexity else self.strict

    def fewest_points(self, size: int) -> int:
        """A score of this size is simpler if its points add up to less."""
        items, points = self.complexity
        return points if size == items else 2**30 * (size < items)


class Ranking:
    """Threads share it. `scores` has the best first, and is replaced whole."""

    def __init__(self, length: int) -> None:
        self.length, self._lock = length, threading.Lock()
        self.scores: list[Score] = []

    def limits(self, chosen: Sequence[int] | None = None) -> Limits:
        """For any set of questions, or for one that may be ranked already."""
        scores = self.scores
        rival = chosen and _entry(scores, chosen)
        if not rival and len(scores) < self.length:
            return Limits(math.inf)
        rival = rival or scores[-1]
        return Limits(rival.value - TIE, rival.value + TIE, rival.complexity)

    def add(self, score: Score) -> None:
        with self._lock:
            own = _entry(self.scores, score.chosen)
            if own and not score.beats(own):
                return
            others = [other for other in self.scores if other is not own]
            place = next((k for k, other in enumerate(others) if score.beats(other)), len(others))
            # It takes the value of those that it ties with, so that a series of ties cannot drift.
            value = min(rival.value for rival in (score, own, *others[place : place + 1]) if rival)
            others.insert(place, score._replace(value=value))
            self.scores = others[: self.length]


def _entry(scores: list[Score], chosen: Sequence[int]) -> Score | None:
    wanted = set(chosen)
    return next((score for score in scores if set(score.chosen) == wanted), None)
