"""The picture of a problem and a rule. A class's `Hypothesis.scene` may extend it."""

import copy
from dataclasses import dataclass
from itertools import cycle
from pkgutil import resolve_name
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.plots import NEGATIVE, POSITIVE, by_label, literal, panels, title
from ermsolve.plots.marks import Marks

_GRID = 300  # points a side, on which a rule's region is sampled
_CROWD = 2000  # more points than this are drawn small, and as a bitmap inside an SVG or PDF


@dataclass(frozen=True)
class Scene:
    """It needs only a rule's `sides`, so that any class can be drawn."""

    problem: Problem
    title: str
    rule: Any
    wrong: NDArray[np.bool_]  # among the rows of positive weight
    tally: Any = None
    result: Result | None = None
    marks: Marks | None = None

    def figure(self) -> Figure:
        figure, (axes,) = panels(size=(6.4, 5.2))
        self.draw(axes)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        return figure

    @property
    def plane(self) -> list[int]:
        """The one or two columns in which the rows are drawn, if there are such."""
        d, used = len(self.problem.features), self.rule.used() if self.rule else None
        if d <= 2 and not self.problem.hypotheses.takes_table:
            return list(range(d))
        return plane_of(self.problem, used) if len(used or ()) <= 2 else []

    def draw(self, axes: Axes) -> None:
        if self.plane:
            self.draw_in_plane(axes, narrowed(self.problem, self.plane))
        else:
            self.draw_wide(axes)
        axes.set_title(self.title)

    def draw_wide(self, axes: Axes) -> None:
        """A rule on more than two features."""
        draw_counts(axes, self.problem, self.wrong)
        if self.marks:
            self.marks.in_bars(axes, (self.problem.y < self.problem.y.max()) * 1)

    def draw_in_plane(self, axes: Axes, part: Problem) -> None:
        draw_plane(axes, part, self.wrong)
        if self.rule:
            self.draw_boundary(axes, self.rule, "solid")
        if self.marks:
            self.marks.in_plane(axes, *places_of(part))
            rival = self.marks.farthest
            flat = rival and set(rival.used()) <= set(self.plane)
            if flat and self.draw_boundary(axes, rival, "dashed"):
                axes.plot([], [], "--", c="black", linewidth=1.2, label="farthest rival")

    def draw_boundary(self, axes: Axes, rule: Any, line: str) -> bool:
        """A solid one has its sides shaded. True if it is in view."""
        xs, ys = np.meshgrid(
            *(np.linspace(*ends, _GRID) for ends in (axes.get_xlim(), axes.get_ylim()))
        )
        grid = np.column_stack([xs.ravel(), ys.ravel()])[:, : len(self.plane)]
        try:
            height = self.heights(rule, grid).reshape(xs.shape)
        except InputError:  # a rule on bits, or a table of predictions, has no value in between
            return False
        top = 2 * np.abs(height).max() or 1
        if line == "solid":
            axes.contourf(xs, ys, height, [-top, 0, top], colors=[NEGATIVE, POSITIVE], alpha=0.1)
        if seen := bool(height.min() < 0 < height.max()):
            axes.contour(xs, ys, height, [0], colors="k", linewidths=1.2, linestyles=line, zorder=3)
        return seen

    def heights(self, rule: Any, points: Floats) -> Floats:
        """At points of the plane, numbers that are positive where the rule is."""
        d, columns, sides = len(self.problem.features), self.plane, []
        for part in np.array_split(points, 1 + d // 50):  # which bounds the memory
            X = np.zeros((len(part), d))
            X[:, columns] = part
            sides.append(rule.sides(X))
        return np.where(np.concatenate(sides) > 0, 1.0, -1.0)


def scene_of(
    problem: Problem, shown: Result | Hypothesis | None, marks: Marks | None = None
) -> Scene:
    wrong, result, rule, tally = np.zeros(len(problem.y), bool), None, None, None
    if shown is None:
        heading = f"{counted(len(problem.y), 'row')}, {counted(len(problem.features), 'feature')}"
    elif isinstance(shown, Hypothesis):
        heading, rule = problem.score(shown).count(), problem.named(shown)
        if shown.features and (shown.features, str(shown)) != (rule.features, str(rule)):
            raise InputError("the rule has other features or labels; read the rows alike")
        wrong = rule.sides(rule.matched(problem.table)) != problem.y
        tally = problem.hypotheses.tally(problem, rule)
    else:
        heading, result, rule, tally = title(shown), shown, shown.hypothesis, shown.tally
        if (shown.rows, len(rule.features if rule else problem.features)) != problem.X.shape:
            raise InputError("the result is for other rows; plot result.hypothesis on these")
        if rule:
            wrong = rule.sides(rule.view(problem.table)) != problem.y
            wrong &= (problem.weights > 0) | (shown.score is None)
            # The result or the rows may have been edited, and then its claims no longer hold.
            if (shown.mistakes, shown.wrong_rows) != (wrong.sum(), tuple(np.flatnonzero(wrong))):
                return scene_of(problem, rule)
    heading += f"\n{marks.heading}" if marks else ""
    kind = resolve_name(rule.scene) if rule and rule.scene else Scene
    return kind(problem, heading, rule, wrong & (problem.weights > 0), tally, result, marks)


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


def draw_plane(axes: Axes, problem: Problem, wrong: NDArray[np.bool_]) -> None:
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


def draw_counts(axes: Axes, problem: Problem, wrong: NDArray[np.bool_]) -> None:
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
