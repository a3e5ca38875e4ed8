import json
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ermsolve
from ermsolve.classes.card.items import Item
from ermsolve.classes.card.rule import Card
from ermsolve.cli import main


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"a": rng.integers(0, 9, 300), "b": rng.integers(0, 9, 300)})
    rows["y"] = np.where(rows.a + rows.b > rng.normal(11, 3, 300), "yes", "no")
    rows.loc[::7, "a"] = 999
    rows.to_csv("t.csv", index=False)
    return rows


def scores():
    return ermsolve.read("t.csv", missing=["999"], hypotheses=ermsolve.RiskScores(items=3))


def test_predict_and_deploy_take_a_cut_off_and_still_read_as_training_did(frame, capsys):
    result = ermsolve.solve(scores(), threads=1)
    ermsolve.save(result, "r.json")
    totals = result.hypothesis.totals(frame)
    cut = int(np.unique(totals)[1])
    expected = np.where(totals >= cut, "yes", "no").tolist()
    assert expected != result.hypothesis.predict(frame).tolist()
    assert result.hypothesis.with_cut_off(cut).predict(frame).tolist() == expected
    assert main(["predict", "r.json", "t.csv", "--json", f"--cut-off={cut}"]) == 0
    assert json.loads(capsys.readouterr().out)["predictions"] == expected
    assert main(["deploy", "r.json", "--output", "r.sql", f"--cut-off={cut}"]) == 0
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database)
        assert pd.read_sql(Path("r.sql").read_text(), database).prediction.tolist() == expected


@pytest.mark.parametrize("split", [{}, {"repeats": 2}, {"test": "t.csv"}])
def test_an_evaluation_at_a_cut_off_has_the_rates_that_the_table_promised(split):
    problem = scores()
    before = ermsolve.evaluate(problem, threads=1, **split)
    for line in before.cut_offs[1:]:
        found = ermsolve.evaluate(problem, threads=1, cut_off=line.total, **split)
        assert found.rows[0].sensitivity == pytest.approx(line.sensitivity)
        assert found.rows[0].specificity == pytest.approx(line.specificity)
        assert found.rows[0].log_loss == before.rows[0].log_loss
        assert f"≥ {line.total} *" in str(found)
        ermsolve.save(found.result, "r.json")
        saved = ermsolve.load("r.json")
        assert saved.optimal
        assert saved.hypothesis.least == line.total
        assert saved.mistakes == problem.score(saved.hypothesis).mistakes


def test_a_cut_off_that_cannot_apply_is_refused():
    rule = ermsolve.solve(scores(), threads=1).hypothesis
    for total in (50, -50, 0.2):
        with pytest.raises(ermsolve.InputError, match="the totals run from"):
            rule.with_cut_off(total)
    with pytest.raises(ermsolve.InputError, match="only cards and risk scores"):
        ermsolve.Halfspace([1], 0).with_cut_off(1)
    with pytest.raises(ermsolve.InputError, match="only a risk score"):
        ermsolve.evaluate(scores().over(ermsolve.Cards()), cut_off=1)


def test_the_table_stars_the_threshold_that_the_score_states():
    found = ermsolve.evaluate(ermsolve.read("nhefs", hypotheses=ermsolve.RiskScores()), folds=2)
    assert "from a total of 12," in str(found.result)  # even odds are at 11, which no row can have
    assert "≥ 12 *" in str(found)
    problem = found.splits.problem
    assert "≥ 11 *" in str(ermsolve.evaluate(problem, folds=2, cut_off=11))


@pytest.mark.parametrize("seed", range(20))
def test_the_totals_of_a_card_are_those_that_some_row_can_have(seed):
    rng = np.random.default_rng(seed)
    asked = [("x", test, cut) for test in (">", "<=") for cut in (1, 2, 3)]
    asked += [("w", test, word) for test in ("=", "!=") for word in "ab"]
    asked += [(column, test, None) for column in "xw" for test in ("missing", "present")]
    items = [Item(*asked[k], int(rng.integers(-9, 10))) for k in rng.permutation(len(asked))[:6]]
    rows = pd.DataFrame(product([1, 2, 3, 4, None], ["a", "b", "c", None]), columns=["x", "w"])
    table = ermsolve.Problem(rows, [0, 1] * 10, hypotheses=ermsolve.Cards()).table
    card = Card(tuple(items))
    assert card.additive().totals == np.unique(card.sums(table)).tolist()


def test_a_verdict_says_that_the_given_rule_has_no_caps():
    free = scores().over(ermsolve.Cards(items=1))
    capped = free.over(ermsolve.Cards(items=1, max_false_negatives="10%"))
    given = ermsolve.solve(free, threads=1)
    for problem in (free, capped):
        text = str(ermsolve.evaluate(problem, folds=2, against=given, threads=1))
        assert ("not held to the caps" in text) == (problem is capped)


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_predictive_values_under_class_weights_are_not_passed_off_as_real(weights):
    problem = ermsolve.read("t.csv", hypotheses=ermsolve.RiskScores(items=1), class_weight=weights)
    text = str(ermsolve.evaluate(problem, folds=2, threads=1))
    assert ("Class weights move PPV" in text) == bool(weights)
