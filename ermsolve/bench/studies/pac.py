"""How the true error of an exact ERM falls with the rows, beside the bounds."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ermsolve import Boxes, Conjunctions, Problem, plots, solver, theory
from ermsolve.basics.exact import Floats
from ermsolve.bench.blocks import Block, Finding, Picture, Tabular
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record, grouped
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run

TITLE = "PAC learning in practice"

_BITS = 10
_ROWS = (8, 32, 128, 512, 2048)
_NOISE = 0.2
_DELTA = 0.05
_DELTAS = (0.01, _DELTA, 0.2, 0.5)
_CUBE = np.array(list(product((0.0, 1.0), repeat=_BITS)))
_CONJUNCTION = Conjunctions().around(_CUBE[(_CUBE[:, :3] == (1, 1, 0)).all(axis=1)])
_INTERVAL = Boxes().around(np.array([[0.3], [0.7]]))
_CAPACITY: dict[str, dict[str, Any]] = {
    "conjunctions": {"size": Conjunctions().size(_BITS)},
    "intervals": {"vc": Boxes().vc_dimension(1)[0]},
}


def run(lab: Lab) -> None:
    draws = 20 if lab.quick else 200
    for name, noise, rows in product(_CAPACITY, (0, _NOISE), _ROWS):
        point = {"class": name, "noise": noise, "rows": rows, "draws": draws}
        lab.measure(point, partial(_measure, name, noise, rows, draws))


def _measure(name: str, noise: float, rows: int, draws: int) -> dict[str, Any]:
    rng = np.random.default_rng(rows)
    trial = _conjunction_trial if name == "conjunctions" else _interval_trial
    # Where it differs from the target, a rule is wrong with chance 1 - noise instead of noise.
    excess = [(1 - 2 * noise) * trial(rows, noise, rng) for _ in range(draws)]
    setting = {"agnostic": noise > 0, **_CAPACITY[name]}
    bounds = [[delta, theory.guaranteed_error(rows, delta, **setting)] for delta in _DELTAS]
    return {
        "excess": excess,
        "bounds": bounds,
        "bound": theory.guaranteed_error(rows, _DELTA, **setting),
    }


def _conjunction_trial(rows: int, noise: float, rng: np.random.Generator) -> float:
    """The share of all points on which the ERM differs from the target."""
    learned = _learn(Conjunctions(), _CONJUNCTION, rng.choice(_CUBE, rows), noise, rng)
    return float(np.mean(learned.sides(_CUBE) != _CONJUNCTION.sides(_CUBE)))


def _interval_trial(rows: int, noise: float, rng: np.random.Generator) -> float:
    learned = _learn(Boxes(), _INTERVAL, rng.random((rows, 1)), noise, rng)
    a, b = learned.lower + learned.upper or (0, 0)
    c, d = _INTERVAL.lower + _INTERVAL.upper
    return (b - a) + (d - c) - 2 * max(min(b, d) - max(a, c), 0)


def _learn(kind: Any, target: Any, X: Floats, noise: float, rng: np.random.Generator) -> Any:
    y = target.sides(X) * np.where(rng.random(len(X)) < noise, -1, 1)
    problem, clock = Problem(X, y, hypotheses=kind, positive=1), Run()
    # `solve` would take a Ctrl-C for the end of this one draw.
    return judge(problem, solver("direct").claim(problem, clock), "direct", clock).hypothesis


def report(records: list[Record]) -> Iterator[Block]:
    yield (
        f"Each of {records[0]['draws']} draws is solved exactly, and its true error is computed, "
        f"not sampled. The targets are {_CONJUNCTION.condition()} on {_BITS} uniform bits, with "
        f"the bounds from |H|, and {_INTERVAL.condition()} on the unit interval, with those from "
        f"the VC dimension. In the agnostic case each label is flipped with probability {_NOISE}, "
        "and the error is the excess over the target's."
    )
    settings = {
        f"{name}, {'agnostic' if noise else 'realizable'}": series
        for (name, noise), series in grouped(records, "class", "noise").items()
    }
    slack = [_bound(r) / q for r in records if (q := _quantile(r)) > 0 and _bound(r) < 1]
    yield Finding(
        f"With δ = {_DELTA}, the true error was above its bound in at most "
        f"{max(_failures(r, _DELTA) for r in records):.1%} of the draws of any size. Where a bound "
        f"is not vacuous and that error not zero, it is {min(slack):.1f} to {max(slack):.0f} "
        f"times the error that {1 - _DELTA:.0%} of the draws stay within."
    )
    caption = "The error axis is linear near 0 and logarithmic above. A bound over 1 is vacuous."
    yield Picture("pac", _figure(settings), caption)
    yield Tabular(
        ["setting", *(f"δ = {delta}" for delta in _DELTAS)],
        [
            [name, *(f"{max(_failures(r, delta) for r in series):.1%}" for delta in _DELTAS)]
            for name, series in settings.items()
        ],
        "The share of draws above the bound, at the size where it is highest. The promise is δ.",
    )


def _bound(record: Record, delta: float = _DELTA) -> float:
    return dict(record["bounds"])[delta]


def _quantile(record: Record) -> float:
    return float(np.quantile(record["excess"], 1 - _DELTA))


def _failures(record: Record, delta: float) -> float:
    return float(np.mean(np.array(record["excess"]) > _bound(record, delta)))


def _figure(settings: dict[str, list[Record]]) -> Any:
    figure, grid = plots.panels(2, 2, size=(10, 6.5), sharex=True, sharey=True)
    for axes, (name, series) in zip(grid, settings.items(), strict=True):
        rows = [record["rows"] for record in series]
        axes.plot(rows, list(map(_bound, series)), "--", c=plots.GREY, label=f"bound, δ = {_DELTA}")
        quantiles, means = list(map(_quantile, series)), [np.mean(r["excess"]) for r in series]
        axes.plot(rows, quantiles, "s-", c=plots.NEGATIVE, label=f"{1 - _DELTA:.0%} quantile")
        axes.plot(rows, means, "o-", c=plots.POSITIVE, label="mean")
        axes.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
        axes.set(title=name, xscale="log", ylim=(-2e-4, 10))
    figure.supxlabel("rows")
    figure.supylabel("true error above the target's")
    grid[0].legend(frameon=False)
    return figure
