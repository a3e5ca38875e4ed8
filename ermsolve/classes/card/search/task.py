"""What the search needs of a problem, whether its class is cards or halfspaces on 0/1 columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from ermsolve.basics.exact import Integers
from ermsolve.classes.card.questions import questions
from ermsolve.classes.card.rule import Cards
from ermsolve.classes.halfspace.rule import Halfspace, Halfspaces
from ermsolve.core.caps import Cap
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.problem import Problem
from ermsolve.engine.vectors import Array


@dataclass(frozen=True)
class Task:
    """At most `items` questions, with whole points of at most the size `points`."""

    answers: Array  # bool (q, m)
    positive: Array
    weights: Integers
    caps: Sequence[Cap]
    item_weight: int
    items: int
    points: int
    signs: Array  # 1 where the points may not be negative, -1 where not positive, else 0
    column: Array  # of each question
    nested: Array  # whether a yes implies a yes to the question before
    per_column: int
    required: Sequence[int]  # columns
    build: Callable[[Mapping[int, int], int], Hypothesis]  # Σ points[k] · answers[k] > threshold


def is_card(problem: Problem) -> bool:
    kind = problem.hypotheses
    if not isinstance(kind, Halfspaces):
        return isinstance(kind, Cards)
    return kind.on_binary_columns(problem)


def question_count(problem: Problem) -> int:
    cards = isinstance(problem.hypotheses, Cards)
    return len(questions(problem).asked if cards else problem.features)


def task_of(problem: Problem, step: int = 1) -> Task:
    """On every `step`-th row, with the questions of all rows. It can be abandoned."""
    kind, share = problem.hypotheses, 1 if step == 1 else 2 * step  # a sample keeps a margin
    caps = [Cap(cap.rows[::step], cap.most // share) for cap in problem.caps]
    costs = problem.y[::step] > 0, problem.weights[::step], caps, problem.item_weight // step
    if isinstance(kind, Cards):
        asked = questions(problem)
        return Task(
            asked.answers_of(problem.table[::step]).T,
            *costs,
            kind.items,
            kind.points,
            asked.signs,
            asked.column,
            asked.nested,
            kind.per_column or kind.items,
            asked.required,
            asked.card,
        )
    assert isinstance(kind, Halfspaces)
    assert kind.integer_weights
    d = problem.X.shape[1]
    up, down = kind.signed_columns(problem.features)
    # A weight that must be both ≥ 0 and ≤ 0 is 0, as is that of a question that is never yes.
    answers = np.ascontiguousarray((problem.X[::step] == 1).T)
    answers[list(up & down)] = False
    items = d if kind.max_features is None else min(kind.max_features, d)
    signs = np.array([(j in up) - (j in down) for j in range(d)])
    build = partial(_halfspace, d)
    return Task(
        answers, *costs, items, kind.integer_weights, signs, np.arange(d), signs > 1, d, (), build
    )


def _halfspace(d: int, points: Mapping[int, int], threshold: int) -> Halfspace:
    weights = tuple(Fraction(points.get(j, 0)) for j in range(d))
    return Halfspace(weights, -threshold - Fraction(1, 2))
