"""What is lost by minimising a convex loss in place of the number of mistakes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve import Halfspace, Problem, generate, plots, read, solver
from ermsolve.bench.audit import FAILED
from ermsolve.bench.blocks import Block, Finding, Tabular
from ermsolve.bench.job import Job
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.bench.studies import paired
from ermsolve.tables.library import FOLDER

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TITLE = "The price of a surrogate"

SURROGATES = ("hinge", "logistic", "perceptron")
SOLVERS = ("auto", *SURROGATES)
REAL = ("haberman", "iris-versicolor", "new-thyroid", "mammographic", "breast-cancer-wisconsin")
TRAINING_SHARE = 0.6
OUTLIERS = (0, 0.01, 0.02, 0.04, 0.06, 0.1, 0.15)
TRAINING_ROWS, TEST_ROWS, FEATURES = 200, 2000, 3
_ERRORS = {"training_error": "training error", "test_error": "test error"}
_MARKERS = dict(zip(SOLVERS, "osD^", strict=True))


def run(lab: Lab) -> None:
    seeds, limit = lab.seeds(8, quick=2), lab.time_limit(2.0, quick=0.3)
    for name in REAL[: 3 if lab.quick else None]:
        problem = read(FOLDER / f"{name}.csv")
        rows = round(TRAINING_SHARE * len(problem.y))
        _split_and_run(lab, name, [problem] * seeds, rows, limit, None)
    for share in OUTLIERS:
        m = TRAINING_ROWS + TEST_ROWS
        problems = [generate.outliers(m, FEATURES, noise=share, seed=k) for k in range(seeds)]
        _split_and_run(lab, f"outliers {share}", problems, TRAINING_ROWS, limit, share)


def _split_and_run(
    lab: Lab, name: str, problems: Sequence[Problem], rows: int, limit: float, share: float | None
) -> None:
    """Train on random rows of each problem, and add the errors to the records."""
    jobs, tests = [], []
    for seed, problem in enumerate(problems):
        train, test = paired.split(problem, rows, seed)
        part = Problem(train.X, train.y)
        jobs += [Job(name, part, solver(s), limit, seed, tags={"outliers": share}) for s in SOLVERS]
        tests.append((test.X, test.y, float(np.mean((test.y > 0) != (train.y.sum() > 0)))))
    for record in lab.run(jobs):
        if record.get("hypothesis"):
            X, y, record["majority_error"] = tests[record["seed"]]
            record["training_error"] = record["mistakes"] / rows
            record["test_error"] = np.mean(Halfspace.from_json(record["hypothesis"]).sides(X) != y)


def report(records: list[Record]) -> Iterator[Block]:
    yield (
        "Hinge loss, logistic loss and the perceptron are what people run in place of minimising "
        "mistakes. None is regularised or tuned here, and the perceptron keeps the weights with "
        "the fewest mistakes that it sees before its limit. All are trained on the "
        "same random splits as auto, which finds the fewest mistakes, and are tested on the rows "
        f"left out. Real sets train on {TRAINING_SHARE:.0%} of their rows. "
        f"The synthetic set has {TRAINING_ROWS} training rows in {FEATURES} dimensions, separable "
        "but for a far cluster on the wrong side, and its test rows have that cluster too. It is "
        "built to defeat convex losses, so it shows what can happen and not what is usual."
    )
    valid = [r for r in records if "test_error" in r and r["status"] not in FAILED]
    real = [record for record in valid if record["outliers"] is None]
    synthetic = [record for record in valid if record["outliers"] is not None]
    yield paired.picture("surrogates", _by_data_set(real), real)
    yield _table(real)
    yield paired.METHOD
    measures = {words: itemgetter(key) for key, words in _ERRORS.items()}
    yield from (Finding(paired.errors(real, name, "auto", measures)) for name in SURROGATES)
    yield paired.picture("outliers", _by_outliers(synthetic), synthetic)
    shares = grouped(synthetic, "outliers")
    for share in sorted({min(shares), max(shares)}) if shares else ():
        means = (f"{_mean(shares[share], name, 'test_error'):.1%} for {name}" for name in SOLVERS)
        yield Finding(f"With {share:.0%} outliers, the mean test error is {', '.join(means)}.")
    exact = [record for record in records if record["solver"] == "auto"]
    proven = sum(record["optimal"] for record in exact)
    yield Finding(
        f"The answer of auto is proven optimal on {proven} of {len(exact)} training sets."
        + " On the others it is the best found within the limit." * (proven < len(exact))
    )


def _mean(records: Sequence[Record], name: str, key: str) -> float:
    return fmean([record[key] for record in records if record["solver"] == name] or [math.nan])


def _percent(key: str, record: Record) -> float:
    return 100 * record[key]


def _by_data_set(records: Sequence[Record]) -> "Figure":
    measures = {words: partial(_percent, key) for key, words in _ERRORS.items()}
    figure = paired.by_data_set(records, measures, _MARKERS, sharex=True)
    for axes, words in zip(figure.axes, measures, strict=True):
        axes.set(title=f"Real sets: {words}", xlabel="rows wrong, %")
    return figure


def _by_outliers(records: Sequence[Record]) -> "Figure":
    figure, both = plots.panels(2, sharex=True, sharey=True)
    for axes, (key, words) in zip(both, _ERRORS.items(), strict=True):
        for name, runs in grouped(records, "solver").items():
            groups, shade = grouped(runs, "outliers"), plots.colour(name)
            low, mean, high = paired.spread(groups.values(), partial(_percent, key))
            shares = [100 * share for share in groups]
            width = 2.5 if name == "auto" else 1.3  # so that it shows under a line that agrees
            style: dict[str, Any] = {"lw": width, "ms": 3.5 * width, "color": shade}
            axes.plot(shares, mean, marker=_MARKERS[name], label=name, **style)
            axes.fill_between(shares, low, high, color=shade, alpha=0.12, linewidth=0)
        axes.set(title=f"Outliers: {words}", xlabel="outliers, % of rows", ylabel="rows wrong, %")
        axes.label_outer()
    return figure


def _table(records: Sequence[Record]) -> Tabular:
    rows = [
        [instance]
        + [" / ".join(f"{100 * _mean(runs, name, key):.1f}" for key in _ERRORS) for name in SOLVERS]
        + [_majority(runs)]
        for instance, runs in grouped(records, "instance").items()
    ]
    caption = (
        "Mean training / test error, in per cent. "
        "Majority is the test error of always giving the commoner training label."
    )
    return Tabular(["instance", *SOLVERS, "majority"], rows, caption)


def _majority(runs: Sequence[Record]) -> str | None:
    """None for records that are older than this baseline."""
    values = [run["majority_error"] for run in runs if "majority_error" in run]
    return f"{100 * fmean(values):.1f}" if values else None
