"""From another solver's answer to a result."""

import math
import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted, listed
from ermsolve.core.result import SCRIPT_MODEL, Claim, Result, judge
from ermsolve.programs.answers import Answer, answer_of
from ermsolve.programs.program import Program
from ermsolve.runtime.run import Run

if TYPE_CHECKING:
    from ermsolve.programs.formulation import Formulation

_LOOSE = 2e-5  # above the tolerances of solvers and the rounding in their files, and below a margin
_SAME = "decode it with the data, the class and the options that the model was written with"


def decode(formulation: "Formulation", solved: Any) -> Result:
    problem, answer = formulation.problem, answer_of(solved)
    run = Run(started=time.monotonic() - answer.seconds)
    if answer.point is None:
        raise InputError("the model has no solution: it is infeasible, or not solved yet")
    # A file rounds its numbers, which the scaled variables survive and the views may not.
    named = isinstance(answer.point, Mapping)
    program = formulation.program if named else formulation.public
    x = _by_name(program, answer.point) if named else _by_place(program, answer.point)
    if (broken := _broken(program, x)) and named:
        raise InputError(f"the solution does not satisfy the program: it breaks {broken}; {_SAME}")
    if broken:  # a script may have loosened its model on purpose
        warnings.warn(
            f"the vector does not satisfy the program: it breaks {broken}. Solvers reorder the "
            'variables of a file, so pass the solution file, or values by name as in {"w_0": 1.5}',
            stacklevel=3,
        )
    values = program.values(x)
    if not (hypothesis := formulation.read(values)):
        raise InputError("the solution stands for no member of the class")
    if named and (terms := formulation.views.get("z")):
        values["z"] = np.sum([matrix @ values[block] for block, matrix in terms.items()], axis=0)
    details = {}
    if len(values.get("z", ())) == len(problem.y):
        said, wrong = values["z"] > 0.5, problem.wrong(hypothesis)
        details["contradicted"] = rows = np.flatnonzero(said != wrong).tolist()
        if rows and not broken:
            one_way = not formulation.two_way and (said & ~wrong).any()
            mend = "pass two_way=True" if one_way else "raise the margin"
            where = f"{counted(len(rows), 'row')} ({listed(rows)})"
            # A search that was cut short leaves right rows marked, and that misleads nobody.
            if answer.stop == "finished" or (wrong & ~said).any():
                warnings.warn(f"the recount contradicts z in {where}; {mend}", stacklevel=3)
    claim = Claim(hypothesis, stop=answer.stop, details=details)
    return judge(problem, _bounded(claim, formulation, answer, x), "script", run)


def _bounded(claim: Claim, formulation: "Formulation", answer: Answer, x: Floats) -> Claim:
    """With the solver's bound, unless the script gave it another objective than the loss."""
    loss = float(formulation.public.cost[: len(x)] @ x)
    if answer.bound is None or answer.objective is None:
        return claim
    if not math.isclose(answer.objective, loss, rel_tol=_LOOSE, abs_tol=_LOOSE * formulation.unit):
        return claim
    if answer.bound > loss + _LOOSE * (loss + formulation.unit):  # it was maximised
        return claim
    bound = formulation.loss_bound(min(answer.bound, loss) / formulation.unit)
    return replace(claim, model_bound=bound, model=SCRIPT_MODEL)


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
