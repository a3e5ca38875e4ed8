"""Rows and a rule on one pair of axes: in a plane, by score, or by count."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.plots.style import (
    NEGATIVE,
    POSITIVE,
    by_label,
    literal,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 300  # points a side, on which a rule's region is sampled
_CROWD = 2000  # more points than this are drawn small, and as a bitmap inside an SVG or PDF


def places_of(problem: Problem) -> tuple[Floats, NDArray[Any]]:
    """Across and up. With one feature, each label has a line of its own."""
    return problem.X[:, 0], problem.X[:, 1] if problem.X.shape[1] == 2 else problem.y


def draw_plane(
    axes: "Axes", problem: Problem, hypothesis: Hypothesis | None, wrong: NDArray[np.bool_]
) -> None:
    d = problem.X.shape[1]
    across, up = places_of(problem)
    crowded = len(across) > _CROWD
    size = 2 if crowded else 5
    style: dict[str, Any] = {"linestyle": "none", "rasterized": crowded}
    for (rows, name, shade), marker in zip(by_label(problem), cycle("os^vPX"), strict=False):
        axes.plot(across[rows], up[rows], marker=marker, c=shade, ms=size, label=name, **style)
    if wrong.any():
        style |= {"marker": "o", "fillstyle": "none", "mew": size / 6}
        axes.plot(across[wrong], up[wrong], c="black", ms=2 * size, label="mistake", **style)
    axes.set_xlabel(literal(problem.features[0]))
    if d == 2:
        axes.set_ylabel(literal(problem.features[1]))
    else:
        axes.set(ylim=(problem.codes[0] - 1, problem.codes[-1] + 1), yticks=[])
    axes.grid(False)
    if hypothesis:
        draw_boundary(axes, problem, hypothesis, "solid")


def draw_boundary(axes: "Axes", problem: Problem, hypothesis: Hypothesis, line: str) -> bool:
    """A solid one has its sides shaded. Only `sides` is used, so any class can be drawn."""
    xs, ys = np.meshgrid(np.linspace(*axes.get_xlim(), _GRID), np.linspace(*axes.get_ylim(), _GRID))
    grid = np.column_stack([xs.ravel(), ys.ravel()])[:, : problem.X.shape[1]]
    if isinstance(hypothesis, LinearMachine):
        _draw_regions(axes, problem, hypothesis)
        return True
    if type(hypothesis) is Halfspace:  # its scores give a line without the grid's steps
        height = scores_of(grid, hypothesis).reshape(xs.shape)
    else:
        try:
            height = np.where(hypothesis.sides(grid) > 0, 1.0, -1.0).reshape(xs.shape)
        except InputError:  # a rule on bits, or a table of predictions, has no value in between
            return False
    top = 2 * np.abs(height).max() or 1
    if line == "solid":
        axes.contourf(xs, ys, height, [-top, 0, top], colors=[NEGATIVE, POSITIVE], alpha=0.1)
    if seen := bool(height.min() < 0 < height.max()):
        axes.contour(xs, ys, height, [0], colors="black", linewidths=1.2, linestyles=line, zorder=3)
    return seen


def _draw_regions(axes: "Axes", problem: Problem, rule: LinearMachine) -> None:
    """Each label's region is the frame, less the side of each line on which another leads."""
    (left, right), (low, high) = limits = axes.get_xlim(), axes.get_ylim()
    lines = np.column_stack([np.array(rule.weights), np.array(rule.biases)])
    for rows, _, shade in by_label(problem):
        corners = np.array([(left, low), (right, low), (right, high), (left, high)])
        for *w, b in lines[problem.places[rows][0]] - lines:
            leads = scores_of(corners[:, : len(w)], Halfspace(tuple(w), b))
            kept = []
            for i, (p, lead) in enumerate(zip(corners, leads, strict=True)):
                if (lead < 0) != (leads[i - 1] < 0):
                    kept.append(p + (corners[i - 1] - p) * lead / (lead - leads[i - 1]))
                kept += [p] * bool(lead >= 0)
            corners = np.reshape(kept, (-1, 2))
        axes.fill(*corners.T, fc=(shade, 0.1), ec="black", linewidth=1)
    axes.set(xlim=limits[0], ylim=limits[1])


def scores_of(columns: Any, hypothesis: Halfspace) -> Floats:
    """w·x + b, scaled so that the largest coefficient is 1 and none overflows a float."""
    scale = max(map(abs, (*hypothesis.weights, hypothesis.bias))) or 1
    weights = [float(weight / scale) for weight in hypothesis.weights]
    return np.asarray(columns, float) @ weights + float(hypothesis.bias / scale)


def binned(scores: Floats) -> tuple[Floats, list[float]]:
    """The scores relative to the largest, and the edges of their bars."""
    scores = scores / (np.abs(scores).max() or 1)
    # Zero is an edge, so that no bar holds rows from both sides of the boundary.
    step = (max(scores.max(), 0) - min(scores.min(), 0)) / 40 or 1
    edges = step * np.arange(np.floor(scores.min() / step), np.floor(scores.max() / step) + 2)
    return scores, edges.tolist()


def draw_scores(axes: "Axes", problem: Problem, scores: Floats, wrong: NDArray[np.bool_]) -> None:
    (scores, bins), signs = binned(scores), problem.y.astype(float)
    # One label's bars point up and the other's down, so that neither hides the other.
    for rows, name, shade in by_label(problem):
        axes.hist(scores[rows], bins, weights=signs[rows], color=shade, alpha=0.6, label=name)
    for place, side in enumerate(set(signs[wrong])):
        rows, label = wrong & (signs == side), None if place else "mistake"
        axes.hist(scores[rows], bins, weights=signs[rows], fill=False, hatch="////", label=label)
    axes.axvline(0, color="black", linewidth=1.2)
    axes.locator_params("y", integer=True)
    axes.yaxis.set_major_formatter(lambda rows, _: f"{abs(rows):g}")
    axes.set(xlabel="score w·x + b, relative to the largest", ylabel="rows")


def draw_counts(axes: "Axes", problem: Problem, wrong: NDArray[np.bool_]) -> None:
    """A rule without scores leaves only how many rows of each label it misses."""
    classes = by_label(problem)
    for place, (rows, name, shade) in enumerate(classes):
        axes.bar(place, rows.sum(), color=shade, alpha=0.6, label=name)
    missed = [(rows & wrong).sum() for rows, _, _ in classes]
    bars = axes.bar(range(len(classes)), missed, fill=False, hatch="///", label="mistake")
    axes.bar_label(bars)
    axes.set_xticks(range(len(classes)), [name for _, name, _ in classes])
    axes.locator_params("y", integer=True)
    axes.set_ylabel("rows")
