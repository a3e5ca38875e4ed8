"""The MILP for points cards, after SLIM (Ustun and Rudin, 2016)."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from ermsolve.basics.arguments import check_switch
from ermsolve.basics.errors import InputError
from ermsolve.basics.exact import Floats
from ermsolve.classes.card.questions import Questions, questions
from ermsolve.classes.card.rule import Card
from ermsolve.core.problem import Problem
from ermsolve.programs.formulation import Formulation, costs
from ermsolve.programs.program import Builder

MAX_YESES = 20_000_000  # each is an entry of the matrix


def formulate(problem: Problem, *, two_way: bool = False) -> Formulation:
    """Give each question its `points`; `plus` or `minus` is 1 for those on the card, by sign.

        minimise    Σ weightᵢ zᵢ + item_cost · Σ (plus + minus)
        subject to  totalᵢ - threshold ≥ 1 - M zᵢ     for positive rows
                    totalᵢ - threshold ≤ M zᵢ         for negative rows
                    plus - P minus ≤ points ≤ P plus - minus,  Σ (plus + minus) ≤ K

    All variables are integers. A card's totals span at most KP, and its threshold need not lie
    more than 1 outside them, so M = KP + 1 loses no card and the optimum is that of the class.
    `two_way` adds the rows that make zᵢ = 1 force a mistake.
    """
    check_switch("two_way", two_way)
    asked, builder = checked_questions(problem), Builder()
    (m, q), positive = asked.answers.shape, problem.y > 0
    M = min(asked.kind.items, q) * asked.kind.points + 1
    choose_items(builder, asked, float(costs(problem, np.array([problem.item_weight]))[0]))
    builder.variables("threshold", 1, -M, M - 1, integer=True)
    builder.binaries("z", m, cost=costs(problem))
    # With z = 1 a row moves by M, from the range of its own label's side to that of the other.
    lower, upper = np.where(positive, 1.0, 1 - M), np.where(positive, M, 0.0)
    if not two_way:
        lower[~positive], upper[positive] = -np.inf, np.inf
    moves = sparse.diags_array(M * problem.y.astype(float))
    terms = {"points": asked.answers, "threshold": -np.ones((m, 1)), "z": moves}
    builder.constrain(terms, lower, upper)
    for cap in problem.caps:
        builder.constrain({"z": cap.rows[None]}, upper=cap.most)

    def read(values: Mapping[str, Floats]) -> Card:
        return asked.card(dict(enumerate(map(int, values["points"]))), int(values["threshold"][0]))

    names = tuple(map(str, asked.asked))
    return Formulation(
        problem, builder.build(), read, narrowed=None, two_way=two_way, questions=names
    )


def checked_questions(problem: Problem) -> Questions:
    asked = questions(problem)
    if np.count_nonzero(asked.answers) > MAX_YESES:
        raise InputError(f"the program would have over {MAX_YESES:,} entries; use fewer --cuts")
    return asked


def choose_items(builder: Builder, asked: Questions, item_cost: float) -> None:
    kind, q = asked.kind, len(asked.asked)
    P, each = kind.points, sparse.eye_array(q)
    builder.variables("points", q, -P, P, integer=True)
    builder.variables("plus", q, 0, asked.signs >= 0, cost=item_cost, integer=True)
    builder.variables("minus", q, 0, asked.signs <= 0, cost=item_cost, integer=True)
    builder.constrain({"points": each, "plus": -each, "minus": P * each}, lower=0)
    builder.constrain({"points": each, "plus": -P * each, "minus": each}, upper=0)

    def count(groups: object, least: float = -np.inf, most: float = np.inf) -> None:
        builder.constrain({"plus": groups, "minus": groups}, least, most)

    columns = np.arange(len(asked.table.names))[:, None] == asked.column
    count(each, most=1)
    count(np.ones((1, q)), most=kind.items)
    count(columns[list(asked.required)], least=1)
    if kind.per_column:
        count(columns, most=kind.per_column)
