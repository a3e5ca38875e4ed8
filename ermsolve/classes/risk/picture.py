"""A risk score: its items, and its risks beside the shares that were observed."""

from typing import TYPE_CHECKING

import numpy as np

from ermsolve.classes.card.picture import CardScene
from ermsolve.classes.risk.text import heading
from ermsolve.plots import GREY, POSITIVE, fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 14
_MOST_BARS = 50  # that fit side by side and still show


class RiskScene(CardScene):
    def heading(self, label: object) -> str:
        return heading(self.rule, label).replace("the", "The", 1)

    def draw_wide(self, axes: "Axes") -> None:
        if not self.tally:
            return super().draw_wide(axes)
        levels = self.tally.levels(self.rule)
        totals, rows, observed, low, high = (
            np.array([getattr(level, name) for level in levels])
            for name in ("total", "rows", "observed", "low", "high")
        )
        # The rows stand along the bottom, on an axis of their own.
        counts, step = axes.twinx(), np.diff(totals).min() if len(totals) > 1 else 1
        step = max(step, np.ptp(totals) / _MOST_BARS)
        counts.bar(totals, rows, 0.8 * step, color="#E4E4E4", label="rows")
        counts.set(ylim=(-0.09 * rows.max(), 3.09 * rows.max()), yticks=[0, rows.max()])
        counts.set_ylabel("rows", loc="bottom", color=GREY)
        counts.tick_params(colors=GREY)
        counts.spines[["top", "right"]].set_visible(False)
        axes.set_zorder(counts.get_zorder() + 1)
        axes.patch.set_visible(False)

        curve = np.linspace(totals[0] - 0.5, totals[-1] + 0.5, 400)
        axes.plot(curve, self.rule.risks_at(curve), color="black", linewidth=1.4, label="risk")
        reach = np.abs([observed - low, high - observed])
        label = "observed, with a 95% interval"
        axes.errorbar(totals, observed, reach, fmt="o", c=POSITIVE, ms=4.5, lw=1.1, label=label)
        about = fitted(self.problem.positive_label, 24)
        axes.set(xlabel="total", ylabel=f"chance of the label {about}", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter("{x:.0%}")
        if len(totals) <= _MOST_TICKS and np.ptp(totals) <= 2 * _MOST_TICKS:
            axes.set_xticks(totals)
        else:
            axes.locator_params("x", integer=True)
        axes.grid(False, axis="x")
