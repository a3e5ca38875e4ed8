"""Every test starts from a bad incumbent, since a good one hides a false bound."""

from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.classes.halfspace.search.cones.blocks import rounded_up
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward

BARE = ermsolve.solver("cones", heuristic=False)
RESTRICTIONS = [
    {"bias": False},
    {"max_features": 1},
    {"nonnegative": [0]},
    {"nonpositive": [0]},
    {"max_false_positives": 0},
    {"max_false_negatives": 1},
    {"weights": [0.1, 0, 2, 1 / 3, 7, 1, 1e-9, 5]},
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bias", [True, False])
def test_agrees_with_brute_force(kind, bias):
    for seed in range(12):
        X, y = awkward(kind, seed)
        problem = Problem(X, y, positive=1, hypotheses=Halfspaces(bias=bias))
        result = ermsolve.solve(problem, BARE, threads=1 + seed % 2, seed=seed)
        assert result.mistakes == result.lower_bound == least_loss(X, y, bias=bias), seed


@pytest.mark.parametrize(("first", "second"), list(combinations_with_replacement(RESTRICTIONS, 2)))
def test_restrictions_alone_and_in_pairs(first, second):
    for seed, kind in enumerate(KINDS):
        X, y = awkward(kind, seed, rows=8)
        options = first | second
        weights = options.pop("weights")[: len(y)] if "weights" in options else None
        problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=Halfspaces(**options))
        optimum = least_loss(X, y, weights, **options)
        for method in (BARE, "auto"):
            result = ermsolve.solve(problem, method, threads=1)
            assert result.loss == optimum, kind
            assert result.stop == "infeasible" if optimum is None else result.optimal


@pytest.mark.parametrize("seed", [*range(30), 89, 133, 134])
def test_opposite_rows_under_caps_close_in_few_nodes(seed):
    rng = np.random.default_rng(seed)
    m, d = rng.integers(5, 13), rng.integers(2, 7 if seed >= 30 else 4)
    X, y = rng.normal(size=(m, d)).round([1, 3, 17][seed % 3]), 2 * rng.integers(2, size=m) - 1
    for k in range(0, 2 * rng.integers(1, 3), 2):
        X[k + 1], y[k + 1] = X[k], -y[k]
    caps = {
        "max_false_positives": int(rng.integers(3)),
        "max_false_negatives": int(rng.integers(2)),
    }
    options = dict([*caps.items()][seed // 3 % 3 // 2 * (seed < 30) :], bias=seed % 5 > 0)
    result = ermsolve.solve(Problem(X, y, hypotheses=Halfspaces(**options)), BARE, threads=1)
    assert result.optimal or result.stop == "infeasible"
    assert result.details.get("nodes", 0) < 30_000
    if d < 4:
        assert result.loss == least_loss(X, y, **options)


def bare_search(problem, run, seed=0):
    incumbent = Incumbent(problem, run)
    return incumbent, lambda: Driver(incumbent).search(ConeTree(problem, seed))


def noisy(seed, rows, features, digits):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    y = X.sum(axis=1) + rng.normal(size=rows) * (0.8 if rows < 200 else 0.1) > 0
    return Problem(X.round(digits), y, sample_weight=rng.integers(1, 2 + seed % 3, rows))


@pytest.mark.parametrize("digits", [0, 1, 17])
@pytest.mark.parametrize(("rows", "features"), [(60, 3), (50, 5), (1100, 2)])
def test_a_single_optimal_cell_is_never_pruned(rows, features, digits):
    """On sets large enough for pairs, chains and groups, with `cover` as the second opinion."""
    for seed in range(3):
        problem, run = noisy(seed, rows, features, digits), Run()
        second = ermsolve.solve(problem, "cover", threads=1, time_limit=3)
        incumbent, begin = bare_search(problem, run, seed)
        incumbent.cost = second.loss + 1
        begin().attempt(run)
        assert second.lower_bound <= incumbent.bound == incumbent.cost <= second.loss


def test_ties_between_labels_in_long_decimals_close():
    rng = np.random.RandomState(0)
    X, y = rng.uniform(size=(40, 3)), rng.randint(0, 3, 40)
    result = ermsolve.solve(Problem(np.where(X < 0.6, 0, X), y != y[0]), BARE)
    assert result.mistakes == result.lower_bound == 10


def test_a_search_cut_short_leaves_a_valid_bound():
    problem, run = ermsolve.read("bupa"), Run()
    incumbent, begin = bare_search(problem, run)
    search = begin()
    search.attempt(run, 0.01)
    assert incumbent.bound == 0
    search.climb(run, 0.1)
    assert 10 < incumbent.bound <= 82 <= incumbent.cost


small = st.floats(-(2.0**50), 2.0**50, width=32)


@given(small, small, small, small)
def test_sums_are_rounded_upwards_and_only_if_need_be(p, u, q, v):
    total, bound = Fraction(p * u) + Fraction(q * v), Fraction(rounded_up(p * u, q * v))
    assert bound >= total
    if Fraction(float(np.float32(total))) == total:
        assert bound == total


@pytest.mark.parametrize("heavy", [False, True])
def test_weights_too_long_for_the_kernel_close_with_a_proof(heavy, tmp_path):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(50, 4)), rng.integers(0, 2, 50)
    weights = np.where(np.arange(50), 1, 1e12) if heavy else rng.random(50)
    problem, proof = Problem(X, y, sample_weight=weights), tmp_path / "proof"
    result = ermsolve.solve(problem, ermsolve.solver("cones", heuristic=False, proof=proof))
    assert result.lower_bound == result.loss == ermsolve.solve(problem, "cover").loss
    ermsolve.verify(problem, result, proof)


def test_targets_end_when_they_cost_alike():
    problem, run = ermsolve.generate.gaussians(20_000, 2), Run()
    incumbent, begin = bare_search(problem, run)
    incumbent.offer(ermsolve.solve(problem, "logistic").hypothesis)
    search = begin()
    assert search.climb(run)
    assert search.counts["cones"] <= 6


def test_the_target_that_spends_the_budget_can_be_the_last():
    problem, run = ermsolve.read("haberman"), Run()
    incumbent, begin = bare_search(problem, run)
    incumbent.offer(ermsolve.solve(problem, "logistic").hypothesis)
    search, before = begin(), 0
    while not search.climb(run, (search.counts["work"] + 1) / 4e8):  # one target at a time
        before = incumbent.bound
    assert before < incumbent.bound < incumbent.cost


def test_targets_take_costs_too_long_for_a_float():
    iris, run = ermsolve.read("iris", features=["sepal_length", "sepal_width"]), Run()
    problem = Problem(iris.X, iris.y, sample_weight=[1e-320] + [1] * 99)
    incumbent, begin = bare_search(problem, run)
    begin().climb(run, 0.01)
    assert 0 < incumbent.bound * problem.unit <= 25


@pytest.mark.parametrize("caps", [{}, {"max_false_positives": 2}])
def test_a_choice_of_features_that_are_all_zero(caps):
    X, y = [[0, 1], [0, 2], [0, 3], [0, 4]], [1, -1, 1, -1]
    problem = Problem(X, y, hypotheses=Halfspaces(bias=False, max_features=1, **caps))
    result = ermsolve.solve(problem, BARE)
    assert result.mistakes == result.lower_bound == 2
