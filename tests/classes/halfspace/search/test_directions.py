"""Every test starts from a bad incumbent, since a good one hides a false bound."""

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.classes.halfspace.search.directions.tree import DirectionTree, pairs
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def suited(problem):
    return pairs(independent(presolve(problem))) > 0


def searched(problem, tree=DirectionTree, cost=None, threads=1, seed=0):
    incumbent = Incumbent(problem, run := Run(threads=threads))
    if cost is not None:
        incumbent.cost = cost
    Driver(incumbent).search(tree(problem, seed)).attempt(run)
    assert incumbent.bound == incumbent.cost
    return incumbent.cost


def noisy(seed, rows, features, digits, shift=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    y = X.sum(axis=1) + rng.normal(size=rows) > shift
    return Problem(X.round(digits), y, sample_weight=rng.integers(1, 2 + seed % 3, rows))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("signs", [{}, {"nonnegative": [0]}, {"nonpositive": [0]}])
def test_agrees_with_brute_force(kind, signs):
    tried = 0
    for seed in range(12):
        X, y = awkward(kind, seed)
        weights = np.random.default_rng(seed).integers(1, 2 + seed % 3, len(y))
        hypotheses = Halfspaces(**signs)
        problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=hypotheses)
        if suited(problem):
            tried += 1
            cost = searched(problem, threads=1 + seed % 2, seed=seed)
            assert cost * problem.unit == least_loss(X, y, weights, **signs), seed
    assert tried > 5


@pytest.mark.parametrize("shift", [-1, 1])  # either label is the rarer
@pytest.mark.parametrize(
    ("rows", "features", "digits"),
    [(60, 3, 0), (60, 3, 1), (50, 5, 17), (700, 2, 0), (700, 2, 1), (700, 2, 17)],
)
def test_a_single_optimal_cell_is_never_pruned(rows, features, digits, shift):
    for seed in range(3):
        problem = noisy(seed, rows, features, digits, shift)
        optimum = searched(problem, ConeTree)
        assert searched(problem, cost=optimum + 1, seed=seed) == optimum


@pytest.mark.parametrize("hypotheses", [Halfspaces(bias=False), Halfspaces(max_false_positives=3)])
def test_is_not_offered_what_it_cannot_take(hypotheses):
    problem = noisy(0, 100, 2, 17)
    assert suited(problem)
    assert not suited(Problem(problem.X, problem.y, hypotheses=hypotheses))


def test_weights_that_cannot_be_copies_are_left_to_the_other_search():
    problem = noisy(0, 100, 2, 17)
    assert not suited(Problem(problem.X, problem.y, sample_weight=np.linspace(1, 2, 100) ** 0.5))


def test_goes_on_from_a_checkpoint(tmp_path):
    problem, path, runs = noisy(0, 500, 5, 17), tmp_path / "checkpoint", 0
    optimum = searched(problem, ConeTree)
    while True:
        incumbent, runs = Incumbent(problem, run := Run(threads=1)), runs + 1
        with Driver(incumbent, checkpoint=path) as driver:
            search = driver.search(DirectionTree(problem, seed=runs))
            search.attempt(run, search.count("work") / WORK_PER_SECOND + 0.01)
        assert incumbent.bound <= optimum
        if incumbent.closed:
            break
    assert incumbent.cost == optimum
    assert runs > 2


def test_auto_leaves_it_where_ties_stall_it():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (400, 5))
    problem = Problem(X, X.sum(axis=1) + 3 * rng.normal(size=400) > 5)
    result = ermsolve.solve(problem, threads=1)
    assert result.optimal
    assert result.mistakes == searched(problem, ConeTree)


def test_closes_bupa_for_auto():
    result = ermsolve.solve(ermsolve.read("bupa"))
    assert (result.mistakes, result.lower_bound) == (82, 82)
    assert result.details["method"] == "directions"
