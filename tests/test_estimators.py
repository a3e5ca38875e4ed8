import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ermsolve import Boxes, Cards, ERMClassifier, Halfspaces, InputError, Polynomials, solver
from tests.brute_force import least_loss
from tests.samples import awkward

IRIS, SPECIES = load_iris(return_X_y=True)
X, y = IRIS[50:], SPECIES[50:]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


# The checks' random rows with several labels take long to prove, so those get a quick search.
@parametrize_with_checks(
    [
        ERMClassifier(Halfspaces(), time_limit=5),
        ERMClassifier(solver=solver("local", effort=0.1)),
        ERMClassifier(Cards(items=2)),
    ]
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_a_fit_is_proven_and_its_attributes_agree():
    model = ERMClassifier().fit(X, y)
    assert (model.result_.mistakes, model.result_.optimal, model.score(X, y)) == (1, True, 0.99)
    assert model.classes_.tolist() == [1, 2]
    assert model.decision_function(X) == pytest.approx((X @ model.coef_.T + model.intercept_)[:, 0])


@pytest.mark.parametrize("seed", range(5))
def test_both_kinds_of_weight_multiply_exactly(seed):
    points, labels = awkward("grid", seed)
    labels[:2] = 1, -1
    weights = np.arange(1, len(labels) + 1)
    totals = {side: int(weights[labels == side].sum()) for side in (1, -1)}
    balanced = {side: Fraction(sum(totals.values()), 2 * totals[side]) for side in totals}
    for given, factors in [("balanced", balanced), ({1: 0.1}, {1: Fraction(1, 10), -1: 1})]:
        model = ERMClassifier(class_weight=given).fit(points, labels, sample_weight=weights)
        costs = [int(w) * factors[side] for w, side in zip(weights, labels, strict=True)]
        assert model.result_.loss == least_loss(points, labels, costs)


def test_a_card_takes_text_and_gaps():
    rows = [[1.5, "a"], [None, "b"], [3.0, None], [4.0, "a"], [np.nan, "a"], [0.5, "b"]]
    y = ["no", "yes", "yes", "yes", "no", "yes"]
    for X in rows, pd.DataFrame(rows, columns=["dose", "ward"]):
        model = ERMClassifier(Cards(items=2), class_weight="balanced").fit(X, y)
        assert model.predict(X).tolist() == y
        assert ((model.decision_function(X) > 0) == (np.array(y) == "yes")).all()
    assert model.predict(pd.DataFrame({"dose": [None], "ward": ["a"]})).tolist() == ["no"]


@pytest.mark.parametrize("seed", range(6))
def test_a_card_has_the_cuts_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 30), "D")
    frame = pd.DataFrame({"a": rng.normal(size=30).round(seed), "day": days, "b": list("xyz") * 10})
    labels, counts = rng.integers(0, 2, 30), rng.integers(0, 4, 30) * (1 + seed % 2)
    rows, model = np.repeat(np.arange(30), counts), ERMClassifier(Cards(items=2, cuts=3))
    repeated = clone(model).fit(frame.iloc[rows], labels[rows])
    assert model.fit(frame, labels, sample_weight=counts).result_.loss == repeated.result_.loss
    assert model.result_.hypothesis.condition() == repeated.result_.hypothesis.condition()


def test_the_positive_class_is_that_of_scikit_learn():
    model = ERMClassifier().fit([[0], [1]], ["10", "9"])
    assert model.predict([[0], [1]]).tolist() == ["10", "9"]
    assert model.result_.hypothesis.positive_label == model.classes_[1] == "9"


def test_a_pickle_keeps_the_result():
    model = ERMClassifier().fit(X, y)
    assert pickle.loads(pickle.dumps(model)).result_ == model.result_


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), ERMClassifier())
    classes = [Halfspaces(max_features=k) for k in (0, 2)]
    search = GridSearchCV(pipeline, {"ermclassifier__hypotheses": classes}, cv=2).fit(X, y)
    assert search.best_params_ == {"ermclassifier__hypotheses": classes[1]}


def test_a_grid_search_over_the_fields_of_a_class():
    given = Cards(items=0, points=1)
    search = GridSearchCV(ERMClassifier(given), {"hypotheses__items": [0, 1]}, cv=2).fit(X, y)
    assert search.best_estimator_.hypotheses == Cards(items=1, points=1)
    assert search.best_estimator_.get_params()["hypotheses__items"] == 1
    assert search.estimator.hypotheses is given


def test_nested_parameters_apply_to_defaults_and_to_what_is_set_with_them():
    model = ERMClassifier().set_params(hypotheses__bias=False, solver="local", solver__effort=0.5)
    assert (model.hypotheses, model.solver) == (Halfspaces(bias=False), solver("local", effort=0.5))
    assert model.set_params(hypotheses__items=2, hypotheses=Cards()).hypotheses == Cards(items=2)
    with pytest.raises(ValueError, match="Cards has no parameter size; it has items"):
        model.set_params(hypotheses__size=2)


def test_one_against_the_rest():
    model = OneVsRestClassifier(ERMClassifier()).fit(IRIS[:, 2:], SPECIES)
    assert [part.result_.optimal for part in model.estimators_] == [True] * 3
    assert set(model.predict(IRIS[:, 2:])) == {0, 1, 2}


def test_restrictions_name_the_columns_of_a_frame():
    frame = pd.DataFrame({"dose": [0, 1, 2]})
    model = ERMClassifier(Halfspaces(nonpositive=["dose"])).fit(frame, [0, 1, 1])
    assert model.result_.mistakes == 1


@pytest.mark.parametrize(("hypotheses", "mistakes"), [(Polynomials(), 0), (Boxes(), 1)])
def test_other_classes_predict_but_have_no_coefficients(hypotheses, mistakes):
    model = ERMClassifier(hypotheses).fit(*XOR)
    assert model.score(*XOR) == 1 - mistakes / 4
    assert (model.decision_function(XOR[0]) > 0).tolist() == model.predict(XOR[0]).tolist()
    assert not hasattr(model, "coef_")


def test_the_sign_of_a_score_is_exact():
    model = ERMClassifier().fit([[0.1, 0.1], [0.2, 0.2]], [0, 1])
    assert model.decision_function([[0.1, 0.2]]) == model.predict([[0.1, 0.2]]) == 0


@pytest.mark.parametrize(
    ("options", "mend"), [({"time_limit": 0}, "time_limit"), ({"solver": "hinge"}, "auto")]
)
def test_an_unproven_fit_warns(options, mend):
    with pytest.warns(ConvergenceWarning, match=f"Not proven.*{mend}"):
        ERMClassifier(**options).fit(X, y)


def test_restrictions_that_nothing_meets_are_an_error():
    with pytest.raises(InputError, match="Infeasible"):
        ERMClassifier(Halfspaces(max_false_positives=0, max_false_negatives=0)).fit(*XOR)


def test_the_missing_extra_is_named():
    script = "import sys, ermsolve; sys.modules['sklearn'] = None; ermsolve.ERMClassifier"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install --upgrade scikit-learn" in done.stderr.splitlines()[-1]
