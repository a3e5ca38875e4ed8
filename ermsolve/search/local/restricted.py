"""Local search under the restrictions that it does not know: few features, and caps."""

import copy
from dataclasses import replace

import numpy as np

from ermsolve.basics import exact
from ermsolve.hypotheses.halfspace import Halfspace, Halfspaces
from ermsolve.linear.presolve import independent, presolve
from ermsolve.problem import Problem
from ermsolve.runtime.run import Run
from ermsolve.search import local
from ermsolve.search.incumbent import Incumbent

_TILTS = (1, 2, 4, 16, 64)  # extra cost of a capped mistake, tried until the cap is met


def search(incumbent: Incumbent, run: Run, effort: float) -> None:
    """Offer good members of a restricted class. Features are added greedily, then swapped."""
    d, size = incumbent.X.shape[1], incumbent.kind.max_features
    if size is None or size >= d:
        _fit(incumbent, run, list(range(d)), effort)
        return
    chosen: list[int] = []
    for turn in range(size * (1 if effort <= 1 else 3)):
        kept, costs = chosen[turn >= size :], {}
        for j in set(range(d)) - set(kept):
            if run.over or incumbent.closed:
                return
            costs[j] = _fit(incumbent, run, sorted([*kept, j]), 0.2)
        chosen = [*kept, min(costs, key=costs.__getitem__)]
    _fit(incumbent, run, sorted(chosen), effort)


def _fit(incumbent: Incumbent, run: Run, columns: list[int], effort: float) -> int:
    """Search on these columns, and return the least cost that was found within the caps."""
    problem, kind = incumbent.problem, incumbent.kind
    assert isinstance(kind, Halfspaces)
    free = problem.over(replace(kind, max_false_positives=None, max_false_negatives=None))
    capped_side = -1 if kind.max_false_positives is not None else 1
    least = int(problem.weights.sum()) + 1
    for tilt in _TILTS if kind.capped else (1,):
        tilted = copy.copy(free)
        tilted.weights = problem.weights * np.where(problem.y == capped_side, tilt, 1).astype(
            object if problem.weights.sum() > 2**55 else np.int64
        )
        found = Incumbent(tilted, Run())
        local.search(independent(presolve(tilted, columns)), found, run, effort)
        assert found.hypothesis is not None
        hypothesis = _slid(problem, kind, found.hypothesis)
        incumbent.offer(hypothesis)
        if not problem.violation(hypothesis):
            least = min(least, problem.cost(hypothesis))
        if run.over or not problem.violation(found.hypothesis):
            break
    return least


def _slid(problem: Problem, kind: Halfspaces, hypothesis: Halfspace) -> Halfspace:
    """The same weights with the bias that costs least within the caps, as far as floats tell."""
    if not (kind.capped and kind.bias):
        return hypothesis
    size = max(map(abs, hypothesis.weights)) or 1
    with np.errstate(all="ignore"):
        scores = problem.X @ np.array([float(w / size) for w in hypothesis.weights])
        order = np.argsort(scores)
        scores, positive = scores[order], problem.y[order] > 0
        cuts = scores[:-1] / 2 + scores[1:] / 2
        fit = (scores[:-1] < scores[1:]) & np.isfinite(cuts)
    costs = np.cumsum(problem.weights[order] * problem.y[order])[:-1]
    if kind.max_false_negatives is not None:
        fit &= np.cumsum(positive)[:-1] <= kind.max_false_negatives
    if kind.max_false_positives is not None:
        fit &= (~positive).sum() - np.cumsum(~positive)[:-1] <= kind.max_false_positives
    if not fit.any():
        return hypothesis
    return Halfspace(hypothesis.weights, -exact.rational(cuts[fit][costs[fit].argmin()]) * size)
