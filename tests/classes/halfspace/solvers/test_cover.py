import pytest

import ermsolve
from ermsolve import Halfspaces, InputError, Problem


def test_closes_a_problem_with_many_features_exactly():
    result = ermsolve.solve(ermsolve.read("tic-tac-toe"), "cover", threads=1)
    assert (result.mistakes, result.lower_bound, result.evidence) == (12, 12, "exact")
    assert result.details["nodes"] > 0


def test_no_time_leaves_a_hypothesis_and_no_claim():
    result = ermsolve.solve(ermsolve.read("bupa"), "cover", time_limit=0)
    assert (result.stop, result.optimal) == ("limit", False)
    assert result.hypothesis is not None


def test_refuses_a_restriction_that_conflicts_cannot_express():
    problem = Problem([[0], [1]], [0, 1], hypotheses=Halfspaces(max_features=1))
    with pytest.raises(InputError, match="max_features"):
        ermsolve.solve(problem, "cover")
