import math

import numpy as np
import pytest

import ermsolve
from tests.samples import TRAP_OPTIMA, TRAPS


@pytest.mark.parametrize("name", TRAP_OPTIMA)
def test_finds_the_optimum_of_every_trap(name):
    problem = ermsolve.read(TRAPS / name)
    result = ermsolve.solve(problem, ermsolve.solver("local", effort=30), threads=1)
    assert result.lower_bound <= result.mistakes == TRAP_OPTIMA[name]
    assert result.stop == "finished"


def test_proves_only_what_contradictory_rows_show():
    assert ermsolve.solve(ermsolve.Problem([[0], [0], [1]], [0, 1, 1]), "local").optimal
    xor = ermsolve.Problem([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    result = ermsolve.solve(xor, ermsolve.solver("local", effort=1))
    assert (result.mistakes, result.lower_bound) == (1, 0)


@pytest.mark.parametrize("seconds", [0, 0.1])
def test_endless_effort_ends_at_the_time_limit(seconds):
    rng = np.random.default_rng(0)
    problem = ermsolve.Problem(rng.normal(size=(100, 3)), rng.integers(2, size=100))
    result = ermsolve.solve(problem, ermsolve.solver("local", effort=math.inf), time_limit=seconds)
    assert result.stop == "limit"
    assert result.mistakes <= 50


@pytest.mark.parametrize("effort", [0, -1, math.nan, "much"])
def test_refuses_a_senseless_effort(effort):
    with pytest.raises(ermsolve.InputError, match="effort must be a number above 0"):
        ermsolve.solver("local", effort=effort)


def test_refuses_a_restriction_that_it_cannot_honour():
    problem = ermsolve.Problem([[0], [1]], [0, 1], hypotheses=ermsolve.Halfspaces(max_features=1))
    with pytest.raises(ermsolve.InputError, match="max_features"):
        ermsolve.solve(problem, "local")
