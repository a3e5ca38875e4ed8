"""A card, and the rows that have each total."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ermsolve.classes.card.rule import FORMER, FormerCards
from ermsolve.classes.card.tally import heading, share
from ermsolve.plots import POSITIVE, by_label, fitted, panels
from ermsolve.plots.scene import Scene


@dataclass(frozen=True)
class CardScene(Scene):
    def __post_init__(self) -> None:
        if self.result and isinstance(self.result.hypotheses, FormerCards):
            verdict, *rest = self.title.split("\n")
            object.__setattr__(self, "title", "\n".join([verdict, f"for cards {FORMER}", *rest]))

    @property
    def plane(self) -> list[int]:
        return []

    def heading(self, label: object) -> str:
        return heading(self.rule, label)

    def figure(self) -> Figure:
        if not self.tally:
            return super().figure()
        problem, card, tally = self.problem, self.rule, self.tally
        label = problem.source and problem.source.reading.get("label")
        lines = max(len(card.items), 1)
        heights = 0.34 * lines + 0.3, 3.0
        figure, (items, totals) = panels(
            rows=2, size=(6.4, sum(heights) + 1), height_ratios=heights
        )
        items.axis("off")
        items.set(xlim=(0, 1), ylim=(lines, 0))
        items.set_title(fitted(self.heading(label), 64), loc="left", fontweight="bold", size=11)
        items.hlines(
            range(len(card.items) + 1), 0, 1, color="#CCCCCC", linewidth=0.8, clip_on=False
        )
        for line, item in enumerate(card.items):
            items.text(0.01, line + 0.55, fitted(tally.wording(item), 64), va="center", size=11)
            items.text(0.99, line + 0.55, str(item.points), va="center", ha="right", size=11)
        self.draw_wide(totals)
        figure.suptitle(self.title)
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
        return figure

    def draw_wide(self, totals: Axes) -> None:
        if not self.tally:
            return super().draw_wide(totals)
        problem, card, tally = self.problem, self.rule, self.tally
        bands = tally.bands(card.least)
        places = range(len(bands))
        rows, positive = np.array([(band.rows, band.positive) for band in bands]).T
        for side, name, shade in by_label(problem):
            is_positive = problem.y[side][0] > 0
            height, bottom = (positive, 0) if is_positive else (rows - positive, positive)
            totals.bar(places, height, bottom=bottom, color=shade, alpha=0.8, label=name)
        for place, band in enumerate(bands):
            text = share(band.positive, band.rows)
            totals.text(place, band.rows, text, ha="center", va="bottom", color=POSITIVE, size=9)
        if self.marks:
            scores = card.sums(problem.table)
            self.marks.in_bars(totals, np.searchsorted(np.sort(scores)[rows.cumsum() - 1], scores))
        below = sum(not band.says_positive for band in bands)
        totals.axvline(below - 0.5, color="black", linewidth=1.2, label="threshold")
        totals.set_xticks(places, [band.totals.replace("..", "\nto ") for band in bands])
        about = fitted(problem.positive_label, 24)
        totals.set(xlabel=f"total, and the share of its rows with label {about}", ylabel="rows")
        totals.set_ylim(0, 1.1 * rows.max())
        totals.locator_params("y", integer=True)
        totals.grid(False, axis="x")
