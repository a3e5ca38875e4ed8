"""The metrics of `evaluate`, its rivals, and its tables for choosing a cut-off."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Problem, RiskScores, evaluate
from ermsolve.analysis.held_out import metrics as ours
from ermsolve.cli import main

CARD = "Points card: y is yes if the total is 2 or more\n  x > 0.5   2\n  old is high   1\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("card.txt").write_text(CARD)


def table(m=240, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=m).round(2), "c": rng.choice([*"abc"], m)})
    frame["old"], frame["w"] = rng.choice(["high", "low"], m), rng.integers(0, 5, m)
    risks = expit(1.5 * frame.x + 2 * (frame.c == "a") - 1.5)
    return frame.assign(y=np.where(rng.random(m) < risks, "yes", "no"))


def read(frame, kind=RiskScores(items=2), weighted=False, **options):  # noqa: B008
    options |= {"weight_column": "w", "ignore": "old"} if weighted else {"ignore": "old,w"}
    return ermsolve.read(frame, hypotheses=kind, side_columns=True, **options)


def card_totals(frame):
    return (2 * (frame.x > 0.5) + (frame.old == "high")).to_numpy()


@pytest.mark.parametrize("weighted", [False, True])
def test_the_metrics_agree_with_scikit_learn(weighted):
    frame = table()
    found = evaluate(read(frame, weighted=weighted), repeats=2, against="card.txt", threads=1)
    y, w = (frame.y == "yes").to_numpy(), frame.w.to_numpy() if weighted else np.ones(len(frame))
    row, aucs = found.rows[0], []
    (risks, says), fits = np.zeros((2, 2, len(y))), iter(row.results)
    for repeat, folds in enumerate(found.folds):
        for held in (folds == k for k in range(5)):
            rule = next(fits).hypothesis
            risks[repeat, held] = own = rule.risks(frame[held])
            says[repeat, held] = rule.predict(frame[held]) == "yes"
            aucs.append(metrics.roc_auc_score(y[held], own, sample_weight=w[held]))
    twice, by = np.tile(y, 2), {"sample_weight": np.tile(w, 2)}
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(logit(risks).reshape(-1, 1), twice, **by)
    expected = {
        "auc": np.mean(aucs),
        "log_loss": metrics.log_loss(twice, risks.ravel(), **by),
        "brier": metrics.brier_score_loss(twice, risks.ravel(), **by),
        "sensitivity": metrics.recall_score(twice, says.ravel(), **by),
        "specificity": metrics.recall_score(twice, says.ravel(), pos_label=0, **by),
        "calibration_slope": slope.coef_[0, 0],
    }
    assert {name: getattr(row, name) for name in expected} == pytest.approx(expected, rel=1e-5)
    assert all(low < getattr(row, name) < high for name, (low, high) in row.intervals.items())
    given, totals = found.rows[1], card_totals(frame)
    assert (given.solver, given.baseline, given.log_loss) == ("given", True, None)
    assert given.auc == pytest.approx(metrics.roc_auc_score(y, totals, sample_weight=w))
    assert given.test_loss == pytest.approx(np.average((totals >= 2) != y, weights=w))
    assert row.differences["given"]["test_loss"][0] == pytest.approx(
        row.test_loss - given.test_loss
    )
    assert (found.rows[-1].auc, found.rows[-1].calibration_slope) == (0.5, None)


@pytest.mark.parametrize("kind", [Cards(items=2), RiskScores(items=2)])
def test_on_noise_the_auc_is_near_one_half_and_the_jump_is_gone(kind):
    figures = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        problem = Problem(rng.integers(0, 4, (200, 8)), np.arange(200) % 2, hypotheses=kind)
        found = evaluate(problem, folds=4, threads=1)
        first, *_, last = (level for level in found.totals if level.share)
        jumps = last.train_share - first.train_share, last.share.value - first.share.value
        figures.append([found.rows[0].auc, found.rows[1].auc, *jumps])
    own, logistic, trained, held = np.mean(figures, axis=0)
    assert (own, logistic) == pytest.approx((0.5, 0.5), abs=0.05)
    assert trained > 0.12
    assert abs(held) < trained / 2


def test_the_intervals_cover_the_truth_19_times_in_20():
    rng, covered = np.random.default_rng(0), []

    def estimates(m):
        z = rng.normal(size=m)
        y, w, rows = rng.random(m) < expit(z - 1), rng.integers(1, 4, m) * 1.0, np.arange(m)
        parts = np.array_split(rows, 5)
        sharp, blunt = (
            ours.auc([(part, s[part]) for part in parts], y, w, rows) for s in (z, np.sign(z))
        )
        return [
            sharp.logit(),
            (sharp - blunt).difference(),
            ours.mean(ours.log_losses(expit(2 * z), y), w, rows).normal(),
            ours.calibration_slope(rows, 2 * z, y, w, rows).normal(),
        ]

    truths = [figure.value for figure in estimates(300_000)]
    for _ in range(300):
        covered.append([f.low <= t <= f.high for f, t in zip(estimates(300), truths, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 4, abs=0.035)


def test_a_perfect_ranking_has_an_interval_and_no_slope():
    x = np.arange(40)[:, None] % 2
    found = evaluate(Problem(x, x[:, 0], hypotheses=RiskScores(items=1)), threads=1)
    row = found.rows[0]
    assert (row.auc, row.calibration_slope) == (1, None)
    assert 0.7 < row.intervals["auc"][0] < 0.9
    assert json.loads(json.dumps(found.to_json(), allow_nan=False)) == found.to_json()


def test_risk_scores_choose_their_size_by_log_loss():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (3000, 3))
    problem = Problem(X, rng.random(3000) < expit(X @ [1.5, 1.5, 0] - 4), hypotheses=RiskScores())
    found = evaluate(problem, sizes={"items": range(4)}, threads=1)
    assert len({row.test_error for row in found.rows}) == 1  # the rare label is never said
    assert (found.metric, found.choice, len(found.result.hypothesis.items)) == ("log_loss", 2, 2)
    assert [(item.item, item.fits) for item in found.items] == [("x1 is 1", 5), ("x2 is 1", 5)]


@pytest.mark.parametrize(
    "caps",
    [{"max_false_negatives": "10%"}, {"group_caps": [("old", "low", "false_negatives", "10%")]}],
)
def test_the_baselines_keep_the_caps_in_each_fold(caps):
    frame = table()
    found = evaluate(read(frame, Cards(items=2, **caps)), threads=1)
    capped = (frame.y == "yes") & ((frame.old == "low") | ("group_caps" not in caps))
    for row in found.rows:
        for k, result in enumerate(row.results):
            own = capped.to_numpy()[found.folds[0] != k]
            assert own[list(result.wrong_rows)].sum() <= own.sum() // 10
    free = evaluate(read(frame, Cards(items=0)), threads=1).rows[1]
    assert found.rows[1].sensitivity > 0.8 > free.sensitivity
    assert found.rows[1].log_loss == pytest.approx(free.log_loss)
    assert f"Sensitivity {found.rows[0].sensitivity:.1%}" in " ".join(str(found).split())


def test_the_penalty_keeps_logistic_regression_sane_on_wide_rows():
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(60, 60)), np.arange(60) % 2)
    assert evaluate(problem, "logistic").rows[0].log_loss < 0.8


@pytest.mark.parametrize("kind", [Cards(items=3), RiskScores(items=3)])
@pytest.mark.filterwarnings("ignore:column .old. had no missing")
@pytest.mark.parametrize("as_problem", [False, True])
def test_cut_offs_and_groups_on_test_rows_are_plain_counts(kind, as_problem):
    new = table(200, 1)
    new.loc[:9, "old"] = None
    test = read(new, kind, True) if as_problem else new
    found = evaluate(read(table(), kind, True), test=test, by="OLD", against="card.txt", threads=1)
    totals, y, w = found.result.hypothesis.totals(new), new.y == "yes", new.w

    def rates(flags, rows):
        tn, fp, fn, tp = metrics.confusion_matrix(
            y[rows], flags[rows], labels=[False, True], sample_weight=w[rows]
        ).ravel()
        pairs = (tp, fn), (tn, fp), (tp, fp), (tn, fn), (tp + fp, tn + fn)
        return pytest.approx([a / (a + b) if a + b else None for a, b in pairs])

    assert set(totals) <= {cut.total for cut in found.cut_offs}
    for cut, level in zip(found.cut_offs, found.totals, strict=True):
        assert list(cut[1:]) == rates(totals >= cut.total, w >= 0)
        own = totals == level.total
        assert level.share.value == pytest.approx(np.average(y[own], weights=w[own]))
    assert [group.value for group in found.groups] == ["high", "low", "(missing)"] * 2
    for group in found.groups:
        rows = (new.old.fillna("(missing)") == group.value).to_numpy()
        says = found.result.hypothesis.predict(new) == "yes"
        flags = card_totals(new) >= 2 if group.solver == "given" else says
        assert [figure and figure.value for figure in group[4:9]] == rates(flags, rows)
        for cut in group.cut_offs:
            assert list(cut[1:]) == rates(totals >= cut.total, rows)


def test_a_card_s_own_cut_off_has_its_held_out_rates():
    found = evaluate(read(table(), Cards(items=3)), repeats=2, by="x", threads=1)
    own = next(cut for cut in found.cut_offs if cut.total >= found.result.hypothesis.least)
    assert own[1:3] == pytest.approx((found.rows[0].sensitivity, found.rows[0].specificity))
    assert sum(level.rows for level in found.totals) == 240
    assert [group.rows for group in found.groups] == pytest.approx([60] * 4, abs=2)


def test_a_given_rule_keeps_its_own_positive_label_and_reading():
    frame = table()
    frame.loc[:59, "x"] = 99
    saved = ermsolve.solve(read(frame, missing=99), threads=1)
    same, flipped = (
        evaluate(read(frame, **options), against=saved, threads=1).rows[1]
        for options in ({}, {"positive": "no"})
    )
    assert same.test_error == flipped.test_error == saved.mistakes / 240
    assert same.log_loss == pytest.approx(saved.loss / 240)
    assert (flipped.auc, flipped.log_loss) == pytest.approx((same.auc, same.log_loss))
    assert flipped.sensitivity == same.specificity


def test_a_rule_of_one_class_is_scored_beside_another():
    linear, cards = read(table(), Halfspaces(), one_hot=True), read(table(), Cards(items=1))
    hinge, card = ermsolve.solve(linear, "hinge"), ermsolve.solve(cards, threads=1)
    for problem, solver, given in (cards, "auto", hinge), (linear, "hinge", card):
        found = evaluate(problem, solver, against=given, by="c", threads=1)
        assert found.rows[1].test_error == pytest.approx(given.mistakes / 240)


def test_a_rule_is_never_clearly_better_than_itself():
    problem = read(table())
    found = evaluate(problem, test=problem, against=ermsolve.solve(problem, threads=1), threads=1)
    for value, low, high in found.rows[0].differences["given"].values():
        assert low < value == 0 < high


def test_solve_scores_a_given_rule_on_its_rows(capsys):
    (frame := table()).to_csv("t.csv", index=False)
    words = [
        "solve",
        "t.csv",
        "--class",
        "card",
        "--items",
        "2",
        "--ignore",
        "old,w",
        "--against",
        "card.txt",
    ]
    assert main([*words, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    mistakes = ((card_totals(frame) >= 2) != (frame.y == "yes")).sum()
    assert data["against"]["mistakes"] == mistakes
    value, low, high = data["against"]["differences"]["error"]
    assert low < value == pytest.approx((data["mistakes"] - mistakes) / 240)
    assert value < high
    assert main(words) == 0
    assert f"The given rule: {mistakes} mistakes in 240 rows." in capsys.readouterr().out


def test_the_json_of_the_first_release_keeps_its_keys(capsys):
    table().to_csv("t.csv", index=False)
    assert (
        main(
            ["evaluate", "t.csv", "--class", "card", "--items", "1", "--json", "--output", "r.json"]
        )
        == 0
    )
    data = json.loads(capsys.readouterr().out)
    assert {
        *["format", "rows", "parameter", "choice", "weighted", "stop", "seconds", "folds"]
    } <= set(data)
    keys = "solver size baseline complete train_error test_error train_loss test_loss fits interval"
    keys += " standard_error difference difference_interval sensitivity specificity"
    assert all({*keys.split()} <= set(row) for row in data["rows"])
    assert (data["format"], ermsolve.load("r.json").mistakes) == (1, data["result"]["mistakes"])


def test_what_cannot_be_compared_or_grouped_is_refused():
    frame = table().assign(id=[f"p{i}" for i in range(240)])
    problem = ermsolve.read(frame, label="y", features="x,c", hypotheses=Cards(items=1))
    wide = ermsolve.read(frame, label="y", features="x", side_columns=True)
    rule = ermsolve.load_rule("card.txt")
    other = replace(rule, positive_label="sick", negative_label="well")
    for given, options, words in [
        (problem, {"against": rule}, "needs the column 'old'"),
        (wide, {"against": other}, "give both the same labels"),
        (wide, {"against": 3}, "a rule is"),
        (problem, {"by": "old"}, "no column 'old'"),
        (wide, {"by": "id"}, "too many for groups"),
        (wide, {"by": "old", "test": frame.drop(columns="old")}, "old"),
    ]:
        with pytest.raises(InputError, match=words):
            evaluate(given, **options)
