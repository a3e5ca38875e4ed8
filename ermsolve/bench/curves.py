"""Series of runs as curves, with their censored runs and their fitted laws."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve import plots
from ermsolve.bench.growth import BEST, Series
from ermsolve.bench.tables import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKS = (
    "A triangle marks a size at which the limit stopped a run, and a dotted line leads to a "
    "median beyond the limit."
)
CAPTION = f"Lines join medians over the seeds, and bands span all runs up to the limit. {MARKS}"
_STOPPED: dict[str, Any] = {"marker": "^", "linestyle": "", "fillstyle": "none", "markersize": 7}


def draw(
    axes: "Axes",
    series: Series,
    label: str,
    style: str = "-",
    shade: str | None = None,
    *,
    band: bool = True,
) -> None:
    shade = shade or plots.colour(series.solver)
    sizes, low, middle, high, limits = np.array(series.points).T
    if series.solver == BEST:  # wide and pale, as it lies under the line of the winner
        axes.plot(sizes, middle, color="black", alpha=0.18, linewidth=8, label=label, zorder=1)
    else:
        axes.plot(sizes, middle, style, marker="o", markersize=3.5, color=shade, label=label)
        axes.plot(sizes[np.isinf(high)], limits[np.isinf(high)], color=shade, **_STOPPED)
        if series.stopped and series.solved and not series.nodes:
            last = series.solved[-1]
            axes.plot([last.size, series.end], [last.median, last.limit], ":", color=shade)
    if band:
        ends = np.where(np.isinf([low, high]), limits, [low, high])
        axes.fill_between(sizes, *ends, color=shade, alpha=0.15, linewidth=0)
    axes.set(yscale="log", ylabel="nodes" if series.nodes else "seconds")
    axes.yaxis.set_major_formatter("{x:,.10g}")


def draw_laws(axes: "Axes", series: Series) -> None:
    if not series.fit:
        return
    sizes = np.linspace(series.points[0].size, series.points[-1].size, 200)
    laws = series.fit.power, series.fit.exponential
    for law, style, rate in zip(laws, (":", "-."), series.rates(), strict=True):
        costs = np.exp(law.log_costs(sizes))
        axes.plot(sizes, costs, style, color="black", linewidth=1.1, label=rate)


def log_sizes(axes: "Axes") -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.10g}")


def legend(figure: "Figure", limit: float, columns: int = 4) -> None:
    """The limit in each panel and one legend, so that the figure can stand without its caption."""
    for axes in figure.axes:
        axes.axhline(limit, color=plots.GREY, linewidth=0.6, zorder=1)
        axes.label_outer()
    figure.axes[-1].plot(
        [], [], color=plots.GREY, label=f"stopped at {number(limit)} s", **_STOPPED
    )
    entries = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    handles = [line for label, line in entries.items() if not str(label).startswith("_")]
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)
