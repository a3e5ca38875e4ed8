"""Which work a run can afford."""

from ermsolve.classes.halfspace.linear.system import System, lifted_width
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run, brief

_WIDE = 100  # features from which a few rows are no longer enough for the LP
_ENTRY = 4e-8  # seconds that the searches take to copy an entry into their own forms
_CUBE, _TREE = 4e-10, 3e-7  # seconds to set up a tree: for the cube of the columns, and each entry


def too_large(problem: Problem, run: Run) -> bool:
    """Whether the run should do without a dense system, and so without an exact search."""
    d = lifted_width(problem)
    return d > _WIDE and not brief(len(problem.y) * d * _ENTRY, run)


def fits_a_tree(system: System, run: Run) -> bool:
    """Whether a branch and bound can be set up in time. In few columns it always can."""
    m, n = system.A.shape
    return n <= _WIDE or brief(n**3 * _CUBE + m * n * _TREE, run)
