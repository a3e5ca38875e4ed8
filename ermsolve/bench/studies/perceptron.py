"""The perceptron's updates against Novikoff's bound, and its time against the LP's."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ermsolve import Problem, generate, plots, solver, theory
from ermsolve.bench.blocks import Block, Finding, Picture
from ermsolve.bench.growth import CLEAR_FACTOR
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab, censored
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "The perceptron against its bound"

ROWS, FEATURES, RADIUS = 2000, 5, 100
MARGINS = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003)
_MARKERS = {"random, radius 1": "o", f"random, radius {RADIUS}": "s", "doubling weights": "D"}
_BOUND = "(R/γ)²"


def run(lab: Lab) -> None:
    seeds, limit = lab.seeds(4, quick=1), lab.time_limit(3.0, quick=0.5)
    solvers = [solver("perceptron", max_updates=2**53), solver("lp")]
    small, large, doubling = _MARKERS

    def jobs(family: str, name: str, problem: Problem, seed: int = 0) -> list[Job]:
        tags = {"family": family} | _geometry(problem)
        return [Job(f"{family}, {name}", problem, s, limit, seed, tags=tags) for s in solvers]

    def random(family: str, radius: int) -> Iterator[list[Job]]:
        for margin in MARGINS:
            for seed in range(seeds):
                drawn = generate.separable(ROWS, FEATURES, margin=margin, seed=seed)
                problem = Problem(np.round(radius * drawn.X, 8), drawn.y)
                yield jobs(family, f"margin {margin}", problem, seed)

    slow = (jobs(doubling, f"d={d}", generate.slow_perceptron(d)) for d in range(2, 17))
    lab.series([slow, random(small, 1), random(large, RADIUS)])


def _geometry(problem: Problem) -> Record:
    """R and γ of the rows (x, 1), which are what the perceptron sees."""
    margins = theory.margin(problem)
    return {"R": margins.radius, "gamma": margins.gamma, "update_bound": margins.novikoff}


def report(records: list[Record]) -> Iterator[Block]:
    yield (
        f"On separable rows the perceptron makes at most {_BOUND} updates (Novikoff). R is the "
        "largest norm and γ the best margin, both of the rows that it sees, which have a 1 "
        "appended for the bias. The familiar 1/γ² holds only for R ≤ 1. The rows here are "
        f"{ROWS:,} random points in {FEATURES} dimensions with a shrinking margin, at two scales, "
        "and a family whose weights must double with each dimension."
    )
    solvers = grouped(records, "solver")
    perceptrons = [record for record in solvers.pop("perceptron") if "details" in record]
    [lps] = solvers.values()
    figure, (left, right) = plots.panels(2, sharex=True, size=(10, 4.4))
    ends = [1, max(record["update_bound"] for record in records)]
    left.plot(ends, ends, color=plots.GREY, linewidth=1, label="the bound")
    _scatter(left, perceptrons, [_updates(record) for record in perceptrons], labelled=True)
    left.set(ylabel="updates", title="Updates of the perceptron")
    for name, runs in {"perceptron": perceptrons, "lp": lps}.items():
        _scatter(right, runs, [record["seconds"] for record in runs])
        right.plot([], [], linewidth=5, color=plots.colour(name), label=name)
    right.set(ylabel="seconds", title="Time, beside the LP's")
    for axes in (left, right):
        axes.legend(loc="upper left")  # framed, or its marks would pass for runs
    caption = "Each mark is a run. An open triangle was stopped at the limit, and is censored."
    yield Picture("perceptron", figure, caption)
    yield from map(Finding, _findings(perceptrons, lps))


def _updates(record: Record) -> int:
    return int(record["details"]["updates"])


def _scatter(
    axes: "Axes", records: Sequence[Record], values: Sequence[float], *, labelled: bool = False
) -> None:
    shade = plots.colour(records[0]["solver"])
    marks = np.array([(r["update_bound"], v) for r, v in zip(records, values, strict=True)], float)
    stopped = np.array([censored(record) for record in records])
    for family, marker in _MARKERS.items():
        chosen = marks[~stopped & [record["family"] == family for record in records]]
        label = family if labelled else None
        axes.plot(*chosen.T, marker, color=shade, ms=5, mew=0, label=label)
    axes.plot(*marks[stopped].T, "^", color=shade, fillstyle="none", ms=7)
    axes.set(xscale="log", yscale="log", xlabel=f"Novikoff's bound {_BOUND}")


def _findings(perceptrons: Sequence[Record], lps: Sequence[Record]) -> Iterator[str]:
    finished = [record for record in perceptrons if not censored(record)]
    over = sum(_updates(record) > record["update_bound"] for record in perceptrons)
    naive = sum(_updates(record) > record["gamma"] ** -2 for record in perceptrons)
    yield (
        f"The updates exceed {_BOUND} in {over or 'none'} of {len(perceptrons)} runs, and exceed "
        f"1/γ² in {naive or 'none'}. {len(finished)} of the runs finished."
    )
    for family, runs in grouped(finished, "family").items():
        shares = [100 * _updates(record) / record["update_bound"] for record in runs]
        yield (
            f"On the family “{family}”, a finished run uses from {min(shares):.2g}% to "
            f"{max(shares):.2g}% of the bound."
        )
    pairs = grouped([*perceptrons, *lps], "instance", "seed").values()
    times = [[math.inf if censored(r) else r["seconds"] for r in p] for p in pairs if len(p) == 2]
    slowest = [max(column) for column in zip(*times, strict=True)]
    own, lp = (f"takes {number(t)} s" if t < math.inf else "reaches the limit" for t in slowest)
    yield (
        f"Of {len(times)} instances, the perceptron is over {CLEAR_FACTOR} times as fast as the LP "
        f"on {sum(CLEAR_FACTOR * a < b for a, b in times)}, and over {CLEAR_FACTOR} times as slow "
        f"on {sum(a > CLEAR_FACTOR * b for a, b in times)}. Its slowest run {own}, "
        f"and the LP's slowest {lp}. Times of a few milliseconds are mostly the cost of a call."
    )
