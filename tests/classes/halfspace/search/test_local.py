import math
import threading
from fractions import Fraction

import numpy as np
import pytest

from ermsolve import Halfspace, Halfspaces, Problem
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.search import local
from ermsolve.classes.halfspace.search.local.annealing import Moves, anneal
from ermsolve.classes.halfspace.search.local.arrangement import Arrangement
from ermsolve.classes.halfspace.search.local.smooth import unit
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def searched(problem, effort, run=None, enough=0):
    run = run or Run()
    incumbent = Incumbent(problem, run)
    incumbent.prove(enough)
    local.search(independent(presolve(problem)), incumbent, run, effort)
    return incumbent


def planted(m, d, flips, seed=0, binary=False):
    """Points that a halfspace gets right but for the first `flips`."""
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(m, d)) - 0.5 if binary else rng.normal(size=(m, d))
    y = np.where(X @ rng.normal(size=d) > 0.3, 1, -1)
    y[:flips] *= -1
    return X, y


@pytest.mark.parametrize("kind", ["grid", "decimal", "offset", "normal"])
@pytest.mark.parametrize(
    "limits", [{}, {"bias": False}, {"nonnegative": [0]}, {"bias": False, "nonpositive": [0]}]
)
def test_reaches_the_optimum_of_small_weighted_problems(kind, limits):
    if kind == "offset" and "bias" in limits:
        kind = "thirds"  # without a bias, an offset leaves only cells too thin for floats
    for seed in range(5):
        X, y = awkward(kind, seed, rows=9)
        weights = np.random.default_rng(seed).integers(1, 6, len(y))
        problem = Problem(X, y, hypotheses=Halfspaces(**limits), sample_weight=weights, positive=1)
        least = least_loss(X, y, weights, **limits) / problem.unit
        assert searched(problem, 50, enough=int(least)).cost == least


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bias", [True, False])
def test_stays_in_the_class_on_badly_scaled_rows_and_weights(kind, bias):
    for seed in range(8):
        X, y = awkward(kind, seed, rows=200, features=5)
        weights = 10.0 ** np.random.default_rng(seed).integers(-200, 200, len(y))
        problem = Problem(
            X,
            y,
            hypotheses=Halfspaces(bias=bias, nonnegative=[0] * (seed % 2)),
            sample_weight=weights if seed % 4 > 1 else None,
        )
        incumbent = searched(problem, 4)
        assert problem.violation(incumbent.hypothesis) is None
        assert problem.cost(incumbent.hypothesis) == incumbent.cost


@pytest.mark.parametrize("binary", [False, True])
def test_matches_a_planted_rule_with_many_features(binary):
    problem = Problem(*planted(400, 25, 8, binary=binary))
    assert searched(problem, 200, enough=8).cost <= 8


def test_quick_start_is_near_a_planted_rule_on_many_rows():
    assert searched(Problem(*planted(60_000, 4, 3000)), 1).cost <= 3030


def test_keeps_signs_on_many_rows():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y = X @ [1, 1, -0.3] > 0
    problem = Problem(X, y, hypotheses=Halfspaces(nonnegative=[0, 2]))
    assert searched(problem, 10).cost <= problem.cost(Halfspace((1, 1, 0)))


def test_a_seed_repeats_and_more_effort_gains():
    problem = Problem(*planted(300, 20, 90))
    assert searched(problem, 5).hypothesis == searched(problem, 5).hypothesis
    assert searched(problem, 100).cost < searched(problem, 1).cost


@pytest.mark.parametrize("threads", [1, 3])
def test_endless_effort_stops_with_the_run(threads):
    problem, looks = Problem(*planted(200, 3, 20)), iter(range(300))
    run = Run(threads=threads, also_over=lambda: next(looks, None) is None)
    before = threading.active_count()
    assert searched(problem, math.inf, run).cost < 30
    assert threading.active_count() == before


def test_endless_effort_stops_when_the_gap_closes():
    assert searched(Problem(*planted(200, 5, 0)), math.inf, Run(threads=2)).cost == 0


def test_locates_a_hypothesis_from_elsewhere_despite_an_offset_and_a_dependent_column():
    X, y = planted(300, 2, 30)
    X = np.round(np.column_stack([X, X[:, 0]]) + 1e9, 3)
    problem, rng = Problem(X, y), np.random.default_rng(0)
    hypothesis = Halfspace((1, -2, 3), -2 * 10**9 + Fraction(1, 7))
    planes = Arrangement(independent(presolve(problem)), Run(), rng)
    found = planes.hypothesis(planes.locate(hypothesis, rng))
    assert (found.sides(X) == hypothesis.sides(X)).all()


def test_a_walk_keeps_its_radius_and_ends_strictly_inside_a_vertex():
    rng = np.random.default_rng(0)
    rows, v = unit(rng.normal(size=(500, 6))), np.eye(6)[0]
    last, best = anneal(rows, np.ones(500), v, 1000, 0.2, Moves(0.3, 0.5, 10), rng)
    assert max(np.linalg.norm(last - v), np.linalg.norm(best - v)) <= 0.2 + 1e-9
    assert np.count_nonzero((rows @ last > 0) & (rows @ last < 1e-8)) == 5
    assert (rows @ best <= 0).sum() < (rows @ v <= 0).sum()
