"""What every solver provides."""

from abc import ABC, abstractmethod

from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.runtime.run import Run


class Solver(ABC):
    """A method, as a frozen dataclass whose fields are its options.

    A subclass defines `claim`, and may define `name`, `unsupported` and `load`. Its problem
    has `X` and `y`, and a mistake in row i costs `weights[i] * unit`.

    Examples
    --------
    >>> import ermsolve
    >>> class FirstFeature(ermsolve.Solver):
    ...     def claim(self, problem, run):
    ...         return ermsolve.Claim(ermsolve.Halfspace([1, 0], -0.5))
    >>> ermsolve.solve(ermsolve.read("and"), FirstFeature()).mistakes
    1
    """

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def unsupported(self, problem: Problem) -> str | None:
        """Say why this solver cannot take the problem, if it cannot."""
        return None

    def load(self, problem: Problem) -> None:  # noqa: B027
        """Import libraries and compile kernels, before the clock starts."""

    def load_ahead(self, problem: Problem) -> None:
        """The part of `load` that `solve` calls. A solver may do the rest when it needs to."""
        self.load(problem)

    @abstractmethod
    def claim(self, problem: Problem, run: Run) -> Claim:
        """Search until done or until `run.over`, and return the best that was found."""
