import math
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from ermsolve import Halfspaces, Problem, solve
from ermsolve.classes.halfspace.search.convex import surrogates
from ermsolve.classes.halfspace.solvers import margin
from ermsolve.classes.halfspace.solvers.margin import max_margin
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def noisy(seed, m=60):
    """Points in unequal units, some of them with both labels, and weights from 0 to 3."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 3))
    X[:5] = X[5:10]
    y = np.where(X @ [1, -2, 1] + rng.normal(size=m) * 2 > 0.5, 1, -1)
    return X * [1, 100, 0.01] + [0, 50, 1], y, rng.integers(0, 4, m)


def scores(result, X, y):
    return y * (X @ np.array(result.hypothesis.weights, float) + float(result.hypothesis.bias))


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize(("seed", "m"), [(0, 60), (1, 60), (2, 400), (3, 400)])
def test_hinge_loss_is_that_of_the_textbook_lp(seed, m, signed, bias, monkeypatch):
    monkeypatch.setattr(surrogates, "_FEW", 60)
    X, y, weights = noisy(seed, m)
    kind = Halfspaces(bias=bias, nonnegative=[1] * signed, nonpositive=[0] * signed)
    result = solve(Problem(X, y, sample_weight=weights, hypotheses=kind), "hinge")
    rows = np.column_stack([X * y[:, None], y * bias, np.eye(len(y))])
    free = (None, None)
    bounds = [*([(None, 0), (0, None)] if signed else [free] * 2), free, free, *[(0, None)] * m]
    least = linprog([0, 0, 0, 0, *weights], -rows, -np.ones(len(y)), bounds=bounds).fun
    assert weights @ np.maximum(1 - scores(result, X, y), 0) == pytest.approx(least)
    assert (result.stop, result.lower_bound) == ("finished", 0)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_logistic_gradient_vanishes(seed, bias):
    X, y, weights = noisy(seed)
    problem = Problem(X, y, sample_weight=weights, hypotheses=Halfspaces(bias=bias))
    result = solve(problem, "logistic")
    pull = y * weights / (1 + np.exp(scores(result, X, y)))
    assert pull @ np.column_stack([X / X.std(axis=0), np.full(len(y), bias)]) == pytest.approx(
        0, abs=1e-3
    )
    assert result.stop == "finished"


@pytest.mark.parametrize("name", ["hinge", "logistic", "margin"])
def test_a_baseline_stops_at_the_time_limit(name):
    X, y, _ = noisy(0)
    assert solve(Problem(X[5:], y[5:]), name, time_limit=0).stop == "limit"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["hinge", "logistic", "margin"])
@pytest.mark.parametrize("size", [5e-324, 1e-200, 1e200, 1.7e308])
def test_a_baseline_takes_extreme_sizes(name, size):
    assert solve(Problem([[-size, 3], [0, 3], [size, 3]], [0, 0, 1]), name).mistakes == 0


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_margin_separates_whatever_can_be_separated(kind, bias):
    for seed in range(10):
        X, y = awkward(kind, seed, rows=6)
        problem = Problem(X, y, hypotheses=Halfspaces(bias=bias), positive=1)
        result = solve(problem, "margin")
        assert (result.mistakes == 0) == (least_loss(X, y, bias=bias) == 0)
        assert (result.mistakes == 0) != bool(result.conflict)
        if bias and not result.mistakes:
            assert problem.cost(max_margin(problem, bias_in_norm=True).hypothesis) == 0


def widest_by_enumeration(X, y, penalised):
    """The best of the separators on which some rows score exactly 1 with the least norm."""
    A, best = np.column_stack([X, np.ones(len(y))]) * y[:, None], 0
    for size in (1, 2, 3):
        for rows in map(list, combinations(range(len(y)), size)):
            kkt = np.block([[np.diag(penalised), A[rows].T], [A[rows], np.zeros((size, size))]])
            v = np.linalg.solve(kkt, [0, 0, 0, *[1] * size])[:3]
            if (A @ v).min() > 0:
                best = max(best, (A @ v).min() / np.linalg.norm(v * penalised))
    return best


@pytest.mark.parametrize("in_integers", [False, True])
@pytest.mark.parametrize("bias_in_norm", [False, True])
def test_margin_is_the_widest(bias_in_norm, in_integers, monkeypatch):
    if in_integers:
        monkeypatch.setattr(margin, "_in_floats", lambda *_: None)
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(9, 2)) * [1, 30]
        y = np.where(X[:, 0] > np.median(X[:, 0]), 1, -1)
        found = max_margin(Problem(X, y), Run(), bias_in_norm=bias_in_norm)
        assert found.margin == pytest.approx(widest_by_enumeration(X, y, [1, 1, bias_in_norm]))
        assert scores(found, X, y).min() == pytest.approx(1)


def test_a_margin_below_the_rounding_of_floats():
    problem = Problem([[1e9], [1000000000.000001]], [0, 1])
    assert max_margin(problem).margin == 5e-7
    assert max_margin(problem, bias_in_norm=True).margin == pytest.approx(5e-16, rel=1e-9, abs=0)


def test_margin_ignores_rows_of_no_weight():
    problem = Problem([[0], [1], [4]], [0, 1, 1], sample_weight=[1, 0, 1])
    assert solve(problem, "margin").details == {"margin": 2}


def test_one_label_has_an_infinite_margin():
    assert max_margin(Problem([[0], [1]], [1, 1])).margin == math.inf


@pytest.mark.parametrize("name", ["hinge", "logistic"])
def test_convex_baselines_give_short_weights(name):
    X = np.random.default_rng(0).normal(size=(60, 3))
    found = solve(Problem(X, X[:, 0] + np.sin(9 * X[:, 1]) > 0), name).hypothesis
    assert all(10**7 % c.denominator == 0 for c in (*found.weights, found.bias))
