"""Risk scores as users meet them."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import ermsolve
from ermsolve import Cards, ERMClassifier, Problem, RefutedClaim, RiskScores
from ermsolve.classes.card.items import Item
from ermsolve.classes.risk.fit import fitted
from ermsolve.classes.risk.tally import wilson
from ermsolve.cli import main
from ermsolve.tables.library import FOLDER

FRAME = pd.read_csv(FOLDER / "nhefs.csv")
# Rows, and how many are ill: the odds are 1 to 4, times 2 for a fever and times 4 for a cough.
CELLS = {("no", "no"): (50, 10), ("yes", "no"): (30, 10), ("no", "yes"): (20, 10)}
CELLS |= {("yes", "yes"): (30, 20)}
CLINIC = "fever,cough,ill\n" + "".join(
    f"{fever},{cough},{int(row < ill)}\n"
    for (fever, cough), (rows, ill) in CELLS.items()
    for row in range(rows)
)


def solved(problem, **options):
    return ermsolve.solve(problem, ermsolve.solver("auto", **options), threads=1)


@pytest.fixture(scope="module")
def problem():
    return ermsolve.read("nhefs", hypotheses=RiskScores(items=3, cuts=4))


@pytest.fixture(scope="module")
def result(problem):
    return solved(problem, alternatives=3, each_size=True)


def test_the_text_of_a_score_that_fits_exactly(write):
    lines = str(solved(ermsolve.read(write(CLINIC), hypotheses=RiskScores()))).split("\n")
    assert lines[:18] == [
        "Logistic loss 77.07 in 130 rows (0.593 a row). "
        "Proven optimal: no score of up to 5 items does better (exact).",
        "One risk for every row, 38%, has a loss of 86.62. The score's AUC on these rows is 0.713.",
        "",
        "Risk score: the chance that ill is 1",
        "  cough is yes  2",
        "  fever is yes  1",
        "",
        "Total       0    1    2    3",
        "Risk      20%  33%  50%  67%",
        "Observed  20%  33%  50%  67%",
        "95% from  11%  19%  30%  49%",
        "      to  33%  51%  70%  81%",
        "Events     10   10   10   20",
        "Rows       50   30   20   30",
        "",
        "The risk is 1 / (1 + exp(-(0.693 × total - 1.386))).",
        "These rows chose the score, so its figures are optimistic; evaluate holds rows out.",
        "As a label, it says 1 from a total of 3, and makes 40 mistakes.",
    ]


@pytest.mark.parametrize(("events", "rows"), [(0, 7), (3, 10), (50, 50), (1, 10_000)])
def test_intervals_are_wilsons(events, rows):
    expected = binomtest(events, rows).proportion_ci(method="wilson")
    assert wilson(events / rows, rows) == pytest.approx(tuple(expected), abs=1e-7)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        ([0, 0, 0, 1, 1, 1], "The data is separated: the totals tell the labels apart, so"),
        ([0, 0, 1, 1, 1, 1], "tell the labels apart, but for one total"),
        ([1] * 6, "Every row has the same label"),
    ],
)
def test_separation_is_stated_and_its_numbers_are_finite(y, words):
    result = solved(Problem([[0]] * 3 + [[1]] * 3, y, hypotheses=RiskScores()))
    assert result.optimal
    assert words in str(result)
    assert max(result.hypothesis.slope, abs(result.hypothesis.intercept)) < 100


def test_many_totals_are_grouped_and_few_events_draw_a_caution():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (300, 6))
    problem = Problem(X, rng.random(300) < 0.1, hypotheses=RiskScores(items=6, points=32))

    class Given(ermsolve.Solver):
        def claim(self, problem, run):
            items = [Item(f"x{j + 1}", ">", 0, 2**j) for j in range(6)]
            return ermsolve.Claim(fitted(problem, items))

    result = ermsolve.solve(problem, Given())
    levels = result.tally.levels(result.hypothesis)
    assert (len(levels), sum(level.rows for level in levels)) == (14, 300)
    assert f"The rarer label has {(problem.y > 0).sum()} rows, few for 6 items" in str(result)
    assert max(map(len, str(result).split("\n")[1:])) <= 100


def test_weights_give_the_loss_the_auc_and_the_observed_shares():
    weights = np.random.default_rng(0).integers(0, 4, len(FRAME)) / 2
    X, y = FRAME[["age", "sex"]], FRAME.died == "yes"
    result = solved(Problem(X, y, hypotheses=RiskScores(items=2), sample_weight=weights))
    risks, totals = result.hypothesis.risks(X), result.hypothesis.totals(X)
    assert result.loss == pytest.approx(log_loss(y, risks, sample_weight=weights, normalize=False))
    assert result.tally.auc == pytest.approx(roc_auc_score(y, risks, sample_weight=weights))
    for level in result.tally.levels(result.hypothesis):
        own = totals == round(level.total)
        assert level.observed == pytest.approx(np.average(y[own], weights=weights[own]))
        assert level.rows == np.count_nonzero(weights[own])
    assert "by weight" in str(result)


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        *[
            (yes, no, yes)
            for yes, no in [(1, 0), (1, -1), ("Yes", "No"), (True, False), ("y", "n")]
        ],
        *[(a, b, b) for a, b in [("good", "bad"), ("alive", "dead"), (2, 1), (1, 2)]],
    ],
)
def test_every_route_takes_the_same_positive_label(common, rare, positive, write):
    frame = pd.DataFrame({"x": range(6), "y": [common, common, rare, common, common, rare]})
    kind, X = RiskScores(items=1), frame[["x"]]
    model = ERMClassifier(kind).fit(X, frame.y)
    assert model.result_.hypothesis.positive_label == positive
    assert Problem(X, frame.y, hypotheses=kind).positive_label == positive
    assert ermsolve.read(frame, hypotheses=kind).positive_label == positive
    path = write(frame.to_csv(index=False))
    assert ermsolve.read(path, hypotheses=kind).positive_label == str(positive)
    column = model.classes_.tolist().index(positive)
    assert model.predict_proba(X)[:, column] == pytest.approx(model.result_.hypothesis.risks(X))
    assert ((model.decision_function(X) > 0) == (model.predict(X) == model.classes_[1])).all()


def test_a_result_loads_whole_and_verifies(problem, result, tmp_path):
    ermsolve.save(result, tmp_path / "score.json")
    loaded = ermsolve.load(tmp_path / "score.json")
    assert (str(loaded), loaded.alternatives) == (str(result), result.alternatives)
    assert (loaded.loss, type(loaded.loss), type(loaded.lower_bound)) == (result.loss, float, float)
    ermsolve.verify(problem, loaded)
    first, second, third = loaded.alternatives
    with pytest.raises(RefutedClaim, match="alternatives"):
        ermsolve.verify(problem, replace(loaded, alternatives=(first._replace(loss=1.0),)))
    assert first.hypothesis == result.hypothesis
    assert result.loss == first.loss <= second.loss <= third.loss
    assert "Alternatives: the 3 best scores with different questions (proven)" in str(loaded)
    assert "Sizes: the best score of up to so many items" in str(loaded)


def test_the_command_and_python_predict_alike(result, tmp_path, capsys):
    ermsolve.save(result, path := str(tmp_path / "score.json"))
    new = FRAME.iloc[:50, ::-1]
    new.to_csv(rows := str(tmp_path / "new.csv"), index=False)
    score = result.hypothesis
    assert main(["predict", path, rows, "--json", "--output", str(tmp_path / "out.csv")]) == 0
    data, table = json.loads(capsys.readouterr().out), pd.read_csv(tmp_path / "out.csv")
    assert data["totals"] == table.total.tolist() == score.totals(new).tolist()
    assert data["predictions"] == table.prediction.tolist() == score.predict(new).tolist()
    logits = float(score.slope) * table.total + float(score.intercept)
    for risks in data["risks"], table.risk, score.risks(new):
        assert list(risks) == pytest.approx(list(1 / (1 + np.exp(-logits))))


def test_the_picture_shows_the_observed_shares(problem, result):
    [bars] = ermsolve.plot(problem, result).axes[1].containers
    shares = FRAME.died.eq("yes").groupby(result.hypothesis.totals(FRAME)).mean()
    assert bars[0].get_xydata().astype(float) == pytest.approx(np.c_[shares.index, shares])


def test_a_huge_item_cost_keeps_floats_exact():
    kind = RiskScores(item_cost=10**7, require=[0])
    problem = Problem([[0], [0], [1], [1], [1]], [0, 1, 0, 1, 1], hypotheses=kind)
    result = solved(problem)
    assert Fraction(repr(result.loss)) == problem.cost(result.hypothesis) * problem.cost_unit


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("solve xor --class risk --max-false-positives 1", "To cap mistakes, use --class card"),
        ("solve xor --class risk --max-features 2", "use --items"),
        ("solve xor --class risk --items 31", "items"),
        ("solve xor --class risk --alternatives 0", "alternatives must be"),
        ("solve xor --class card --alternatives 2", "only risk scores"),
        ("solve xor --class risk --solver milp", "try auto"),
        ("ambiguity xor --class risk", "--alternatives"),
        ("theory shatter --class risk 0 1", "ask about cards"),
    ],
)
def test_what_does_not_apply_is_refused_with_advice(words, advice, capsys):
    assert main(words.split()) == 2
    assert advice in capsys.readouterr().err


def test_a_card_gives_no_probabilities():
    assert not hasattr(ERMClassifier(Cards()), "predict_proba")


@parametrize_with_checks([ERMClassifier(RiskScores(items=2, cuts=4))])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)
