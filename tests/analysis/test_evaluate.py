import json
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ermsolve
from ermsolve import Cards, Claim, Halfspace, Halfspaces, InputError, Problem, Stumps, evaluate
from ermsolve.analysis.held_out.baselines import Logistic
from ermsolve.analysis.held_out.folds import by_folds
from ermsolve.cli import main
from ermsolve.tables.library import FOLDER


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass(frozen=True)
class Scripted(ermsolve.Solver):
    """Claims whatever `act(problem, run, number of the call)` returns."""

    act: object = lambda *_: Claim()
    calls: list = field(default_factory=list)

    def claim(self, problem, run):
        self.calls.append((problem, run))
        return self.act(problem, run, len(self.calls))


def table(m=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=m).round(2), "c": rng.choice([*"abc"], m)})
    frame["y"] = np.where(frame.x + (frame.c == "a") + rng.normal(size=m) > 1, "yes", "no")
    return frame


def line(m=40):
    return Problem(np.arange(m)[:, None] % 10, np.arange(m) % 10 > 4)


@pytest.mark.parametrize(("kind", "d"), [(Halfspaces(), 24), (Cards(items=2, cuts="all"), 12)])
def test_noise_is_fitted_but_not_predicted(kind, d):
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        problem = Problem(rng.normal(size=(24, d)).round(2), np.arange(24) % 2, hypotheses=kind)
        row = evaluate(problem, folds=4, threads=1).rows[0]
        errors.append((row.train_error, row.test_error))
    train, test = np.mean(errors, axis=0)
    assert train < 0.15
    assert 0.38 < test < 0.62


@pytest.mark.parametrize("kind", [Cards(items=2, cuts=3), ermsolve.Boxes()])
def test_held_out_rows_have_no_part_in_a_fit(kind):
    frame, options = table(), {"hypotheses": kind, "one_hot": True, "class_weight": "balanced"}
    frame.loc[7, "c"] = "rare"
    if isinstance(kind, Cards):
        frame.loc[[3, 9], "x"] = np.nan
    found = evaluate(ermsolve.read(frame, **options), folds=4, threads=1)
    held = found.folds[0] == (k := found.folds[0, 7])
    alone = ermsolve.read(frame[~held], **options)
    with pytest.warns(UserWarning, match="not in training"):
        apart = evaluate(alone, test=frame[held], threads=1)
    for ours, theirs in zip(found.rows, apart.rows, strict=True):
        assert ours.results[k].loss == theirs.results[0].loss
        assert ours.results[k].wrong_rows == theirs.results[0].wrong_rows
        assert ours.test_mistakes[k] == theirs.test_mistakes[0]


def test_a_value_that_only_held_out_rows_have_moves_no_prediction():
    frame = table()
    frame.loc[7, "c"] = "rare"
    for fold in by_folds(ermsolve.read(frame, one_hot=True), 3, 1, None, 0):
        assert not fold.test.column("c=rare")[0].any()
    for fold in by_folds(ermsolve.read(frame, hypotheses=Cards()), 3, 1, None, 0):
        assert Logistic().prepared(fold).test.shape[1] == 5 - (7 in fold.rows)


@pytest.mark.parametrize(
    ("name", "weighted"), [("haberman", False), ("bupa", True), ("penguins", False)]
)
def test_logistic_agrees_with_scikit_learn_on_the_same_folds(name, weighted):
    frame = pd.read_csv(FOLDER / f"{name}.csv")
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    weights = 1 + np.arange(len(y)) % 3 * weighted
    kind = Cards() if name == "penguins" else Halfspaces()
    found = evaluate(Problem(X, y, hypotheses=kind, sample_weight=weights), Scripted(), repeats=2)
    X, row = pd.get_dummies(X, dtype=float), found.rows[1]
    risks, fits = np.zeros((2, len(y))), iter(row.results)
    for repeat, folds in enumerate(found.folds):
        for held in (folds == k for k in range(5)):
            C = 1 / next(fits).details["penalty"]
            model = LogisticRegression(C=C, tol=1e-10, max_iter=10_000)
            steps = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), model)
            own = weights[~held] / weights[~held].mean()
            steps.fit(X[~held], y[~held], logisticregression__sample_weight=own)
            risks[repeat, held] = steps.predict_proba(X[held])[:, 1]
    wrong = steps.classes_[(risks > 0.5).astype(int)] != y
    losses = [log_loss(y, own, sample_weight=weights) for own in risks]
    assert row.log_loss == pytest.approx(np.mean(losses), rel=1e-3)
    assert (row.solver, sum(row.test_mistakes)) == ("logistic", wrong.sum())
    assert row.test_error == pytest.approx(wrong.mean())
    assert row.test_loss == pytest.approx(np.average(wrong.mean(axis=0), weights=weights))


