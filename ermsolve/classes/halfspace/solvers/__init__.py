"""One module for each solver of halfspaces: its options, and which searches it runs."""

from collections.abc import Collection

from ermsolve.classes.halfspace.rule import LinearClass
from ermsolve.core.problem import Problem


def linear_only(problem: Problem, honours: Collection[str] = ()) -> str | None:
    """The usual reason of a halfspace solver that honours only some restrictions."""
    kind = problem.hypotheses
    if not isinstance(kind, LinearClass):
        return f"it finds halfspaces, and the class is {kind.name}"
    if others := [name for name in kind.restrictions() if name not in honours]:
        return f"it cannot honour {' or '.join(others)}"
    return None
