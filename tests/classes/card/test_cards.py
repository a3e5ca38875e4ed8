"""The class of cards: its questions, its program and its checker against brute force, its text."""

import json
import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import milp

import ermsolve
from ermsolve import Cards, Claim, InputError, Problem, RefutedClaim
from ermsolve.classes.card.check import check_cards
from ermsolve.classes.card.cuts import cuts_of, short_cut
from ermsolve.classes.card.items import Item
from ermsolve.classes.card.questions import questions
from ermsolve.classes.card.rule import Card
from ermsolve.cli import main
from ermsolve.core.fingerprints import for_checkpoints, for_records
from ermsolve.core.result import judge
from ermsolve.files.results import from_json
from ermsolve.runtime.run import Run
from ermsolve.tables.library import FOLDER
from tests.classes.card import every_card

WARD = pd.DataFrame(
    {
        "age": [31.5, 47.25, 52, 68, 74, None, 81, 39],
        "smoker": ["no", "yes", "no", "yes", "no", "yes", "yes", "no"],
        "ward": ["a", "b", None, "c", "a", "b", "c", "a"],
        "fever": [0, 1, 1, 0, 1, 0, 1, 0],
    }
)
ILL = ["no", "yes", "no", "yes", "yes", "no", "yes", "no"]


def ward(**options):
    return Problem(WARD, ILL, hypotheses=Cards(**options))


def judged(problem, card, **claim):
    return judge(problem, Claim(card, **claim), "test", Run())


def sample(seed):
    """Two numeric columns and one of text, with gaps, under a random mix of restrictions."""
    rng = np.random.default_rng(seed)
    pools = [0.1, 0.2, 1e9, None], [-1, 3], ["a", "b", None]
    rows = [[pool[rng.integers(len(pool))] for pool in pools] for _ in range(11)]
    rows.append([0.1, -1, "a"])
    limits = {
        "item_cost": Fraction(int(rng.integers(1, 5)), 2),
        "require": [int(rng.integers(3))],
        "per_column": 1,
        "nonnegative": ["x1", "x3=a"],
        "nonpositive": ["x2"],
        "max_false_positives": int(rng.integers(3)),
        "max_false_negatives": int(rng.integers(3)),
    }
    given = {name: value for name, value in limits.items() if rng.random() < 0.3}
    kind = Cards(items=1 + seed % 3, points=1 + (seed % 3 < 2 or seed < 6), **given)
    weights = [[1] * 12, [1, *rng.integers(0, 4, 11).tolist()]][seed // 6 % 2]
    y = rng.choice([-1, 1], 12)
    return Problem(rows, y, hypotheses=kind, sample_weight=weights, positive=1), rows, weights


def least_loss(kind, rows, y, weights):
    asked = []  # (column, answers, sign)
    for j, cells in enumerate(zip(*rows, strict=True)):
        values = sorted(set(cells) - {None})
        sign = [bool(kind.nonnegative), -bool(kind.nonpositive), bool(kind.nonnegative)][j]
        if j < 2:
            own = [([x is not None and x > v for x in cells], sign) for v in values[:-1]]
            more = [([x is not None and x <= v for x in cells], -sign) for v in values[:-1]]
        else:
            signs = {v: sign if v == "a" else -sign for v in values}
            own = [([x == v for x in cells], signs[v]) for v in values]
            more = [([x not in (v, None) for x in cells], -signs[v]) for v in values]
        own += [*more, ([x is None for x in cells], 0)] * (None in cells)
        asked += [(j, *question) for question in own]
    caps = [
        math.inf if c is None else c for c in (kind.max_false_positives, kind.max_false_negatives)
    ]
    best = math.inf
    for chosen in (c for k in range(kind.items + 1) for c in combinations(asked, k)):
        counts = Counter(j for j, _, _ in chosen)
        if set(kind.require) - set(counts) or max([0, *counts.values()]) > (kind.per_column or 9):
            continue
        span = range(-kind.points, kind.points + 1)
        for points in product(*([p for p in span if p and p * s >= 0] for _, _, s in chosen)):
            totals = np.array(points, int) @ np.reshape([a for _, a, _ in chosen], (-1, len(y)))
            wrong = (totals >= np.r_[totals, math.inf][:, None]) != (y > 0)
            wrong = wrong[(wrong[:, y < 0].sum(1) <= caps[0]) & (wrong[:, y > 0].sum(1) <= caps[1])]
            if len(wrong):
                best = min(best, int((wrong @ weights).min()) + kind.item_cost * len(chosen))
    return best


@pytest.mark.parametrize("seed", range(30))
def test_the_program_and_the_checker_agree_with_brute_force(seed):
    problem, rows, weights = sample(seed)
    optimum = least_loss(problem.hypotheses, rows, problem.y, weights)
    formulation = ermsolve.formulate(problem, two_way=seed % 5 == 0)
    solved = milp(**formulation.to_scipy().milp)
    if optimum == math.inf:
        assert solved.x is None
        check_cards(problem, 10**6)
        return
    result = judged(problem, formulation.read(formulation.public.values(solved.x)))
    assert result.loss == optimum == pytest.approx(solved.fun)
    check_cards(problem, int(optimum / problem.unit))
    with pytest.raises(RefutedClaim, match="does better"):
        check_cards(problem, int(optimum / problem.unit) + 1)


@pytest.mark.parametrize("scale", [1, 2**70])
@pytest.mark.parametrize("size", [4, 5])
def test_the_checker_finds_a_planted_card_and_nothing_better(size, scale):
    X = np.array(list(product([0, 1], repeat=6)))
    y = X[:, 6 - size :] @ [2, -1, 1, -2, 1][:size] > 0
    X, y, weights = [*X, X[0]], [*y, not y[0]], [3 * scale] * 64 + [1]
    problem = Problem(X, y, hypotheses=Cards(items=size, points=2), sample_weight=weights)
    check_cards(problem, 1)
    with pytest.raises(RefutedClaim):
        check_cards(problem, 2)


@pytest.mark.parametrize("seed", range(8))
def test_the_checker_is_exact_with_long_weights_and_in_blocks_of_rows(seed, monkeypatch):
    monkeypatch.setattr("ermsolve.classes.card.check._BLOCK", 50)
    X, y = every_card.sample(seed, 30, 3, 3, missing=0.1)
    rng = np.random.default_rng(seed)
    weights = rng.choice([2**80, 2**80, 1, 10**60][: 2 + seed % 3], 30).astype(object)
    weights += rng.integers(5, size=30)
    kind = Cards(items=2 + seed % 2, points=2, cuts="all")
    problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=kind)
    best = int(every_card.best_card(X, y, weights, items=kind.items, points=2)[0] / problem.unit)
    check_cards(problem, best)
    with pytest.raises(RefutedClaim):
        check_cards(problem, best + 1)


