"""The mixed-integer program against brute force, alone and under every restriction."""

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, InputError, Problem
from ermsolve.programs.backends import BACKENDS
from tests.brute_force import least_loss
from tests.restricted import CHOICES, least_integer_loss, restricted
from tests.samples import KINDS, TRAP_OPTIMA, TRAPS

SOLVERS = [
    *(ermsolve.solver(f"milp:{backend}") for backend in BACKENDS),
    ermsolve.solver("milp:scip", indicators=True),
]


def solve(problem, solver="milp"):
    return ermsolve.solve(problem, solver, threads=1)


def trap(name, **fields):
    table = np.loadtxt(TRAPS / name, delimiter=",", skiprows=1, ndmin=2)
    return Problem(table[:, :-1], table[:, -1], hypotheses=Halfspaces(**fields))


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
def test_restrictions_agree_with_brute_force(names):
    for seed, solver in enumerate(SOLVERS, 10 * CHOICES.index(names)):
        problem, data, fields = restricted(("grid", "decimal")[seed % 2], seed, names)
        result, least = solve(problem, solver), least_loss(*data, **fields)
        assert (result.loss, result.model_bound) == (least, least), solver
        assert (result.lower_bound, result.stop) == (0, "finished")


@pytest.mark.parametrize("names", CHOICES, ids="+".join)
def test_integer_weights_on_short_decimals_are_proven_if_the_coefficients_are_small(names):
    for seed, solver in enumerate(SOLVERS, 10 * CHOICES.index(names)):
        kind = ("grid", "decimal", "decimal" if "bias" in names else "offset")[seed % 3]
        problem, data, fields = restricted(kind, seed, names, integer_weights=2)
        result, least = solve(problem, solver), least_integer_loss(*data, 2, **fields)
        assert result.loss == least, solver
        assert result.model_bound == least
        if ermsolve.formulate(problem).program.largest > 100:
            assert (result.lower_bound, result.stop) == (0, "finished")
        else:
            assert result.stop == "infeasible" if least is None else result.optimal
            assert result.evidence == ("exact" if least == 0 else "floating-point")


@pytest.mark.parametrize("solver", ["auto", *SOLVERS], ids=repr)
def test_clustered_whole_numbers_never_get_a_false_bound(solver):
    cases = [([[12000], [2], [-1], [0], [12002], [11998]], [-1, -1, 1, 1, -1, -1])]
    for seed in range(20):
        rng = np.random.default_rng(seed)
        shape = rng.integers(5, 9), rng.integers(1, 3)
        X = int(10 ** (seed / 3.8)) * rng.integers(-1, 2, shape) + rng.integers(-2, 3, shape)
        cases.append((X, rng.choice([-1, 1], len(X))))
    for X, y in cases:
        result = solve(Problem(X, y, positive=1, hypotheses=Halfspaces(integer_weights=1)), solver)
        assert result.lower_bound <= least_integer_loss(X, y, [1] * len(y), 1) <= result.loss
        assert solver != "auto" or (result.optimal and result.evidence == "exact")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_presolve_that_cuts_off_the_optimum_proves_nothing(backend):
    result = solve(trap("integer_clusters.csv", integer_weights=2), f"milp:{backend}")
    assert result.lower_bound == 0
    assert result.optimal == (result.mistakes == 0)


@pytest.mark.parametrize("fields", [{}, {"integer_weights": 3, "max_features": 0}])
def test_no_weights_on_huge_values(fields):
    kind = Halfspaces(**{"integer_weights": 0} | fields)
    result = solve(Problem([[9e14, 1e-9], [1, 0], [-9e14, 0]], [0, 1, 0], hypotheses=kind))
    assert (result.mistakes, result.optimal) == (1, True)


def test_infeasible_needs_small_coefficients_too():
    kind = Halfspaces(integer_weights=1, max_false_positives=0, max_false_negatives=0)
    for top, stop in ((2, "infeasible"), (2000, "finished")):
        result = solve(Problem([[0], [1], [top]], [0, 1, 0], hypotheses=kind))
        assert (result.hypothesis, result.stop) == (None, stop)


@pytest.mark.parametrize("kind", KINDS)
def test_integer_weights_never_get_a_false_bound(kind):
    for seed, names in enumerate(CHOICES[:8]):
        problem, data, fields = restricted(kind, seed, names, integer_weights=2)
        result, least = solve(problem), least_integer_loss(*data, 2, **fields)
        if least is None:
            assert result.hypothesis is None
        else:
            assert result.lower_bound <= least
            assert result.stop != "infeasible"


