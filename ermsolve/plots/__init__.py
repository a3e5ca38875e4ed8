"""Pictures of rows, rules and results."""

from typing import TYPE_CHECKING

import numpy as np

from ermsolve.analysis.evaluation import Evaluation
from ermsolve.basics.errors import InputError
from ermsolve.hypotheses.card import Card, Cards
from ermsolve.hypotheses.halfspace import Halfspace, LinearClass
from ermsolve.plots.card import card_figure
from ermsolve.plots.errors import evaluation_figure
from ermsolve.plots.rows import draw_counts, draw_plane, draw_scores, scores_of
from ermsolve.plots.style import (
    GREY,
    NEGATIVE,
    POSITIVE,
    check_format,
    colour,
    literal,
    looks,
    panels,
    save,
    title,
)
from ermsolve.problem import Problem
from ermsolve.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "GREY",
    "NEGATIVE",
    "POSITIVE",
    "check_format",
    "colour",
    "literal",
    "looks",
    "panels",
    "plot",
    "save",
]


def plot(problem: Problem, result: Result | Evaluation) -> "Figure":
    """The rows, the boundary and the mistakes; beyond two features, the scores by class.

    A card is drawn with its items, and the rows that have each total. An evaluation is drawn
    as its training and held-out error against the size.

    Returns a matplotlib figure, which `savefig` writes to a file.
    """
    if isinstance(result, Evaluation):
        return evaluation_figure(result)
    if not (isinstance(problem, Problem) and isinstance(result, Result)):
        raise InputError("plot takes a problem, and then its result")
    features = result.hypothesis.features if result.hypothesis else problem.features
    if (result.rows, len(features)) != problem.X.shape:
        raise InputError("the result is for other rows; plot it with the problem that was solved")
    if isinstance(result.hypothesis, Card) and result.tally:
        return card_figure(problem, result, result.hypothesis, result.tally)
    figure, (axes,) = panels(size=(6.4, 5.2))
    wrong = np.zeros(len(problem.y), bool)
    wrong[list(result.wrong_rows)] = True
    wrong &= problem.weights > 0
    hypothesis = result.hypothesis
    if problem.X.shape[1] <= 2 and not isinstance(problem.hypotheses, Cards):
        draw_plane(axes, problem, hypothesis, wrong)
    elif isinstance(hypothesis, Halfspace) and isinstance(problem.hypotheses, LinearClass):
        draw_scores(axes, problem, scores_of(problem.hypotheses.lift(problem.X), hypothesis), wrong)
    else:
        draw_counts(axes, problem, wrong)
    axes.set_title(title(result))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
