"""Methods against each other on the same splits of several data sets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, median
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ermsolve import plots
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted
from ermsolve.bench import intervals
from ermsolve.bench.blocks import Picture
from ermsolve.bench.growth import named
from ermsolve.bench.records import Record, grouped
from ermsolve.core.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measures: TypeAlias = Mapping[str, Callable[[Record], float]]  # by their names in the report

METHOD = (
    f"Differences are in percentage points. Brackets hold {intervals.LEVEL:.0%} "
    "intervals over the data sets, since the splits of one set share their rows."
)
_VERDICTS = {-1: "is lower", 0: "is not shown to differ", 1: "is higher"}


def split(problem: Problem, rows: int, seed: int) -> tuple[Problem, Problem]:
    """So many random rows to train on, and the rest."""
    order = np.random.default_rng(seed).permutation(len(problem.y))
    return problem.take(order[:rows]), problem.take(order[rows:])


def pairs(records: Sequence[Record], name: str, reference: str) -> list[tuple[Record, Record]]:
    """The runs of two solvers on each split that both have."""
    splits = [{r["solver"]: r for r in rs} for rs in grouped(records, "instance", "seed").values()]
    return [(runs[name], runs[reference]) for runs in splits if {name, reference} <= runs.keys()]


def errors(
    records: Sequence[Record],
    name: str,
    reference: str,
    measures: Measures,
) -> str:
    """One solver's error rates less another's, and a verdict on the last, which is held out."""
    if not (both := pairs(records, name, reference)):
        return f"There is no split on which both {name} and {reference} gave an answer."
    parts = []
    for words, measure in measures.items():
        by_set: dict[str, list[float]] = {}
        for a, b in both:
            by_set.setdefault(a["instance"], []).append(100 * (measure(a) - measure(b)))
        difference = intervals.mean(list(map(fmean, by_set.values())))
        signs = np.sign([value for values in by_set.values() for value in values])
        parts.append(
            f"{difference.text('{:+z.1f}'.format)} in {words}, which is higher on "
            f"{(signs > 0).sum()} of {len(signs)} splits and lower on {(signs < 0).sum()}"
        )
    verdict = f"Over the data sets, its {words} {_VERDICTS[difference.sign]}."
    return f"Against {reference}, {named(name)} has {'; and '.join(parts)}. {verdict}"


def median_of(runs: Sequence[Record], key: str) -> float | None:
    values = [run[key] for run in runs if run.get(key) is not None]
    return median(values) if values else None


def by_data_set(
    records: Sequence[Record], measures: Measures, markers: Mapping[str, str], sharex: bool = False
) -> "Figure":
    """A panel for each measure, with each solver's mean and range on each data set."""
    figure, panels = plots.panels(len(measures), sharex=sharex, sharey=True)
    names = list(grouped(records, "instance"))
    for axes, (words, measure) in zip(panels, measures.items(), strict=True):
        for solver, runs in grouped(records, "solver").items():
            groups = grouped(runs, "instance")
            low, mean, high = spread(groups.values(), measure)
            offset = 0.18 * ([*markers].index(solver) - (len(markers) - 1) / 2)
            places, shade = [names.index(name) + offset for name in groups], plots.colour(solver)
            axes.hlines(places, low, high, shade, linewidth=1)
            axes.plot(mean, places, markers[solver], c=shade, ms=5, label=solver)
        axes.set_xlabel(words)
        axes.grid(False, axis="y")
        if words == "seconds":
            axes.set_xscale("log")
            axes.set_xlim(left=min(0.09, *axes.get_xlim()))
            axes.tick_params(which="minor", labelbottom=False)
            axes.xaxis.set_major_formatter("{x:g}")
    panels[0].set_yticks(range(len(names)), map(plots.literal, names))
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    return figure


def spread(groups: Iterable[Sequence[Record]], measure: Callable[[Record], float]) -> Floats:
    """The least, mean and greatest value in each group, shape (3, groups)."""
    each = [list(map(measure, runs)) for runs in groups]
    return np.array([(min(values), fmean(values), max(values)) for values in each]).T


def picture(name: str, figure: "Figure", records: Sequence[Record]) -> Picture:
    plots.legend_below(figure)
    splits = counted(len(grouped(records, "seed")), "split")
    return Picture(name, figure, f"Means over {splits}, with their least and greatest.")
