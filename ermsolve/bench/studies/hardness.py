"""The LP on separable points against exact solvers on the same points with noise."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

from ermsolve import generate, plots
from ermsolve.bench import growth
from ermsolve.bench.blocks import Block, Finding, Picture
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.core.problem import Problem
from ermsolve.solvers import solver

TITLE = "Realizable is easy, agnostic is hard"

ROWS_PER_FEATURE = 10
NOISES = {"separable": 0.0, "noisy": 0.1, "random": 0.5}
EDGES_PER_VERTEX = 1.5
DIMENSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20, 24, 32, 48, 64, 96, 128, 192, 256)
VERTICES = range(4, 17)
# A node of cones takes microseconds, so its counts span many powers of ten within the limit.
COUNTED = [("random", "cones"), ("noisy", "cones"), ("graph", "cones")]
SERIES = [("noisy", "milp"), ("noisy", "cover"), *COUNTED, ("separable", "lp"), ("twin", "lp")]
_DATA = {
    "separable": "separable points",
    "noisy": "noisy labels",
    "random": "random labels",
    "graph": "graphs",
    "twin": "separable points of the graphs' sizes",
}
_WIDE = ("graph", "twin")


def run(lab: Lab) -> None:
    seeds, limit = (3, 1.0) if lab.quick else (5, 5.0)

    def steps(family: str, name: str) -> Iterator[list[Job]]:
        method = solver(name, heuristic=False) if name == "cones" else solver(name)
        for d in VERTICES if family in _WIDE else DIMENSIONS[: -3 if lab.quick else None]:
            title, tags = f"{family} d={d}", {"family": family}
            yield [
                Job(title, _problem(family, d, seed), method, limit, seed, label=name, tags=tags)
                for seed in range(seeds)
            ]

    lab.series(steps(*pair) for pair in SERIES)


def _problem(family: str, d: int, seed: int) -> Problem:
    edges = int(EDGES_PER_VERTEX * d)
    if family == "graph":
        return generate.vertex_cover(edges, vertices=d, seed=seed)
    rows = d + edges if family == "twin" else ROWS_PER_FEATURE * d
    return generate.flips(rows, d, noise=NOISES.get(family, 0), seed=seed)


def report(records: list[Record]) -> Iterator[Block]:
    yield (
        f"Random points in d dimensions, {ROWS_PER_FEATURE}·d of them, are labelled by a "
        f"halfspace, which the LP finds. Then {NOISES['noisy']:.0%} of the labels are flipped, or "
        "half of them, which leaves them random, and the task is the halfspace with the fewest "
        f"mistakes. Another family encodes random graphs with d vertices and {EDGES_PER_VERTEX}·d "
        "edges: their fewest mistakes equal their smallest vertex cover, which is why the task is "
        "NP-hard. The MILP is timed until it closes its big-M model, and the others until they "
        "prove the optimum for all halfspaces."
    )
    series = dict(sorted(grouped(records, "family", "solver").items(), reverse=True))
    yield _seconds(series, records[0]["time_limit"])
    for (family, name), runs in series.items():
        points = growth.points(runs, "columns")
        law = f" {growth.verdict(points, 'd')}" if family == "separable" else ""
        yield Finding(f"On {_DATA[family]}, {name} {growth.reach(points, 'd')}.{law}")
    if counted := {pair[0]: series[pair] for pair in COUNTED if pair in series}:
        yield (
            "Between the fixed cost of a call and the limit, the seconds of a hard series span too "
            "few powers of ten to tell an exponential from a steep polynomial. So do the nodes of "
            "cover and the MILP, each of which solves an LP. The nodes of cones span many more, "
            "and do not depend on the machine. It runs without its local search, so they are all "
            "of its work. This illustrates NP-hardness and does not prove it: it measures one "
            "solver on these instances, and cover gets much further on some of them."
        )
        yield _nodes(counted)
        for family, runs in counted.items():
            yield Finding(_growth(family, growth.points(runs, "columns", nodes=True)))


def _growth(family: str, points: list[growth.Point]) -> str:
    verdict = growth.verdict(points, "d", fixed_cost=False)
    text = f"The nodes of cones on {_DATA[family]}: {verdict[0].lower()}{verdict[1:]}"
    known = [point for point in points if point.median < math.inf]
    if len(known) < growth.FEWEST_POINTS:
        return text
    # Lower terms could bend a polynomial too, so say how high its degree would have to be.
    ends = known[0], known[len(known) // 2], known[-1]
    early, late = (
        f"{math.log(b.median / a.median, b.size / a.size):.1f} from d = {a.size} to {b.size}"
        for a, b in pairwise(ends)
    )
    return f"{text} A polynomial would need the degree {early}, and {late}."


def _seconds(series: Mapping[tuple[str, str], list[Record]], limit: float) -> Picture:
    figure, (left, right) = plots.panels(2, sharey=True, size=(10, 4.8))
    for (family, name), runs in series.items():
        label = f"{name} on {_DATA['separable' if family == 'twin' else family]}"
        axes = right if family in _WIDE else left
        growth.draw(axes, runs, "columns", label, "--" if family == "random" else "-")
    for axes in (left, right):
        growth.draw_key(axes, limit, fitted=False)
    left.set_xscale("log", base=2)
    left.xaxis.set_major_formatter("{x:g}")
    left.set(xlabel=f"dimension d, with {ROWS_PER_FEATURE}·d rows", title="Random points")
    right.set(xlabel="vertices d", ylabel="", title="The reduction from vertex cover")
    return Picture("hardness", figure, growth.KEY)


def _nodes(series: Mapping[str, list[Record]]) -> Picture:
    figure, grid = plots.panels(len(series), sharey=True, size=(10, 4.2))
    for axes, (family, runs) in zip(grid, series.items(), strict=True):
        growth.draw(axes, runs, "columns", "median", nodes=True)
        points = growth.points(runs, "columns", nodes=True)
        for law in growth.laws(points, fixed_cost=False):
            growth.draw_law(axes, law, points, "--" if law.exponential else ":", law.formula("d"))
        axes.set(xlabel="d", title=_DATA[family].capitalize())
        axes.locator_params("x", integer=True)
        axes.label_outer()
        axes.legend(frameon=False, loc="upper left")
    caption = (
        "The nodes of cones, with the best exponential (dashes) and the best power (dots). "
        "An exponential is straight here. A triangle marks the fewest "
        "nodes that a censored run had reached."
    )
    return Picture("hardness-nodes", figure, caption)
