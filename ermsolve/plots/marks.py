"""Ambiguous and undecided rows, on top of the picture of a result."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ermsolve.analysis.ambiguity import Ambiguity
from ermsolve.basics.exact import to_digits
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.plots.rows import draw_boundary, places_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _sets(found: Ambiguity) -> list[tuple[list[int], str, str]]:
    """The rows, name and colour of each kind that occurs."""
    both = (
        (found.ambiguous_rows, "ambiguous", "#F0E442"),
        (found.undecided_rows, "undecided", "#BBBBBB"),
    )
    return [(list(rows), name, shade) for rows, name, shade in both if rows]


def heading(found: Ambiguity) -> str:
    counts = " and ".join(f"{len(rows):,} {name}" for rows, name, _ in _sets(found))
    return f"{counts or 'None ambiguous'} at slack {to_digits(found.slack, 6):g}"


def in_plane(axes: "Axes", problem: Problem, found: Ambiguity, rival: Hypothesis | None) -> None:
    across, up = places_of(problem)
    for rows, name, shade in _sets(found):
        size = 15 if len(rows) < 300 else 6
        axes.plot(across[rows], up[rows], "o", c=shade, ms=size, zorder=1.5, label=name)
    if rival and draw_boundary(axes, problem, rival, "dashed"):
        axes.plot([], [], "--", c="black", linewidth=1.2, label="farthest rival")


def in_bars(
    axes: "Axes", found: Ambiguity, values: Any, bins: Any = None, ways: Any = None
) -> None:
    """A narrow bar within each one that is drawn: in these bins, or else at whole numbers.

    `ways` is -1 for the rows whose bars point down.
    """
    share, bins = (0.3, np.arange(values.max() + 2) - 0.5) if bins is None else (0.6, bins)
    ways = np.ones(len(values)) if ways is None else ways
    middles, width = np.convolve(bins, [0.5, 0.5], "valid"), share * (bins[1] - bins[0])
    for place, way in enumerate(np.unique(ways)):
        bottom = 0
        for rows, name, shade in _sets(found):
            height = np.histogram(values[rows][ways[rows] == way], bins)[0] * int(way)
            style: Any = {"color": shade, "edgecolor": "black", "linewidth": 0.4}
            axes.bar(middles, height, width, bottom, label=None if place else name, **style)
            bottom = height
