"""Exact solvers and back ends on the instances that come with ermsolve."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ermsolve import plots, read, solver
from ermsolve.basics.text import counted
from ermsolve.bench import intervals, profiles
from ermsolve.bench.audit import FAILED, closed_models
from ermsolve.bench.blocks import Block, Finding, Picture, Tabular
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.profiles import shifted_mean, solved
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number
from ermsolve.tables.library import FOLDER, index

TITLE = "Solvers and back ends on the library"

WARM = "milp:highs, warm start"  # as our own searches begin with a local search
METHODS = ("auto", "cones", "cover", "milp:highs", WARM)
BACKENDS = ("milp:highs", "milp:scipy", "milp:cvxpy", "milp:pulp", "milp:scip")
INDICATORS = "milp:scip, indicators"
QUICK = ("iris", "separable", "outliers", "new-thyroid", "haberman", "wdbc")
TRACED = ("new-thyroid", "haberman", "breast-cancer-wisconsin")
MIN_ROWS = 50  # the teaching cases below this measure only the cost of a call


def run(lab: Lab) -> None:
    solvers = {name: solver(name.partition(",")[0]) for name in METHODS + BACKENDS}
    solvers[WARM] = solver("milp:highs", warm_start=True)
    solvers[INDICATORS] = solver("milp:scip", indicators=True)
    tags = {"chosen": True} if lab.overrides.solvers else {}
    large = [n for n, i in index().items() if i["rows"] >= MIN_ROWS and "class" not in i]
    names = QUICK if lab.quick else large
    problems = {name: read(FOLDER / f"{name}.csv") for name in names}
    seeds, limit = lab.seeds(1, quick=1), lab.time_limit(2.0, quick=0.4)
    lab.run(
        Job(name, problem, method, limit, seed, label=label, tags=tags)
        for name, problem in problems.items()
        for label, method in (lab.overrides.solvers or solvers).items()
        for seed in range(seeds)
    )


def report(records: list[Record]) -> Iterator[Block]:
    solvers, instances = grouped(records, "solver"), grouped(records, "instance")
    yield (
        f"Each solver runs with {counted(len(grouped(records, 'seed')), 'seed')} on each of "
        f"{len(instances)} instances, for at most "
        f"{number(records[0]['time_limit'])} s on one thread. A run of milp counts as solved when "
        "it closes its model, which is narrower than the class. The others must prove the optimum "
        "for all halfspaces. Our own solvers were developed with these instances at hand, and the "
        "back ends were not."
    )
    if records[0].get("chosen"):
        yield from profiles.blocks(records)
        yield _by_instance(instances, [*solvers])
        return
    figure, (left, right) = plots.panels(2, sharey=True, size=(10, 4.8))
    methods = [record for record in records if record["solver"] in METHODS]
    backends = [record for record in records if record["solver"] in (*BACKENDS, INDICATORS)]
    profiles.draw(left, profiles.ratios(methods), "Methods")
    profiles.draw(right, profiles.ratios(backends), "Back ends")
    left.set_ylabel("share of instances solved")
    yield Picture("profiles", figure, profiles.KEY)
    yield profiles.ranking(solvers)
    yield from map(Finding, _findings(solvers))
    yield _traces({name: instances[name] for name in TRACED if name in instances})
    yield _by_instance(instances, [name for name in METHODS if name in solvers])


def _findings(solvers: Mapping[str, list[Record]]) -> Iterator[str]:
    def described(name: str) -> str:
        runs = solvers[name]
        return f"{name} ({number(shifted_mean(runs))} s, {solved(runs)} of {len(runs)} solved)"

    ranked = sorted(solvers, key=lambda name: shifted_mean(solvers[name]))
    milps = [name for name in ranked if name.startswith("milp")]
    yield (
        f"The least mean time is that of {described(ranked[0])}. The back ends of the MILP range "
        f"from {described(milps[0])} to {described(milps[-1])}."
    )
    for rival in (name for name in ranked[1:] if name in (ranked[1], milps[0])):
        yield _ratio(solvers[rival], solvers[ranked[0]])
    yield closed_models([run for name in milps for run in solvers[name]])


def _ratio(slower: Sequence[Record], quicker: Sequence[Record]) -> str:
    """Of two solvers' shifted times, with the instances as the repetitions."""
    first, second = grouped(slower, "instance"), grouped(quicker, "instance")
    times = [
        [shifted_mean(runs[name]) + profiles.SHIFT for runs in (first, second)] for name in first
    ]
    ratio = intervals.mean([math.log(a / b) for a, b in times])
    unsolved = " and ".join(str(len(runs) - solved(runs)) for runs in (slower, quicker))
    return (
        f"The shifted time of {slower[0]['solver']} is {ratio.text(intervals.factor, '{} times')} "
        f"that of {quicker[0]['solver']}, with a {intervals.LEVEL:.0%} interval over instances. "
        f"Their {unsolved} unsolved runs count at the limit, so this is no ratio of times to solve."
    ) + " It does not show which is quicker." * (not ratio.sign)


def _traces(instances: Mapping[str, list[Record]]) -> Picture:
    figure, grid = plots.panels(len(instances), sharex=True)
    for axes, (name, runs) in zip(grid, instances.items(), strict=True):
        traced = [run for run in runs if run["solver"] in METHODS and run.get("history")]
        traced = [run for run in traced if run["seed"] == 0 and run["solver"] != WARM]
        for run in traced:
            history = [*run["history"], (run["seconds"], *run["history"][-1][1:])]
            seconds, loss, bound = np.array(history, float).T
            (style,) = profiles.styles([run["solver"]])
            style["where"] = "post"
            axes.step(seconds, loss, label=run["solver"], marker="o", markevery=[-1], **style)
            if bound.any():
                style["linestyle"] = "--"
                axes.step(seconds, bound, **style)
        best = min((run["loss"] for run in traced), default=1)
        axes.set(xscale="log", xlabel="seconds", ylim=(-0.05 * best, 2 * best))
        axes.set_title(plots.literal(name))
    grid[0].set_ylabel("mistakes")
    plots.legend_below(figure)
    caption = (
        "The best value (solid, with a dot where the run finishes or is stopped) and the bound for "
        "all halfspaces (dashed) over time. The MILP's own bound holds only for its model, and is "
        "not drawn."
    )
    return Picture("progress", figure, caption)


def _by_instance(instances: Mapping[str, list[Record]], solvers: Sequence[str]) -> Tabular:
    rows = []
    for name, runs in instances.items():
        valid = [run for run in runs if run["status"] not in (*FAILED, "skipped")]
        rows.append(
            [
                name,
                runs[0]["rows"],
                runs[0]["columns"],
                min((run["loss"] for run in valid), default=None),
                max((run["lower_bound"] for run in valid), default=None),
                *(_cell(grouped(runs, "solver")[solver]) for solver in solvers),
            ]
        )
    return Tabular(
        ["instance", "rows", "features", "best", "bound", *solvers],
        rows,
        "Seconds to solve, or else the mistakes at the end. Best and bound are over all solvers.",
    )


def _cell(runs: Sequence[Record]) -> float | str:
    record = sorted(runs, key=profiles.solved_in)[len(runs) // 2]  # the median over the seeds
    if record["status"] in ("limit", "finished"):
        return f"{record['status']} ({record['mistakes']})"
    return record["seconds"] if solved([record]) else record["status"]
