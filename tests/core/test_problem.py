from fractions import Fraction

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, InputError, Problem


@pytest.mark.parametrize(
    ("X", "y", "options", "words"),
    [
        ([[1.0], [np.nan]], [0, 1], {}, "NaN in row 1"),
        ([[np.inf], [1.0]], [0, 1], {}, "line 1.*is an infinity"),
        ([[1], [2]], [0, 1, 1], {}, "one value a row"),
        ([1, 2], [0, 1], {}, "one feature as"),
        ([[1], [2, 3]], [0, 1], {}, "equal rows"),
        ([["a"], ["b"]], [0, 1], {}, "real numbers"),
        ([], [], {}, "no rows"),
        (np.empty((0, 3)), [], {}, "no rows"),
        ([[1], [2], [3]], ["a", "b", "c"], {}, "3 labels"),
        ([[1], [2]], [0, np.nan], {}, "missing label"),
        ([[1], [2]], [0, 1], {"positive": 2}, "the labels are"),
        ([[1], [2]], [0, 1], {"sample_weight": [1, -1]}, "negative"),
        ([[1], [2]], [0, 1], {"sample_weight": [1, np.nan]}, "finite"),
        ([[1], [2]], [0, 1], {"sample_weight": [1e308, 1e308]}, "rescale"),
        ([[1, 2]], [0], {"features": ["a", "a"]}, "rename"),
        ([[1]], [0], {"hypotheses": Halfspaces(nonnegative="age")}, "the features are x1"),
        ([[1]], [0], {"hypotheses": Halfspaces}, "a value such as"),
    ],
)
def test_bad_input_names_its_cause(X, y, options, words):
    with pytest.raises(InputError, match=words):
        Problem(X, y, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"solver": "simplex"}, "choose one of auto"),
        ({"solver": "cones:highs"}, "no back end"),
        ({"solver": "milp:gurobi"}, "highs"),
        ({"time_limit": -1}, "time limit"),
        ({"threads": 0}, "threads"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_name_their_cause(options, words):
    with pytest.raises(InputError, match=words):
        ermsolve.solve(Problem([[0], [1]], [0, 1]), **options)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["10", "9"], "10"), (["no", "yes"], "yes"), ([True, False], True), ([-1, 1], 1)],
)
def test_the_larger_label_is_positive(labels, positive):
    assert Problem([[0], [1]], labels).positive_label == positive


def test_weights_stay_exact():
    problem = Problem([[0], [1]], [0, 1], sample_weight=[Fraction(1, 3), 0.1])
    assert [w * problem.unit for w in problem.weights.tolist()] == [Fraction(1, 3), Fraction(1, 10)]


def test_an_integer_too_long_for_a_float_draws_a_warning():
    with pytest.warns(UserWarning, match="too long"):
        Problem([[2**53 + 1], [0]], [0, 1])
