"""Large inputs get a useful rule with a valid bound, from work that the run can afford."""

import numpy as np
import pytest

from ermsolve import Halfspaces, Multiclass, Polynomials, Problem, solve, solver
from ermsolve.basics import abandon, exact
from ermsolve.classes.halfspace import steps
from ermsolve.classes.halfspace.linear import lifted, limits, standard
from ermsolve.classes.halfspace.linear.basis import independent
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.search import descent
from ermsolve.core.equal import equal_points
from ermsolve.core.result import judge
from ermsolve.files.verification import verify
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def noisy(m, d, **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(m, d)).round(2)
    return Problem(X, (X @ rng.normal(size=d) > 0) ^ (np.arange(m) % 10 == 0), **options)


def cut_short(problem, method, looks):
    """Solve until the solver has asked so many times whether the run is over."""
    left = iter(range(looks))
    run = Run(also_over=lambda: next(left, None) is None)
    return judge(problem, method.claim(problem, run), method.name, run)


@pytest.mark.parametrize("name", ["auto", "cover", "local", "lp"])
def test_very_wide_rows_are_separated_with_no_system(name, monkeypatch):
    monkeypatch.setattr(descent, "presolve", lambda _: abandon.pause() or pytest.fail("presolved"))
    assert solve(noisy(20, 1500), name).mistakes == 0


def test_a_row_between_two_others_is_the_one_mistake_of_wide_data():
    X = np.random.default_rng(0).normal(size=(30, 200)).round(2)
    X[2] = ((X[0] + X[1]) / 2).round(3)
    problem = Problem(X, np.arange(30) % 3 < 2)
    assert independent(presolve(problem)).A.shape == (30, 29)
    result = solve(problem)
    assert (result.mistakes, result.lower_bound) == (1, 1)


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_that_ends_in_any_phase_has_a_valid_bound(kind, bias, monkeypatch):
    monkeypatch.setattr(descent, "_SMALL", 0)
    for seed in range(5):
        X, y = awkward(kind, seed, rows=8)
        problem = Problem(X, y, hypotheses=Halfspaces(bias=bias), positive=1)
        result = cut_short(problem, solver("auto"), 4**seed)
        assert result.lower_bound <= least_loss(X, y, bias=bias) <= result.mistakes


def test_data_too_large_for_a_system_gets_a_rule_and_a_proof(monkeypatch, tmp_path):
    monkeypatch.setattr(descent, "too_large", lambda *_: True)
    some = noisy(300, 4)
    problem = Problem(np.vstack([some.X, some.X[:3]]), np.append(some.y, -some.y[:3]))
    result = cut_short(problem, solver("auto", proof=tmp_path / "proof"), 500)
    assert (result.details["method"], result.lower_bound) == ("descent", 3)
    assert result.mistakes <= solve(problem, "logistic").mistakes
    verify(problem, result, tmp_path / "proof")


def test_no_tree_is_built_that_does_not_fit_the_limit(monkeypatch):
    system = presolve(noisy(3, 2000))
    assert [limits.fits_a_tree(system, Run(limit)) for limit in (2, 600)] == [False, True]
    monkeypatch.setattr(steps, "fits_a_tree", lambda *_: False)
    result = cut_short(noisy(100, 12), solver("cover"), 300)
    assert "nodes" not in result.details
    assert result.mistakes <= 10


@pytest.mark.parametrize("kind", KINDS)
def test_monomials_are_the_same_when_lifted_a_column_at_a_time(kind, monkeypatch):
    problem = Problem(*awkward(kind, 0), hypotheses=Polynomials(2))
    whole = presolve(problem)
    monkeypatch.setattr(lifted, "_FEW", 0)
    lazy = presolve(problem)
    assert (lazy.basis, lazy.X.dtype) == (whole.basis, whole.X.dtype)
    assert np.array_equal(lazy.A, whole.A)


@pytest.mark.parametrize("name", ["hinge", "logistic"])
def test_sparse_products_give_the_same_rule(name, monkeypatch):
    rng = np.random.default_rng(0)
    problem = Problem(rng.normal(size=(600, 8)) * (rng.random((600, 8)) < 0.07), np.arange(600) % 2)
    dense = solve(problem, name)
    monkeypatch.setattr(standard, "_LARGE", 0)
    assert standard.is_sparse(problem.X)
    filled = problem.X.any(axis=1)  # the others lie on the boundary, or nearly
    sides = [r.hypothesis.sides(problem.X[filled]) for r in (dense, solve(problem, name))]
    assert (sides[0] == sides[1]).mean() > 0.95


def test_exact_work_is_abandoned_only_where_that_was_asked_for():
    def read():
        return exact.integer_column(np.array([0.5, 2]))[1]

    assert abandon.unless(lambda: True, read) is None
    assert abandon.unless(lambda: False, read) == read() == 10


def test_equal_points_name_their_first_copy():
    X = np.random.default_rng(0).integers(3, size=(200, 3)) / 3
    assert equal_points(X).tolist() == [X.tolist().index(row) for row in X.tolist()]


def test_many_labels_start_from_one_constant_rule():
    y = np.arange(200) % 50
    weights = np.where(y == 17, 2, 1)
    problem = Problem(y[:, None] / 7, y, hypotheses=Multiclass(), sample_weight=weights)
    [rule] = problem.fallbacks
    assert (rule.picks(problem.X) == 17).all()
