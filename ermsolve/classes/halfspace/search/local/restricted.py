"""Local search under `max_features` and caps, which the annealing itself cannot enforce."""

from functools import partial

import numpy as np

from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.linear.system import feature_choice, lifted_width
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.descent import rethresholded
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run, in_time

_REWEIGHTINGS = (2, 2, 4, 4, 1)  # after each try, the rows of a broken cap cost so many times more


def search(incumbent: Incumbent, run: Run, effort: float) -> None:
    """Offer good members of a restricted class. Forward selection of features, then swaps."""
    d, (given, size) = lifted_width(incumbent.problem), feature_choice(incumbent.problem)
    if size == d:
        _fit(incumbent, run, list(range(d)), effort)
        return
    used = incumbent.hypothesis.used() if incumbent.hypothesis else []
    chosen = [j for j in used if j not in given]
    size -= len(given)
    for turn in range(len(chosen), size * (1 if effort <= 1 else 3)):
        kept, costs = chosen[turn >= size :], {}
        for j in set(range(d)) - {*given, *kept}:
            if run.over or incumbent.closed:
                return
            costs[j] = _fit(incumbent, run, sorted([*given, *kept, j]), 0.2)
        chosen = [*kept, min(costs, key=costs.__getitem__)]
    _fit(incumbent, run, sorted([*given, *chosen]), effort)


def _fit(incumbent: Incumbent, run: Run, columns: list[int], effort: float) -> int:
    """Search on these columns, and return the least cost that was found within the caps."""
    problem, kind = incumbent.problem, incumbent.kind
    reweighted, least = problem.over(kind.uncapped()), int(problem.weights.sum()) + 1
    for factor in _REWEIGHTINGS:
        if not (system := in_time(run, partial(presolve, reweighted, columns))):
            break
        local.search(independent(system, run), found := Incumbent(reweighted, Run()), run, effort)
        rule = found.hypothesis
        wrong = problem.wrong(rule) if problem.caps else False
        broken = [cap.rows for cap in problem.caps if (wrong & cap.rows).sum() > cap.most]
        incumbent.offer(
            rule := rethresholded(problem, rule) if problem.caps and kind.bias else rule
        )
        if not problem.violation(rule):
            least = min(least, problem.cost(rule))
        if not broken:
            break
        exact_type = object if problem.weights.sum() > 2**55 else np.int64
        reweighted.weights = reweighted.weights * np.where(np.any(broken, 0), factor, 1).astype(
            exact_type
        )
    return least
