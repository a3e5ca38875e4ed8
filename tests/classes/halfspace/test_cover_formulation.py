import numpy as np
import pytest
from scipy.optimize import milp

from ermsolve import Halfspaces, InputError, Problem, formulate
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def solved(formulation):
    return milp(**formulation.to_scipy().milp)


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_is_a_lower_bound(kind):
    for seed in range(4):
        X, y = awkward(kind, seed, rows=8)
        limits = {"bias": seed != 1, "nonnegative": [0] * (seed > 1)}
        problem = Problem(X, y, hypotheses=Halfspaces(**limits))
        assert solved(formulate(problem, "cover", cuts=10)).fun < least_loss(X, y, **limits) + 1e-6


@pytest.mark.parametrize("limits", [{}, {"bias": False}, {"nonpositive": [0]}])
def test_enough_conflicts_give_the_optimum_and_a_halfspace(limits):
    X = np.array([[0, 0], [1, 1], [0, 1], [1, 0], [1, 0], [2, 3], [3, 1]])
    y, weights = [1, 1, -1, -1, -1, 1, -1], [3, 2, 4, 1, 1.5, 2, 7]
    problem = Problem(X, y, sample_weight=weights, hypotheses=Halfspaces(**limits))
    formulation = formulate(problem, "cover", cuts=100)
    solution, optimum = solved(formulation), least_loss(X, y, weights, **limits)
    assert solution.fun == pytest.approx(optimum)
    assert formulation.decode(solution).loss == optimum
    assert "relaxation" in formulation.scope


def test_separable_rows_have_no_conflict():
    formulation = formulate(Problem([[0], [1], [2]], [0, 0, 1]), "cover")
    assert "0 conflicts" in formulation.scope
    assert formulation.decode(solved(formulation)).mistakes == 0


def test_refuses_what_it_cannot_model():
    problem = Problem([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="cuts must be"):
        formulate(problem, "cover", cuts=0)
    with pytest.raises(InputError, match="max_features"):
        formulate(problem.over(Halfspaces(max_features=1)), "cover")
