"""The plane in which to draw wider rows, and what some solvers add to a picture."""

import copy
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve.basics.exact import Floats, Signs
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.plots.style import by_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RING: dict[str, Any] = {"ls": "none", "marker": "D", "c": "#882255", "fillstyle": "none"}


def plane_of(problem: Problem, used: list[int]) -> list[int]:
    """The columns in use, and then the numeric ones whose means differ most between labels."""
    X, apart = problem.table.values, np.zeros(len(problem.features))
    with np.errstate(all="ignore"):
        X = np.ma.masked_invalid(X / np.fmax.reduce(np.abs(X)))
        for rows, _, _ in by_label(problem):
            apart += np.ma.filled(abs(X[rows].mean(axis=0) - X.mean(axis=0)) / X.std(axis=0), 0)
    order = np.argsort(-apart, kind="stable").tolist()
    numeric = [j for j in order if not problem.table.levels[j] and j not in used]
    return sorted([*used, *numeric][:2])


def narrowed(problem: Problem, columns: list[int]) -> Problem:
    """Only for drawing."""
    part = copy.copy(problem)
    part.X = problem.table.values[:, columns]
    part.features = tuple(problem.features[j] for j in columns)
    return part


def within(rule: Hypothesis, columns: list[int], d: int) -> Any:
    """A rule that uses only these of d columns, on them alone."""
    if len(columns) == d:
        return rule
    if type(rule) is Halfspace:
        return Halfspace(tuple(rule.weights[j] for j in columns), rule.bias)
    if isinstance(rule, LinearMachine):
        return replace(rule, weights=tuple(tuple(w[j] for j in columns) for w in rule.weights))
    return _Padded(rule, columns, d)


@dataclass(frozen=True)
class _Padded:
    rule: Hypothesis
    columns: list[int]
    d: int

    def sides(self, points: Floats) -> Signs:
        def padded(part: Floats) -> Floats:
            X = np.zeros((len(part), self.d))
            X[:, self.columns] = part
            return X

        parts = np.array_split(points, 1 + self.d // 50)  # which bounds the memory
        return np.concatenate([self.rule.sides(padded(part)) for part in parts])


def mark_scores(
    axes: "Axes", problem: Problem, scores: Floats, conflict: list[int], margin: float | None
) -> None:
    """On a histogram of the scores."""
    scores = scores / (np.abs(scores).max() or 1)
    if conflict:
        axes.plot(scores[conflict], problem.y[conflict] / 2, ms=7, label="conflict", **_RING)
    if margin:
        edge = np.abs(scores[problem.weights > 0]).min()
        axes.axvspan(-edge, edge, color="black", alpha=0.1, lw=0, label=f"margin {margin:.3g}")


def mark_conflict(axes: "Axes", problem: Problem, rows: list[int]) -> None:
    """In a plane, the rows of each label are joined, so that their hulls are seen to meet."""
    across, up = [*problem.X.T, problem.y][:2]
    axes.plot(across[rows], up[rows], ms=11, mew=1.6, label="conflict", zorder=4, **_RING)
    for side, _, shade in by_label(problem) if problem.X.shape[1] == 2 else ():
        if own := [i for i in rows if side[i]]:
            x, y = across[own], up[own]
            around = np.argsort(np.arctan2(y - y.mean(), x - x.mean()))
            axes.fill(x[around], y[around], fc=(shade, 0.25), ec=shade, lw=2, zorder=2.5)


def draw_band(axes: "Axes", points: Floats, rule: Halfspace, margin: float) -> None:
    """The points within `margin` of the boundary, in a plane or on a line."""
    largest = max(map(abs, rule.weights))
    w = np.array([float(weight / largest) for weight in rule.weights])
    limits = axes.get_xlim(), axes.get_ylim()
    xs, ys = np.meshgrid(*limits)
    grid = np.stack([xs, ys][: len(w)], axis=-1)
    distance = (grid @ w + float(rule.bias / largest)) / math.hypot(*w)
    axes.contourf(xs, ys, distance, [-margin, margin], colors="black", alpha=0.1)
    axes.contour(xs, ys, distance, [-margin, margin], colors="k", linewidths=0.8, linestyles="--")
    axes.plot([], [], "k--", linewidth=0.8, label=f"margin {margin:.3g}")
    if len(w) == 2 and 1 / 3 < np.ptp(points[:, 0]) / (np.ptp(points[:, 1]) or math.inf) < 3:
        axes.set_aspect("equal")  # or the band would not look the widest
