"""How a solver's cost grows along a series of sizes, and the sentences that say so."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from ermsolve.bench import intervals, laws
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Tabular
from ermsolve.bench.intervals import factor
from ermsolve.bench.lab import censored
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number

BEST = "best of all"
CLEAR_FACTOR = 2  # a smaller ratio of times can come from the machine
_VERDICTS: dict[laws.Verdict, str] = {
    "exponential": "fits {1} better than it fits a power",
    "power": "fits {0} better than it fits an exponential",
    "cannot tell": "could follow either law, as these runs cannot tell {0} from {1}",
    "neither": "follows neither law closely, so {0} and {1} are only averages",
    "too few seeds": "has too few seeds to tell {0} from {1}",
}


def sizes(first: int, per_doubling: int) -> Iterator[int]:
    """Round whole numbers without end, so that it is the time limit that ends a series."""
    while True:
        yield first
        first += max(1, 2 ** (first.bit_length() - 1) // per_doubling)


class Point(NamedTuple):
    """The runs at one size. A censored run counts as infinitely slow."""

    size: float
    low: float
    median: float
    high: float
    limit: float  # for nodes, the fewest that a censored run reached


@dataclass(frozen=True)
class Series:
    """One solver's runs on one family of instances, against a key of their records."""

    records: Sequence[Record]
    key: str
    symbol: str  # for the key, in formulas
    nodes: bool = False  # or else seconds

    @property
    def solver(self) -> str:
        return str(self.records[0]["solver"])

    def cost(self, record: Record) -> float:
        return (record.get("details", {}).get("nodes") or 1) if self.nodes else record["seconds"]

    @cached_property
    def points(self) -> list[Point]:
        found = []
        for size, runs in sorted(grouped(self.records, self.key).items()):
            costs = [math.inf if censored(run) else self.cost(run) for run in runs]
            limit = runs[0]["time_limit"]
            if self.nodes:
                limit = min(map(self.cost, filter(censored, runs)), default=math.inf)
            found.append(Point(size, min(costs), median(costs), max(costs), limit))
        return found

    @property
    def solved(self) -> list[Point]:
        return [point for point in self.points if point.median < math.inf]

    @property
    def stopped(self) -> bool:
        return self.points[-1].median == math.inf

    @property
    def end(self) -> float:
        """The size at which the limit stopped it, or else the largest that it ran."""
        return next((p for p in self.points if p.median == math.inf), self.points[-1]).size

    @cached_property
    def fit(self) -> laws.Fit | None:
        runs = [run for run in filter(_timed, self.records) if run[self.key] > 0]
        rows = [(r[self.key], r["seed"], math.log(self.cost(r)), censored(r)) for r in runs]
        return laws.fit(laws.Sample._make(map(np.array, zip(*rows, strict=True)))) if rows else None

    def at(self, size: float) -> str:
        return f"{self.symbol} = {number(size)}"

    def reach(self) -> str:
        """How far it got, as the rest of a sentence about its solver."""
        end = self.at(self.end)
        if not self.solved:
            return f"gives no answer in time in half of the runs or more at {end}"
        last = self.solved[-1]
        text = f"takes a median of {number(last.median)} s at {self.at(last.size)}"
        return f"{text}, and reaches the limit at {end}" if self.stopped else text

    def rates(self) -> tuple[str, str]:
        """The power and the exponential that fit best."""
        assert self.fit
        return (
            self.fit.degree.text(_degree, f"{self.symbol}^{{}}"),
            self.fit.log_base.text(factor, f"{{}}^{self.symbol}"),
        )

    def law(self, subject: str) -> str:
        """A sentence on its law, about a subject such as "The time of milp"."""
        if not self.fit:
            return f"{subject} covers too few sizes, or rises too little, to fit a law."
        return f"{subject} {_VERDICTS[self.fit.verdict].format(*self.rates())}."


def _degree(value: float) -> str:
    return f"{value:z.1f}"


def _timed(record: Record) -> bool:
    """A crash or a wrong answer says nothing of how long a right one would take."""
    return record["status"] == "hung" or record["status"] not in ("skipped", *FAILED)


def virtual_best(records: Sequence[Record], key: str) -> list[Record]:
    """On each instance, the quickest run that finished, or else the first to be stopped."""
    return [
        min(runs, key=lambda run: (censored(run), run["seconds"])) | {"solver": BEST}
        for runs in grouped(filter(_timed, records), key, "seed").values()
    ]


