"""What is particular to each class: its rule, its edge cases and its refusals."""

import math
from fractions import Fraction

import numpy as np
import pytest

import ermsolve
from ermsolve import InputError
from ermsolve.basics.exact import rational
from ermsolve.classes.halfspace.polynomial import Polynomial
from ermsolve.classes.textbook.box import Box
from ermsolve.classes.textbook.polygon import Polygon
from tests.samples import KINDS, awkward


def solved(kind, X, y):
    return ermsolve.solve(ermsolve.Problem(X, y, hypotheses=kind, positive=1))


def test_elimination_finds_the_textbook_conjunction():
    result = ermsolve.solve(ermsolve.read("conjunction", hypotheses=ermsolve.Conjunctions()))
    assert str(result.hypothesis) == "1 if ¬x1 ∧ x2 ∧ ¬x4, else 0"
    with pytest.raises(InputError, match="0 or 1"):
        result.hypothesis.predict([[0, 2, 0, 0]])


@pytest.mark.parametrize("kind", [ermsolve.Boxes(), ermsolve.Conjunctions(), ermsolve.Polygons()])
def test_the_empty_hypothesis_is_a_member(kind):
    result = solved(kind, [[0, 0], [0, 1], [1, 0], [1, 1]], [0] * 4)
    assert (result.mistakes, result.hypothesis.condition()) == (0, "false")


def test_a_box_is_closed_and_tight():
    box = solved(ermsolve.Boxes(), [[0.1, 5], [0.3, 2], [1, 1]], [1, 1, 0]).hypothesis
    assert box.condition() == "0.1 ≤ x1 ≤ 0.3 and 2 ≤ x2 ≤ 5"
    assert box.predict([[0.3, 5], [np.nextafter(0.3, 1), 5]]).tolist() == [1, 0]


def test_a_point_between_two_decimals_is_on_their_segment():
    assert solved(ermsolve.Polygons(), [[0.1, 0.2], [0.2, 0.3], [0.3, 0.4]], [1, 0, 1]).loss == 1
    segment = Polygon([(0.3, 0.4), (0.2, 0.3), (0.1, 0.2), (0.1, 0.2)])
    assert segment.condition() == "(x1, x2) is in the hull of (0.1, 0.2), (0.3, 0.4)"
    assert segment.predict([[0.15, 0.25], [0.4, 0.5], [0.2, 0.31]]).tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    ("low", "high", "condition"),
    [
        (1.9, 3.3, "x1 > 2.6"),
        (0.1, 7, "x1 > 4"),
        (1, 1 + 2**-52, "x1 > 1"),
        (-1e308, 1e308, "x1 > 0"),
    ],
)
def test_a_stump_has_a_short_threshold_in_the_gap(low, high, condition):
    assert solved(ermsolve.Stumps(), [[low], [high]], [0, 1]).hypothesis.condition() == condition


@pytest.mark.parametrize("kind", KINDS)
def test_polynomials_are_lifted_and_signed_exactly(kind):
    for seed in range(10):
        X = awkward(kind, seed)[0][:, :1] * [1, 1e-170, 1e170][seed % 3 * (seed > 5)]
        powers = [[rational(x) ** k for k in (1, 2, 3)] for x in X[:, 0]]
        lifted = ermsolve.Polynomials(degree=3).lift(X)
        assert [list(map(rational, row)) for row in lifted] == powers
        a = powers[0][0]  # (x - a)³ vanishes to third order at the first row
        sides = Polynomial((3 * a * a, -3 * a, 1), -(a**3), degree=3).sides(X)
        assert sides.tolist() == [(x > a) - (x < a) for x, _, _ in powers]


def test_a_polynomial_names_its_terms():
    rule = Polynomial((0, 1, -1, 2, 0), 3, degree=2, features=("a", "b"))
    assert rule.condition() == "b - a^2 + 2·a·b > -3"


@pytest.mark.parametrize("solver", ["lp", "milp", "perceptron", "cones", "cover", "local", "hinge"])
def test_halfspace_solvers_take_polynomials(solver):
    problem = ermsolve.read("xor", hypotheses=ermsolve.Polynomials(degree=2))
    assert ermsolve.solve(problem, solver).mistakes == 0


def test_functions_are_searched_but_not_saved(tmp_path):
    def large(x):
        return x[0] > 2

    result = solved(ermsolve.Finite([lambda x: -1, large]), [[1], [3], [4], [0]], [0, 1, 1, 1])
    assert (result.mistakes, result.optimal) == (1, True)
    assert result.hypothesis.condition() == "member 1 (large) says so"
    assert result.hypothesis.predict([[2], [9]]).tolist() == [0, 1]
    with pytest.raises(InputError, match="functions cannot be saved"):
        ermsolve.save(result, tmp_path / "result.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("weights", "fault"), [((0.6, 0.8), None), ((0.8, 0.8), "norm"), ((0.1, 0), "multiples")]
)
def test_the_grid_knows_its_members(weights, fault):
    problem = ermsolve.Problem([[1, 1]], [1], hypotheses=ermsolve.GridHalfspaces(Fraction(1, 5)))
    violation = problem.violation(ermsolve.Halfspace(weights))
    assert fault in violation if fault else violation is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solved(ermsolve.Conjunctions(), [[0, 2]], [1]), "'x2' has 2"),
        (lambda: solved(ermsolve.Polygons(), [[0, 1, 2]], [1]), "3 features"),
        (lambda: solved(ermsolve.Polynomials(degree=9), [[0] * 20], [1]), "lower the degree"),
        (lambda: solved(ermsolve.Finite([[0, 1]]), [[2]], [1]), "points 0 to 1"),
        (lambda: solved(ermsolve.Finite([lambda x: 0.5]), [[2]], [1]), "must predict"),
        (lambda: ermsolve.Polynomials(degree=0), "from 1 to 30"),
        (lambda: ermsolve.Finite([]), "one or more"),
        (lambda: ermsolve.Finite(len), "one or more"),
        (lambda: ermsolve.Finite([[0, 1], [1]]), "equal length"),
        (lambda: ermsolve.Finite([0, 1]), "must predict"),
        (lambda: ermsolve.GridHalfspaces(0), "step must"),
        (lambda: ermsolve.GridHalfspaces("1e999999999"), "step must"),
        (lambda: Box((0,), (math.inf,)), "finite"),
        (lambda: Box((0,), (1,), features=("a", "b")), "each feature"),
        (lambda: ermsolve.solve(ermsolve.read("xor"), "direct"), "no method for the class"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
