"""Time or nodes against size: medians over seeds, their plot, and the laws that fit them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ermsolve import plots
from ermsolve.basics.exact import Floats
from ermsolve.bench.lab import censored
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEWEST_POINTS = 5  # a law has three parameters, and nearly any four points fit both
LEAST_RISE = 4  # times that span less than this factor show mostly the fixed cost of a call
CLEARLY = 1.5  # the ratio of residuals from which one law is called the better

KEY = (
    "Lines join medians over seeds, and bands span the fastest and slowest run. "
    "A run that was stopped at the limit is censored: its time is only known to be longer."
)


class Point(NamedTuple):
    """The runs at one size. A censored run counts as infinitely slow."""

    size: float
    low: float
    median: float
    high: float
    limit: float


def points(records: Sequence[Record], key: str, *, nodes: bool = False) -> list[Point]:
    """Of the seconds or the nodes. The limit on nodes is the fewest that a censored run reached."""
    found = []
    for size, runs in sorted(grouped(records, key).items()):
        measure = _nodes if nodes else lambda run: run["seconds"]
        values = [math.inf if censored(run) else measure(run) for run in runs]
        limit = runs[0]["time_limit"]
        if nodes:
            limit = min(map(_nodes, filter(censored, runs)), default=math.inf)
        found.append(Point(size, min(values), float(np.median(values)), max(values), limit))
    return found


def _nodes(record: Record) -> float:
    return record.get("details", {}).get("nodes") or 1


@dataclass(frozen=True)
class Law:
    """A fixed cost, plus a multiple of exp(slope·size) or of size^slope."""

    exponential: bool
    log_cost: float
    log_factor: float
    slope: float
    residual: float = math.nan  # the root mean square, in log time

    def log_seconds(self, sizes: Floats) -> Floats:
        x = sizes if self.exponential else np.log(sizes)
        return np.logaddexp(self.log_cost, self.log_factor + self.slope * x)

    def formula(self, symbol: str) -> str:
        if self.exponential:
            return f"{math.exp(self.slope):.3g}^{symbol}"
        return f"{symbol}^{self.slope:.2f}"


def fit(series: Sequence[Point], *, exponential: bool, fixed_cost: bool = True) -> Law | None:
    """Least squares in log time. A censored median counts only against a law that is below it.

    Without the fixed cost, the flat start of any series would make it look exponential.
    A count of nodes has no such cost.
    """
    sizes, _, medians, _, limits = np.array(series, float).T
    known = np.isfinite(medians)
    times = np.log(np.where(known, medians, limits))
    if known.sum() < FEWEST_POINTS or np.ptp(times) < math.log(LEAST_RISE):
        return None

    def law(parameters: Floats, residual: float = math.nan) -> Law:
        log_cost, log_factor, slope = parameters
        return Law(exponential, log_cost if fixed_cost else -math.inf, log_factor, slope, residual)

    def residuals(parameters: Floats) -> Floats:
        above = law(parameters).log_seconds(sizes) - times
        return np.where(known, above, np.minimum(above, 0))

    x = sizes if exponential else np.log(sizes)
    slopes = np.ptp(times) / np.ptp(x) * np.array([1, 2, 4])  # the problem is not convex
    starts = [[times.min(), times[-1] - slope * x[-1], slope] for slope in slopes]
    best = min((least_squares(residuals, start) for start in starts), key=lambda found: found.cost)
    return law(best.x, math.sqrt(np.mean(best.fun**2)))


def laws(series: Sequence[Point], fixed_cost: bool = True) -> list[Law]:
    """A power and an exponential, the better first; or none if there are too few points."""
    both = [fit(series, exponential=kind, fixed_cost=fixed_cost) for kind in (False, True)]
    return sorted(filter(None, both), key=lambda law: law.residual)


def verdict(series: Sequence[Point], symbol: str, fixed_cost: bool = True) -> str:
    """Which law fits, in a sentence."""
    if not (fitted := laws(series, fixed_cost)):
        return "The medians are too few or too flat to fit a law."
    best, other = (
        f"the {'exponential' if law.exponential else 'polynomial'} {law.formula(symbol)} "
        f"(typically off by a factor of {math.exp(law.residual):.2f})"
        for law in fitted
    )
    if fitted[1].residual < CLEARLY * fitted[0].residual:
        return f"These medians do not tell {best} from {other}."
    return f"{best[0].upper()}{best[1:]} fits better than {other}."


def reach(series: Sequence[Point], symbol: str) -> str:
    """How far a series got, as the rest of a sentence about its solver."""
    solved = [point for point in series if point.median < math.inf]
    if not solved:
        return f"gives no answer in time in most runs at {symbol} = {number(series[0].size)}"
    last = solved[-1]
    text = f"takes a median of {number(last.median)} s at {symbol} = {number(last.size)}"
    if last is not series[-1]:
        text += f", and is censored at {symbol} = {number(series[-1].size)}"
    return text


def draw(
    axes: "Axes",
    records: Sequence[Record],
    key: str,
    label: str,
    style: str = "-",
    *,
    nodes: bool = False,
) -> None:
    """One solver's times, or nodes, against a key of its records."""
    shade, series = plots.colour(records[0]["solver"]), points(records, key, nodes=nodes)
    sizes, low, middle, high, limits = np.array(series).T
    axes.plot(sizes, middle, style, marker="o", markersize=4, color=shade, label=label)
    band = np.where(np.isinf([low, high]), limits, [low, high])
    axes.fill_between(sizes, *band, color=shade, alpha=0.15, linewidth=0)
    stopped = np.isinf(high)
    axes.plot(sizes[stopped], limits[stopped], "^", color=shade, fillstyle="none", markersize=7)
    axes.set(yscale="log", ylabel="nodes" if nodes else "seconds")


def draw_law(
    axes: "Axes", law: Law, series: Sequence[Point], style: str = ":", label: str | None = None
) -> None:
    sizes = np.geomspace(series[0].size, series[-1].size, 200)
    values = np.exp(law.log_seconds(sizes))
    below = values <= max(p.median if p.median < math.inf else p.limit for p in series[-2:])
    axes.plot(sizes[below], values[below], style, color=plots.GREY, linewidth=1.2, label=label)


def draw_key(axes: "Axes", limit: float, *, fitted: bool = True) -> None:
    """The limit and a legend, so that the figure can stand without its caption."""
    axes.axhline(limit, color=plots.GREY, linewidth=0.6, zorder=1)
    label = f"censored at {number(limit)} s"
    axes.plot([], [], "^", color=plots.GREY, fillstyle="none", label=label)
    if fitted:
        axes.plot([], [], ":", color=plots.GREY, label="fitted law")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)
