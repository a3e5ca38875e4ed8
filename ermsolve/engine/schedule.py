"""The one schedule runner. A class gives it steps as data, and a method for each kind of step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.targets import Search
from ermsolve.runtime.run import Run

_LONG = 1  # seconds of work, before which a checkpoint is written


class Step(NamedTuple):
    """`work` is in seconds on one core, and for a search counts its earlier steps of that kind.

    With `targets`, the step proves rising bounds, and goes on to the whole proof if that comes
    within reach. `clock` is the most seconds that the step may last.
    """

    method: str
    work: float = math.inf
    targets: bool = False
    clock: float = math.inf

    def advance(self, search: Search, run: Run) -> None:
        (search.prove if self.targets else search.attempt)(run, self.work)


class Schedule(ABC):
    """Its steps share one incumbent, and end once the gap is closed or the run is over.

    A step calls the method of its name with itself and its part of the run.
    """

    heuristics: ClassVar[tuple[str, ...]] = ()  # the steps that `heuristic=False` leaves out

    def __init__(self, driver: Driver, run: Run, heuristic: bool = True) -> None:
        self.driver, self.run, self.heuristic = driver, run, heuristic
        self.incumbent, self.problem = driver.incumbent, driver.incumbent.problem
        self.taken: list[Step] = []
        self._decisive = "checkpoint" if driver.resumed else "presolve"
        self._earlier = dict(driver.notes)  # the longest step of each heuristic in earlier runs

    @abstractmethod
    def steps(self) -> Iterable[Step]:
        """A generator may decide each step in the light of those before."""

    def allows(self, step: Step) -> bool:
        return step.work > 0 and (self.heuristic or step.method not in self.heuristics)

    def follow(self) -> None:
        incumbent, steps = self.incumbent, filter(self.allows, self.steps())
        while not (incumbent.closed or self.run.over) and (step := next(steps, None)):
            before = incumbent.bound
            self.taken.append(step)
            if not self._repeats(step):
                self._take(step)
            if incumbent.bound > before or (incumbent.closed and not before):
                self._decisive = step.method

    @property
    def details(self) -> dict[str, Any]:
        """What ran, and what gave the bound."""
        methods = list(dict.fromkeys(step.method for step in self.taken))
        return {"method": self._decisive, "methods": methods}

    def _repeats(self, step: Step) -> bool:
        """A resumed run repeats no heuristic, unless it has much more time for it."""
        return step.method in self.heuristics and step.work <= 2 * self._earlier.get(step.method, 0)

    def _take(self, step: Step) -> None:
        notes, noted = self.driver.notes, step.method in self.heuristics
        if noted and step.work > _LONG and len(self.taken) > 1:
            self.driver.save()  # none is written during the step
        getattr(self, step.method)(step, self.run.part(step.clock))
        if noted and step.work < math.inf:
            notes[step.method] = max(step.work, notes.get(step.method, 0))
