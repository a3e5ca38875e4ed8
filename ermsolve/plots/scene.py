"""Which picture a problem and a rule get."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from ermsolve.analysis.ambiguity import Ambiguity
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats, Numbers
from ermsolve.basics.text import counted
from ermsolve.classes.card.picture import card_figure, draw_totals
from ermsolve.classes.card.rule import Card, Cards
from ermsolve.classes.card.tally import Tally
from ermsolve.classes.halfspace.polynomial import Polynomial, Polynomials
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.plots import marks, planes
from ermsolve.plots.rows import binned, draw_counts, draw_plane, draw_scores, scores_of
from ermsolve.plots.style import panels, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SEARCHES = ("auto", "cones", "cover")  # their conflict is only a first step


@dataclass(frozen=True)
class Scene:
    problem: Problem
    title: str
    rule: Hypothesis | None
    wrong: NDArray[np.bool_]
    tally: Tally | None = None
    conflict: list[int] = field(default_factory=list)
    margin: float | None = None
    found: Ambiguity | None = None

    @classmethod
    def of(cls, problem: Problem, shown: Result | Hypothesis | Ambiguity | None) -> Self:
        if isinstance(shown, Ambiguity):
            scene = cls.of(problem, shown.result)
            return replace(scene, title=f"{scene.title}\n{marks.heading(shown)}", found=shown)
        wrong, rows = np.zeros(len(problem.y), bool), counted(len(problem.y), "row")
        if shown is None:
            return cls(problem, f"{rows}, {counted(len(problem.features), 'feature')}", None, wrong)
        if isinstance(shown, Hypothesis):
            heading, rule = problem.score(shown).count(), problem.named(shown)
            if shown.features and (shown.features, str(shown)) != (rule.features, str(rule)):
                raise InputError("the rule has other features or labels; read the rows alike")
            wrong = rule.sides_of_any(problem.table) != problem.y
            return cls(problem, heading, rule, wrong, problem.hypotheses.tally(problem, rule))
        features = shown.hypothesis.features if shown.hypothesis else problem.features
        if (shown.rows, len(features)) != problem.X.shape:
            raise InputError("the result is for other rows; plot result.hypothesis on these")
        wrong[list(shown.wrong_rows)] = True
        margin = shown.details.get("margin") if shown.solver == "margin" else None
        conflict = [] if shown.solver in _SEARCHES else list(shown.conflict_rows)
        return cls(problem, title(shown), shown.hypothesis, wrong, shown.tally, conflict, margin)

    def figure(self) -> "Figure":
        if isinstance(self.rule, Card) and self.tally:
            return card_figure(self.problem, self.title, self.rule, self.tally, self.found)
        figure, (axes,) = panels(size=(6.4, 5.2))
        self.draw(axes)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        return figure

    @property
    def plane(self) -> list[int]:
        """The one or two columns in which the rows are drawn, if there are such."""
        d, used = len(self.problem.features), self.rule.used() if self.rule else []
        if isinstance(self.rule, Card):
            return []
        if d <= 2 and not isinstance(self.problem.hypotheses, Cards):
            return list(range(d))
        return planes.plane_of(self.problem, used) if len(used) <= 2 else []

    def draw(self, axes: "Axes") -> None:
        problem, rule = self.problem, self.rule
        wrong = self.wrong & (problem.weights > 0)
        if isinstance(rule, Card) and self.tally:
            draw_totals(axes, problem, rule, self.tally, self.found)
        elif columns := self.plane:
            self._in_plane(axes, columns, wrong)
        elif isinstance(rule, Halfspace):
            scores = scores_of(_lifted(rule, problem.table.numbers()), rule)
            draw_scores(axes, problem, scores, wrong)
            planes.mark_scores(axes, problem, scores, self.conflict, self.margin)
            if self.found:
                marks.in_bars(axes, self.found, *binned(scores), problem.y)
        else:
            draw_counts(axes, problem, wrong)
            if self.found:
                marks.in_bars(axes, self.found, (problem.y < problem.y.max()) * 1)
        axes.set_title(self.title)

    def _in_plane(self, axes: "Axes", columns: list[int], wrong: NDArray[np.bool_]) -> None:
        part = planes.narrowed(self.problem, columns)
        rule = self.rule and planes.within(self.rule, columns, len(self.problem.features))
        draw_plane(axes, part, rule, wrong)
        if self.margin and type(rule) is Halfspace and any(rule.weights):
            planes.draw_band(axes, part.X, rule, self.margin)
        if self.found:
            rival, d = self.found.farthest, len(self.problem.features)
            flat = rival and set(rival.used()) <= set(columns)
            marks.in_plane(
                axes, part, self.found, planes.within(rival, columns, d) if rival and flat else None
            )
        if self.conflict:
            planes.mark_conflict(axes, part, self.conflict)


def _lifted(rule: Halfspace, X: Floats) -> Numbers:
    return Polynomials(degree=rule.degree).lift(X) if isinstance(rule, Polynomial) else X
