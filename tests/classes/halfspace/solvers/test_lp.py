import subprocess
import sys

import numpy as np
import pytest

from ermsolve import Halfspaces, InputError, Polynomials, Problem, read, solve, solver
from ermsolve.programs.backends import BACKENDS
from tests.brute_force import least_loss
from tests.samples import KINDS, TRAP_OPTIMA, TRAPS, awkward

CLASSES = [
    {},
    {"bias": False},
    {"nonnegative": [0]},
    {"bias": False, "nonnegative": [0], "nonpositive": [0]},
]


def check(result, problem, optimum):
    assert result.stop == "finished"
    assert result.lower_bound <= optimum
    if optimum:
        assert result.conflict.bound(problem) > 0
        assert len(result.conflict_rows) <= problem.X.shape[1] + 2
    else:
        assert (result.loss, result.conflict) == (0, None)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_verdict_on_every_trap(backend):
    for name, optimum in TRAP_OPTIMA.items():
        problem = read(TRAPS / name)
        result = solve(problem, f"lp:{backend}")
        check(result, problem, optimum)
        assert result.solver == f"lp:{backend}"


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_the_back_end_is_asked(backend):
    result = solve(Problem([[0], [1], [2]], [0, 0, 1]), f"lp:{backend}")
    assert result.details["backend_status"] == "optimal"


@pytest.mark.parametrize("options", CLASSES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_weighted_verdicts_agree_with_brute_force(kind, options):
    for seed in range(8):
        X, y = awkward(kind, seed, rows=8, features=2)
        weights = [*np.random.default_rng(seed).integers(0, 3, len(y) - 1).tolist(), 1]
        hypotheses = Halfspaces(**options)
        problem = Problem(X, y, hypotheses=hypotheses, sample_weight=weights, positive=1)
        check(solve(problem, "lp"), problem, least_loss(X, y, weights, **options))


def test_a_point_with_both_labels_is_the_conflict():
    result = solve(Problem([[0], [5], [1], [5]], [0, 1, 0, 0]), "lp")
    assert (result.conflict_rows, result.mistakes, result.optimal) == ((1, 3), 1, True)


def test_the_origin_is_a_conflict_without_a_bias():
    result = solve(Problem([[1], [0], [-1]], [1, 1, 0], hypotheses=Halfspaces(bias=False)), "lp")
    assert (result.conflict_rows, result.mistakes, result.optimal) == ((1,), 1, True)


def test_a_conflict_names_the_copy_that_has_a_weight():
    problem = Problem([[0], [1], [1], [2]], [0, 1, 1, 0], sample_weight=[2, 0, 3, 2])
    assert solve(problem, "lp").conflict_rows == (0, 2, 3)


def test_a_conflict_comes_with_a_reasonable_hypothesis():
    X = np.random.default_rng(0).normal(size=(5000, 3))
    y = X.sum(axis=1) > 0
    y[:10] ^= True
    result = solve(Problem(X, y), "lp")
    assert result.lower_bound == 1
    assert result.mistakes < 100


@pytest.mark.parametrize("scale", [1, 1 / 3])
def test_a_polynomial_separates_xor(scale):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * scale
    assert solve(Problem(X, [0, 1, 1, 0], hypotheses=Polynomials()), "lp").mistakes == 0


def test_no_time_gives_no_verdict():
    result = solve(read(TRAPS / "xor.csv"), "lp", time_limit=0)
    assert (result.stop, result.lower_bound, result.conflict) == ("limit", 0, None)


def test_an_unknown_back_end_is_refused():
    with pytest.raises(InputError, match="no back end 'glpk'"):
        solver("lp:glpk")


def test_the_default_back_end_imports_no_heavy_library():
    script = (
        "import sys, ermsolve; ermsolve.solve(ermsolve.Problem([[0], [1], [2]], [0, 1, 0]), 'lp');"
        "print(*{'scipy', 'numba'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
