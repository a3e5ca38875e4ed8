"""Risk scores: the exact search beside two heuristics, on the same questions and splits."""

import os
from collections.abc import Iterator, Sequence
from statistics import fmean, median

import numpy as np

from ermsolve import plots
from ermsolve.basics.text import counted
from ermsolve.bench import peers
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Picture, Tabular
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number
from ermsolve.classes.card.questions import questions
from ermsolve.classes.risk.fit import fitted
from ermsolve.classes.risk.loss import TOLERANCE
from ermsolve.classes.risk.rule import RiskScore, RiskScores
from ermsolve.core.problem import Problem
from ermsolve.core.result import Claim
from ermsolve.files.instance import read
from ermsolve.runtime.run import Run
from ermsolve.solvers import solver
from ermsolve.tables.library import FOLDER

TITLE = "Risk scores"

TABLES = ("mammographic", "haberman", "nhefs", "bupa", "breast-cancer-wisconsin")
TRAINING_SHARE = 0.7
_PEER_LIMIT = 600.0  # they are not stopped early, and imodels compiles for minutes on first use
_MARKERS = {"auto": "o", "fasterrisk": "D", "imodels": "s"}
_MEASURES = {"training": "training loss", "log_loss": "held-out log loss", "auc": "held-out AUC"}


class _Refitted(peers.Peer):
    """The best of a peer's scores, once each has the best slope and intercept for its points."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        pool, seconds = self.pool(problem, asked := questions(problem))
        scores = (fitted(problem, asked.items(dict(enumerate(points)))[0]) for points in pool)
        return Claim(min(scores, key=problem.cost), details={"seconds": seconds})


class FasterRisk(_Refitted):
    code = peers.FASTERRISK


class IModels(_Refitted):
    code = peers.IMODELS


def run(lab: Lab) -> None:
    seeds, items = lab.seeds(2, quick=1), 3 if lab.quick else 5
    limits = {
        solver("auto"): lab.time_limit(20.0, quick=2.0),
        FasterRisk(os.environ.get("FASTERRISK_PYTHON")): _PEER_LIMIT,
        IModels(os.environ.get("IMODELS_PYTHON")): _PEER_LIMIT,
    }
    jobs, held_out = [], {}
    for name in TABLES[: 1 if lab.quick else None]:
        problem = read(FOLDER / f"{name}.csv", hypotheses=RiskScores(items=items))
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(problem.y))
            train, test = np.split(order, [round(TRAINING_SHARE * len(order))])
            part, held_out[name, seed] = problem.take(train), problem.take(test)
            tags = {"questions": len(questions(part).asked), "items": items}
            jobs += [Job(name, part, *pair, seed, tags=tags) for pair in limits.items()]
    for record in lab.run(jobs):
        if record.get("hypothesis"):
            score = RiskScore.from_json(record["hypothesis"])
            rows = held_out[record["instance"], record["seed"]]
            record.update(
                training=record["loss"] / record["rows"],
                log_loss=float(rows.cost(score) * rows.cost_unit / rows.total_weight),
                auc=rows.hypotheses.tally(rows, score).auc,
                seconds=record["details"].get("seconds", record["seconds"]),
            )


def report(records: list[Record]) -> Iterator[Block]:
    first = records[0]
    yield (
        f"Each method finds a risk score of up to {first['items']} items, worth -5 to 5 points, "
        f"from the same questions. It trains on {TRAINING_SHARE:.0%} of a table's rows, which also "
        "set the cuts, and is tested on the rest. The search has one thread and at most "
        f"{number(first['time_limit'])} s. FasterRisk and imodels' FastRiskScoreClassifier prove "
        "nothing. Their points are given the best slope and intercept, and FasterRisk is credited "
        "with the best of its pool."
    )
    for name, runs in grouped([r for r in records if r["status"] == "skipped"], "solver").items():
        yield Finding(f"Skipped {name}: {runs[0]['reason']}.")
    if not (sound := [r for r in records if "auc" in r and r["status"] not in FAILED]):
        return
    yield _picture(sound)
    rows = [
        [
            *(table, median(run["questions"] for run in runs), name),
            *(f"{fmean(run[key] for run in runs):.4f}" for key in _MEASURES),
            median(run["seconds"] for run in runs),
            f"{sum(run['optimal'] for run in runs)} of {len(runs)}",
        ]
        for (table, name), runs in grouped(sound, "instance", "solver").items()
    ]
    header = ["table", "questions", "method", *_MEASURES.values(), "seconds", "proven"]
    yield Tabular(header, rows, "Mean losses a row and AUC, and median times, over the splits.")
    for name, runs in grouped(sound, "solver").items():
        yield Finding(
            f"{name} proves {sum(run['optimal'] for run in runs)} of {len(runs)} scores optimal, "
            f"and takes a median of {number(median(run['seconds'] for run in runs))} s."
            + _beside_the_search(sound, name)
        )


def _beside_the_search(records: Sequence[Record], name: str) -> str:
    splits = [{r["solver"]: r for r in rs} for rs in grouped(records, "instance", "seed").values()]
    pairs = [(split[name], split["auto"]) for split in splits if {name, "auto"} <= split.keys()]
    if name == "auto" or not pairs:
        return ""
    counts, tie = [], float(TOLERANCE)
    for key, words in (_MEASURES | {"seconds": "time"}).items():
        excess = np.array([theirs[key] - ours[key] for theirs, ours in pairs])
        counts.append(f"{words} is higher on {sum(excess > tie)} and lower on {sum(excess < -tie)}")
    return f" Beside auto on {counted(len(pairs), 'split')}, its {'; its '.join(counts)}."


def _picture(records: Sequence[Record]) -> Picture:
    figure, panels = plots.panels(4, sharey=True)
    tables = list(grouped(records, "instance"))
    for axes, (key, words) in zip(
        panels, (_MEASURES | {"seconds": "seconds"}).items(), strict=True
    ):
        for k, (name, runs) in enumerate(grouped(records, "solver").items()):
            groups = grouped(runs, "instance")
            values = [[run[key] for run in group] for group in groups.values()]
            places = [tables.index(table) + 0.2 * (k - 1) for table in groups]
            shade = plots.colour(name)
            axes.hlines(places, list(map(min, values)), list(map(max, values)), shade, linewidth=1)
            axes.plot(list(map(fmean, values)), places, _MARKERS[name], c=shade, ms=5, label=name)
        axes.set_xlabel(words)
        axes.grid(False, axis="y")
    panels[0].set(yticks=range(len(tables)), yticklabels=tables, ylim=(len(tables) - 0.5, -0.5))
    panels[-1].set_xscale("log")
    panels[-1].tick_params(which="minor", labelbottom=False)
    panels[-1].xaxis.set_major_formatter("{x:g}")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    splits = counted(len(grouped(records, "seed")), "split")
    return Picture("risk", figure, f"Means over {splits}, with their least and greatest.")
