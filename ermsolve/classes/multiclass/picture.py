"""The region of each label in a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ermsolve.classes.halfspace.picture import ConflictScene, scores_of
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.plots import by_label


class MachineScene(ConflictScene):
    def draw_boundary(self, axes: Axes, rule: Any, line: str) -> bool:
        """Each label's region is the frame, less the side of each line on which another leads."""
        (left, right), (low, high) = limits = axes.get_xlim(), axes.get_ylim()
        lines = np.column_stack([np.array(rule.weights)[:, self.plane], np.array(rule.biases)])
        for rows, _, shade in by_label(self.problem):
            corners = np.array([(left, low), (right, low), (right, high), (left, high)])
            for *w, b in lines[self.problem.places[rows][0]] - lines:
                leads = scores_of(corners[:, : len(w)], Halfspace(tuple(w), b))
                kept = []
                for i, (p, lead) in enumerate(zip(corners, leads, strict=True)):
                    if (lead < 0) != (leads[i - 1] < 0):
                        kept.append(p + (corners[i - 1] - p) * lead / (lead - leads[i - 1]))
                    kept += [p] * bool(lead >= 0)
                corners = np.reshape(kept, (-1, 2))
            axes.fill(*corners.T, fc=(shade, 0.1), ec="black", linewidth=1)
        axes.set(xlim=limits[0], ylim=limits[1])
        return True
