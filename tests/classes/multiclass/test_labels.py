"""More than two labels, from the table to the verified result."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import milp

import ermsolve
from ermsolve import InputError, Multiclass, Problem, RefutedClaim
from ermsolve.classes.multiclass.exchange import exchange
from ermsolve.classes.multiclass.kesler import kesler
from ermsolve.classes.multiclass.rule import LinearMachine
from ermsolve.classes.multiclass.steps import Steps
from ermsolve.cli import main
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.schedule import Step
from ermsolve.runtime.run import Run
from ermsolve.solvers import suited
from tests.classes.multiclass.cases import least_loss, tied
from tests.samples import TRAP_OPTIMA, TRAPS

KIND = Multiclass()
LINE = Problem([[0], [1], [2], [3], [4]], list("abcab"), hypotheses=KIND)  # at best 2 mistakes
BANDS = Problem([[0], [1], [2], [3]], list("abbc"), hypotheses=KIND)


@pytest.mark.parametrize("seed", range(16))
def test_bounds_agree_with_brute_force(seed):
    X, y, weights = tied(seed)
    optimum = least_loss(X, y, weights)
    for moved in X, X / 8 + 1e9, X * 1e-200:
        problem = Problem(moved, y, hypotheses=KIND, sample_weight=weights)
        result = ermsolve.solve(problem, ermsolve.solver("cover", heuristic=False), threads=1)
        assert (result.loss, result.lower_bound, result.evidence) == (optimum, optimum, "exact")
    assert ermsolve.solve(problem, threads=1).lower_bound == optimum
    steps = Steps([Step("pairs")], Driver(Incumbent(problem, Run())))
    steps.follow()
    assert steps.incumbent.bound * problem.unit <= optimum
    decided = ermsolve.solve(problem, "lp")
    assert bool(decided.conflict) == (optimum > 0) == (decided.loss > 0)
    ermsolve.verify(problem, decided)


def test_two_labels_have_the_optimum_of_halfspaces():
    for file, optimum in TRAP_OPTIMA.items():
        result = ermsolve.solve(ermsolve.read(TRAPS / file, hypotheses=KIND), threads=1)
        assert (result.mistakes, result.lower_bound) == (optimum, optimum), file


def test_pairs_add_up_around_a_triangle():
    X, y = [[10 * p + x] for p in range(3) for x in range(4)], list("ababbcbccaca")
    steps = Steps([Step("pairs")], Driver(Incumbent(Problem(X, y, hypotheses=KIND), Run())))
    steps.follow()
    pairs = [[i for i in range(12) if y[i] != other] for other in "abc"]
    each = [ermsolve.solve(Problem(np.array(X)[p], np.array(y)[p])).mistakes for p in pairs]
    assert steps.incumbent.bound == max(*each, (sum(each) + 1) // 2) > max(each)


@pytest.mark.parametrize(
    "name", ["lp", "lp:scipy", "milp", "perceptron", "logistic", "hinge", "local"]
)
def test_every_method_separates_three_bands(name):
    result = ermsolve.solve(BANDS, name, threads=1)
    assert result.hypothesis.predict(BANDS.X).tolist() == list("abbc")
    assert (result.optimal, result.solver) == (True, ermsolve.solver(name).name)


@pytest.mark.parametrize("name", ["auto", "cover"])
def test_a_search_loads_as_it_does_in_a_comparison(name):
    method = suited(ermsolve.solver(name), LINE)
    method.load(LINE)
    assert (method.name, method.claim(LINE, Run()).lower_bound) == (name, 2)


def test_the_milp_has_one_binary_for_each_row():
    formulation = ermsolve.formulate(LINE)
    solution = milp(**formulation.to_scipy().milp)
    assert formulation.program.integer.sum() == 5
    assert round(solution.fun) == formulation.decode(solution).mistakes == 2


def test_a_search_resumes_from_its_checkpoint(tmp_path):
    method = ermsolve.solver("cover", heuristic=False, checkpoint=tmp_path / "search")
    assert not ermsolve.solve(LINE, method, time_limit=0).optimal
    assert [ermsolve.solve(LINE, method).lower_bound for _ in range(2)] == [2, 2]


def test_a_tie_is_exact_and_is_a_mistake():
    rule = LinearMachine([[0, 0], [1, 1], [0, 0]], [0, Fraction(-3, 10), -1])
    X = np.array([[0.1, 0.2], [0.1, 0.20000000000000004], [1e308, 1e308]])
    assert rule.sides(X).tolist() == [0, 2, 2]
    score = Problem(X, [1, 2, 3], hypotheses=KIND).score(rule)
    assert score.confusion == ((0, 0, 0, 1), (0, 1, 0, 0), (0, 1, 0, 0))
    assert (rule.predict(X).tolist(), score.mistakes) == ([1, 2, 2], 2)


def test_a_changed_conflict_is_refuted():
    result = ermsolve.solve(LINE, "lp")
    for k, value in enumerate(given := result.conflict.multipliers):
        conflict = replace(result.conflict, multipliers=(*given[:k], value + 1, *given[k + 1 :]))
        with pytest.raises(RefutedClaim):
            ermsolve.verify(LINE, replace(result, conflict=conflict))


def test_solve_predict_verify_and_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    flags = "--class multiclass --class-weight setosa=2 --output r.json --plot r.png"
    assert main(["solve", "iris-species", *flags.split()]) == 0
    assert "label \\ predicted  setosa  versicolor  virginica" in capsys.readouterr().out
    assert main(["predict", "r.json", "iris-species", "--json"]) == 0
    found, result = json.loads(capsys.readouterr().out), ermsolve.load("r.json")
    assert (found["mistakes"], found["constant_loss"], result.score.weight) == (1, 100, 200)
    assert found["confusion"] == list(map(list, result.score.confusion))
    ermsolve.verify("iris-species", result)


def test_a_stored_result_opens():
    result = ermsolve.load(TRAPS.parent / "files" / "multiclass_format_1.json")
    assert result.hypothesis.labels == ("setosa", "versicolor", "virginica")
    ermsolve.verify("iris-species", result)


def test_the_regions_of_a_plot_hold_their_rows():
    problem = Problem([[0, 0], [3, 1], [1, 3]], [1, 2, 3], hypotheses=KIND)
    regions = ermsolve.plot(problem, ermsolve.solve(problem)).axes[0].patches
    inside = [region.get_path().contains_points(problem.X) for region in regions]
    assert (np.array(inside) == np.eye(3)).all()


def test_the_classifier_keeps_its_own_order_of_labels():
    X, y = [[0], [0], [1], [2]], ["9", "10", "8", "8"]
    model = ermsolve.ERMClassifier(class_weight="balanced").fit(
        [*X, [3]], [*y, "9"], [1, 1, 5, 5, 9]
    )
    assert model.predict(X).tolist() == ["10", "10", "8", "8"]
    for scores in model.decision_function(X), X @ model.coef_.T + model.intercept_:
        assert scores.argmax(axis=1).tolist() == [0, 0, 1, 1]


def test_one_label_against_the_rest():
    problem = Problem(LINE.X, list("abcab"), positive="c")
    assert (problem.y.tolist(), problem.labels) == ([-1, -1, 1, -1, -1], ("not c", "c"))


def test_refusals_name_their_cause(tmp_path):
    (ids := tmp_path / "ids.csv").write_text("x,id\n" + "".join(f"1,p{i}\n" for i in range(1000)))
    refusals = {
        "--class multiclass": lambda: ermsolve.read("iris-species"),
        "1,000 values.*at most 50": lambda: ermsolve.read(ids, hypotheses=KIND),
        "1,000 labels": lambda: Problem(np.ones((1000, 1)), range(1000), hypotheses=KIND),
        "Multiclass": lambda: LINE.over(ermsolve.Halfspaces()),
        "one label": lambda: Problem([[0]], ["a"], hypotheses=KIND),
        "--positive": lambda: ermsolve.read("wine", hypotheses=KIND, positive=1),
        "cones.*multiclass": lambda: ermsolve.solve(LINE, "cones"),
        "proof": lambda: ermsolve.solve(LINE, ermsolve.solver("auto", proof="p")),
    }
    for message, call in refusals.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("seed", range(8))
def test_exchanges_reach_the_optimum_and_prove_nothing(seed):
    X, y, weights = tied(seed)
    problem = Problem(X, y, hypotheses=KIND, sample_weight=weights)
    incumbent, optimum = Incumbent(problem, Run()), least_loss(X, y, weights)
    run = Run(time_limit=20).part(until=lambda: incumbent.cost * problem.unit <= optimum)
    exchange(kesler(problem), incumbent, run)
    assert (problem.cost(incumbent.hypothesis) * problem.unit, incumbent.bound) == (optimum, 0)
