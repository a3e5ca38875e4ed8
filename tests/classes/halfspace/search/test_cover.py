import itertools
from fractions import Fraction

import numpy as np
import pytest

from ermsolve import Halfspaces, Problem
from ermsolve.classes.halfspace.search.cover import separation, tree
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, TRAP_OPTIMA, TRAPS, awkward


def searched(problem, run=None):
    """The search alone, from the constant hypotheses."""
    run = run or Run(20)
    incumbent = Incumbent(problem, run)
    Driver(incumbent).search(tree.CoverTree(problem, run.seed)).attempt(run)
    return incumbent


def assert_closes_at(problem, loss, run=None):
    incumbent = searched(problem, run)
    assert incumbent.bound * problem.unit == incumbent.cost * problem.unit == loss


def noisy(seed, rows=60, features=4, flips=10):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)).round(seed % 3)
    y = np.where(X.sum(axis=1) > 0, 1, -1)
    y[:flips] *= -1
    return Problem(X, y)


@pytest.mark.parametrize("name", TRAP_OPTIMA)
def test_traps_close_at_their_optimum(name):
    table = np.loadtxt(TRAPS / name, str, delimiter=",", skiprows=1)
    assert_closes_at(Problem(table[:, :-1].astype(float), table[:, -1]), TRAP_OPTIMA[name])


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force(kind):
    for seed in range(6):
        X, y = awkward(kind, seed)
        assert_closes_at(Problem(X, y), least_loss(X, y))


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force_under_weights_and_restrictions(kind):
    for seed in range(8):
        X, y = awkward(kind, seed, rows=7)
        rng = np.random.default_rng(seed)
        weights = [
            np.append(rng.integers(0, 5, len(y) - 1), 1),
            rng.random(len(y)),
            10.0 ** rng.integers(-200, 200, len(y)),
            1e15 + rng.integers(0, 3, len(y)),
        ][seed % 4]
        limits = {
            "bias": bool(rng.integers(2)),
            "nonnegative": np.flatnonzero(rng.random(X.shape[1]) < 0.3).tolist(),
            "nonpositive": np.flatnonzero(rng.random(X.shape[1]) < 0.3).tolist(),
        }
        problem = Problem(X, y, sample_weight=weights, hypotheses=Halfspaces(**limits))
        assert_closes_at(problem, least_loss(X, y, weights.tolist(), **limits))


@pytest.mark.parametrize("seed", [141, 288, 378, 540, 1020])
def test_weightless_first_copies_of_the_rows_change_nothing(seed):
    X, y = awkward("nudged", seed, rows=8, features=2)
    problem = Problem(np.tile(X, (2, 1)), np.tile(y, 2), sample_weight=np.repeat([0, 1], len(y)))
    assert_closes_at(problem, least_loss(X, y))


def test_false_conflicts_from_the_walk_do_no_harm(monkeypatch):
    rng = np.random.default_rng(0)

    def invent(vertex, z, *rest):
        rows, found = vertex.rows, rest[-1]
        found[0] = len(z) - 1
        size = min(len(rows), found.shape[1])
        found[0, :size] = rng.choice(rows, size, replace=False)
        return 1

    monkeypatch.setattr(separation, "find_conflicts", invent)
    for kind in KINDS:
        X, y = awkward(kind, 1)
        assert_closes_at(Problem(X, y), least_loss(X, y))


@pytest.mark.parametrize("seed", range(3))
def test_threads_and_depth_first_reach_the_same_optimum(seed, monkeypatch):
    problem = noisy(seed)
    optimum = searched(problem).cost
    assert_closes_at(problem, optimum, Run(20, threads=3, seed=1))
    monkeypatch.setattr(tree, "_MEMORY", -1)
    assert_closes_at(problem, optimum, Run(20, threads=2, seed=2))


def test_a_search_that_is_cut_short_anywhere_keeps_a_valid_bound():
    X, y = awkward("nudged", 3, rows=16, features=2)
    problem, optimum, bounds = Problem(X, y), least_loss(X, y), set()
    for looks in range(150):
        calls = itertools.count()
        run = Run(also_over=lambda calls=calls, looks=looks: next(calls) >= looks)
        bounds.add(searched(problem, run).bound)
    assert min(bounds) < max(bounds) == optimum


def test_an_error_in_one_thread_ends_the_search_without_a_proof(monkeypatch):
    numbers = itertools.count()

    def expand(*args, real=tree.expand):
        if next(numbers) == 2:
            raise MemoryError
        return real(*args)

    monkeypatch.setattr(tree, "expand", expand)
    problem, run = noisy(1, rows=150, flips=40), Run(20, threads=2)
    incumbent = Incumbent(problem, run)
    with pytest.raises(MemoryError):
        Driver(incumbent).search(tree.CoverTree(problem, 0)).attempt(run)
    assert not incumbent.closed


def test_one_thread_is_deterministic():
    first, second = (searched(noisy(2)).hypothesis for _ in range(2))
    assert first == second


def test_weights_count_as_copies():
    problem = noisy(4, rows=40)
    weights = np.arange(40) % 3 + 1
    copies = Problem(problem.X.repeat(weights, axis=0), problem.y.repeat(weights))
    thirds = Problem(problem.X, problem.y, sample_weight=[Fraction(int(w), 3) for w in weights])
    assert_closes_at(thirds, Fraction(searched(copies).cost, 3))
