"""Run studies into a folder: journal.jsonl as they go, and records/NAME.jsonl as each ends."""

import time
from collections.abc import Sequence
from pathlib import Path

from ermsolve.bench.audit import audited
from ermsolve.bench.lab import Lab, Overrides
from ermsolve.bench.records import Journal, Record, read_records, write_records
from ermsolve.bench.studies import STUDIES, study
from ermsolve.runtime.run import cores

MAX_WORKERS = 2  # more runs at a time would compete for caches and distort each other's times


def records_file(folder: Path, name: str) -> Path:
    return folder / "records" / f"{name}.jsonl"


def finished_studies(folder: Path) -> dict[str, list[Record]]:
    files = {name: records_file(folder, name) for name in STUDIES}
    return {name: read_records(path) for name, path in files.items() if path.is_file()}


def run_studies(
    names: Sequence[str],
    folder: Path,
    *,
    quick: bool,
    scheduler: str | None,
    overrides: Overrides,
) -> None:
    studies = {name: study(name) for name in names}
    (folder / "records").mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / "journal.jsonl")
    started = time.monotonic()
    workers = min(cores(), MAX_WORKERS)
    with Lab(
        journal, workers=workers, cluster=scheduler, quick=quick, progress=True, overrides=overrides
    ) as lab:
        for place, (name, module) in enumerate(studies.items(), 1):
            clock = f"{time.monotonic() - started:.0f} s"
            lab.announce(f"[{place}/{len(studies)}, {clock}] {name}: {module.TITLE}")
            lab.records.clear()
            module.run(lab)
            records = [record | {"quick": quick} for record in audited(lab.records)]
            write_records(records_file(folder, name), records)