class Effect(NamedTuple):
    """The ratio of two series' times, seed by seed, at one size."""

    size: float
    log_ratio: intervals.Estimate
    at_least: bool  # because some runs of the numerator were stopped

    @property
    def clear(self) -> bool:
        return self.log_ratio.low > math.log(CLEAR_FACTOR)

    def text(self) -> str:
        """A stopped run's time is the limit, so of the interval only the lower end holds."""
        if self.at_least and self.log_ratio.low > -math.inf:
            return f"at least {factor(self.log_ratio.low)} times"
        return "at least " * self.at_least + self.log_ratio.text(factor, "{} times")


def effect(treated: Series, control: Series) -> Effect | None:
    """At the largest size that both ran and at which the control always finished."""
    cases = grouped(filter(_timed, treated.records), treated.key, "seed")
    for size, runs in sorted(grouped(control.records, control.key).items(), reverse=True):
        pairs = [(other, run) for run in runs for other in cases.get((size, run["seed"]), [])]
        if pairs and not any(map(censored, runs)):
            logs = [math.log(treated.cost(a) / control.cost(b)) for a, b in pairs]
            return Effect(size, intervals.mean(logs), any(censored(a) for a, _ in pairs))
    return None


def contrast(treated: Series, control: Series, words: tuple[str, str]) -> str:
    """One solver on two families that differ in one thing, such as "with noise" and "without"."""
    text = f"{words[0].capitalize()}, {named(treated.solver)} {treated.reach()}. "
    text += f"{words[1].capitalize()}, it {control.reach()}."
    if found := effect(treated, control):
        text += f" At {treated.at(found.size)} it takes {found.text()} as long {words[0]}"
        text += "." if found.clear else f", so it is not clearly {CLEAR_FACTOR} times slower."
    if control.stopped and control.end < CLEAR_FACTOR * treated.end:
        text += " Both series end at similar sizes, so the method itself is the obstacle."
    return text


def named(solver: str) -> str:
    name, _, variant = solver.partition(", ")
    return "the best solver" if solver == BEST else f"{name} ({variant})" if variant else name


def table(families: Sequence[tuple[str, Series]]) -> Tabular:
    rows = []
    for family, series in families:
        size = series.solved[-1].size if series.solved else None
        runs = [run for run in series.records if run[series.key] == size]
        times = [_median(runs, key) for key in ("seconds", "cpu_seconds")]
        verdict = series.fit.verdict if series.fit else "no fit"
        power, exponential = series.rates() if series.fit else ("", "")
        law = power * (verdict != "exponential"), exponential * (verdict != "power"), verdict
        stopped = series.end if series.stopped else None
        rows.append([family, series.solver, size, *times, stopped, *law])
    header = ["instances", "solver", "solved", "wall s", "CPU s", "stopped"]
    caption = (
        "The largest size that most runs solve, with their median wall and CPU seconds; the size "
        "at which the limit ended the series; and the laws that the wall time may follow."
    )
    return Tabular([*header, "power", "exponential", "better law"], rows, caption)


def _median(runs: Sequence[Record], key: str) -> float | None:
    values = [math.inf if censored(run) else run.get(key) or math.inf for run in runs]
    return middle if values and (middle := median(values)) < math.inf else None


def method(records: Sequence[Record]) -> str:
    seeds, limit = len(grouped(records, "seed")), number(records[0]["time_limit"])
    return (
        f"Each size has {seeds} seeds. A run has one thread and {limit} s, and a series ends at "
        "the first size where half of its runs reach that limit. Such a run is censored: its time "
        "is only known to be longer. A fixed cost plus a power, or plus an exponential, is fitted "
        "to all runs by maximum likelihood, with log-normal errors and allowing for censoring. "
        f"Brackets hold {intervals.LEVEL:.0%} intervals over the seeds. That of a rate assumes its "
        "law, and describes only the sizes that were run. One law is called better only if the "
        "interval for its gain in likelihood excludes zero, the power's degree is clearly above "
        "zero, and the larger half of the sizes favours the same law. An exponential must also "
        f"span a factor of {laws.EXPONENTIAL_RISE}. A ratio of times is a "
        "geometric mean. If runs were stopped, “at least” gives the lower end of its interval, "
        "with those runs counted at the limit."
    )
