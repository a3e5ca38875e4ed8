"""The best rule of each smaller size, for the option `each_size`."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ermsolve.basics.exact import spell
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run


def smaller_sizes(
    incumbent: Incumbent, field: str, sizes: range, search: Callable[[int, Incumbent, Run], object]
) -> list[dict[str, Any]]:
    """Each gets an equal share of the time that is left, and hands its rule on."""
    problem, run, found = incumbent.problem, incumbent.run, []
    kind: Any = problem.hypotheses
    start = None
    for size in sizes:
        share = run.part(run.remaining / (sizes.stop - size + 1)).aside()
        smaller = Incumbent(problem.over(replace(kind, **{field: size})), share)
        for rule in filter(None, (start, incumbent.hypothesis)):
            smaller.offer(rule)
        search(size, smaller, share)
        if start := smaller.hypothesis:
            incumbent.offer(start)
        found.append(summary(size, smaller))
        if run.over:
            break
    return found


def summary(size: int, incumbent: Incumbent) -> dict[str, Any]:
    problem, best = incumbent.problem, incumbent.hypothesis
    return {
        "items": size,
        "mistakes": best and int((problem.wrong(best) & (problem.weights > 0)).sum()),
        "loss_exact": best and spell(incumbent.cost * incumbent.unit),
        "lower_bound_exact": spell(incumbent.bound * incumbent.unit if best else Fraction(0)),
        "proven": incumbent.closed,
        "condition": best and problem.named(best).condition(),
        "hypothesis": best and best.to_json(),
        **(problem.hypotheses.summary(problem, best) if best else {}),
    }
