"""Pictures of results, and the look that all figures share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.atomic import FilePath, replacing
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, to_digits
from ermsolve.basics.text import counted, printable
from ermsolve.hypotheses.base import Hypothesis
from ermsolve.hypotheses.card import Card, Cards
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.hypotheses.tally import Tally, heading, share
from ermsolve.problem import Problem
from ermsolve.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")

# From the colour-blind-safe schemes of Okabe and Ito and, for the back ends and hinge, of Paul Tol.
COLOURS = {
    "auto": "#000000",
    "lp": "#009E73",
    "milp": "#D55E00",
    "cones": "#0072B2",
    "cover": "#56B4E9",
    "perceptron": "#CC79A7",
    "logistic": "#E69F00",
    "hinge": "#117733",
    "fasterrisk": "#AA4499",
    "milp:scipy": "#332288",
    "milp:cvxpy": "#44AA99",
    "milp:pulp": "#DDCC77",
    "milp:scip": "#882255",
}
GREY = "#666666"  # for bounds, fits and other guides
POSITIVE, NEGATIVE = "#0077BB", "#EE7733"  # for the two labels

_GRID = 300  # points a side, on which a rule's region is sampled
_CROWD = 2000  # more points than this are drawn small, and as a bitmap inside an SVG or PDF


def colour(solver: str) -> str:
    """A solver's colour in every figure."""
    name = solver.partition(",")[0]
    return COLOURS.get(name) or COLOURS.get(name.partition(":")[0], GREY)


