"""The picture of a problem and a rule. A class's `Hypothesis.scene` may extend it."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.basics.text import counted
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.plots.marks import Marks
from ermsolve.plots.rows import draw_counts, draw_plane, narrowed, places_of, plane_of
from ermsolve.plots.style import NEGATIVE, POSITIVE, panels, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GRID = 300  # points a side, on which a rule's region is sampled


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

    def figure(self) -> "Figure":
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

    def draw(self, axes: "Axes") -> None:
        if self.plane:
            self.draw_in_plane(axes, narrowed(self.problem, self.plane))
        else:
            self.draw_wide(axes)
        axes.set_title(self.title)

    def draw_wide(self, axes: "Axes") -> None:
        """A rule on more than two features."""
        draw_counts(axes, self.problem, self.wrong)
        if self.marks:
            self.marks.in_bars(axes, (self.problem.y < self.problem.y.max()) * 1)

    def draw_in_plane(self, axes: "Axes", part: Problem) -> None:
        draw_plane(axes, part, self.wrong)
        if self.rule:
            self.draw_boundary(axes, self.rule, "solid")
        if self.marks:
            self.marks.in_plane(axes, *places_of(part))
            rival = self.marks.farthest
            flat = rival and set(rival.used()) <= set(self.plane)
            if flat and self.draw_boundary(axes, rival, "dashed"):
                axes.plot([], [], "--", c="black", linewidth=1.2, label="farthest rival")

    def draw_boundary(self, axes: "Axes", rule: Any, line: str) -> bool:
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
        wrong = rule.sides_of_any(problem.table) != problem.y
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
    kind = resolve_name(rule.scene) if rule else Scene
    return kind(problem, heading, rule, wrong & (problem.weights > 0), tally, result, marks)
