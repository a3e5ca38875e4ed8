"""PuLP 3.3 and 4, which drive CBC if it is installed and HiGHS if not."""

import math
import re
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pulp

from ermsolve.basics.exact import Floats
from ermsolve.programs.backends import highs_
from ermsolve.programs.backends.base import Report, Settings, Solution, finite
from ermsolve.programs.program import Program

_OLD = pulp.__version__.startswith("3.")
_pulp: Any = pulp  # for what only one version has, which the types of the other reject
_CBC = pulp.COIN_CMD(path=_pulp.apis.coin_api.pulp_cbc_path if _OLD else None).available()
ENGINE = f"{'CBC' if _CBC else 'HiGHS'} through PuLP"

_PROGRESS = re.compile(r"^Cbc0010I .* best possible ([-+.e\d]+) \(([.\d]+) seconds\)", re.M)
_BROKEN = 2e-5  # above the tolerances and the rounding of solvers, and below a usual margin


class _Problem(pulp.LpProblem):
    """PuLP 4 returns how a solve ended and does not keep it, but `decode` needs it."""

    stats: Any = None

    def solve(self, *arguments: Any, **options: Any) -> Any:
        self.stats = super().solve(*arguments, **options)
        return self.stats


@dataclass(eq=False)  # not frozen, as += assigns to the field
class Model:
    """A `pulp.LpProblem`, and a list of variables for each block."""

    problem: pulp.LpProblem
    variables: dict[str, list[pulp.LpVariable]]

    @property
    def values(self) -> list[float | None]:
        return [variable.varValue for block in self.variables.values() for variable in block]

    @property
    def x(self) -> Floats | None:
        """The solution. PuLP leaves values in the variables even when it has found none."""
        if None in self.values:
            return None
        rows = self.problem.constraints()
        sizes = (sum(abs(a * (v.varValue or 0)) for v, a in row.items()) for row in rows)
        holds = all(row.valid(_BROKEN * (1 + size)) for row, size in zip(rows, sizes, strict=True))
        whole = (v.varValue or 0 for v in self.problem.variables() if v.cat == pulp.LpInteger)
        holds = holds and all(abs(value - round(value)) < _BROKEN for value in whole)
        return np.array(self.values) if holds else None


def translate(program: Program) -> Model:
    problem = (pulp.LpProblem if _OLD else _Problem)("ermsolve", pulp.LpMinimize)
    variables = {
        name: [
            problem.add_variable(
                f"{name}_{j - block.start}",
                finite(program.lower[j]),
                finite(program.upper[j]),
                "Integer" if program.integer[j] else "Continuous",
            )
            for j in range(block.start, block.stop)
        ]
        for name, block in program.blocks.items()
    }
    x = [variable for block in variables.values() for variable in block]
    # A variable that occurs nowhere would get no value, so an empty column costs 0 explicitly.
    problem.setObjective(_sum(x, list(enumerate(program.cost.tolist()))))
    sides = zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    for i, (lower, upper) in enumerate(sides):
        terms = program.row(i) or [(0, 0.0)]
        if lower == upper:
            problem += _sum(x, terms) == lower
        if -math.inf < lower != upper:
            problem += _sum(x, terms) >= lower
        if lower != upper < math.inf:
            problem += _sum(x, terms) <= upper
    return Model(problem, variables)


def _sum(x: list[pulp.LpVariable], terms: list[tuple[int, float]]) -> pulp.LpAffineExpression:
    pairs = [(x[j], coefficient) for j, coefficient in terms]
    return _pulp.LpAffineExpression(pairs) if _OLD else _pulp.LpAffineExpression.from_list(pairs)


def solve(program: Program, settings: Settings, report: Report) -> Solution:
    model = translate(program)
    if _CBC:
        return _solve_with_cbc(program, model, settings)
    with highs_.reporting(settings, report) as options:
        model.problem.solve(pulp.HiGHS(msg=False, **options))
    highs: Any = model.problem.solverModel
    x = np.array(model.values, np.float64)
    return highs_.conclude(program, highs.getModelStatus().name, highs.getInfo(), x)


def _solve_with_cbc(program: Program, model: Model, settings: Settings) -> Solution:
    # PuLP splits CBC's command at spaces, so its files must be named without their folder.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        log, seconds = Path("log"), settings.remaining
        cbc = pulp.COIN_CMD(
            path=_CBC,
            msg=False,
            logPath=str(log),
            timeLimit=seconds,
            gapRel=0,
            threads=settings.threads if settings.threads > 1 else None,
            options=[f"randomCbcSeed {settings.seed + 1}"],  # 0 would mean the time of day
        )
        cbc.tmpDir = ""
        problem: Any = model.problem
        outcome = problem.solve(cbc)
        bound = _logged_bound(log.read_text(errors="replace"), seconds)
    # PuLP 3 calls any solution "Optimal", and keeps the truth in sol_status.
    code = int(outcome if _OLD else outcome.status)
    if code in (-2, -3):
        return Solution("failed", message="CBC found it unbounded, or could not decide")
    # When time ends one of its LPs, CBC can report "optimal", "infeasible" or any bound.
    in_time = settings.remaining > 0.01
    if in_time and code == 1 and (not _OLD or problem.sol_status == 1):
        x = np.array(model.values, np.float64)
        return Solution("optimal", x, float(program.cost @ x))
    return Solution("infeasible") if in_time and code == -1 else Solution("stopped", model.x, bound)


def _logged_bound(log: str, time_limit: float) -> float:
    """The best that CBC printed well before its time was up, less the rounding of its digits."""
    bounds = (float(b) for b, at in _PROGRESS.findall(log) if float(at) < 0.9 * time_limit - 0.05)
    return max((bound - 1e-7 * abs(bound) for bound in bounds), default=-math.inf)