@pytest.mark.parametrize("direction", ["nonnegative", "nonpositive"])
def test_a_direction_holds_for_every_question(direction):
    asked, way = questions(ward(**{direction: ["age", "ward=b"]})), direction == "nonnegative"
    ages = np.argsort(WARD.age.to_numpy())[:-1]  # the missing one is last
    for answers, sign, question in zip(asked.answers.T, asked.signs, asked.asked, strict=True):
        points = answers * int(sign) * (1 if way else -1)
        if question.column == "age":
            assert (np.diff(points[ages]) >= 0).all()
        if question.column == "ward":
            assert points[WARD.ward == "b"].min() >= points[WARD.ward.notna()].max()
        assert bool(sign) == (question.column in ("age", "ward") and question.test != "missing")


def test_the_questions_of_each_kind_of_column():
    assert list(map(str, questions(ward(cuts=2)).asked)) == [
        *("age is above 47.25", "age is above 68", "age is 68 or less", "age is 47.25 or less"),
        *("age is missing", "smoker is no", "smoker is yes", "ward is a", "ward is b", "ward is c"),
        *("ward is not a", "ward is not b", "ward is not c", "ward is missing", "fever is 1"),
    ]


def test_a_column_of_mostly_zeros_gets_several_cuts():
    assert cuts_of(np.r_[np.zeros(90), 1:11], 9) == [0, 1, 3, 5, 7, 9]


@pytest.mark.parametrize(
    ("cut", "above", "short"),
    [(47.25, 52, 50), (-0.37, 0.2, 0), (3, 4, 3), (0.1234, 0.124, 0.1234)],
)
def test_a_cut_moves_to_the_shortest_number_that_splits_alike(cut, above, short):
    assert short_cut(cut, np.array([cut, above])) == short


def test_points_lose_their_common_factor():
    card = questions(ward(cuts=2)).card({0: 4, 14: 2}, 3)
    assert card.condition() == "2 [age is above 50] +1 [fever is 1] ≥ 2"


def test_a_question_is_negated_only_where_that_is_exact():
    problem = ward(cuts=2)
    asked = questions(problem)
    card = asked.card({0: -1, 5: -3, 7: -1, 13: -2, 14: -2}, -4)
    assert card.condition() == (
        "3 [smoker is yes] +2 [fever is 0] +1 [ward is not a] +1 [ward is present] "
        "-1 [age is above 50] ≥ 4"
    )


