"""One contract for every class other than plain halfspaces."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import ermsolve
from ermsolve.classes.textbook import box_sweep, polygon_chains
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run
from tests.classes.textbook.enumeration import least_loss
from tests.samples import KINDS, awkward

OTHERS = [name for name in classes() if name not in ("halfspace", "multiclass")]
WITH_MILP = ["box", "conjunction", "card"]


def sample(name, seed):
    """A class, and awkward rows that it takes: unweighted, or with small or very long weights."""
    rng = np.random.default_rng(seed)
    rows, features = {"box": (14, 4), "polynomial": (7, 2), "grid": (10, 2), "card": (7, 2)}.get(
        name, (11, 3)
    )
    X, y = awkward(KINDS[seed % len(KINDS)], seed, rows, features)
    options = {}
    if name == "conjunction":
        X, y = rng.integers(0, 2, (25, rng.integers(1, 5))), rng.choice([-1, 1], 25)
    elif name == "polygon":
        X = np.column_stack([X[:, 0], X[:, 1] if X.shape[1] > 1 else rng.permutation(X[:, 0])])
    elif name == "polynomial":
        options = {"degree": int(rng.integers(1, 5)) if X.shape[1] == 1 else 2}
    elif name == "grid":
        options = {"step": [0.3, 0.25, "1/3", 1][seed % 4], "bias": seed % 5 > 0}
    elif name == "card":
        options = {"items": 2, "points": 1, "cuts": "all"}
    elif name == "finite":
        X, options = rng.integers(0, 6, (len(y), 1)), {"members": rng.integers(0, 2, (9, 6))}
    long = rng.random(len(y)) * 10.0 ** rng.integers(-9, 9, len(y))
    weights = [None, np.r_[1, rng.integers(0, 5, len(y) - 1)], long][seed % 3]
    return classes()[name](**options), X, y, weights


def build(kind, X, y, weights=None):
    return ermsolve.Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1)


def check_optimum(kind, X, y, weights=None, solver="auto"):
    result = ermsolve.solve(build(kind, X, y, weights), solver, threads=1)
    assert result.loss == result.lower_bound == least_loss(kind, X, y, weights)
    return result


@pytest.mark.parametrize("name", OTHERS)
def test_the_optimum_is_that_of_brute_force(name):
    for seed in range(24 if name in ("polynomial", "card") else 96):
        result = check_optimum(*sample(name, seed))
        assert result.stop == "finished"
        assert result.evidence == "exact" or name == "polynomial"


@pytest.mark.parametrize("name", OTHERS)
def test_labels_from_a_member_are_realizable(name):
    for seed in range(16):
        kind, X, y, _ = sample(name, seed)
        problem = build(kind, X, y)
        sides = ermsolve.solve(problem, threads=1).hypothesis.sides(problem.X)
        if sides.all():
            assert ermsolve.solve(build(kind, X, sides), threads=1).mistakes == 0


@pytest.mark.parametrize("name", OTHERS)
def test_a_saved_result_loads_and_predicts_alike(name, tmp_path):
    for seed in range(12):
        kind, X, y, weights = sample(name, seed)
        labels = np.where(y > 0, "yes", "no")
        problem = ermsolve.Problem(X, labels, hypotheses=kind, sample_weight=weights)
        result = ermsolve.solve(problem, threads=1)
        ermsolve.save(result, tmp_path / "result.json")
        loaded = ermsolve.load(tmp_path / "result.json")
        assert (loaded.hypotheses, loaded.hypothesis) == (kind, result.hypothesis)
        assert str(loaded) == str(result)
        clear = loaded.hypothesis.sides(problem.X) != 0
        missed = np.flatnonzero((loaded.hypothesis.predict(X) != labels) | ~clear)
        assert tuple(missed) == result.wrong_rows


@pytest.mark.parametrize("name", [name for name in OTHERS if name != "polynomial"])
def test_a_run_that_is_cut_short_keeps_a_valid_bound(name):
    stops = set()
    for seed in range(16):
        kind, X, y, weights = sample(name, seed)
        problem, optimum = build(kind, X, y, weights), least_loss(kind, X, y, weights)
        for patience in (0, 1, 3, 9, 27):
            calls = count()
            run = replace(Run(), also_over=lambda calls=calls, last=patience: next(calls) >= last)
            result = judge(problem, ermsolve.solver("auto").claim(problem, run), "auto", run)
            assert result.lower_bound <= optimum <= result.loss
            assert result.stop == ("finished" if result.optimal else "limit")
            stops.add(result.stop)
    assert stops == {"finished", "limit"}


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
