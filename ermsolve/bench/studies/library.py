"""Exact solvers and back ends on the instances that come with ermsolve."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve import plots
from ermsolve.bench.audit import FAILED, SOLVED
from ermsolve.bench.blocks import Block, Finding, Picture, Table
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number
from ermsolve.files.instance import read
from ermsolve.files.library import FOLDER, index
from ermsolve.solvers import solver

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TITLE = "Solvers and back ends on the library"

METHODS = ("auto", "cones", "cover", "milp:highs")
BACKENDS = ("milp:highs", "milp:scipy", "milp:cvxpy", "milp:pulp", "milp:scip")
INDICATORS = "milp:scip, indicators"
QUICK = ("iris", "separable", "outliers", "new-thyroid", "haberman", "wdbc")
TRACED = ("new-thyroid", "haberman", "breast-cancer-wisconsin")
FEWEST_ROWS = 50  # the teaching cases below this measure only the cost of a call
SHIFT = 0.1  # seconds; it keeps differences of milliseconds from ruling a ratio or a mean


def run(lab: Lab) -> None:
    solvers = {name: solver(name) for name in METHODS + BACKENDS}
    solvers[INDICATORS] = solver("milp:scip", indicators=True)
    large = [n for n, i in index().items() if i["rows"] >= FEWEST_ROWS and "class" not in i]
    names = QUICK if lab.quick else large
    problems = {name: read(FOLDER / f"{name}.csv") for name in names}
    limit = 0.5 if lab.quick else 3.0
    lab.run(
        Job(name, problem, method, limit, label=label)
        for name, problem in problems.items()
        for label, method in solvers.items()
    )


def report(records: list[Record]) -> Iterator[Block]:
    solvers, instances = grouped(records, "solver"), grouped(records, "instance")
    yield (
        f"Each solver runs once on each of {len(instances)} instances, for at most "
        f"{number(records[0]['time_limit'])} s on one thread. A run of milp counts as solved when "
        "it closes its model, which is narrower than the class. The others must prove the optimum "
        "for all halfspaces."
    )
    figure, (left, right) = plots.panels(2, sharey=True, size=(10, 4.8))
    _draw_profiles(left, [r for r in records if r["solver"] in METHODS], "Methods")
    _draw_profiles(right, [r for r in records if r["solver"].startswith("milp")], "Back ends")
    left.set_ylabel("share of instances solved")
    yield Picture(
        "profiles",
        figure,
        "Dolan–Moré performance profiles: the share of instances that a solver solves within a "
        f"factor of the fastest solver in its panel. Times are shifted by {SHIFT} s, so that "
        "milliseconds do not decide.",
    )
    yield _standings(solvers)
    yield from map(Finding, _findings(solvers))
    yield _traces({name: instances[name] for name in TRACED if name in instances})
    yield _by_instance(instances)


def solved_in(record: Record) -> float:
    return record["seconds"] if record["status"] in SOLVED else math.inf


def ratios(records: Sequence[Record]) -> dict[str, list[float]]:
    """Each solver's shifted times over the least on each instance; infinite where unsolved."""
    best = {name: min(map(solved_in, runs)) for name, runs in grouped(records, "instance").items()}

    def ratio(run: Record) -> float:
        fastest = best[run["instance"]]
        return (solved_in(run) + SHIFT) / (fastest + SHIFT) if fastest < math.inf else math.inf

    return {name: list(map(ratio, runs)) for name, runs in grouped(records, "solver").items()}


def shifted_mean(records: Sequence[Record]) -> float:
    """The shifted geometric mean of the times, with an unsolved run counted at its limit."""
    return geometric_mean(min(solved_in(r), r["time_limit"]) + SHIFT for r in records) - SHIFT


def _solved(records: Sequence[Record]) -> int:
    return sum(record["status"] in SOLVED for record in records)


def _draw_profiles(axes: "Axes", records: Sequence[Record], title: str) -> None:
    profiles = ratios(records)
    end = 2 * max([5, *(r for found in profiles.values() for r in found if r < math.inf)])
    for name, found in profiles.items():
        steps = sorted(ratio for ratio in found if ratio < math.inf)
        shares = np.array([*range(len(steps) + 1), len(steps)]) / len(found)
        dashes = "--" if name == INDICATORS else "-"
        axes.step([1, *steps, end], shares, dashes, where="post", label=name, **_style(name))
    axes.set(xscale="log", xlim=(1, end), ylim=(0, 1.02), title=title)
    axes.set_xlabel("time, as a multiple of the fastest")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.tick_params("x", which="minor", labelbottom=False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False)


