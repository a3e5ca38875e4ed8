import json

import numpy as np
import pytest

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Problem
from ermsolve.cli import main


def noisy(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (50, 2))
    y = np.argsort(np.argsort(X[:, 0] + 2 * rng.normal(size=50))) >= 30
    return Problem(X, y, hypotheses=kind, side_columns={"g": np.arange(50) % 2})


@pytest.mark.parametrize("kind", [Halfspaces, Cards])
@pytest.mark.parametrize(
    ("rate", "count"),
    [
        ({"max_false_negatives": "10%"}, {"max_false_negatives": 2}),
        ({"max_false_negatives": "9,9 %"}, {"max_false_negatives": 1}),
        ({"max_false_positives": "10%"}, {"max_false_positives": 3}),
        ({"group_caps": [("g", 1, "mistakes", "16%")]}, {"group_caps": [("g", 1, "mistakes", 4)]}),
    ],
)
def test_a_rate_is_a_share_of_the_rows_that_could_be_such_a_mistake(kind, rate, count, tmp_path):
    one, other = noisy(kind(**rate)), noisy(kind(**count))
    assert [cap.most for cap in one.caps] == [cap.most for cap in other.caps]
    result = ermsolve.solve(one, threads=1)
    assert result.loss == ermsolve.solve(other, threads=1).loss
    ermsolve.save(result, tmp_path / "r.json")
    assert ermsolve.load(tmp_path / "r.json").hypotheses == one.hypotheses


def test_a_rate_is_exact():
    problem = Problem(np.zeros((100, 1)), [1] * 100, hypotheses=Cards(max_false_negatives="29%"))
    assert problem.caps[0].most == 29  # 0.29 * 100 is below 29 in floats


@pytest.mark.parametrize("limit", ["101%", "-1%", "%", "ten", 0.1, "1e1%", -1])
def test_other_caps_are_refused(limit):
    with pytest.raises(InputError, match="as in '10%'"):
        Halfspaces(max_false_positives=limit)


def test_the_command_takes_a_rate(capsys):
    assert main(["solve", "iris", "--class", "card", "--items", "1", "--json"]) == 0
    free = json.loads(capsys.readouterr().out)
    flags = "--class card --items 1 --max-false-negatives 2% --json"
    assert main(["solve", "iris", *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["false_negatives"] <= 1 < free["false_negatives"]


@pytest.mark.parametrize("kind", [Cards(items=2), Halfspaces()])
def test_a_constant_optimum_is_put_down_to_a_rare_label(kind):
    X, y = np.arange(60)[:, None] % 4, np.arange(60) < 4
    text = str(ermsolve.solve(Problem(X, y, hypotheses=kind)))
    assert "Label True is rare (6.7%)" in text
    assert "--class risk" in text
    assert "--class-weight balanced" in text
    for other in Problem(X, np.arange(60) < 28), Problem(y[:, None] * 1, y):
        assert "is rare" not in str(ermsolve.solve(other.over(kind)))
