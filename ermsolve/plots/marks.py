"""Ambiguous and undecided rows, on top of the picture of a result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ermsolve.basics.exact import to_digits
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.score import Rational


@dataclass(frozen=True)
class Marks:
    ambiguous: tuple[int, ...]
    undecided: tuple[int, ...]
    slack: Rational
    farthest: Hypothesis | None

    @property
    def sets(self) -> list[tuple[list[int], str, str]]:
        """The rows, name and colour of each kind that occurs."""
        both = (self.ambiguous, "ambiguous", "#F0E442"), (self.undecided, "undecided", "#BBBBBB")
        return [(list(rows), name, shade) for rows, name, shade in both if rows]

    @property
    def heading(self) -> str:
        counts = " and ".join(f"{len(rows):,} {name}" for rows, name, _ in self.sets)
        return f"{counts or 'None ambiguous'} at slack {to_digits(self.slack, 6):g}"

    def in_plane(self, axes: Axes, across: Any, up: Any) -> None:
        for rows, name, shade in self.sets:
            size = 15 if len(rows) < 300 else 6
            axes.plot(across[rows], up[rows], "o", c=shade, ms=size, zorder=1.5, label=name)

    def in_bars(self, axes: Axes, values: Any, bins: Any = None, directions: Any = None) -> None:
        """A narrow bar within each one that is drawn: in these bins, or else at whole numbers.

        `directions` is -1 for the rows whose bars point down.
        """
        share, bins = (0.3, np.arange(values.max() + 2) - 0.5) if bins is None else (0.6, bins)
        directions = np.ones(len(values)) if directions is None else directions
        middles, width = np.convolve(bins, [0.5, 0.5], "valid"), share * (bins[1] - bins[0])
        for place, direction in enumerate(np.unique(directions)):
            bottom = 0
            for rows, name, shade in self.sets:
                height = np.histogram(values[rows][directions[rows] == direction], bins)[0] * int(
                    direction
                )
                style: Any = {"color": shade, "edgecolor": "black", "linewidth": 0.4}
                axes.bar(middles, height, width, bottom, label=None if place else name, **style)
                bottom = height
