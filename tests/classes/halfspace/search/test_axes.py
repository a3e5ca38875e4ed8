"""New axes lose no halfspace, whatever the data and the class."""

from unittest.mock import Mock

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.basics import exact
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.search.cones import axes

KINDS = ("decimals", "floats", "offset", "scaled", "total")
CLASSES = [Halfspaces(), Halfspaces(bias=False), Halfspaces(nonnegative=[0])]


def correlated(kind, seed, rows=60):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 1)) + 0.1 * rng.normal(size=(rows, 4))
    total = np.where(rng.random(rows) < 0.8, X.round(5)[:, 1:3].sum(axis=1), X[:, 3])
    X = {
        "decimals": X.round(5),
        "floats": X,
        "offset": (X + 1e3).round(5),
        "scaled": X * 10.0 ** rng.integers(-90, 90, 4),
        "total": np.column_stack([X[:, :3], total]).round(5),
    }[kind]
    return X, rng.random(rows) < 0.85


@pytest.mark.parametrize("hypotheses", CLASSES, ids=["free", "no bias", "signed"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_stays_and_its_proof_holds(kind, hypotheses, tmp_path):
    problem = Problem(*correlated(kind, CLASSES.index(hypotheses)), hypotheses=hypotheses)
    system = independent(presolve(problem))
    assert axes.decorrelated(system).basis != system.basis or kind == "offset"
    method = ermsolve.solver("cones", heuristic=False, proof=tmp_path / "proof")
    result = ermsolve.solve(problem, method, threads=1)
    ermsolve.verify(problem, result, tmp_path / "proof")
    assert result.lower_bound == result.loss == ermsolve.solve(problem, "cover").loss


def test_a_total_that_mostly_adds_up_becomes_an_axis():
    X, y = correlated("total", 0, rows=200)
    A = axes.decorrelated(presolve(Problem(X, y))).A
    assert ((A[:, 3] == 0) == (np.abs(X[:, 1:3].sum(axis=1) - X[:, 3]) < 1e-9)).all()


def test_correlated_columns_come_apart():
    system = axes.decorrelated(presolve(Problem(*correlated("floats", 0, rows=200))))
    points = (system.A * system.y[:, None])[:, :4]
    assert np.abs(np.corrcoef(points.T) - np.eye(4)).max() < 0.15


def test_a_coarse_grid_keeps_its_axes():
    X, y = correlated("floats", 0, rows=200)
    system = presolve(Problem(X.round(1), y))
    assert axes.decorrelated(system).basis == system.basis


def test_each_feature_is_read_once(monkeypatch):
    system, read = presolve(Problem(*correlated("floats", 0))), Mock(wraps=exact.integer_column)
    monkeypatch.setattr(exact, "integer_column", read)
    axes.decorrelated(system)
    assert read.call_count == 4


@pytest.mark.parametrize(("kind", "changed"), [("decimals", True), ("floats", False)])
def test_long_entries_count_for_more_work(kind, changed):
    system = presolve(Problem(*correlated(kind, 0, rows=40_000)))
    assert (axes.decorrelated(system).basis != system.basis) == changed


@pytest.mark.filterwarnings("error")
def test_subnormal_entries_overflow_nothing():
    X, y = correlated("floats", 0)
    X[::2, 0] *= 1e-310
    system = presolve(Problem(X, y, hypotheses=Halfspaces(bias=False)))
    assert axes.decorrelated(system).basis != system.basis
