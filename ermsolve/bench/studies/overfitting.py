"""Training and true error as a class grows: regression, classification and memorising."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from scipy.special import ndtr

from ermsolve import Halfspaces, Polygons, Polynomials, Problem, plots, solve
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import listed
from ermsolve.bench import intervals
from ermsolve.bench.blocks import Block, Finding, Picture
from ermsolve.bench.lab import Lab
from ermsolve.bench.records import Record
from ermsolve.runtime.run import Run

TITLE = "Overfitting"

_DEGREES = range(10)
_SHOWN = (0, 1, 3, 9)
_DRAWN = 8
_VARIANCE = 0.05
_FITTED, _CLASSIFIED, _MEMORISED = 10, 40, 200  # training rows
_TEST = (np.arange(500) + 0.5) / 500  # the noise is integrated out, so a grid stands for all x
_WAVE = np.sin(2 * np.pi * _TEST)
_PARABOLA = 10**7  # the squares of smaller integers are exact


def run(lab: Lab) -> None:
    parts = {"regression": (_regression, 200), "classification": (_classification, 20)}
    for part, (trial, draws) in parts.items():
        draws //= 5 if lab.quick else 1
        for degree in _DEGREES:
            point = {"part": part, "degree": degree, "draws": draws}
            lab.measure(point, partial(_repeat, partial(trial, degree), draws))
    for part, kind in {"memorising": Polygons(), "control": Halfspaces()}.items():
        lab.measure({"part": part, "draws": 1}, partial(_repeat, partial(_on_parabola, kind), 1))


def _repeat(trial: Any, draws: int) -> dict[str, Any]:
    """The errors of all draws, and the samples and fits of the first few."""
    clock, outcomes = Run(), []
    with clock.catching_ctrl_c():  # or it would end one solve only
        for seed in range(draws):
            outcomes.append(trial(np.random.default_rng(seed)))
            if clock.over:
                raise KeyboardInterrupt
    lists = {key: [outcome[key] for outcome in outcomes] for key in ("training", "test", "exact")}
    return lists | {"fits": [outcome.get("fit") for outcome in outcomes[:_DRAWN]]}


def _noisy(x: Floats, rng: np.random.Generator) -> Floats:
    return np.sin(2 * np.pi * x) + rng.normal(0, _VARIANCE**0.5, len(x))


def _regression(degree: int, rng: np.random.Generator) -> dict[str, Any]:
    x = np.linspace(0, 1, _FITTED)
    y = _noisy(x, rng)
    fit = Polynomial.fit(x, y, degree)
    return {
        "training": float(np.mean((fit(x) - y) ** 2) ** 0.5),
        "test": float((np.mean((fit(_TEST) - _WAVE) ** 2) + _VARIANCE) ** 0.5),
        "exact": True,
        "fit": {"x": x.tolist(), "y": y.tolist(), "curve": fit(_TEST).round(3).tolist()},
    }


def _classification(degree: int, rng: np.random.Generator) -> dict[str, Any]:
    x = rng.random(_CLASSIFIED).round(3)
    y = _noisy(x, rng) > 0
    if degree:
        problem = Problem(x[:, None], y, hypotheses=Polynomials(degree=degree), positive=True)
        result = solve(problem, "cover", threads=1)  # few rows are wrong, which suits it
        assert result.hypothesis is not None
        trained, predicted = (result.hypothesis.sides(points[:, None]) > 0 for points in (x, _TEST))
    else:
        trained, predicted = (np.full(len(points), y.mean() > 0.5) for points in (x, _TEST))
    chance = ndtr(_WAVE / _VARIANCE**0.5)  # of a positive label
    return {
        "training": float(np.mean(trained != y)),
        "test": float(np.where(predicted, 1 - chance, chance).mean()),
        "exact": not degree or result.optimal,
        "fit": {"x": x.tolist(), "y": y.tolist(), "curve": predicted.tolist()},
    }


def _on_parabola(kind: Any, rng: np.random.Generator) -> dict[str, Any]:
    seen, fresh = (rng.integers(_PARABOLA, size=rows) for rows in (_MEMORISED, 20_000))
    train, test = (
        Problem(np.column_stack([t, t**2]), t < _PARABOLA / 2, hypotheses=kind)
        for t in (seen, fresh)
    )
    result = solve(train, threads=1)
    assert result.hypothesis is not None
    errors = [float(problem.wrong(result.hypothesis).mean()) for problem in (train, test)]
    return {"training": errors[0], "test": errors[1], "exact": result.optimal}


def report(records: list[Record]) -> Iterator[Block]:
    fits, rules, (memory,), controls = (
        [record for record in records if record["part"] == part]
        for part in ("regression", "classification", "memorising", "control")
    )
    yield (
        f"y = sin(2πx) plus Gaussian noise of variance {_VARIANCE}, for x in [0, 1]. Least squares "
        f"fits {_FITTED} evenly spaced points, in {fits[0]['draws']} draws. The classifiers "
        f"minimise the mistakes on the sign of y at {_CLASSIFIED} random points, in "
        f"{rules[0]['draws']} draws; {sum(not e for r in rules for e in r['exact'])} of their runs "
        "ended without a proof. Test errors integrate over x and the noise. An error is the root "
        "mean square for least squares, and the share of mistakes for the classifiers."
    )
    for name, series in (("least squares", fits), ("the classifiers", rules)):
        best, last = min(series, key=lambda record: np.mean(record["test"])), series[-1]
        yield Finding(
            f"For {name}, the test error is lowest at degree {best['degree']}: "
            f"{np.mean(best['test']):.3f}. Degree {last['degree']} has a training error of "
            f"{np.mean(last['training']):.3f} and a test error of {np.mean(last['test']):.3f}."
            + _ties(series, best)
        )
    yield Picture(
        "overfitting-fits", _fits(fits), "Least squares on one draw, and faintly on others."
    )
    yield Picture(
        "overfitting-rules", _rules(rules), "Where the classifiers of one draw say y > 0."
    )
    yield Picture("overfitting-errors", _errors(fits, rules), "Means over the draws.")
    yield (
        "A convex polygon can pick out any points of a parabola and no others, so there it "
        "memorises. Below, the left half of the parabola is positive, with no noise."
    )
    yield Finding(
        f"On {_MEMORISED} rows the memorising polygon has a training error of "
        f"{memory['training'][0]:g}, and on fresh rows an error of {memory['test'][0]:.3f}."
    )
    for control in controls:
        yield Finding(
            f"On the same rows, a halfplane has errors of {control['training'][0]:g} "
            f"and {control['test'][0]:.3f}."
        )


def _ties(series: list[Record], best: Record) -> str:
    """The degrees whose excess test error, draw by draw, has zero in its interval."""
    excess = {
        r["degree"]: np.subtract(r["test"], best["test"]).tolist() for r in series if r is not best
    }
    tied = [degree for degree, values in excess.items() if not intervals.mean(values).sign]
    text = f" The draws do not tell degree {best['degree']} from {listed(tied)}"
    return f"{text}, at the {intervals.LEVEL:.0%} level." if tied else ""


def _fits(fits: list[Record]) -> Any:
    figure, grid = plots.panels(2, 2, size=(10, 6), sharex=True, sharey=True)
    for axes, degree in zip(grid, _SHOWN, strict=True):
        axes.plot(_TEST, _WAVE, "--", color=plots.GREY, label="sin(2πx)")
        first, *others = fits[degree]["fits"]
        for other in others:
            axes.plot(_TEST, other["curve"], color=plots.NEGATIVE, alpha=0.25, linewidth=0.8)
        axes.plot(_TEST, first["curve"], color=plots.NEGATIVE, label="fit")
        axes.plot(first["x"], first["y"], "o", color=plots.POSITIVE, label="sample")
        axes.set(title=f"degree {degree}", ylim=(-1.8, 1.8))
    figure.supxlabel("x")
    figure.supylabel("y")
    grid[0].legend(frameon=False)
    return figure


def _rules(rules: list[Record]) -> Any:
    figure, (axes,) = plots.panels()
    for record in rules:
        degree, predicted = record["degree"], np.array(record["fits"][0]["curve"]) > 0
        axes.fill_between(_TEST, degree - 0.3, degree + 0.3, where=predicted, color=plots.POSITIVE)
    x, y = (np.array(rules[0]["fits"][0][key]) for key in "xy")
    axes.plot(x[y], np.full(y.sum(), -1), "o", color=plots.POSITIVE, label="y > 0")
    axes.plot(x[~y], np.full((~y).sum(), -1.6), "s", color=plots.NEGATIVE, label="y ≤ 0")
    axes.set(xlabel="x", ylabel="degree", yticks=_DEGREES)
    plots.legend_below(figure)
    return figure


def _errors(fits: list[Record], rules: list[Record]) -> Any:
    figure, grid = plots.panels(2)
    names = [("least squares", "root mean square error"), ("classifiers", "share of mistakes")]
    for axes, series, (title, measure) in zip(grid, (fits, rules), names, strict=True):
        for key, style, shade in (
            ("training", "o-", plots.POSITIVE),
            ("test", "s-", plots.NEGATIVE),
        ):
            means = [np.mean(record[key]) for record in series]
            axes.plot(_DEGREES, means, style, color=shade, label=key, clip_on=False)
        axes.set(title=title, xlabel="degree", ylabel=measure, xticks=_DEGREES, ylim=(0, None))
    grid[0].legend(frameon=False)
    return figure
