"""For `ambiguity`: the search for rivals, and the choice of those that are shown."""

import copy
from collections.abc import Callable
from pkgutil import resolve_name

import numpy as np

from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.engine.rivals.rivals import Rivals
from ermsolve.engine.rivals.search import RivalSearch
from ermsolve.runtime.run import Run

_OVERTIME = 0.5  # seconds for the walk, or for tidying rivals, even after the limit


def find_rivals(
    problem: Problem,
    result: Result,
    limit: int,
    run: Run,
    watch: Callable[[Callable[[], str]], None],
) -> Rivals:
    """The rivals of a result's rule. `watch` gets a function that tells how far the search is."""
    assert result.hypothesis
    kind = problem.hypotheses
    rivals = Rivals(problem, result.hypothesis, min(limit, kind.loss.highest_cost(problem)))
    watch(lambda: run.status() and _status(rivals, run))
    own = kind.rival_search(problem)
    search = (resolve_name(own) if own else RivalSearch)(rivals, run)
    if not (result.optimal and result.evidence == "exact") or run.over:
        search.walk_from_known(run.overtime(_OVERTIME))
    elif search.prepare(result.details.get("method"), run):
        search.decide_rows(run)
        search.find_farthest(run)
    return rivals


def _status(rivals: Rivals, run: Run) -> str:
    rows = f"{rivals.flipped.sum():,} ambiguous, {rivals.open.sum():,} undecided"
    return f"{rows}, distance {rivals.distance:,}, {run.seconds:.0f} s (Ctrl-C stops here)"


def shown(rivals: Rivals, run: Run) -> tuple[dict[int, Hypothesis], Hypothesis | None]:
    """A rival for each flipped row, from few in all, and the farthest one; all tidied."""
    problem, run = rivals.problem, run.overtime(_OVERTIME)
    farthest = _tidied(problem, rivals.farthest, run) if rivals.distance else None
    examples: dict[int, Hypothesis] = {}
    left = rivals.flipped.copy()
    for rival, flipped in sorted(rivals.found, key=lambda pair: -pair[1].sum()):
        if rows := np.flatnonzero(flipped & left).tolist():
            known = farthest if rival is rivals.farthest else None
            examples |= dict.fromkeys(rows, known or _tidied(problem, rival, run))
            left &= ~flipped
    return dict(sorted(examples.items())), farthest


def _tidied(problem: Problem, rival: Hypothesis, run: Run) -> Hypothesis:
    """With names, and with short numbers if those put every row on the same side."""
    if not run.over and (sides := rival.sides(problem.X)).any():
        own = copy.copy(problem)
        own.hypotheses, own.group_rows = problem.hypotheses.uncapped(), []
        own.y, own.weights = np.where(sides, sides, problem.y), np.abs(sides).astype(np.int64)
        short = own.hypotheses.tidied(own, rival, run)
        same = short is not rival and (short.sides(problem.X) == sides).all()
        if same and not problem.violation(short):
            rival = short
    return problem.named(rival)
