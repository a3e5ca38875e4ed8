"""Risk scores: the exact search beside two heuristics, on the same questions and splits."""

import os
from collections.abc import Iterator, Sequence
from operator import itemgetter
from statistics import fmean, median

import numpy as np

from ermsolve import Claim, Problem, RiskScores, solver
from ermsolve.basics.text import counted
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Tabular
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.studies import paired, peers
from ermsolve.bench.tables import number
from ermsolve.classes.risk.fit import fitted
from ermsolve.runtime.run import Run

TITLE = "Risk scores"

TABLES = ("mammographic", "haberman", "nhefs", "bupa", "breast-cancer-wisconsin")
_PEER_LIMIT = 600.0  # they are not stopped early, and imodels compiles for minutes on first use
_MARKERS = {"auto": "o", "fasterrisk": "D", "imodels": "s"}
_MEASURES = {"training": "training loss", "log_loss": "held-out log loss", "auc": "held-out AUC"}


class _Refitted(peers.Peer):
    """The best of a peer's scores, once each has the best slope and intercept for its points."""

    def claim(self, problem: Problem, run: Run) -> Claim:
        asked, pool, seconds = self.pool(problem)
        scores = (fitted(problem, asked.items(dict(enumerate(points)))[0]) for points in pool)
        return Claim(min(scores, key=problem.cost), details={"seconds": seconds})


class FasterRisk(_Refitted):
    code = peers.FASTERRISK


class IModels(_Refitted):
    code = peers.IMODELS


def run(lab: Lab) -> None:
    tables, items = (TABLES[:1], 3) if lab.quick else (TABLES, 5)
    methods = {
        "auto": (solver("auto"), lab.time_limit(20.0, quick=2.0)),
        "fasterrisk": (FasterRisk(os.environ.get("FASTERRISK_PYTHON")), _PEER_LIMIT),
        "imodels": (IModels(os.environ.get("IMODELS_PYTHON")), _PEER_LIMIT),
    }
    kind, seeds = RiskScores(items=items), lab.seeds(2, quick=1)
    for record, rows in peers.run_on_splits(lab, tables, kind, seeds, methods):
        score = kind.member.from_json(record["hypothesis"])
        record.update(
            training=record["loss"] / record["rows"],
            log_loss=float(rows.cost(score) * rows.cost_unit / rows.total_weight),
            auc=kind.tally(rows, score).auc,
            seconds=record["details"].get("seconds", record["seconds"]),
        )


def report(records: list[Record]) -> Iterator[Block]:
    first = records[0]
    yield (
        f"Each method finds a risk score of up to {first['items']} items, worth -5 to 5 points, "
        f"from the same questions. It trains on {peers.TRAINING_SHARE:.0%} of a table's rows, "
        "which also set the cuts, and is tested on the rest. The search has one thread and at most "
        f"{number(first['time_limit'])} s. FasterRisk and imodels' FastRiskScoreClassifier prove "
        "nothing. Their points are given the best slope and intercept, and FasterRisk is credited "
        "with the best of its pool."
    )
    yield from peers.skipped(records)
    if not (sound := [r for r in records if "auc" in r and r["status"] not in FAILED]):
        return
    drawn = {words: itemgetter(key) for key, words in (_MEASURES | {"seconds": "seconds"}).items()}
    yield paired.picture("risk", paired.by_data_set(sound, drawn, _MARKERS), sound)
    rows = [
        [
            *(table, median(run["questions"] for run in runs), name),
            *(f"{fmean(run[key] for run in runs):.4f}" for key in _MEASURES),
            median(run["seconds"] for run in runs),
            peers.proven(runs),
        ]
        for (table, name), runs in grouped(sound, "instance", "solver").items()
    ]
    header = ["table", "questions", "method", *_MEASURES.values(), "seconds", "proven"]
    yield Tabular(header, rows, "Mean losses a row and AUC, and median times, over the splits.")
    yield "The splits of a table share their rows, so the counts below are no test of significance."
    for name, runs in grouped(sound, "solver").items():
        yield Finding(peers.proofs_and_time(runs, "scores") + _beside_the_search(sound, name))


def _beside_the_search(records: Sequence[Record], name: str) -> str:
    pairs = paired.pairs(records, name, "auto")
    if name == "auto" or not pairs:
        return ""
    counts, tie = [], float(RiskScores.loss.tolerance(1))
    for key, words in (_MEASURES | {"seconds": "time"}).items():
        excess = np.array([theirs[key] - ours[key] for theirs, ours in pairs])
        counts.append(f"{words} is higher on {sum(excess > tie)} and lower on {sum(excess < -tie)}")
    return f" Beside auto on {counted(len(pairs), 'split')}, its {'; its '.join(counts)}."
