"""HiGHS, through its own Python interface."""

import errno
import math
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import highspy
import numpy as np

from ermsolve.basics.errors import InputError
from ermsolve.programs.backends.base import Report, Settings, Solution, Status
from ermsolve.programs.program import Program

ENGINE = "HiGHS"

_STATUSES: dict[str, Status] = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kTimeLimit": "stopped",
}
# CBC takes HiGHS's short headings for variables, and then solves the relaxation.
_HEADINGS = {"bin\n": "binary\n", "gen\n": "general\n", "semi\n": ""}
_POLL = 0.1  # seconds between reads of the file


def options(settings: Settings) -> dict[str, Any]:
    """The options of HiGHS, for every library that drives it."""
    highspy.Highs.resetGlobalScheduler(True)  # or another number of threads than last time fails
    return {
        "time_limit": settings.remaining,
        "mip_rel_gap": 0.0,
        "threads": settings.threads,
        "random_seed": settings.seed,
    }


def solve(program: Program, settings: Settings, report: Report) -> Solution:
    highs = translate(program)
    for name, value in options(settings).items():
        _checked(highs.setOptionValue(name, value))
    if start := settings.start:
        _checked(highs.setSolution(len(start), np.array([*start]), np.array([*start.values()])))
    bound = -math.inf

    def on_solution(event: Any) -> None:
        report(Solution("stopped", np.array(event.data_out.mip_solution)))

    def on_pause(event: Any) -> None:
        nonlocal bound
        if bound < event.data_out.mip_dual_bound < math.inf:
            bound = event.data_out.mip_dual_bound
            report(Solution("stopped", bound=bound, nodes=event.data_out.mip_node_count))

    highs.cbMipImprovingSolution.subscribe(on_solution)
    highs.cbMipInterrupt.subscribe(on_pause)
    highs.run()
    x = np.array(highs.getSolution().col_value)
    return conclude(program, highs.getModelStatus().name, highs.getInfo(), x)


def conclude(program: Program, word: str, info: Any, x: Any) -> Solution:
    """Read the status and the HighsInfo of a run, whichever library drove it."""
    status = _STATUSES.get(word, "failed")
    if status in ("infeasible", "failed"):
        return Solution(status, message=word)
    found = info.primal_solution_status == highspy.kSolutionStatusFeasible
    if program.integer.any():
        return Solution(
            status, x if found else None, info.mip_dual_bound, nodes=info.mip_node_count
        )
    bound = info.objective_function_value if status == "optimal" else -math.inf
    return Solution(status, x if found else None, bound)


def translate(program: Program) -> highspy.Highs:
    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = program.matrix.shape
    lp.col_cost_, lp.col_lower_, lp.col_upper_ = program.cost, program.lower, program.upper
    lp.row_lower_, lp.row_upper_ = program.row_lower, program.row_upper
    lp.a_matrix_.format_ = highspy.MatrixFormat.kRowwise
    lp.a_matrix_.start_ = program.matrix.indptr
    lp.a_matrix_.index_ = program.matrix.indices
    lp.a_matrix_.value_ = program.matrix.data
    if program.integer.any():
        kinds = highspy.HighsVarType.kContinuous, highspy.HighsVarType.kInteger
        lp.integrality_ = [kinds[whole] for whole in program.integer.tolist()]
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    _checked(highs.passModel(lp))
    return highs


def _checked(status: highspy.HighsStatus) -> None:
    # Left unchecked, HiGHS would drop the rows that it refused and call the rest optimal.
    if status == highspy.HighsStatus.kError:
        raise InputError("HiGHS refuses the model; rescale any column of extreme size")


def write(program: Program, path: Path) -> None:
    """Write an MPS or LP file, by the suffix. Variable k of the block w is named w_k."""
    highs = translate(program)
    for name, block in program.blocks.items():
        for j in range(block.start, block.stop):
            highs.passColName(j, f"{name}_{j - block.start}")
    if highs.writeModel(str(path)) == highspy.HighsStatus.kError:
        raise OSError(errno.EIO, "HiGHS could not write it", str(path))
    if path.suffix == ".lp":
        lines = path.read_text(encoding="ascii").splitlines(keepends=True)
        path.write_text("".join(_HEADINGS.get(line, line) for line in lines), encoding="ascii")


@contextmanager
def reporting(settings: Settings, report: Report) -> Iterator[dict[str, Any]]:
    """Options that get HiGHS's improving points reported, under a library that does not do so.

    HiGHS appends each to a file. Passing them on keeps the best from being lost to Ctrl-C.
    """
    done = threading.Event()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "points")
        path.touch()
        thread = threading.Thread(target=_follow, args=(path, report, done))
        thread.start()
        try:
            saving = {"mip_improving_solution_save": True, "mip_improving_solution_file": str(path)}
            yield options(settings) | saving
        finally:
            done.set()
            thread.join()


def _follow(path: Path, report: Report, done: threading.Event) -> None:
    """A point is a line "# Columns n" and then n lines that each end in a value."""
    text = ""
    with path.open() as file:
        while not done.wait(_POLL):
            _, found, text = (text + file.read()).rpartition("# Columns ")
            count, *lines = text.split("\n")
            if found and lines and len(lines) > int(count):
                values = [float(line.split()[-1]) for line in lines[: int(count)]]
                report(Solution("stopped", np.array(values)))
            else:
                text = found + text
