"""Points cards: the exact search beside the MILP and a heuristic, on the same questions."""

import os
from collections.abc import Iterator
from operator import itemgetter
from statistics import fmean, median

from ermsolve import Cards, Claim, Problem, solver
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Tabular
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.studies import paired, peers
from ermsolve.bench.tables import number
from ermsolve.runtime.run import Run

TITLE = "Points cards"

TABLES = ("penguins", "haberman", "mammographic", "bupa", "breast-cancer-wisconsin", "tic-tac-toe")
_MARKERS = {"auto": "o", "auto, no start": "x", "milp:highs": "s", "fasterrisk": "D"}
_ERRORS = {
    "training error": lambda record: record["mistakes"] / record["rows"],
    "held-out error": lambda record: record["test_mistakes"] / record["test_rows"],
}
_DRAWN: paired.Measures = {
    "training rows wrong, %": lambda record: 100 * record["mistakes"] / record["rows"],
    "held-out rows wrong, %": lambda record: 100 * record["test_mistakes"] / record["test_rows"],
    "seconds": itemgetter("seconds"),
}


class FasterRisk(peers.Peer):
    """Of FasterRisk's pool of scores, the one with the least loss at its best threshold."""

    code = peers.FASTERRISK

    def claim(self, problem: Problem, run: Run) -> Claim:
        asked, pool, seconds = self.pool(problem)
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
    tables, kind = (TABLES[:2], Cards(items=3)) if lab.quick else (TABLES, Cards(items=5))
    peer = FasterRisk(os.environ.get("FASTERRISK_PYTHON"))
    methods = {
        "auto": (solver("auto"), limit),
        "auto, no start": (solver("auto", heuristic=False), limit),  # as the MILP has none
        "milp:highs": (solver("milp"), limit),
        "fasterrisk": (peer, 120.0),  # it cannot stop early
    }
    for record, rows in peers.run_on_splits(lab, tables, kind, seeds, methods):
        wrong = rows.wrong(kind.member.from_json(record["hypothesis"]))
        record.update(test_rows=len(wrong), test_mistakes=int(wrong.sum()))
        if seconds := record["details"].get("seconds"):  # the peer's, without its imports
            record.update(seconds=seconds, cpu_seconds=None)


def report(records: list[Record]) -> Iterator[Block]:
    first = records[0]
    yield (
        f"Each method finds a card of up to {first['items']} items, worth -5 to 5 points, from the "
        f"same questions. It trains on {peers.TRAINING_SHARE:.0%} of a table's rows, which also "
        f"set the cuts, for at most {number(first['time_limit'])} s on one thread, and is tested "
        "on the rest. The MILP has no heuristic start, so auto also runs without its own. "
        "FasterRisk has no time limit. It minimises the logistic loss and gives a pool of scores, "
        "and is credited with the one that makes the fewest training mistakes at its best "
        "threshold. A run that the limit stops is shown at that time, with its best card so far."
    )
    yield from peers.skipped(records)
    if not (valid := [r for r in records if "test_rows" in r and r["status"] not in FAILED]):
        return
    yield paired.picture("cards", paired.by_data_set(valid, _DRAWN, _MARKERS), valid)
    header = ["table", "questions", "method", "training", "held-out", "wall s", "CPU s", "proven"]
    rows = [
        [
            *(table, median(run["questions"] for run in runs), name),
            *(fmean(run[key] for run in runs) for key in ("mistakes", "test_mistakes")),
            *(paired.median_of(runs, key) for key in ("seconds", "cpu_seconds")),
            peers.proven(runs),
        ]
        for (table, name), runs in grouped(valid, "instance", "solver").items()
    ]
    yield Tabular(header, rows, "Mean mistakes, and median times, over the splits.")
    yield paired.METHOD
    for name, runs in grouped(valid, "solver").items():
        text = peers.proofs_and_time(runs, "cards")
        if name != "auto":
            text += f" {paired.errors(valid, name, 'auto', _ERRORS)}"
        yield Finding(text)