@pytest.mark.parametrize("name", ["stump", "box", "conjunction", "polygon", "polynomial", "finite"])
def test_every_class_is_scored_as_its_own_rules_are(name):
    from ermsolve.core.hypothesis_class import classes

    rng = np.random.default_rng(0)
    X = rng.integers(0, 2 if name == "conjunction" else 5, (18, 2))
    kind = classes()[name](*[[lambda x: x[0] > 1, lambda x: x[1] > 2]] * (name == "finite"))
    problem = Problem(X, np.arange(18) % 2, hypotheses=kind, sample_weight=rng.integers(0, 4, 18))
    found = evaluate(problem, folds=3, threads=1)
    row = found.rows[0]
    scores = [problem.take(found.folds[0] == k).score(row.results[k].hypothesis) for k in range(3)]
    assert row.test_mistakes == tuple(score.mistakes for score in scores)
    assert row.test_loss == pytest.approx(sum(s.loss for s in scores) / problem.weights.sum())


def test_several_labels_are_stratified_balanced_and_scored():
    frame = table(45)[["x", "c"]]
    problem = ermsolve.read(frame, hypotheses=ermsolve.Multiclass(), class_weight="balanced")
    found = evaluate(problem, Scripted(), folds=3)
    for label in "abc":
        assert np.ptp(np.bincount(found.folds[0][frame.c == label])) <= 1
    model = LogisticRegression(C=1e12, tol=1e-10, class_weight="balanced")
    said = cross_val_predict(model, frame[["x"]], frame.c, cv=PredefinedSplit(found.folds[0]))
    assert found.rows[1].test_error == pytest.approx((said != frame.c).mean())
    assert (found.rows[2].train_loss, found.rows[1].sensitivity) == (2 / 3, None)
    for test in frame, problem:
        row = evaluate(problem, "logistic", test=test).rows[0]
        assert (row.baseline, row.test_loss) == (True, pytest.approx(row.train_loss))


def test_folds_are_stratified_and_keep_groups_whole():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        problem = Problem(np.zeros((100, 1)), rng.random(100) < 0.25)
        for folds in by_folds(problem, 7, 2, None, seed).folds:
            for rows in problem.y > 0, problem.y < 0, problem.y != 0:
                assert np.ptp(np.bincount(folds[rows], minlength=7)) <= 1
        groups = 2**60 + rng.integers(0, 30, 100)
        folds = by_folds(problem, 4, 1, groups, seed).folds[0]
        assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
        assert np.ptp(np.bincount(folds[problem.y > 0], minlength=4)) <= 3
        assert len(set(by_folds(problem, len(set(groups)), 1, groups, seed).folds[0])) == len(
            set(groups)
        )


def test_intervals_are_wilsons_and_copies_of_a_row_add_nothing():
    problem = ermsolve.read("haberman", hypotheses=Stumps())
    row = evaluate(problem).rows[0]
    wilson = binomtest(sum(row.test_mistakes), 306).proportion_ci(method="wilson")
    assert row.interval == pytest.approx(wilson, abs=3e-4)
    copies = np.repeat(np.arange(306), 4)
    plain, grouped = (evaluate(problem.take(copies), groups=g).rows[2] for g in (None, copies))
    assert grouped.interval == pytest.approx(evaluate(problem, repeats=3).rows[2].interval)
    assert np.ptp(plain.interval) < 0.51 * np.ptp(grouped.interval)


def test_the_choice_is_the_smallest_size_that_is_about_as_good_as_the_best():
    def rule(problem, *_):  # size 1 errs on one row in a hundred more than sizes 2 and 3
        size = problem.hypotheses.max_features
        return Claim(Halfspace([1], -[200, 50.5, 49.5, 49.5][size]) if size else None)

    x = np.arange(100)
    problem = Problem(x[:, None], (x >= 50) ^ (x % 10 == 5))
    found = evaluate(problem, Scripted(rule), sizes={"max_features": [3, 0, 1, 2, 2]})
    assert [row.size for row in found.rows] == [0, 1, 2, 3, None, None]
    assert [row.test_error for row in found.rows[:4]] == pytest.approx([0.5, 0.11, 0.1, 0.1])
    assert found.choice == 1
    assert "Choice: max_features 1" in str(found)


