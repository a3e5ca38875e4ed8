"""Points cards: the exact search beside the MILP and a heuristic, on the same questions."""

import os
from collections.abc import Iterator, Sequence
from statistics import fmean, median

import numpy as np

from ermsolve import Cards, Claim, Problem, plots, read, solver
from ermsolve.basics.text import counted
from ermsolve.bench import paired, peers
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Picture, Tabular
from ermsolve.bench.growth import named
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.tables import number
from ermsolve.classes.card.questions import questions
from ermsolve.classes.card.rule import Card
from ermsolve.runtime.run import Run
from ermsolve.tables.library import FOLDER

TITLE = "Points cards"

TABLES = ("penguins", "haberman", "mammographic", "bupa", "breast-cancer-wisconsin", "tic-tac-toe")
TRAINING_SHARE = 0.7
_MARKERS = {"auto": "o", "auto, no start": "x", "milp:highs": "s", "fasterrisk": "D"}
_ERRORS = {
    "training error": lambda record: record["mistakes"] / record["rows"],
    "held-out error": lambda record: record["test_mistakes"] / record["test_rows"],
}


class FasterRisk(peers.Peer):
    """Of FasterRisk's pool of scores, the one with the least loss at its best threshold."""

    code = peers.FASTERRISK

    def claim(self, problem: Problem, run: Run) -> Claim:
        pool, seconds = self.pool(problem, asked := questions(problem))
        found = []
        for points in pool:
            totals = asked.answers @ points
            for threshold in range(int(totals.min()) - 1, int(totals.max()) + 1):
                cost = problem.weights @ ((totals > threshold) != (problem.y > 0))
                found.append((cost, points.tolist(), threshold))
        _, best, threshold = min(found)
        return Claim(asked.card(dict(enumerate(best)), threshold), details={"seconds": seconds})


def run(lab: Lab) -> None:
    seeds, limit = lab.seeds(4, quick=1), lab.time_limit(3.0, quick=1.0)
    items = 3 if lab.quick else 5
    peer = FasterRisk(os.environ.get("FASTERRISK_PYTHON"))
    methods = {
        "auto": (solver("auto"), limit),
        "auto, no start": (solver("auto", heuristic=False), limit),  # as the MILP has none
        "milp:highs": (solver("milp"), limit),
        "fasterrisk": (peer, 120.0),  # it cannot stop early
    }
    jobs, splits = [], {}
    for name in TABLES[: 2 if lab.quick else None]:
        problem = read(FOLDER / f"{name}.csv", hypotheses=Cards(items=items))
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(problem.y))
            train, test = np.split(order, [round(TRAINING_SHARE * len(order))])
            part, splits[name, seed] = problem.take(train), (problem, test)
            tags = {"questions": len(questions(part).asked), "items": items}
            jobs += [
                Job(name, part, *pair, seed, label=k, tags=tags) for k, pair in methods.items()
            ]
    for record in lab.run(jobs):
        if record.get("hypothesis"):
            problem, test = splits[record["instance"], record["seed"]]
            wrong = problem.wrong(Card.from_json(record["hypothesis"]))[test]
            record.update(test_rows=len(test), test_mistakes=int(wrong.sum()))
            if seconds := record["details"].get("seconds"):  # the peer's, without its imports
                record.update(seconds=seconds, cpu_seconds=None)


def report(records: list[Record]) -> Iterator[Block]:
    first, splits = records[0], len(grouped(records, "seed"))
    yield (
        f"Each method finds a card of up to {first['items']} items, worth -5 to 5 points, from the "
        f"same questions. It trains on {TRAINING_SHARE:.0%} of a table's rows, which also set the "
        f"cuts, for at most {number(first['time_limit'])} s on one thread, and is tested on the "
        "rest. The MILP has no heuristic start, so auto also runs without its own. FasterRisk has "
        "no time limit. It minimises the logistic loss and gives a pool of scores, and is credited "
        "with the one that makes the fewest training mistakes at its best threshold."
    )
    for name, runs in grouped([r for r in records if r["status"] == "skipped"], "solver").items():
        yield Finding(f"Skipped {name}: {runs[0]['reason']}.")
    if not (valid := [r for r in records if "test_rows" in r and r["status"] not in FAILED]):
        return
    yield _picture(valid, splits)
    header = ["table", "questions", "method", "training", "held-out", "wall s", "CPU s", "proven"]
    rows = [
        [
            *(table, median(run["questions"] for run in runs), name),
            *(fmean(run[key] for run in runs) for key in ("mistakes", "test_mistakes")),
            *(paired.median_of(runs, key) for key in ("seconds", "cpu_seconds")),
            f"{sum(run['optimal'] for run in runs)} of {len(runs)}",
        ]
        for (table, name), runs in grouped(valid, "instance", "solver").items()
    ]
    yield Tabular(header, rows, "Mean mistakes, and median times, over the splits.")
    yield paired.METHOD
    for name, runs in grouped(valid, "solver").items():
        proven = sum(run["optimal"] for run in runs)
        text = (
            f"{named(name)} proves {proven} of {len(runs)} cards optimal, "
            f"and takes a median of {number(median(run['seconds'] for run in runs))} s."
        )
        if name != "auto":
            text += f" {paired.errors(valid, name, 'auto', _ERRORS)}"
        yield Finding(text)


def _picture(records: Sequence[Record], splits: int) -> Picture:
    figure, panels = plots.panels(3, sharey=True)
    tables = list(grouped(records, "instance"))
    measures = {
        "training rows wrong, %": lambda r: 100 * r["mistakes"] / r["rows"],
        "held-out rows wrong, %": lambda r: 100 * r["test_mistakes"] / r["test_rows"],
        "seconds": lambda r: r["seconds"],
    }
    for axes, (words, measure) in zip(panels, measures.items(), strict=True):
        for k, (name, runs) in enumerate(grouped(records, "solver").items()):
            groups = grouped(runs, "instance")
            values = [list(map(measure, group)) for group in groups.values()]
            places = [tables.index(table) + 0.18 * (k - 1.5) for table in groups]
            shade = plots.colour(name)
            axes.hlines(places, list(map(min, values)), list(map(max, values)), shade, linewidth=1)
            axes.plot(list(map(fmean, values)), places, _MARKERS[name], c=shade, ms=5, label=name)
        axes.set_xlabel(words)
        axes.grid(False, axis="y")
    panels[0].set(yticks=range(len(tables)), yticklabels=tables, ylim=(len(tables) - 0.5, -0.5))
    panels[2].set_xscale("log")
    panels[2].tick_params(which="minor", labelbottom=False)
    panels[2].xaxis.set_major_formatter("{x:g}")
    panels[2].set_xlim(left=min(0.09, *panels[2].get_xlim()))
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False)
    caption = f"Means over {counted(splits, 'split')}, with their least and greatest."
    return Picture("cards", figure, caption)