def test_the_card_that_is_shown_is_the_same_rule_and_a_member():
    problem, rng = ward(cuts=2, items=15, points=3), np.random.default_rng(0)
    asked = questions(problem)
    drawn = rng.integers(-3, 4, (300, 15)) * (rng.random((300, 15)) < rng.random((300, 1)))
    for points, threshold in zip(drawn, rng.integers(-4, 4, 300), strict=True):
        card = asked.card(dict(enumerate(points)), int(threshold))
        assert ((card.sides(problem.X) > 0) == (asked.answers @ points > threshold)).all()
        assert len(card.items) == np.count_nonzero(points)
        assert not problem.violation(card)


@pytest.mark.parametrize(
    ("options", "items", "fault"),
    [
        ({"cuts": 2}, [("age", ">", 35, 1)], "none of the questions"),
        ({"cuts": 2}, [("age", "<=", 35, 1)], "none of the questions"),
        ({"nonnegative": "age"}, [("age", "<=", 50, 1)], "wrong sign"),
        ({"nonnegative": "ward=a"}, [("ward", "!=", "a", 1)], "wrong sign"),
        ({"nonnegative": "ward=a"}, [("ward", "!=", "b", -1)], "wrong sign"),
        ({}, [("fever", ">", 0, 6)], "more than 5"),
        ({}, [("fever", ">", 0, 5), ("fever", "<=", 0.5, -5)], "twice"),
        ({"nonnegative": "fever"}, [("fever", "<=", 0, 1)], "wrong sign"),
        ({"nonnegative": "smoker=yes"}, [("smoker", "=", "no", 1)], "wrong sign"),
        ({"nonnegative": "ward=a"}, [("ward", "=", "a", 1), ("ward", "=", "b", 1)], "wrong sign"),
        ({"require": "ward"}, [], "no item about ward"),
        ({"per_column": 1}, [("ward", "=", "a", 1), ("ward", "=", "b", 1)], "too many"),
        ({"max_false_negatives": 0}, [], "cap"),
    ],
)
def test_a_card_outside_the_class_is_refuted(options, items, fault):
    with pytest.raises(RefutedClaim, match=fault):
        judged(ward(**options), Card(tuple(Item(*item) for item in items)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": -1}, "items"),
        ({"points": 0}, "points"),
        ({"cuts": "some"}, "cuts"),
        ({"cuts": {"age": [math.nan]}}, "finite"),
        ({"cuts": {"ward": 3}}, "holds text"),
        ({"cuts": {"height": 3}}, "the features are"),
        ({"item_cost": -1}, "0 or more"),
        ({"item_cost": "1e999999999"}, "0 or more"),
        ({"items": 1, "require": ["age", "ward"]}, "require fewer"),
        ({"nonnegative": "smoker"}, "smoker=yes"),
        ({"nonnegative": "smoker=Yes"}, "its values .no, yes."),
        ({"nonnegative": "age=52"}, "without a value"),
        ({"nonnegative": "age", "nonpositive": "age"}, "two directions"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ward(**options)


def test_some_rows_have_their_own_cuts_and_keep_the_item_cost():
    part = ward(item_cost=0.25).take([0, 1, 3])
    assert [q.value for q in questions(part).asked if q.column == "age"] == [31.5, 47.25]
    assert judged(part, Card((Item("smoker", "=", "yes"),))).loss == Fraction(1, 4)


def test_fingerprints_tell_text_and_the_worth_of_an_item_apart():
    kind = Cards(item_cost=1)
    problems = [
        Problem(WARD, ILL, hypotheses=kind),
        Problem(WARD.replace("c", "d"), ILL, hypotheses=kind),
        Problem(WARD, ILL, hypotheses=kind, sample_weight=[0.5] * 8),
    ]
    assert len(set(map(for_checkpoints, problems))) == len(set(map(for_records, problems))) == 3


ITEMS = Item("age", ">", 50, 2), Item("smoker", "=", "yes", 1), Item("fever", ">", 0, 1)


def test_the_text_of_a_card():
    result = judged(ward(), Card(ITEMS, 1.5), details={"advice": "Try less."})
    assert str(result).splitlines()[:-1] == [
        "1 mistake in 8 rows. Not proven optimal: the lower bound is 0 (exact).",
        "1 false positive and 0 false negatives: sensitivity 100.0%, specificity 75.0%.",
        "The best constant rule, always yes, makes 4 mistakes.",
        "Points card: the label is yes if the total is 2 or more",
        "  age is above 50  2",
        "  smoker is yes    1",
        "  fever is 1       1",
        "  A missing value in age answers no.",
        "Total              0   1  |     2    3     4",
        "Rows               2   1  |     1    3     1",
        "the label is yes  0%  0%  |  100%  67%  100%",
        "These rows chose the card, so they overstate the jump; evaluate gives it held out.",
        "The bound holds for 23 questions (up to 9 cuts of each numeric column) "
        "and points from -5 to 5.",
        "Wrong: row 2",
        "Try less.",
    ]


def test_many_totals_are_shown_in_ranges_that_end_at_the_threshold():
    X = np.array(list(product([0, 1], repeat=6)))
    card = Card(tuple(Item(f"x{j + 1}", ">", 0, 2**j) for j in range(6)), 20)
    result = judged(Problem(X, X[:, 0], hypotheses=Cards(items=6, points=32)), card)
    assert "15..20  |  21..26" in str(result)
    assert sum(band.rows for band in result.tally.bands(card.least)) == 64


def test_predict_needs_only_the_columns_on_the_card():
    card = judged(ward(), Card(ITEMS, 1.5)).hypothesis
    new = pd.DataFrame({"fever": [1, 1], "smoker": ["yes", "?"], "age": [None, None]})
    assert card.predict(new).tolist() == ["yes", "no"]
    with pytest.raises(InputError, match="needs the column age"):
        card.predict(new[["fever", "smoker"]])


def test_text_that_looks_like_a_huge_number_loads(tmp_path):
    problem = Problem([["1E234567"], ["B"]], [1, 0], hypotheses=Cards())
    result = judged(problem, Card((Item("x1", "=", "1E234567"),)))
    ermsolve.save(result, tmp_path / "r.json")
    assert ermsolve.load(tmp_path / "r.json").hypothesis == result.hypothesis


def test_a_stored_card_of_format_1_loads_verifies_and_predicts():
    result = ermsolve.load(Path(__file__).parent / "card_format_1.json")
    ermsolve.verify("penguins", result)
    assert (result.mistakes, result.optimal, result.hypotheses.items) == (82, True, 3)
    assert "Points card: sex is male if" in str(result)
    assert (result.hypothesis.predict(pd.read_csv(FOLDER / "penguins.csv")) == "male").sum() == 164


def test_verify_checks_the_bound_and_the_totals():
    problem = ward(items=1)
    result = judged(problem, Card((Item("age", ">", 40),)), lower_bound=1)
    ermsolve.verify(problem, result)
    with pytest.raises(RefutedClaim, match="totals"):
        ermsolve.verify(problem, replace(result, tally=replace(result.tally, positive=(1, 3))))
    with pytest.raises(RefutedClaim, match="does better"):
        ermsolve.verify(problem, judged(problem, Card(), lower_bound=2))
    with pytest.raises(RefutedClaim, match="cannot be checked"):
        ermsolve.verify(ward(items=6), judged(ward(items=6), Card(), lower_bound=1))


@pytest.mark.parametrize("items", [ITEMS, ()])
def test_the_picture_shows_the_items_and_every_row(items):
    card, totals = ermsolve.plot(ward(), judged(ward(), Card(items, 1.5))).axes
    assert len(card.texts) == 2 * len(items)
    assert sum(bar.get_height() for bar in totals.patches) == 8


@pytest.mark.parametrize(
    ("flags", "mend"),
    [
        ("--items 3", "use --class card"),
        ("", "or use --class card"),
        ("--class card --max-features 3", "use --items"),
        ("--class card --cuts 10,20", "--cuts age=10,20"),
        ("--class card --cuts 3 --cuts all", "keep one"),
    ],
)
def test_a_misplaced_flag_is_told_its_place(flags, mend, capsys):
    assert main(f"solve penguins {flags}".split()) == 2
    assert mend in capsys.readouterr().err


def test_the_command_line_from_a_file_with_text_and_gaps(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    WARD.assign(ill=ILL).to_csv("ward.csv", index=False)
    flags = "ward.csv --class card --items 3 --cuts 1 --cuts age=45,70 --item-cost 0.1"
    assert main(f"solve {flags} --output r.json".split()) == 0
    assert "Points card: ill is yes if the total is" in capsys.readouterr().out
    data = json.loads(Path("r.json").read_text())
    assert data["hypotheses"]["cuts"] == [["*", 1], ["age", [45, 70]]]
    assert data["loss"] == pytest.approx(data["mistakes"] + len(data["hypothesis"]["items"]) / 10)
    ermsolve.verify("ward.csv", ermsolve.load("r.json"))
    assert main(f"export {flags} --output m.lp".split()) == 0
    assert "points_1 are those for: age is above 70" in capsys.readouterr().out


@pytest.mark.parametrize(
    "edit",
    [
        lambda card: card["items"].pop(0),
        lambda card: card["items"].pop(),
        lambda card: card["items"][0].update(points=1),
        lambda card: card.update(threshold="3.5"),
    ],
)
def test_a_card_without_a_checksum_is_held_against_its_tally(edit):
    data = json.loads((Path(__file__).parent / "card_format_1.json").read_text())
    assert from_json(data).mistakes == 82
    edit(data["hypothesis"])
    assert from_json(data).mistakes is None
    assert "Proven" not in str(from_json(data))
