"""Run several solvers on several instances."""

import math
import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median, median_high, median_low
from typing import Any, TypeAlias

from ermsolve.basics.arguments import check_limit, check_whole
from ermsolve.basics.atomic import FilePath
from ermsolve.basics.errors import InputError
from ermsolve.bench import tables
from ermsolve.bench.audit import FAILED, audited
from ermsolve.bench.blocks import Tabular
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Journal, Record, grouped
from ermsolve.core.problem import Problem
from ermsolve.core.solver import Solver
from ermsolve.files.instance import read
from ermsolve.runtime.cluster import Cluster
from ermsolve.runtime.run import check_limits, cores
from ermsolve.solvers import as_solver

Instance: TypeAlias = Problem | FilePath
Choice: TypeAlias = str | Solver


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `compare`. It prints as a table with a row for each instance and solver.

    Attributes
    ----------
    records : list of dict
        One for each run, audited against the others.
    interrupted : bool
        Whether Ctrl-C came before the last run.
    """

    records: list[Record]
    interrupted: bool = False

    def to_csv(self) -> str:
        return tables.as_csv(summary(self.records))

    def to_latex(self) -> str:
        """A tabular, for the booktabs package."""
        return tables.as_latex(summary(self.records))

    def to_html(self) -> str:
        """A page that stands alone, with performance profiles, the table and the machine."""
        from ermsolve.bench.report import comparison_page

        return comparison_page(self.records, summary(self.records))

    def __repr__(self) -> str:
        return tables.as_text(summary(self.records))

    def _repr_html_(self) -> str:
        return tables.as_html(summary(self.records))


def compare(
    instances: Instance | Iterable[Instance] | Mapping[str, Instance],
    solvers: Iterable[Choice] | Mapping[str, Choice],
    *,
    time_limit: float | None = 60,
    memory_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    repeats: int = 1,
    records: FilePath | None = None,
    client: "Cluster | None" = None,
) -> Comparison:
    """Run each solver on each instance, in another process, and audit their claims.

    Parameters
    ----------
    instances : problems, files, folders or names from the library; or a dict that names them
    solvers : names or Solver values; or a dict that names them
    time_limit : float or None
        In seconds, for each run. A run is killed at 1.2 times this plus 2 seconds.
    memory_limit : float, optional
        The MB that a run may add to its process. Half of the machine's memory by default.
    threads : int, optional
        For each run. All cores by default, or one on a cluster.
    seed, repeats : int
        Each pair runs `repeats` times, with the seeds from `seed` up.
    records : path, optional
        Each run is appended to this file, and a run that is already there is not repeated.
    client : distributed.Client or str, optional
        Run on this Dask cluster, or on the one whose scheduler has this address.

    Examples
    --------
    >>> import ermsolve
    >>> comparison = ermsolve.compare(["and", "xor"], ["lp"], time_limit=5)
    >>> [record["lower_bound"] for record in comparison.records]
    [0, 1]
    """
    if threads is None:
        threads = cores() if client is None else 1
    check_limits(time_limit, threads, seed)
    check_whole("repeats", repeats, 1, min(10**6, 2**31 - int(seed)))
    check_limit("the memory limit", memory_limit)
    seconds, memory = _limit(time_limit), _limit(memory_limit)
    methods = named_solvers(solvers)
    problems = named_problems(instances)
    jobs = (
        Job(name, problem, method, seconds, int(seed) + k, int(threads), memory, label)
        for name, problem in problems.items()
        for label, method in methods.items()
        for k in range(repeats)
    )
    progress = bool(sys.stderr and sys.stderr.isatty())
    with Lab(Journal(records), cluster=client, progress=progress) as lab:
        try:
            lab.run(jobs)
        except KeyboardInterrupt:
            return Comparison(audited(lab.records), interrupted=True)
    return Comparison(audited(lab.records))


def _limit(value: float | None) -> float | None:
    """As a record spells it, so that 60 and 60.0 are one run."""
    return None if value is None or value == math.inf else float(value)


def named_solvers(solvers: Iterable[Choice] | Mapping[str, Choice]) -> dict[str, Solver]:
    if isinstance(solvers, Mapping):
        pairs = [(str(name), as_solver(choice)) for name, choice in solvers.items()]
    else:
        choices = solvers if _many(solvers) else [solvers]
        methods = [(choice, as_solver(choice)) for choice in choices]  # type: ignore[arg-type]
        pairs = [(c if isinstance(c, str) else method.name, method) for c, method in methods]
    return distinct(pairs, "solver")


def named_problems(
    instances: Instance | Iterable[Instance] | Mapping[str, Instance],
    reader: Callable[[str], Problem] = read,
) -> dict[str, Problem]:
    """Read everything first, so that a bad file is refused before any time is spent."""

    def problem(item: object) -> Problem:
        if not isinstance(item, Problem | str | os.PathLike):
            raise InputError(f"an instance is a Problem or a path, not a {type(item).__name__}")
        return item if isinstance(item, Problem) else reader(os.fspath(item))

    if isinstance(instances, Mapping):
        return distinct([(str(k), problem(item)) for k, item in instances.items()], "instance")
    items: Any = instances if _many(instances) else [instances]
    pairs = []
    for place, item in enumerate(items, 1):
        if isinstance(item, str | os.PathLike) and os.path.isdir(item):
            pairs += _folder(Path(item), reader)
        else:
            found = problem(item)
            name = found.source.name if found.source else f"problem {place}"
            pairs.append((name if found is item else os.fspath(item), found))
    return distinct(pairs, "instance")


def _many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _folder(folder: Path, reader: Callable[[str], Problem]) -> list[tuple[str, Problem]]:
    pairs = []
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith("."):
            try:
                pairs.append((str(path), reader(str(path))))
            except InputError as error:
                warnings.warn(f"left out {error}", stacklevel=4)
    return pairs


def distinct(pairs: Sequence[tuple[str, Any]], noun: str) -> dict[str, Any]:
    if not pairs:
        raise InputError(f"there is no {noun} to compare; give at least one")
    [(name, count)] = Counter(name for name, _ in pairs).most_common(1)
    if count > 1:
        raise InputError(
            f"the {noun} {name!r} is given twice; leave one out, or name each in a Python dict"
        )
    return dict(pairs)


def summary(records: Sequence[Record]) -> Tabular:
    """Medians over the repeats of each pair. A pair with a failed run gets no numbers."""
    weighted = any(record["loss"] != record["mistakes"] for record in records)
    measures: dict[str, tuple[str, Any]] = {
        "mistakes": ("mistakes", median_high),
        **({"loss": ("loss", median_high)} if weighted else {}),
        "bound": ("lower_bound", median_low),
        "seconds": ("seconds", median),
        "MB": ("memory_mb", median),
    }
    rows = []
    for pair, runs in grouped(records, "instance", "solver").items():
        valid = not any(run["status"] in (*FAILED, "skipped") for run in runs)
        cells = [
            middle(values) if valid and None not in (values := [r[key] for r in runs]) else None
            for key, middle in measures.values()
        ]
        rows.append([*pair, *cells, _status(runs)])
    return Tabular(["instance", "solver", *measures, "status"], rows)


def _status(runs: Sequence[Record]) -> str:
    counts = Counter(run["status"] for run in runs)
    words = [status if len(counts) == 1 else f"{n} {status}" for status, n in counts.items()]
    reasons = [run["reason"] for run in runs if run["reason"]]
    return ": ".join([", ".join(words), *reasons[:1]])
