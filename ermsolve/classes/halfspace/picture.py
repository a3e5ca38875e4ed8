"""A halfspace in a plane or by its scores, with a conflict or a margin."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ermsolve.basics.exact import Floats
from ermsolve.classes.halfspace.polynomial import Polynomial, Polynomials
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.problem import Problem
from ermsolve.plots import by_label
from ermsolve.plots.scene import Scene

_RING: dict[str, Any] = {"ls": "none", "marker": "D", "c": "#882255", "fillstyle": "none"}
_SEARCHES = ("auto", "cones", "cover")  # their conflict is only a first step


class ConflictScene(Scene):
    @property
    def conflict(self) -> list[int]:
        result = self.result
        return list(result.conflict_rows) if result and result.solver not in _SEARCHES else []

    def draw_in_plane(self, axes: Axes, part: Problem) -> None:
        super().draw_in_plane(axes, part)
        if self.conflict:
            mark_conflict(axes, part, self.conflict)


class HalfspaceScene(ConflictScene):
    @property
    def margin(self) -> float | None:
        result = self.result
        return result.details.get("margin") if result and result.solver == "margin" else None

    def draw_wide(self, axes: Axes) -> None:
        problem, rule, X = self.problem, self.rule, self.problem.table.numbers()
        lifted = Polynomials(degree=rule.degree).lift(X) if isinstance(rule, Polynomial) else X
        scores = scores_of(lifted, rule)
        draw_scores(axes, problem, scores, self.wrong)
        mark_scores(axes, problem, scores, self.conflict, self.margin)
        if self.marks:
            self.marks.in_bars(axes, *binned(scores), problem.y)

    def draw_in_plane(self, axes: Axes, part: Problem) -> None:
        super().draw_in_plane(axes, part)
        if self.margin and type(self.rule) is Halfspace and any(self.rule.weights):
            draw_band(axes, part.X, self._within(self.rule), self.margin)

    def heights(self, rule: Any, points: Floats) -> Floats:
        if type(rule) is Halfspace:  # its scores give a line without the grid's steps
            return scores_of(points, self._within(rule))
        return super().heights(rule, points)

    def _within(self, rule: Halfspace) -> Halfspace:
        return Halfspace(tuple(rule.weights[j] for j in self.plane), rule.bias)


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


def draw_scores(axes: Axes, problem: Problem, scores: Floats, wrong: NDArray[np.bool_]) -> None:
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


def mark_scores(
    axes: Axes, problem: Problem, scores: Floats, conflict: list[int], margin: float | None
) -> None:
    """On a histogram of the scores."""
    scores = scores / (np.abs(scores).max() or 1)
    if conflict:
        axes.plot(scores[conflict], problem.y[conflict] / 2, ms=7, label="conflict", **_RING)
    if margin:
        edge = np.abs(scores[problem.weights > 0]).min()
        axes.axvspan(-edge, edge, color="black", alpha=0.1, lw=0, label=f"margin {margin:.3g}")


def mark_conflict(axes: Axes, problem: Problem, rows: list[int]) -> None:
    """In a plane, the rows of each label are joined, so that their hulls are seen to meet."""
    across, up = [*problem.X.T, problem.y][:2]
    axes.plot(across[rows], up[rows], ms=11, mew=1.6, label="conflict", zorder=4, **_RING)
    for side, _, shade in by_label(problem) if problem.X.shape[1] == 2 else ():
        if own := [i for i in rows if side[i]]:
            x, y = across[own], up[own]
            around = np.argsort(np.arctan2(y - y.mean(), x - x.mean()))
            axes.fill(x[around], y[around], fc=(shade, 0.25), ec=shade, lw=2, zorder=2.5)


def draw_band(axes: Axes, points: Floats, rule: Halfspace, margin: float) -> None:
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
