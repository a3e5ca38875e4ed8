"""Rows and mistakes on one pair of axes: in a plane, or by count."""

import copy
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.core.problem import Problem
from ermsolve.plots.style import (
    by_label,
    literal,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CROWD = 2000  # more points than this are drawn small, and as a bitmap inside an SVG or PDF


def plane_of(problem: Problem, used: list[int] | None) -> list[int]:
    """The columns in use, and then the numeric ones whose means differ most between labels.

    A one-hot feature's name holds a cell, such as a person's name, so a rule's picture has none
    that the rule does without. `used` is None if there is no rule.
    """
    X, apart = problem.table.values, np.zeros(len(problem.features))
    with np.errstate(all="ignore"):
        X = np.ma.masked_invalid(X / np.fmax.reduce(np.abs(X)))
        for rows, _, _ in by_label(problem):
            apart += np.ma.filled(abs(X[rows].mean(axis=0) - X.mean(axis=0)) / X.std(axis=0), 0)
    order = np.argsort(-apart, kind="stable").tolist()
    numeric = [j for j in order if not problem.table.levels[j]]
    if used is None:
        return sorted(numeric[:2])
    others = (j for j in numeric if j not in used and "=" not in problem.features[j])
    return sorted([*used, *others][:2])


def narrowed(problem: Problem, columns: list[int]) -> Problem:
    """Only for drawing."""
    part = copy.copy(problem)
    part.X = problem.table.values[:, columns]
    part.features = tuple(problem.features[j] for j in columns)
    return part


def places_of(problem: Problem) -> tuple[Floats, NDArray[Any]]:
    """Across and up. With one feature, each label has a line of its own."""
    return problem.X[:, 0], problem.X[:, 1] if problem.X.shape[1] == 2 else problem.y


def draw_plane(axes: "Axes", problem: Problem, wrong: NDArray[np.bool_]) -> None:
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
