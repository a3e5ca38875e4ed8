from fractions import Fraction

import numpy as np
import pytest

import ermsolve
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.polynomial import Polynomials
from ermsolve.classes.halfspace.rule import Halfspace, Halfspaces
from ermsolve.classes.halfspace.tidy import tidy
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run
from tests.samples import KINDS, awkward

CLASSES = [
    {},
    {"bias": False},
    {"nonnegative": [0]},
    {"bias": False, "nonnegative": [0]},
    {"max_features": 1},
    {"bias": False, "max_features": 1},
    {"integer_weights": 3},
    {"bias": False, "integer_weights": 3},
    {"max_false_positives": 2},
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", CLASSES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_tidying_stays_in_the_class_and_loses_nothing(kind, options):
    for seed in range(12):
        X, y = awkward(kind, seed, rows=14)
        rng = np.random.default_rng(seed)
        hypotheses = Halfspaces(**options)
        weights = [1, *rng.integers(0, 4, len(y) - 1)]
        problem = Problem(X, y, hypotheses=hypotheses, sample_weight=weights)
        w = [int(rng.integers(1, 4)), *rng.integers(-3, 4, X.shape[1] - 1).tolist()]
        if "max_features" in options:
            w[1:] = [0] * len(w[1:])
        through = sum(a * Fraction(repr(x)) for a, x in zip(w, X[0].tolist(), strict=True))
        start = Halfspace(w, -through * hypotheses.bias)
        if problem.violation(start):
            continue
        for system in (None, presolve(problem)):
            result = tidy(problem, start, Run(), system=system)
            assert problem.violation(result) is None
            assert problem.cost(result) <= problem.cost(start)
            assert result == tidy(problem, start, Run(), system=system)
            if hypotheses.bias:
                assert result.sides(problem.X).all()
            if "integer_weights" in options and any(result.weights):
                assert result.weights == start.weights


def test_a_threshold_moves_to_the_middle():
    problem = Problem([[1], [2], [3], [4]], [0, 0, 1, 1])
    start = Halfspace([Fraction(1000, 7)], Fraction(-2001, 7))
    assert tidy(problem, start, Run()) == Halfspace([1], -2.5)


def test_a_slanted_boundary_is_straightened():
    problem = Problem([[0, 0], [0, 4], [2, 0], [2, 4]], [0, 0, 1, 1])
    assert tidy(problem, Halfspace([1, 0.4871], -1.99), Run()) == Halfspace([1, 0], -1)


def test_the_boundary_avoids_a_wrong_row_in_the_middle():
    problem = Problem([[0], [1], [1], [2]], [0, 0, 1, 1])
    result = tidy(problem, Halfspace([1], -1), Run())
    assert problem.cost(result) == 1


def test_a_boundary_through_the_origin_tilts_off_a_row():
    problem = Problem([[1, 0], [0, 1], [0, 1]], [1, 1, 0], hypotheses=Halfspaces(bias=False))
    assert tidy(problem, Halfspace([1, 0]), Run()).sides(problem.X).all()


def test_one_label_needs_no_weights():
    problem = Problem([[1], [2]], [1, 1])
    assert tidy(problem, Halfspace([0.123], 7), Run()) == Halfspace([0], 1)


def test_it_still_works_when_the_run_is_over():
    problem = Problem([[1], [3]], [0, 1])
    assert tidy(problem, Halfspace([3], -3.1), Run(time_limit=0)) == Halfspace([1], -2)


def test_many_rows_give_back_the_short_rule_behind_them():
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    score = X @ [1, -0.5, 0.2] - 0.3
    X, score = X[abs(score) > 0.01], score[abs(score) > 0.01]
    start = Halfspace([1.0001, -0.49987, 0.20013], -0.3021)
    assert tidy(Problem(X, score > 0), start, Run()) == Halfspace([1, -0.5, 0.2], -0.3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [5e-324, 1e-300, 1.7e308])
def test_extreme_sizes(size):
    problem = Problem([[-size], [0], [size]], [0, 0, 1])
    assert problem.cost(tidy(problem, Halfspace([3], -size), Run())) == 0


def test_order_copies_and_rows_of_no_weight_change_nothing():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(40, 5)), rng.integers(0, 4, 40)
    y, start = X.sum(axis=1) > 0, Halfspace([1] * 5)
    copies = rng.permutation(np.repeat(np.arange(40), weights))
    weighted = tidy(Problem(X, y, sample_weight=weights), start, Run())
    assert weighted == tidy(Problem(X[copies], y[copies]), start, Run())


def test_a_polynomial_stays_one():
    X = np.random.default_rng(0).normal(size=(50, 2))
    problem = Problem(X, (X**2).sum(axis=1) > 1, hypotheses=Polynomials())
    start = problem.hypotheses.build([0, 0, Fraction(1, 7), 0, Fraction(1, 7)], Fraction(-1, 7))
    result = tidy(problem, start, Run())
    assert (problem.violation(result), problem.cost(result)) == (None, 0)
    assert all(1000 % w.denominator == 0 for w in (*result.weights, result.bias))


def test_a_threshold_steps_well_clear_of_a_point_with_both_labels():
    result = ermsolve.solve(Problem([[4.7], [4.8], [4.8], [4.9]], [0, 0, 1, 1]))
    assert result.hypothesis.condition() == "x1 > 4.85"
