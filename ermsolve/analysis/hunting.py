"""For `ambiguity`: the searches for rivals that suit a class, and the rivals that are shown."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ermsolve.analysis.rivals.challenge import Challenge
from ermsolve.analysis.rivals.hunt import Hunt, forcing
from ermsolve.analysis.rivals.rivals import Rivals
from ermsolve.analysis.rivals.shared import Plant
from ermsolve.analysis.rivals.tolls import ChallengeCones
from ermsolve.analysis.rivals.trees import card_trees, on_boundaries
from ermsolve.analysis.rivals.walk import Walk
from ermsolve.classes.card.search.task import is_card
from ermsolve.classes.halfspace.linear.limits import too_large
from ermsolve.classes.halfspace.linear.system import lifted_width, linear_class
from ermsolve.classes.halfspace.rule import Halfspace, LinearClass
from ermsolve.classes.halfspace.schedule import CONES_QUICK
from ermsolve.classes.halfspace.search.cones import tree as cones
from ermsolve.classes.halfspace.search.cover import tree as cover
from ermsolve.classes.halfspace.search.integers.tree import IntegerTree
from ermsolve.classes.halfspace.tidy import tidy
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.engine.auto import Auto
from ermsolve.engine.loading import load_together
from ermsolve.runtime.run import Progress, Run

_OVERTIME = 0.5  # seconds for the walk, or for tidying rivals, even after the limit


def hunted(
    problem: Problem,
    result: Result,
    limit: int,
    run: Run,
    watch: Callable[[Callable[[], str]], None],
) -> Rivals:
    """The rivals of a result's rule. `watch` gets a function that tells how far the search is."""
    assert result.hypothesis
    everything = int(problem.weights.sum()) + problem.item_weight * getattr(
        problem.hypotheses, "items", 0
    )
    rivals = Rivals(problem, result.hypothesis, min(limit, everything))
    watch(lambda: run.status() and _status(rivals, run))
    kind = problem.hypotheses
    real = isinstance(kind, LinearClass) and kind.integer_weights is None
    walk = Walk(rivals, run.seed) if real and not too_large(problem, run) else None
    if not (result.optimal and result.evidence == "exact") or run.over:
        Hunt(rivals, None, None, walk).wander(run.overtime(_OVERTIME))
        return rivals
    hunt, plain = _hunt(rivals, result.details.get("method"), walk, run)
    if on_boundaries(rivals, plain, run):
        hunt.settle_rows(run)
        hunt.find_farthest(run)
    return rivals


def _hunt(rivals: Rivals, method: object, walk: Walk | None, run: Run) -> tuple[Hunt, Plant]:
    """Also the tree for a problem without probes. `method` is what proved the optimum."""
    problem, kind = rivals.problem, rivals.problem.hypotheses
    if is_card(problem):
        plant = card_trees(problem)
        return Hunt(rivals, plant, None, None), plant
    if not isinstance(kind, LinearClass):
        return Hunt(rivals, None, _solved, None), _integers
    if kind.integer_weights is not None:
        if not IntegerTree(problem).searchable:
            return Hunt(rivals, None, _solved, None), _integers
        return Hunt(rivals, _integers, forcing(_integers), None), _integers
    restricted = problem.caps or kind.max_features is not None
    if restricted or method == "cones" or lifted_width(problem) + kind.bias <= CONES_QUICK:
        load_together(run, cones.load)
        force = _solved if method == "cover" else forcing(ChallengeCones)
        return Hunt(rivals, ChallengeCones, force, walk), cones.ConeTree
    load_together(run, cover.load)
    return Hunt(rivals, None, _solved, walk), cover.CoverTree


def _integers(problem: Problem, _: int) -> IntegerTree:
    return IntegerTree(problem)


def _solved(challenge: Challenge, run: Run) -> tuple[Hypothesis | None, bool]:
    """Solve until it is plain on which side of the limit the optimum lies."""
    history, most = [Progress(0, None, 0)], challenge.limit * challenge.unit

    def plain() -> bool:
        _, loss, bound = history[-1]
        return bound > float(most) or (loss is not None and loss <= float(most))

    claim = Auto().claim(challenge, replace(run.part(until=plain), history=history))
    if claim.hypothesis and challenge.cost(claim.hypothesis) <= challenge.limit:
        return claim.hypothesis, False
    proven = claim.lower_bound > most or claim.stop == "infeasible"
    return None, proven and claim.evidence == "exact"


def _status(rivals: Rivals, run: Run) -> str:
    rows = f"{rivals.turned.sum():,} ambiguous, {rivals.open.sum():,} undecided"
    return f"{rows}, distance {rivals.distance:,}, {run.seconds:.0f} s (Ctrl-C stops here)"


def shown(rivals: Rivals, run: Run) -> tuple[dict[int, Hypothesis], Hypothesis | None]:
    """A rival for each turned row, from few in all, and the farthest one. They are fit for use."""
    problem, run = rivals.problem, run.overtime(_OVERTIME)
    farthest = _tidied(problem, rivals.farthest, run) if rivals.distance else None
    examples: dict[int, Hypothesis] = {}
    left = rivals.turned.copy()
    for rival, turned in sorted(rivals.found, key=lambda pair: -pair[1].sum()):
        if rows := np.flatnonzero(turned & left).tolist():
            known = farthest if rival is rivals.farthest else None
            examples |= dict.fromkeys(rows, known or _tidied(problem, rival, run))
            left &= ~turned
    return dict(sorted(examples.items())), farthest


def _tidied(problem: Problem, rival: Hypothesis, run: Run) -> Hypothesis:
    """With names, and with short numbers if those put every row on the same side."""
    if isinstance(rival, Halfspace) and not run.over and (sides := rival.sides(problem.X)).any():
        own = problem.over(linear_class(problem).uncapped())
        own.y, own.weights = np.where(sides, sides, problem.y), np.abs(sides).astype(np.int64)
        short = tidy(own, rival, run)
        if (short.sides(problem.X) == sides).all() and not problem.violation(short):
            rival = short
    return problem.named(rival)
