import math
from itertools import cycle

import numpy as np
import pytest

from ermsolve import Halfspace, Halfspaces, InputError, Problem, read, solve, solver
from ermsolve.classes.halfspace.solvers.margin import max_margin
from tests.brute_force import signed_rows
from tests.samples import KINDS, TRAPS, awkward


def textbook(X, y, weights, bias, most):
    """The rows of the updates and the least loss along the way, in fractions."""
    rows = signed_rows(X, y, bias)
    w, trace, least = [0] * len(rows[0]), [], sum(weights)
    for i in cycle(range(len(rows))):
        if len(trace) == most or not least:
            return trace, least
        if weights[i] and np.dot(rows[i], w) <= 0:
            w = np.add(w, rows[i])
            trace.append(i)
            least = min(least, weights @ (np.dot(rows, w) <= 0))


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", ["grid", "decimal", "normal"])
def test_it_follows_the_textbook_and_keeps_the_best_weights(kind, bias):
    for seed in range(10):
        X, y = awkward(kind, seed)
        weights = np.append(1, np.random.default_rng(seed).integers(0, 4, len(y) - 1))
        problem = Problem(X, y, hypotheses=Halfspaces(bias=bias), sample_weight=weights, positive=1)
        result = solve(problem, solver("perceptron", max_updates=40, trace=True))
        trace, least = textbook(X, y, weights, bias, 40)
        assert result.details == {"updates": len(trace), "trace": trace}
        assert result.loss == least


@pytest.mark.parametrize("kind", KINDS)
def test_it_finishes_only_without_a_mistake(kind):
    for seed in range(10):
        result = solve(Problem(*awkward(kind, seed)), solver("perceptron", max_updates=1000))
        assert result.stop == ("limit" if result.mistakes else "finished")
        assert result.lower_bound == 0
        assert not result.mistakes or result.details["updates"] == 1000


def test_the_weights_are_the_sum_of_the_updates():
    result = solve(Problem([[0.1, 2], [-0.3, 0.5]], [1, 0]), solver("perceptron", trace=True))
    assert result.details["trace"] == [0, 1, 1]
    assert result.hypothesis.weights == Halfspace([0.7, 1]).weights
    assert result.hypothesis.bias == -1


def test_a_mistake_that_floats_miss_is_corrected():
    # The second row is on the boundary of the first, but 0.1 + 0.2 - 0.3 is positive in floats.
    X = [[1, 1, 1, 0], [0.1, 0.2, -0.3, 1 / 3]]
    problem = Problem(X, [1, 1], hypotheses=Halfspaces(bias=False))
    result = solve(problem, solver("perceptron", trace=True))
    assert (result.mistakes, result.details["trace"]) == (0, [0, 1])


def test_slow_is_not_taken_for_non_separable():
    problem = read(TRAPS / "slow_perceptron.csv")
    early = solve(problem, solver("perceptron", max_updates=100))
    assert (early.stop, early.lower_bound, early.mistakes) == ("limit", 0, 1)
    assert solve(problem, solver("perceptron", max_updates=math.inf)).mistakes == 0


def test_it_separates_setosa_within_the_bound_of_novikoff():
    iris = pytest.importorskip("sklearn.datasets").load_iris()
    problem = Problem(iris.data, iris.target == 0)
    result = solve(problem, "perceptron")
    radius = math.sqrt((iris.data**2).sum(axis=1).max() + 1)
    assert result.optimal
    assert (
        result.details["updates"] <= (radius / max_margin(problem, bias_in_norm=True).margin) ** 2
    )


def test_it_keeps_the_time_limit_without_an_update_limit():
    endless = solver("perceptron", max_updates=math.inf)
    assert solve(read(TRAPS / "xor.csv"), endless, time_limit=0.05).stop == "limit"


@pytest.mark.parametrize(
    "option", [{"max_updates": -1}, {"max_updates": 1.5}, {"max_updates": "x"}, {"trace": "no"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        solver("perceptron", **option)