def panels(
    columns: int = 1, rows: int = 1, *, size: tuple[float, float] | None = None, **sharing: Any
) -> tuple["Figure", list["Axes"]]:
    """A figure and its axes, row by row. `size` is in inches; pyplot's state is not touched."""
    from matplotlib.figure import Figure

    size = size or (6.4 if columns == 1 else 10, 3.9 * rows)
    figure = Figure(figsize=size, layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for axes in grid:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#E8E8E8", linewidth=0.7)
        axes.set_axisbelow(True)
    return figure, grid


def literal(text: object) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return printable(text).replace("$", r"\$")


def check_format(path: FilePath) -> None:
    if Path(path).suffix[1:].lower() not in FORMATS:
        raise InputError(f"cannot draw {path}; end its name in .png, .svg or .pdf")


def save(figure: "Figure", path: FilePath) -> None:
    import matplotlib

    check_format(path)
    # With a fixed salt and no date, the same figure gives the same SVG.
    metadata = {"Date": None} if Path(path).suffix.lower() == ".svg" else None
    with replacing(path) as scratch, matplotlib.rc_context({"svg.hashsalt": "ermsolve"}):
        figure.savefig(scratch, dpi=150, metadata=metadata)


def plot(problem: Problem, result: Result) -> "Figure":
    """The rows, the boundary and the mistakes; beyond two features, the scores by class.

    A card is drawn with its items, and the rows that have each total.

    Returns a matplotlib figure, which `savefig` writes to a file.
    """
    if not (isinstance(problem, Problem) and isinstance(result, Result)):
        raise InputError("plot takes a problem, and then its result")
    features = result.hypothesis.features if result.hypothesis else problem.features
    if (result.rows, len(features)) != problem.X.shape:
        raise InputError("the result is for other rows; plot it with the problem that was solved")
    if isinstance(result.hypothesis, Card) and result.tally:
        return _card_figure(problem, result, result.hypothesis, result.tally)
    figure, (axes,) = panels(size=(6.4, 5.2))
    wrong = np.zeros(len(problem.y), bool)
    wrong[list(result.wrong_rows)] = True
    wrong &= problem.weights > 0
    hypothesis = result.hypothesis
    if problem.X.shape[1] <= 2 and not isinstance(problem.hypotheses, Cards):
        _draw_plane(axes, problem, hypothesis, wrong)
    elif isinstance(hypothesis, Halfspace) and isinstance(problem.hypotheses, LinearClass):
        _draw_scores(axes, problem, _scores(problem.hypotheses.lift(problem.X), hypothesis), wrong)
    else:
        _draw_counts(axes, problem, wrong)
    axes.set_title(_title(result))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _card_figure(problem: Problem, result: Result, card: Card, tally: Tally) -> "Figure":
    label = (result.reading or {}).get("label")
    lines = max(len(card.items), 1)
    heights = 0.34 * lines + 0.3, 3.0
    figure, (items, totals) = panels(rows=2, size=(6.4, sum(heights) + 1), height_ratios=heights)
    items.axis("off")
    items.set(xlim=(0, 1), ylim=(lines, 0))
    items.set_title(_fitted(heading(card, label), 64), loc="left", fontweight="bold", size=11)
    items.hlines(range(len(card.items) + 1), 0, 1, color="#CCCCCC", linewidth=0.8, clip_on=False)
    for line, item in enumerate(card.items):
        items.text(0.01, line + 0.55, _fitted(tally.wording(item), 64), va="center", size=11)
        items.text(0.99, line + 0.55, str(item.points), va="center", ha="right", size=11)

    bands = tally.bands(card.least)
    places = range(len(bands))
    rows, positive = np.array([(band.rows, band.positive) for band in bands]).T
    for side, name, shade in _classes(problem):
        is_positive = problem.y[side][0] > 0
        height, bottom = (positive, 0) if is_positive else (rows - positive, positive)
        totals.bar(places, height, bottom=bottom, color=shade, alpha=0.8, label=name)
    for place, band in enumerate(bands):
        text = share(band.positive, band.rows)
        totals.text(place, band.rows, text, ha="center", va="bottom", color=POSITIVE, size=9)
    below = sum(not band.says_positive for band in bands)
    totals.axvline(below - 0.5, color="black", linewidth=1.2, label="threshold")
    totals.set_xticks(places, [band.totals.replace("..", "\nto ") for band in bands])
    about = _fitted(problem.positive_label, 24)
    totals.set(xlabel=f"total, and the share of its rows with label {about}", ylabel="rows")
    totals.set_ylim(0, 1.1 * rows.max())
    figure.suptitle(_title(result))
    totals.locator_params("y", integer=True)
    totals.grid(False, axis="x")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _fitted(text: object, most: int) -> str:
    """Without its middle if it is too long, as a question's cut is at its end."""
    text = str(text)
    return literal(text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}")


def _title(result: Result) -> str:
    if result.stop == "infeasible":
        return f"There is no {result.hypotheses.noun()}"
    if result.mistakes is None or result.loss is None:
        return f"No {result.hypotheses.noun()} found"
    verdict = "proven optimal" if result.optimal else "not proven optimal"
    if result.loss != result.mistakes:  # it is the loss that is minimised, not the count
        verdict = f"loss {to_digits(result.loss, 6):g}, {verdict}"
    return f"{counted(result.mistakes, 'mistake')} in {counted(result.rows, 'row')}, {verdict}"


def _classes(problem: Problem) -> list[tuple[NDArray[np.bool_], str, str]]:
    """The rows, name and colour of each label that occurs."""
    both = [(1, problem.positive_label, POSITIVE), (-1, problem.negative_label, NEGATIVE)]
    return [
        (problem.y == side, f"label {literal(label)}", shade)
        for side, label, shade in both
        if side in problem.y
    ]


def _draw_plane(
    axes: "Axes", problem: Problem, hypothesis: Hypothesis | None, wrong: NDArray[np.bool_]
) -> None:
    d = problem.X.shape[1]
    across, up = problem.X[:, 0], problem.X[:, 1] if d == 2 else problem.y
    crowded = len(across) > _CROWD
    size = 2 if crowded else 5
    style: dict[str, Any] = {"linestyle": "none", "rasterized": crowded}
    for (rows, name, shade), marker in zip(_classes(problem), "os", strict=False):
        axes.plot(across[rows], up[rows], marker=marker, c=shade, ms=size, label=name, **style)
    if wrong.any():
        style |= {"marker": "o", "fillstyle": "none", "mew": size / 6}
        axes.plot(across[wrong], up[wrong], c="black", ms=2 * size, label="mistake", **style)
    axes.set_xlabel(literal(problem.features[0]))
    if d == 2:
        axes.set_ylabel(literal(problem.features[1]))
    else:
        axes.set(ylim=(-2, 2), yticks=[])
    axes.grid(False)
    if hypothesis:
        _draw_region(axes, problem, hypothesis)


def _draw_region(axes: "Axes", problem: Problem, hypothesis: Hypothesis) -> None:
    """Shade where the rule says positive. Only `sides` is used, so any class can be drawn."""
    xs, ys = np.meshgrid(np.linspace(*axes.get_xlim(), _GRID), np.linspace(*axes.get_ylim(), _GRID))
    grid = np.column_stack([xs.ravel(), ys.ravel()])[:, : problem.X.shape[1]]
    if type(hypothesis) is Halfspace:  # its scores give a line without the grid's steps
        height = _scores(grid, hypothesis).reshape(xs.shape)
    else:
        try:
            height = np.where(hypothesis.sides(grid) > 0, 1.0, -1.0).reshape(xs.shape)
        except InputError:  # a rule on bits, or a table of predictions, has no value in between
            return
    top = 2 * np.abs(height).max() or 1
    axes.contourf(xs, ys, height, [-top, 0, top], colors=[NEGATIVE, POSITIVE], alpha=0.1)
    if height.min() < 0 < height.max():
        axes.contour(xs, ys, height, [0], colors="black", linewidths=1.2, zorder=3)


def _scores(columns: Any, hypothesis: Halfspace) -> Floats:
    """w·x + b, scaled so that the largest coefficient is 1 and none overflows a float."""
    scale = max(map(abs, (*hypothesis.weights, hypothesis.bias))) or 1
    weights = [float(weight / scale) for weight in hypothesis.weights]
    return np.asarray(columns, float) @ weights + float(hypothesis.bias / scale)


def _draw_scores(axes: "Axes", problem: Problem, scores: Floats, wrong: NDArray[np.bool_]) -> None:
    scores = scores / (np.abs(scores).max() or 1)
    # Zero is an edge, so that no bar holds rows from both sides of the boundary.
    step = (max(scores.max(), 0) - min(scores.min(), 0)) / 40 or 1
    edges = step * np.arange(np.floor(scores.min() / step), np.floor(scores.max() / step) + 2)
    bins, signs = edges.tolist(), problem.y.astype(float)
    # One label's bars point up and the other's down, so that neither hides the other.
    for rows, name, shade in _classes(problem):
        axes.hist(scores[rows], bins, weights=signs[rows], color=shade, alpha=0.6, label=name)
    for place, side in enumerate(set(signs[wrong])):
        rows, label = wrong & (signs == side), None if place else "mistake"
        axes.hist(scores[rows], bins, weights=signs[rows], fill=False, hatch="////", label=label)
    axes.axvline(0, color="black", linewidth=1.2)
    axes.locator_params("y", integer=True)
    axes.yaxis.set_major_formatter(lambda rows, _: f"{abs(rows):g}")
    axes.set(xlabel="score w·x + b, relative to the largest", ylabel="rows")


def _draw_counts(axes: "Axes", problem: Problem, wrong: NDArray[np.bool_]) -> None:
    """A rule without scores leaves only how many rows of each label it misses."""
    classes = _classes(problem)
    for place, (rows, name, shade) in enumerate(classes):
        axes.bar(place, rows.sum(), color=shade, alpha=0.6, label=name)
    missed = [(rows & wrong).sum() for rows, _, _ in classes]
    bars = axes.bar(range(len(classes)), missed, fill=False, hatch="///", label="mistake")
    axes.bar_label(bars)
    axes.set_xticks(range(len(classes)), [name for _, name, _ in classes])
    axes.locator_params("y", integer=True)
    axes.set_ylabel("rows")
