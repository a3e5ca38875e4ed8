"""Check another solver's answer against the program that it claims to solve."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError, NoSolution
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, listed
from ermsolve.programs.answers import Answer
from ermsolve.programs.program import Program

_LOOSE = 2e-5  # above the tolerances of solvers and the rounding in their files, and below a margin
_SAME = "decode it with the data, the class and the options that the model was written with"


def checked_point(program: Program, answer: Answer) -> tuple[Floats, bool]:
    """The answer's point as a vector, and whether it is feasible."""
    if answer.point is None:
        raise NoSolution("the model has no solution: it is infeasible, or not solved yet")
    named = isinstance(answer.point, Mapping)
    x = _by_name(program, answer.point) if named else _by_place(program, answer.point)
    if (broken := _broken(program, x)) and named:
        raise InputError(f"the solution does not satisfy the program: it breaks {broken}; {_SAME}")
    if broken:  # a script may have loosened its model on purpose
        warnings.warn(
            f"the vector does not satisfy the program: it breaks {broken}. Solvers reorder the "
            'variables of a file, so pass the solution file, or values by name as in {"w_0": 1.5}',
            stacklevel=3,
        )
    return x, not broken


def warn_of_contradiction(
    marked: NDArray[np.bool_], wrong: NDArray[np.bool_], two_way: bool, answer: Answer
) -> None:
    """Warn if the rows with z = 1 are not those that the hypothesis gets wrong."""
    rows = np.flatnonzero(marked != wrong).tolist()
    # A search that was cut short leaves right rows marked, and that misleads nobody.
    if rows and (answer.stop == "finished" or (wrong & ~marked).any()):
        one_way = not two_way and (marked & ~wrong).any()
        advice = "pass two_way=True" if one_way else "raise the margin"
        where = f"{counted(len(rows), 'row')} ({listed(rows)})"
        warnings.warn(f"the recount contradicts z in {where}; {advice}", stacklevel=3)


def bound_on_loss(answer: Answer, loss: float, unit: float) -> float | None:
    """The solver's bound, unless the script gave it another objective than the loss."""
    if answer.bound is None or answer.objective is None:
        return None
    if not math.isclose(answer.objective, loss, rel_tol=_LOOSE, abs_tol=_LOOSE * unit):
        return None
    if answer.bound > loss + _LOOSE * (loss + unit):  # it was maximised
        return None
    return min(answer.bound, loss)


def _by_name(program: Program, values: Mapping[Any, Any]) -> Floats:
    """Names that are absent stand for zeros, and those of no block for a script's own variables."""
    x, known = np.zeros(len(program.cost)), False
    for name, value in values.items():
        stem, _, place = str(name).rpartition("_")
        if place.isdecimal() and (block := program.blocks.get(stem)):
            if (j := block.start + int(place)) >= block.stop:
                raise InputError(f"the program has no variable {name}; {_SAME}")
            try:
                x[j], known = value, True
            except (TypeError, ValueError):
                x[j] = np.nan
            if not np.isfinite(x[j]):
                raise InputError(f"the value of {name} must be a finite number, not {value!r}")
    if values and not known:
        needed = listed([f"{name}_0" for name in program.blocks])
        raise InputError(f"the solution lacks the program's variables, such as {needed}; {_SAME}")
    return x


def _by_place(program: Program, x: Any) -> Floats:
    size = len(program.cost)
    numeric = np.ndim(x) == 1 and np.asarray(x).dtype.kind in "biuf"
    if not (numeric and len(x) >= size and np.isfinite(x).all()):
        raise InputError(
            "decode takes a solved model, what SciPy returned, a solution file, "
            f"values by name, or a vector of {counted(size, 'number')}"
        )
    return np.asarray(x, np.float64)[:size]


def _broken(program: Program, x: Floats) -> str | None:
    """How many constraints the point breaks, in words."""
    rows, slack = program.matrix @ x, _LOOSE * (1 + abs(program.matrix) @ np.abs(x))
    room = _LOOSE * (1 + np.abs(x))
    broken = (
        (rows < program.row_lower - slack) | (rows > program.row_upper + slack),
        (x < program.lower - room) | (x > program.upper + room),
        program.integer & (np.abs(x - np.rint(x)) > _LOOSE),
    )
    count = sum(int(part.sum()) for part in broken)
    return counted(count, "constraint") if count else None
