"""The picture of rows, a rule, a result or an analysis."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes

from ermsolve.analysis.ambiguity import Ambiguity
from ermsolve.analysis.held_out.evaluation import Evaluation
from ermsolve.analysis.held_out.figures import evaluation_figure
from ermsolve.basics.errors import InputError
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.core.result import Result
from ermsolve.files.schemas import restored
from ermsolve.plots.marks import Marks
from ermsolve.plots.scene import scene_of


def plot(
    problem: Problem,
    result: Result | Hypothesis | Evaluation | Ambiguity | None = None,
    *,
    ax: Axes | None = None,
) -> Any:
    """The rows, and a rule's boundary and mistakes.

    A rule that uses at most two features is drawn in their plane, and a wider one by its scores.
    A conflict of `lp` and the band of `margin` are marked. A card is drawn with its items, and the
    rows that have each total. Wide rows alone are drawn in the two features whose means differ
    most between the labels.

    Parameters
    ----------
    problem : Problem
    result : Result or hypothesis, optional
        A hypothesis may come from other rows. What `evaluate` returns is drawn as its training and
        held-out loss or, for one card or risk score, as its ROC curve and its calibration. What
        `ambiguity` returns is drawn as its result with those rows marked.
    ax : matplotlib axes, optional
        Draw there. Of a card, only the totals are drawn then.

    Returns
    -------
    `ax` if it is given. Otherwise a matplotlib figure, which a notebook shows as the value of a
    cell and `savefig` writes to a file. pyplot does not know of it.

    Examples
    --------
    >>> import ermsolve
    >>> problem = ermsolve.read("xor")
    >>> ermsolve.plot(problem, ermsolve.Halfspace([1, 1], -0.5)).axes[0].get_title()
    '1 mistake in 4 rows'
    """
    if isinstance(result, Evaluation) and ax is not None:
        raise InputError("this picture takes a figure of its own; leave out ax")
    if isinstance(result, Evaluation):
        return evaluation_figure(result)
    if not (
        isinstance(problem, Problem) and isinstance(result, Result | Hypothesis | Ambiguity | None)
    ):
        raise InputError("plot takes a problem, and then its result or a hypothesis")
    if isinstance(result, Result) and result.hypothesis:
        result = replace(result, hypothesis=restored(result.hypothesis, problem))
    elif isinstance(result, Hypothesis):
        result = restored(result, problem)
    if isinstance(result, Ambiguity):
        marks = Marks(result.ambiguous_rows, result.undecided_rows, result.slack, result.farthest)
        scene = scene_of(problem, result.result, marks)
    else:
        scene = scene_of(problem, result)
    if ax is None:
        return scene.figure()
    if not hasattr(ax, "contour"):
        raise InputError("ax must be one of matplotlib's axes, as from plt.subplots()")
    scene.draw(ax)
    ax.legend(fontsize="small")
    return ax
