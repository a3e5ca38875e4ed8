"""The textbook classes, beyond the contract that all classes share."""

import numpy as np
import pytest

import ermsolve
from ermsolve.classes.textbook import box_sweep, polygon_chains
from tests.classes.textbook.cases import sample
from tests.classes.textbook.enumeration import LABELLINGS, least_loss

WITH_MILP = ["box", "conjunction"]


def build(kind, X, y, weights=None):
    return ermsolve.Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1)


def check_optimum(kind, X, y, weights=None, solver="auto"):
    result = ermsolve.solve(build(kind, X, y, weights), solver, threads=1)
    assert result.loss == result.lower_bound == least_loss(kind, X, y, weights)
    return result


@pytest.mark.parametrize("name", LABELLINGS)
def test_labels_from_a_member_are_realizable(name):
    for seed in range(16):
        kind, X, y, _ = sample(name, seed)
        problem = build(kind, X, y)
        sides = ermsolve.solve(problem, threads=1).hypothesis.sides(problem.X)
        if sides.all():
            assert ermsolve.solve(build(kind, X, sides), threads=1).mistakes == 0


@pytest.mark.parametrize("two_way", [False, True])
@pytest.mark.parametrize("name", WITH_MILP)
def test_the_milp_is_equivalent_to_the_problem(name, two_way):
    from scipy.optimize import milp

    for seed in (seed for seed in range(24) if seed % 3 < 2):
        kind, X, y, weights = sample(name, seed)
        formulation = ermsolve.formulate(build(kind, X, y, weights), two_way=two_way)
        program = formulation.program
        # Maximising shows that z is a true mistake, and not merely an allowed one.
        for way in (1, -1) if two_way else (1,):
            rows = program.matrix, program.row_lower, program.row_upper
            bounds = program.lower, program.upper
            x = milp(
                way * program.cost, integrality=program.integer, bounds=bounds, constraints=rows
            ).x
            cost = formulation.problem.cost(formulation.read(program.values(x)))
            assert cost == round(program.cost @ x)
            if way == 1:
                assert cost * formulation.problem.unit == least_loss(kind, X, y, weights)


@pytest.mark.parametrize("name", WITH_MILP)
def test_the_milp_solver_proves_a_bound_for_the_class(name):
    for seed in (0, 1, 3, 4):
        check_optimum(*sample(name, seed), solver="milp")


@pytest.mark.parametrize("d", [1, 2, 3])
def test_boxes_on_many_tied_rows(d, monkeypatch):
    monkeypatch.setattr(box_sweep, "_CELLS", 16)  # several batches
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, [40, 10, 5][d - 1], (60, d)) / 10
        check_optimum(ermsolve.Boxes(), X, rng.choice([-1, 1], 60), rng.integers(1, 4, 60))


def test_polygons_among_many_collinear_rows(monkeypatch):
    monkeypatch.setattr(polygon_chains, "_FIRST_SAMPLE", 3)  # several rounds
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 6, (24, 2)) / 10, np.repeat([1, -1], [8, 16])
        check_optimum(ermsolve.Polygons(), X, y, rng.integers(1, 4, 24) * (2 + y))


def test_too_many_corners_give_a_polygon_without_a_proof(monkeypatch):
    monkeypatch.setattr(polygon_chains, "MAX_CORNERS", 5)
    rng = np.random.default_rng(0)
    result = ermsolve.solve(build(ermsolve.Polygons(), rng.random((60, 2)), [1, -1] * 30))
    assert (result.stop, result.lower_bound) == ("limit", 1)
    assert result.mistakes < 30
