import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import ermsolve
from ermsolve import Cards, Claim, Halfspace, InputError, Problem, RefutedClaim
from ermsolve.cli import main
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run

CELLS = "dose,n,dead\n1,0,1\n1,10,0\n2,1,1\n2,9,0\n3,8,1\n3,2,0\n4,10,1\n4,0,0\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def judged(problem, weights, bias):
    return judge(problem, Claim(Halfspace(weights, bias)), "test", Run())


def test_a_score_agrees_with_a_count_by_hand_and_survives_a_file():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, y = rng.integers(-2, 3, 12), np.array(["a", "b"] * 6)
        weights = [Fraction(int(w), 3) for w in [1, 1, *rng.integers(0, 4, 10)]]
        problem = Problem(x[:, None], y, sample_weight=weights)
        result = judged(problem, [1], 0)
        rows = [row for row in zip(x, y, weights, strict=True) if row[2]]
        a, b = ([w for _, label, w in rows if label == own] for own in "ab")
        fp = [w for value, label, w in rows if label == "a" and value >= 0]
        fn = [w for value, label, w in rows if label == "b" and value <= 0]
        score = problem.score(result.hypothesis)
        assert (score.false_positives, score.false_negatives) == (len(fp), len(fn))
        assert score.loss == sum(fp + fn) == result.loss
        assert score.sensitivity == float(1 - Fraction(sum(fn), sum(b)))
        assert score.specificity == float(1 - Fraction(sum(fp), sum(a)))
        assert (score.constant_loss, score.constant_mistakes) == min(
            (sum(s), len(s)) for s in (a, b)
        )
        ermsolve.save(result, "r.json")
        assert ermsolve.load("r.json").score == result.score == score


def test_the_text_gives_the_kinds_of_mistake_and_the_constant_rule():
    problem = Problem([[1], [2], [3], [4], [5]], ["no", "yes", "no", "no", "yes"])
    assert str(judged(problem, [1], -4.5)).splitlines()[1:3] == [
        "0 false positives and 1 false negative: sensitivity 50.0%, specificity 100.0%.",
        "The best constant rule, always no, makes 2 mistakes.",
    ]


def test_with_weights_solve_and_predict_lead_with_the_loss_and_omit_weightless_rows(capsys):
    Path("cells.csv").write_text(CELLS)
    ermsolve.save(result := judged(ermsolve.read("cells.csv", weight_column=2), [1], -2.5), "r")
    assert str(result).startswith("Loss 3 of 40, with 2 mistakes in 6 rows of weight above 0.")
    assert "Wrong: lines 4, 7\n" in str(ermsolve.load("r"))
    assert (result.mistakes, result.wrong_lines) == (2, (4, 7))
    assert main(["predict", "r", "cells.csv", "--json"]) == 0
    out, err = capsys.readouterr()
    assert err.startswith("Loss 3 of 40")
    assert err.splitlines()[0].endswith("lines 4, 7.")
    assert err.splitlines()[1:] == str(result).splitlines()[1:3]
    stored, printed = json.loads(Path("r").read_text()), json.loads(out)
    assert (stored["false_positives"], stored["constant_loss"]) == (1, 19)
    assert all(stored[key] == printed[key] for key in stored.keys() & printed.keys() - {"format"})


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("dose,dead\n1,1\n3,1\n", "no column 'n'"),
        ("dose,n,dead\n1,,1\n3,2,1\n", "a weight is missing"),
        ("dose,n,dead\n1,2,1\n3,2,1\n3,,\n", "Loss 6 of 12"),
    ],
)
def test_predict_takes_class_weights_and_does_without_absent_ones(new, words, capsys):
    Path("cells.csv").write_text(CELLS)
    Path("new.csv").write_text(new)
    problem = ermsolve.read("cells.csv", weight_column="n", class_weight={"1": 3})
    ermsolve.save(judged(problem, [1], -2.5), "r")
    assert main(["predict", "r", "new.csv"]) == 0
    assert words in capsys.readouterr().err


def test_other_rows_are_matched_by_their_names_and_labels():
    rule = judged(
        Problem([[0, 0], [1, 0]], ["a", "b"], features=["u", "v"]), [1, 0], -0.5
    ).hypothesis
    turned = Problem([[7, 0], [7, 1], [7, 1]], ["a", "b", "a"], features=["v", "u"], positive="a")
    assert (turned.score(rule).false_positives, turned.score(rule).mistakes) == (1, 1)
    assert Problem([[0, 0]], ["a"], features=["u", "v"]).score(rule).mistakes == 0
    table = Problem([["x", 1], ["y", 0]], ["b", "a"], features=["w", "u"], hypotheses=Cards())
    assert table.score(rule).mistakes == 0
    assert turned.score(Halfspace([0, -1], 0.5)).false_negatives == 1
    with pytest.raises(InputError, match="same labels"):
        Problem([[0, 0], [1, 1]], [0, 1], features=["u", "v"]).score(rule)
    with pytest.raises(InputError, match="needs 2 weights"):
        turned.score(Halfspace([1]))
    with pytest.raises(InputError, match="takes a hypothesis"):
        turned.score("rule")


def test_a_changed_score_is_refuted_or_refused():
    problem = ermsolve.read("and")
    ermsolve.save(judged(problem, [1, 0], -0.5), "r")
    data = json.loads(Path("r").read_text())

    def check(change):
        Path("r").write_text(json.dumps(data | change))
        ermsolve.verify(problem, ermsolve.load("r"))

    check({})
    for change in {"false_positives": 0}, {"score": data["score"] | {"weightless": [2]}}:
        with pytest.raises(RefutedClaim):
            check(change)
    for part in {"sizes": [4]}, {"misses": [9, 0]}, {"weights": ["1e999999999", "1"]}:
        with pytest.raises(InputError, match="not a valid result"):
            check({"score": data["score"] | part})
