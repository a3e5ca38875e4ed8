"""A few features among several, with some kept or normalised, against brute force."""

import itertools
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from ermsolve import Halfspaces, InputError, Problem, RefutedClaim, read, solve, solver, verify
from ermsolve.classes.halfspace.rule import Halfspace
from ermsolve.classes.halfspace.search.subsets import tree
from ermsolve.classes.halfspace.search.subsets.tree import SubsetTree
from ermsolve.cli import main
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward

COLD = solver("cones", heuristic=False)


def sample(kind, seed):
    """A problem with three or four columns, under a random mix of restrictions and weights."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X, y = awkward(kind, seed, rows=8, features=4)
    X = np.column_stack([X, rng.integers(0, rng.integers(1, 4), (len(y), 3))])[:, :4]
    X, most = X[:, rng.permutation(4)], int(rng.integers(0, 3))
    fields = {
        "bias": False,
        "nonnegative": [1],
        "nonpositive": [int(rng.integers(1, 3))],
        "max_false_positives": 1,
        "max_false_negatives": int(rng.integers(3)),
        "keep": [0 if most == 0 else int(rng.integers(2))],
        "normalise": 0,
    }
    fields = {name: value for name, value in fields.items() if rng.random() < 0.3}
    most = min(most, 1) if "keep" in fields else max(most, int("normalise" in fields))
    pool = [[1], [1], [0, 0.5, 1, 2.3], [1, 1e9 + 1, 3e9 + 2]][rng.integers(4)]
    weights = np.append(1, rng.choice(pool, len(y) - 1))
    kind = Halfspaces(max_features=most, **fields)
    return Problem(X, y, positive=1, hypotheses=kind, sample_weight=weights), weights


def optima(problem, weights):
    """The least loss with each number of counted features, or None if there is no such rule."""
    kind, found = problem.hypotheses, {}
    unit = set() if kind.normalise is None else {kind.normalise}
    for size in range(kind.max_features + 1):
        losses = []
        for more in itertools.combinations(set(range(4)) - set(kind.keep), size):
            columns = [*kind.keep, *more]
            if unit <= set(columns):  # the brute force takes every sign strictly
                up, down = (
                    [k for k, j in enumerate(columns) if j in signed]
                    for signed in ({*kind.nonnegative, *unit}, kind.nonpositive)
                )
                caps = {name: value for name, value in vars(kind).items() if "false" in name}
                given = problem.X[:, columns], problem.y, weights
                losses.append(
                    least_loss(*given, bias=kind.bias, nonnegative=up, nonpositive=down, **caps)
                )
        found[size] = min((loss for loss in losses if loss is not None), default=None)
    return found


def check(kind, seed, method):
    problem, weights = sample(kind, seed)
    best, result = optima(problem, weights), solve(problem, method, threads=1 + seed % 2)
    if (least := best[problem.hypotheses.max_features]) is None:
        assert result.stop == "infeasible"
        return problem, result
    assert result.loss == result.lower_bound == least
    assert result.details["simplest"]
    used = set(result.hypothesis.used()) - set(problem.hypotheses.keep)
    assert len(used) == min(size for size, loss in best.items() if loss == least)
    return problem, result


def test_no_feature_is_added_only_to_move_a_row_off_the_boundary():
    kind = Halfspaces(bias=False, nonpositive=[0], max_features=2, normalise=1)
    for weight in 0, 1:  # the first row is wrong whatever the rule
        X, y = [[2, 0], [0, 1], [0, -1]], [1, 1, 0]
        result = solve(Problem(X, y, hypotheses=kind, sample_weight=[weight, 1, 1]))
        assert (result.hypothesis.weights, result.details["simplest"]) == ((0, 1), True)


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_is_proven_and_has_the_fewest_features(kind):
    for seed in range(6):
        check(kind, seed, COLD if seed % 4 else "auto")


@pytest.mark.parametrize("kind", KINDS)
def test_the_screen_prunes_no_optimum_when_the_cutoff_is_just_above_it(kind):
    for seed in range(12, 15):
        problem, weights = sample(kind, seed)
        if (least := optima(problem, weights)[problem.hypotheses.max_features]) is not None:
            incumbent, subsets = Incumbent(problem, Run()), SubsetTree(problem, seed)
            incumbent.hypothesis, incumbent.cost = None, int(least / problem.unit) + 1
            Frontier(subsets, incumbent, incumbent.cost, [subsets.root()]).advance(Run())
            assert incumbent.cost * problem.unit == least


def test_proofs_cover_the_choices_with_kept_and_normalised_features(tmp_path):
    for seed in range(8):
        check_proof = solver("cones", heuristic=False, proof=tmp_path / "p")
        problem, result = check("grid", seed, check_proof)
        verify(problem, result, tmp_path / "p")


def test_a_proof_for_a_kept_feature_does_not_serve_a_wider_class(tmp_path):
    problem = read("iris", hypotheses=Halfspaces(max_features=1, keep=["sepal_width"]))
    result = solve(problem, solver("cones", proof=tmp_path / "p"))
    wider = Halfspaces(max_features=2)
    with pytest.raises(RefutedClaim, match="leaves out a choice"):
        verify(problem.over(wider), replace(result, hypotheses=wider), tmp_path / "p")


def test_the_milp_keeps_and_normalises():
    for seed in range(5):
        problem, weights = sample("grid", seed)
        if weights.max() < 10:
            least = optima(problem, weights)[problem.hypotheses.max_features]
            assert solve(problem, "milp").loss == least


def test_one_run_lists_the_best_rule_of_each_size():
    problem = read("iris", hypotheses=Halfspaces(max_features=4))
    result = solve(problem, solver("auto", each_size=True))
    alone = [solve(problem.over(Halfspaces(max_features=k))).mistakes for k in (1, 2, 3, 4)]
    for k, size in enumerate(result.details["sizes"], 1):
        rule = Halfspace.from_json(size["hypothesis"])
        assert (size["items"], size["proven"]) == (k, True)
        assert problem.cost(rule) == size["mistakes"] == alone.pop(0)
        assert len(rule.used()) <= k
    assert not alone
    assert "The best rule of up to so many features" in str(result)


def test_choices_are_numbered_without_gap_or_repeat():
    for size in range(5):
        places = tree._numbered(0, size, 6)
        every = sorted(list(c[::-1]) for c in itertools.combinations(range(6), size))
        for number, expected in enumerate(every):
            assert places == tree._numbered(number, size, 6) == expected
            tree._advance(places)


def test_a_pass_survives_being_saved_after_every_choice(monkeypatch):
    monkeypatch.setattr(tree, "_SLICE", 0)
    problem = read("iris-versicolor", hypotheses=Halfspaces(max_features=2))
    subsets, incumbent = SubsetTree(problem, 0), Incumbent(problem, Run())
    pieces, pauses = [subsets.root()], 0
    while pieces:
        frontier = Frontier(subsets, incumbent, incumbent.cost, pieces)
        frontier.pausing = lambda: True
        frontier.advance(Run())
        saved = json.loads(json.dumps(subsets.to_json(frontier.unfolded())))
        subsets = pickle.loads(pickle.dumps(subsets))
        pieces, pauses = subsets.from_json(saved), pauses + 1
    assert pauses >= 6
    assert incumbent.cost == solve(problem).loss


@pytest.mark.parametrize("name", ["auto", "cover", "milp"])
def test_a_weight_that_the_data_want_negative_is_still_1(name):
    X, y = [[3, 0], [2, 1], [1, 0], [0, 1], [4, 1]], [0, 1, 1, 1, 0]
    result = solve(Problem(X, y, hypotheses=Halfspaces(normalise=0)), name)
    assert (result.hypothesis.weights[0], result.mistakes) == (1, 2)


@pytest.mark.parametrize("name", ["lp", "hinge", "logistic", "margin", "perceptron"])
def test_other_solvers_refuse_by_name(name):
    with pytest.raises(InputError, match="normalise"):
        solve(read("iris", hypotheses=Halfspaces(normalise=0)), name)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"keep": [0]}, "max_features"),
        ({"normalise": [0, 1]}, "one feature"),
        ({"normalise": "height"}, "normalise names 'height'"),
        ({"normalise": 0, "nonpositive": [0]}, "forbids"),
        ({"normalise": 0, "integer_weights": 2}, "real weights"),
        ({"normalise": 0, "max_features": 0}, "must be in keep"),
    ],
)
def test_contradictions_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        read("iris", hypotheses=Halfspaces(**fields))


def test_a_result_saves_both_options_and_verify_checks_them(tmp_path):
    file = tmp_path / "r.json"
    path, proof = str(file), str(tmp_path / "p")
    flags = "--max-features 1 --keep sepal_length,sepal_width --normalise petal_width"
    assert main(["solve", "iris", *flags.split(), "--output", path, "--proof", proof]) == 0
    assert main(["verify", "iris", path, "--proof", proof]) == 0
    saved = file.read_text()
    assert '"keep"' in saved
    file.write_text(saved.replace('"normalise": "petal_width"', '"normalise": "sepal_length"'))
    assert main(["verify", "iris", path, "--proof", proof]) != 0
    assert not {"keep", "normalise"} & Halfspaces().to_json().keys()


def test_huge_weights_that_cancel_leave_a_cutoff_that_the_kernel_takes():
    X, y = [[0, 0], [0, 0], [1, 2], [-1, 1], [2, -1]], [0, 1, 1, 0, 1]
    kind = Halfspaces(max_features=1, max_false_positives=1, max_false_negatives=1)
    problem = Problem(X, y, hypotheses=kind, sample_weight=[10**30, 10**30, 1, 1, 1])
    result = solve(problem, solver("cones", heuristic=False))
    assert result.lower_bound == result.loss == 10**30