def _style(name: str) -> dict[str, Any]:
    """The line of auto is wide, so that it shows under the line of the method that it chose."""
    return {"color": plots.colour(name), "linewidth": 2.8 if name == "auto" else 1.5}


def _standings(solvers: Mapping[str, list[Record]]) -> Table:
    rows = [
        [
            name,
            max(run.get("details", {}).get("backend", "") for run in runs),
            _solved(runs),
            *(sum(run["status"] == s for run in runs) for s in ("optimal", "closed model")),
            sum(run["status"] in FAILED for run in runs),
            shifted_mean(runs),
        ]
        for name, runs in sorted(solvers.items(), key=lambda item: shifted_mean(item[1]))
    ]
    return Table(
        ["solver", "engine", "solved", "proven optimal", "closed model", "failed", "mean seconds"],
        rows,
        f"The mean is geometric, shifted by {SHIFT} s. An unsolved run counts at the limit.",
    )


def _findings(solvers: Mapping[str, list[Record]]) -> Iterator[str]:
    def standing(name: str) -> str:
        runs = solvers[name]
        return f"{name} ({number(shifted_mean(runs))} s, {_solved(runs)} of {len(runs)} solved)"

    ranked = sorted(solvers, key=lambda name: shifted_mean(solvers[name]))
    milps = [name for name in ranked if name.startswith("milp")]
    yield (
        f"The least mean time is that of {standing(ranked[0])}. The back ends of the MILP range "
        f"from {standing(milps[0])} to {standing(milps[-1])}."
    )
    closed = [r for name in milps for r in solvers[name] if r["status"] == "closed model"]
    beaten = sum(bool(record["reason"]) for record in closed)
    yield (
        f"Of the {len(closed)} runs in which the MILP closed its model without a proof for the "
        f"class, {beaten or 'none'} missed a better halfspace that another solver found."
    )


def _traces(instances: Mapping[str, list[Record]]) -> Picture:
    figure, grid = plots.panels(len(instances), sharex=True)
    for axes, (name, runs) in zip(grid, instances.items(), strict=True):
        traced = [run for run in runs if run["solver"] in METHODS and run.get("history")]
        for run in traced:
            history = [*run["history"], (run["seconds"], *run["history"][-1][1:])]
            seconds, loss, bound = np.array(history, float).T
            style: dict[str, Any] = _style(run["solver"]) | {"where": "post"}
            axes.step(seconds, loss, label=run["solver"], marker="o", markevery=[-1], **style)
            if bound.any():
                axes.step(seconds, bound, "--", **style)
        best = min((run["loss"] for run in traced), default=1)
        axes.set(xscale="log", xlabel="seconds", ylim=(-0.05 * best, 2 * best))
        axes.set_title(plots.literal(name))
    grid[0].set_ylabel("mistakes")
    legend = grid[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=len(METHODS), frameon=False)
    caption = (
        "The best value (solid, with a dot where the run ends) and the bound for all halfspaces "
        "(dashed) over time. The MILP's own bound holds only for its model, and is not drawn."
    )
    return Picture("progress", figure, caption)


def _by_instance(instances: Mapping[str, list[Record]]) -> Table:
    rows = []
    for name, runs in instances.items():
        sound = [run for run in runs if run["status"] not in (*FAILED, "skipped")]
        rows.append(
            [
                name,
                runs[0]["rows"],
                runs[0]["columns"],
                min((run["loss"] for run in sound), default=None),
                max((run["lower_bound"] for run in sound), default=None),
                *(_cell(run) for run in runs if run["solver"] in METHODS),
            ]
        )
    return Table(
        ["instance", "rows", "features", "best", "bound", *METHODS],
        rows,
        "Seconds to solve, or else the mistakes at the limit. Best and bound are over all solvers.",
    )


def _cell(record: Record) -> float | str:
    if record["status"] == "limit":
        return f"limit ({record['mistakes']})"
    return record["seconds"] if _solved([record]) else record["status"]
