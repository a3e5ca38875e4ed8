"""The study's figures. A family of instances has a series for each solver."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ermsolve import plots
from ermsolve.bench import curves
from ermsolve.bench.blocks import Picture
from ermsolve.bench.growth import Series
from ermsolve.bench.studies.hardness.design import WARM

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {
    "separable": "Without noise",
    "noisy": "The same points with noise",
    "bipartite": "Bipartite graphs",
    "graph": "Random graphs",
}
_BEST = f" The wide line takes the quickest solver that ran on each instance. {curves.MARKS}"


def _limit(family: Mapping[str, Series]) -> float:
    return float(next(iter(family.values())).records[0]["time_limit"])


def with_and_without_noise(noisy: Mapping[str, Series], separable: Mapping[str, Series]) -> Picture:
    figure, grid = plots.panels(2, sharex=True, sharey=True, size=(10, 4.4))
    titles = {"auto": "Our default solver, auto", "milp": "The textbook MILP, on HiGHS"}
    first = noisy["auto"].records[0]
    for axes, (name, title) in zip(grid, titles.items(), strict=True):
        curves.draw(axes, separable[name], "separable points", "--", plots.POSITIVE)
        label = f"the same points, {first['noise']:.0%} of the labels flipped"
        curves.draw(axes, noisy[name], label, "-", plots.NEGATIVE)
        curves.log_sizes(axes)
        axes.set(
            title=title, xlabel=f"dimension d, with {first['rows'] // first['columns']}·d rows"
        )
    curves.legend(figure, _limit(noisy))
    caption = "One solver on the same points, with and without noise. A power of d tends to a line."
    return Picture("hardness", figure, f"{caption} {curves.CAPTION}")


def _draw_family(axes: "Axes", family: Mapping[str, Series]) -> None:
    for name, series in family.items():
        curves.draw(axes, series, name, "--" if name == WARM else "-", band=False)


def solvers(name: str, families: Mapping[str, Mapping[str, Series]], size: str) -> Picture:
    figure, grid = plots.panels(len(families), sharex=True, sharey=True, size=(10, 4.7))
    for axes, (title, family) in zip(grid, families.items(), strict=True):
        _draw_family(axes, family)
        curves.log_sizes(axes)
        axes.set(title=_TITLES.get(title, title), xlabel=size)
    curves.legend(figure, _limit(family))
    return Picture(name, figure, f"Medians over the seeds.{_BEST}")


def mistakes(flipped: Mapping[str, Series]) -> Picture:
    figure, (axes,) = plots.panels(size=(7.5, 4.4))
    _draw_family(axes, flipped)
    first = flipped["auto"].records[0]
    axes.set(
        xlabel="flipped labels k", title=f"{first['rows']} points in {first['columns']} dimensions"
    )
    axes.locator_params("x", integer=True)
    curves.legend(figure, _limit(flipped), columns=5)
    return Picture(
        "hardness-mistakes",
        figure,
        f"Medians over the seeds. An exponential is straight here.{_BEST}",
    )


def nodes(pairs: Mapping[str, Sequence[Series]]) -> Picture:
    figure, grid = plots.panels(len(pairs), size=(10, 4.7))
    grid[1].sharey(grid[0])
    for axes, (name, (noisy, separable)) in zip(grid, pairs.items(), strict=True):
        end = noisy.points[-1].size
        shared = [run for run in separable.records if run["columns"] <= end + 1]
        curves.draw(axes, noisy, "with noise", "-", plots.NEGATIVE)
        curves.draw(
            axes, Series(shared, "columns", "d", nodes=True), "without noise", "--", plots.POSITIVE
        )
        curves.draw_laws(axes, noisy)
        axes.set(xlabel="dimension d", title=name, ylabel="nodes" * (axes is grid[0]))
        axes.locator_params("x", integer=True)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), frameon=False)
    caption = (
        "Medians and ranges of the nodes, with the two laws that fit the noisy runs best. An "
        "exponential is straight here. A triangle marks the fewest nodes of a stopped run, and the "
        "range is cut off there. The last panel has a scale of its own."
    )
    return Picture("hardness-nodes", figure, caption)