def test_scip_keeps_the_optimum_of_nearly_tied_integers():
    X = np.transpose([
        [800, -799, -798, 2, -797, -796, -800, 797, 797, -799, -800, 1, -797, 800, -797, 800,
         800, -799],
        [-4, 3, 3, 5, -5, -4, -4, 3, -1, 1, -3, -1, 5, -2, 2, -3, 0, 0],
        [-800, 798, 2, -800, -800, 797, -2, 799, -2, -798, 0, -796, 799, -797, -1, 2, -798, 800],
    ])  # fmt: skip
    y = [1, -1, 1, 1, -1, -1, -1, -1, -1, 1, -1, 1, 1, 1, 1, -1, -1, -1]
    problem = Problem(X, y, hypotheses=Halfspaces(integer_weights=5, max_features=2))
    least = least_integer_loss(X, y, [1] * len(y), 5, max_features=2)
    for seed in range(4):
        result = ermsolve.solve(problem, "milp:scip", threads=1, seed=seed)
        assert result.loss == result.model_bound == least == 3


def test_a_grid_too_fine_for_the_tolerances_gives_only_a_model_bound():
    problem = Problem([[0], [1e-7], [1]], [0, 1, 1], hypotheses=Halfspaces(integer_weights=1))
    result = solve(problem)
    assert (result.model_bound, result.lower_bound) == (1, 0)


@pytest.mark.parametrize("weights", [[1, 1e-9, 1], [1e200, 1e-200, 1e200]])
def test_row_weights_too_fine_for_the_tolerances_give_only_a_model_bound(weights):
    kind = Halfspaces(integer_weights=1)
    result = solve(Problem([[0], [1], [2]], [0, 1, 0], hypotheses=kind, sample_weight=weights))
    assert (result.wrong_rows, result.lower_bound) == ((1,), 0)
    assert result.model_bound <= result.loss


def test_equal_rows_count_once_each_towards_a_cap():
    kind = Halfspaces(integer_weights=1, max_false_positives=1, max_false_negatives=1)
    assert solve(Problem([[3]] * 4, [0, 0, 1, 1], hypotheses=kind)).stop == "infeasible"


def test_iris_with_integer_weights():
    iris = ermsolve.read("iris", hypotheses=Halfspaces(integer_weights=5))
    result = solve(iris)
    assert (result.mistakes, result.model_bound, result.lower_bound) == (1, 1, 0)
    assert "tolerances" in str(result)


@pytest.mark.parametrize(
    ("name", "fields", "mistakes"),
    [
        ("sparsity_leak.csv", {"max_features": 1}, 2),
        ("negative_weight.csv", {"nonnegative": 0}, 2),
        ("joint_separation.csv", {"max_features": 2}, 0),
    ],
)
def test_known_restricted_optima(name, fields, mistakes):
    assert solve(trap(name, **fields)).mistakes == mistakes


@pytest.mark.parametrize("solver", SOLVERS, ids=repr)
def test_traps_get_no_false_bound(solver):
    for name in sorted(TRAP_OPTIMA.keys() - {"time_limit.csv"}):
        result = solve(trap(name), solver)
        assert result.lower_bound == 0 <= TRAP_OPTIMA[name] <= result.mistakes, name
        assert result.stop == "finished", name


def test_the_margin_narrows_the_model_and_the_result_says_so():
    problem = Problem([[0], [0.01], [1], [2]], [0, 1, 1, 1])
    assert solve(problem).mistakes == 0
    result = solve(problem, ermsolve.solver("milp", margin=0.1))
    assert (result.model_bound, result.lower_bound, result.optimal) == (1, 0, False)
    assert "best among halfspaces with margin at least 0.1" in str(result)


def test_details_name_the_engine_and_the_history_has_the_losses():
    result = solve(trap("xor.csv"), "milp:cvxpy")
    assert (result.solver, result.details["backend"]) == ("milp:cvxpy", "HiGHS through cvxpy")
    assert 0 < result.details["build_seconds"] < result.seconds
    assert result.history[-1].loss == 1


def test_no_time_gives_a_trivial_hypothesis():
    result = ermsolve.solve(trap("time_limit.csv"), "milp", time_limit=0)
    assert (result.stop, result.lower_bound) == ("limit", 0)
    assert result.hypothesis is not None


@pytest.mark.parametrize(
    "options",
    [{"margin": 0}, {"margin": "wide"}, {"backend": "x"}, {"indicators": True}, {"indicators": ""}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        ermsolve.solver("milp", **options)