def test_the_time_is_shared_and_a_cut_search_keeps_the_smaller_rule():
    def rule(problem, run, call):
        return Claim(Halfspace([1], -4.5)) if call <= 2 else Claim(stop="limit")

    method = Scripted(rule)
    found = evaluate(line(), method, sizes={"max_features": [1, 2]}, folds=2, time_limit=1200)
    assert [run.time_limit for _, run in method.calls] == pytest.approx(
        [300, 400, 600, 1200], rel=0.1
    )
    assert found.rows[1].train_error == 0
    none = evaluate(line(), time_limit=0)
    assert (none.stop, none.rows[0].test_error) == ("limit", None)
    assert "Out of time: auto has 0 of 5 fits" in str(none)
    assert ermsolve.plot(line(), none).axes


def test_ctrl_c_keeps_the_fits_that_are_done():
    def rule(problem, run, call):
        if call == 8:
            signal.raise_signal(signal.SIGINT)
        return Claim(None if call in (2, 8) else Halfspace([1], -4.5))

    found = evaluate(line(), Scripted(rule), sizes={"max_features": [1, 2, 3]})
    assert (found.stop, found.choice) == ("interrupted", 1)
    assert [len(row.results) for row in found.rows] == [5, 2, 0, 5, 5]
    assert "Interrupted: max_features 2 has 2 of 5 fits; max_features 3 has 0" in str(found)
    assert "Not proven optimal: max_features 1 in fold 2." in str(found)
    assert json.loads(json.dumps(found.to_json(), allow_nan=False)) == found.to_json()


def test_folds_without_a_rule_are_not_scored():
    kind = Halfspaces(max_false_positives=0, max_false_negatives=0)
    found = evaluate(line().over(kind), Scripted())
    assert (found.rows[0].complete, found.rows[0].test_error) == (False, None)
    assert "No rule within the caps was found: scripted." in str(found)


def test_a_test_problem_is_matched_by_names_and_labels():
    train = Problem([[0, 5], [1, 5], [2, 5], [3, 5]], [*"aabb"], features="uv", hypotheses=Stumps())
    test = Problem([[5, 0], [5, 3], [5, 3]], [*"aba"], features="vu", positive="a")
    row = evaluate(train, test=test).rows[0]
    assert (row.test_mistakes, row.sensitivity, row.specificity) == ((1,), 1, 0.5)


def test_the_command_reads_ranges_groups_and_a_test_file(capsys):
    frame = table().assign(who=[f"p{i // 3}" for i in range(60)])
    frame.to_csv("t.csv", index=False)
    flags = "t.csv --class card --threads 1 --items 0-2 --group-column who --folds 3"
    assert main(["evaluate", *flags.split(), "--json", "--plot", "e.svg"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert [row["size"] for row in data["rows"]] == [0, 1, 2, None, None]
    assert all(fit["optimal"] for row in data["rows"][:3] for fit in row["fits"])
    assert not np.ptp(np.reshape(data["folds"], (20, 3)), axis=1).any()
    assert Path("e.svg").stat().st_size
    table(30, 1)[["y", "c", "x"]].to_csv("new.csv", index=False, sep=";")
    flags = "t.csv --class stump --ignore who --one-hot --test new.csv"
    assert main(["evaluate", *flags.split()]) == 0
    assert "Errors on 30 test rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--folds 1", "from 2 to"),
        ("--folds 101", "lower --folds"),
        ("--repeats 100000", "from 1 to 2,000"),
        ("--test iris --folds 3", "takes the place"),
        ("--test xor", "needs the columns"),
        ("--max-features 1-2 --integer-weights 1,2", "give a range to one"),
        ("--max-features 1-2000", "1 to 100"),
        ("--items 1-3", "does not apply"),
        ("--max-features 1-2 --solver hinge", "cannot take"),
        ("--group-column nobody", "no column"),
    ],
)
def test_the_command_refuses_what_it_cannot_do(flags, words, capsys):
    assert main(["evaluate", "iris", *flags.split()]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        {"sizes": range(3)},
        {"sizes": {"items": [1]}},
        {"sizes": {"max_features": 2}},
        {"sizes": {"max_features": [1.5]}},
        {"groups": "who"},
        {"groups": [None] * 40},
        {"test": "iris"},
        {"test": Problem([[1]], [True], features=["other"])},
        {"test": Problem([[1], [2]], ["a", "b"])},
        {"test": Problem([["a"], [None]], [True, False], hypotheses=Cards())},
    ],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError):
        evaluate(line(), **options)


def test_it_needs_no_extra():
    code = (
        "import sys; sys.modules.update(sklearn=None, pandas=None); import ermsolve\n"
        "print(ermsolve.evaluate(ermsolve.read('iris'), 'logistic'))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True).count("\nlogistic ") == 1
    )
