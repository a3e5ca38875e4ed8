"""Methods against each other on the same splits of several data sets."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray

from ermsolve.bench import intervals
from ermsolve.bench.growth import named
from ermsolve.bench.records import Record, grouped
from ermsolve.core.problem import Problem

METHOD = (
    f"Differences are in percentage points. Brackets hold {intervals.LEVEL:.0%} "
    "intervals over the data sets, since the splits of one set share their rows."
)
MAJORITY = "Majority is the test error of always giving the commoner training label."
_VERDICTS = {-1: "is lower", 0: "is not shown to differ", 1: "is higher"}


def errors(
    records: Sequence[Record],
    name: str,
    reference: str,
    measures: Mapping[str, Callable[[Record], float]],
) -> str:
    """One solver's error rates less another's, and a verdict on the last, which is held out."""
    splits = [{r["solver"]: r for r in rs} for rs in grouped(records, "instance", "seed").values()]
    pairs = [
        (split[name], split[reference]) for split in splits if {name, reference} <= split.keys()
    ]
    if not pairs:
        return f"There is no split on which both {name} and {reference} gave an answer."
    parts = []
    for words, measure in measures.items():
        by_set: dict[str, list[float]] = {}
        for a, b in pairs:
            by_set.setdefault(a["instance"], []).append(100 * (measure(a) - measure(b)))
        difference = intervals.mean(list(map(fmean, by_set.values())))
        signs = np.sign([value for values in by_set.values() for value in values])
        parts.append(
            f"{difference.text('{:+z.1f}'.format)} in {words}, which is higher on "
            f"{(signs > 0).sum()} of {len(signs)} splits and lower on {(signs < 0).sum()}"
        )
    verdict = f"Over the data sets, its {words} {_VERDICTS[difference.sign]}."
    return f"Against {reference}, {named(name)} has {'; and '.join(parts)}. {verdict}"


def majority_error(problem: Problem, train: NDArray[np.intp], test: NDArray[np.intp]) -> float:
    return float(np.mean((problem.y[test] > 0) != (problem.y[train].sum() > 0)))


def majority_cell(runs: Sequence[Record]) -> str | None:
    """None for records that are older than this baseline."""
    values = [run["majority_error"] for run in runs if "majority_error" in run]
    return f"{100 * fmean(values):.1f}" if values else None


def median_of(runs: Sequence[Record], key: str) -> float | None:
    values = [run[key] for run in runs if run.get(key) is not None]
    return median(values) if values else None
