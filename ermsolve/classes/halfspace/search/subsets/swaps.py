"""Forward selection with swaps for a good first rule, and the removal of needless features."""

from dataclasses import replace
from typing import Any

from ermsolve.classes.halfspace.search.subsets.columns import SortedColumns
from ermsolve.classes.halfspace.search.subsets.screen import MOST_AXES, Screen
from ermsolve.classes.halfspace.search.subsets.tree import SubsetTree
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run

_BUDGET, _PER_ROW = 500_000, 200  # work for one choice
_FIRST_CANDIDATES = 8  # features; the best of these is a good enough start


def improve(tree: SubsetTree, incumbent: Incumbent, run: Run, work: float) -> None:
    """Add the feature that helps most until there is no room, then swap while that helps."""
    budget = _BUDGET + _PER_ROW * len(tree.table.system.rows)
    most, tried = min(tree.picks, MOST_AXES - 1 - len(tree.given)), set()

    def extend(base: list[int], candidates: list[int]) -> None:
        nonlocal work
        screen = Screen(tree.table, incumbent, len(tree.given) + len(base) + 1)
        for j in candidates:
            if screen.work >= work or run.over or incumbent.closed:
                break
            if j not in base and (choice := frozenset([*base, j])) not in tried:
                tried.add(choice)
                columns = [*tree.given, *base, j]
                screen.prunes(columns, lambda: incumbent.cost, budget, lambda: run.over)
        work -= screen.work

    def best(size: int) -> list[int]:
        """The incumbent's features, made up to this many with the most promising others."""
        used = set(incumbent.hypothesis.used() if incumbent.hypothesis else ())
        return sorted(tree.optional, key=lambda j: j not in used)[:size]

    for size in range(most):
        extend(best(size), tree.optional if size else tree.optional[:_FIRST_CANDIDATES])
    cost = None
    while cost != incumbent.cost:
        cost, chosen = incumbent.cost, best(max(most, 0))
        for dropped in chosen:
            extend([j for j in chosen if j != dropped], tree.optional)


def minimise_features(table: SortedColumns, incumbent: Incumbent, run: Run, work: float) -> bool:
    """Look for a rule that is as good with fewer features. True if there is none left to find."""
    problem, kind = incumbent.problem, incumbent.kind
    fewest = len(kind.choice(problem.features, 0)[0] - kind.kept_columns(problem.features))
    while (used := kind.counted(incumbent.hypothesis, problem.features)) > fewest:
        fewer: Any = {"max_features": used - 1}
        tree = SubsetTree(problem.over(replace(kind, **fewer)), run.seed, table)
        # Its bounds and its worse rules are not those of the run.
        trial = Incumbent(tree.problem, Run())
        if trial.cost > incumbent.cost:
            trial.hypothesis, trial.cost = None, incumbent.cost + 1
        ties = Frontier(tree, trial, trial.cost, [tree.root()])
        ties.pausing = lambda: trial.hypothesis or ties.counts["work"] > work  # noqa: B023
        if not trial.hypothesis:
            ties.advance(run)
        if not (trial.hypothesis and incumbent.offer(trial.hypothesis)):
            return ties.finished and not trial.hypothesis
        work -= ties.counts["work"]
    return True
