"""The search for integer weights against a brute force, mostly with no heuristic to hide behind."""

import json
import math
import pickle
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.classes.halfspace.search.integers import tree
from ermsolve.classes.halfspace.search.integers.neighbours import Neighbours
from ermsolve.classes.halfspace.solvers.integers import Integers
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.frontier import Frontier
from ermsolve.engine.driver.targets import Search
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.samples import KINDS, TRAPS, awkward

INTEGERS, BARE = Integers(), Integers(heuristic=False)
EXTREMES = {
    "binary": lambda grid, rng: grid > 0,
    "clustered": lambda grid, rng: grid + 10.0 ** rng.integers(3, 16) * rng.permutation(grid),
    "vast": lambda grid, rng: grid * 10.0 ** rng.choice([-320, -300, 0, 307], grid.shape[1]),
    "subnormal": lambda grid, rng: (grid + 3) * rng.choice([5e-324, 1e-322], grid.shape),
}


def case(kind, seed, rows=14):
    rng = np.random.default_rng(seed)
    X, y = awkward(kind if kind in KINDS else "grid", seed, rows, features=4)
    X = EXTREMES[kind](X, rng) if kind in EXTREMES else X
    d = X.shape[1]
    options = {
        "bias": False,
        "max_features": int(rng.integers(d + 1)),
        "nonnegative": [int(rng.integers(d))],
        "nonpositive": [int(rng.integers(d))],
        "max_false_positives": int(rng.integers(4)),
        "max_false_negatives": int(rng.integers(4)),
    }
    chosen = {name: value for name, value in options.items() if rng.random() < 0.3}
    size = int(rng.integers(1, [30, 7, 3, 2][d - 1] + 1))
    weights = rng.choice(
        [[1] * 4, [1] * 4, [0, 0.5, 1, 2.3], [1, 3, 1e30, 1e-30]][seed % 4], len(y)
    )
    weights[0] = 1
    hypotheses = Halfspaces(integer_weights=size, **chosen)
    return Problem(X, y, positive=1, hypotheses=hypotheses, sample_weight=weights)


def best(problem):
    """The least (cost, features, sum of sizes) of all members, or None."""
    kind, y = problem.hypotheses, problem.y
    exact = [[Fraction(repr(x)) for x in row] for row in problem.X.tolist()]
    unit = math.lcm(*(x.denominator for row in exact for x in row))
    N = np.array([[int(2 * unit * x) for x in row] for row in exact], object)
    found = []
    for w in product(range(-kind.integer_weights, kind.integer_weights + 1), repeat=N.shape[1]):
        count = np.count_nonzero(w)
        if kind.max_features is not None and count > kind.max_features:
            continue
        if any(w[j] < 0 for j in kind.nonnegative) or any(w[j] > 0 for j in kind.nonpositive):
            continue
        scores = N @ np.array(w, object)
        cuts = np.append(scores + 1, scores.min() - 1) if kind.bias else np.array([0])
        wrong = np.where(y > 0, scores <= cuts[:, None], scores >= cuts[:, None])
        for side, cap in ((-1, kind.max_false_positives), (1, kind.max_false_negatives)):
            wrong = wrong if cap is None else wrong[wrong[:, y == side].sum(axis=1) <= cap]
        found += [(min(wrong @ problem.weights), count, sum(map(abs, w)))] if len(wrong) else []
    return min(found, default=None)


def summary(problem, result):
    if result.stop == "infeasible":
        return None
    assert (result.optimal, result.evidence, result.details["simplest"]) == (True, "exact", True)
    w = result.hypothesis.weights
    return result.loss / problem.unit, sum(map(bool, w)), sum(map(abs, w))


@pytest.mark.parametrize("kind", [*KINDS, *EXTREMES])
def test_the_simplest_optimum_is_that_of_brute_force(kind):
    for seed in range(12):
        problem = case(kind, seed, rows=40 if seed > 9 else 14)
        result = ermsolve.solve(problem, BARE if seed % 5 else INTEGERS, threads=1 + seed % 2)
        assert summary(problem, result) == best(problem), seed


@pytest.mark.parametrize("kind", ["grid", "thirds", "clustered"])
def test_pieces_lose_nothing_on_their_way_through_json(kind, monkeypatch):
    monkeypatch.setattr(tree, "_SLICE", 1)
    for seed in range(20, 28):
        problem = case(kind, seed)
        search, incumbent = tree.IntegerTree(problem), Incumbent(problem, Run())
        pieces, search = [search.root()], pickle.loads(pickle.dumps(search))
        while pieces:
            frontier = Frontier(search, incumbent, incumbent.cost, pieces)
            frontier.pausing = lambda: True
            frontier.advance(Run())
            text = json.dumps(search.to_json(frontier.unfolded()))
            pieces = search.from_json(json.loads(text))
        assert incumbent.cost == (best(problem) or [problem.weights.sum() + 1])[0]


def test_a_search_that_is_cut_short_has_a_bound_and_carries_on(tmp_path):
    problem = ermsolve.read("bupa", hypotheses=Halfspaces(integer_weights=2, max_features=4))
    incumbent = Incumbent(problem, Run())
    with Driver(incumbent, checkpoint=tmp_path / "saved") as driver:
        driver.search(tree.IntegerTree(problem)).climb(Run(), 0.002)
    resuming = ermsolve.solver("auto", checkpoint=tmp_path / "saved")
    assert not incumbent.closed
    assert ermsolve.solve(problem, resuming, time_limit=0).lower_bound == incumbent.bound > 0
    result = ermsolve.solve(problem, resuming)
    assert result.optimal
    assert result.loss == ermsolve.solve(problem, BARE).loss > incumbent.bound


def test_clustered_whole_numbers():
    problem = ermsolve.read(
        TRAPS / "integer_clusters.csv", hypotheses=Halfspaces(integer_weights=2)
    )
    assert summary(problem, ermsolve.solve(problem, BARE))[0] == 0


def test_columns_that_save_no_mistake_get_no_weight():
    kind = Halfspaces(integer_weights=5)
    problem = ermsolve.read(Path(__file__).with_name("always_true_item.csv"), hypotheses=kind)
    assert summary(problem, ermsolve.solve(problem, INTEGERS)) == (3, 2, 2)


@pytest.mark.parametrize("size", [10**6, 10**400], ids=["large", "vast"])
def test_large_weights_match_the_real_optimum_on_tied_data(size):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (40, 3)), rng.integers(0, 2, 40)
    result = ermsolve.solve(Problem(X, y, hypotheses=Halfspaces(integer_weights=size)))
    assert result.lower_bound == result.loss == ermsolve.solve(Problem(X, y), "cones").loss


def test_the_local_search_separates_more_features_than_the_tree_could():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 25)).round(2)
    problem = Problem(X, X @ rng.integers(-3, 4, 25) > 0, hypotheses=Halfspaces(integer_weights=5))
    assert ermsolve.solve(problem, threads=1).mistakes == 0


def test_caps_that_real_weights_cannot_meet_are_infeasible():
    kind = Halfspaces(integer_weights=10**400, max_false_positives=0, max_false_negatives=0)
    assert ermsolve.solve(ermsolve.read("xor", hypotheses=kind)).stop == "infeasible"


def test_other_solvers_pass_off_no_bound_and_no_loss(monkeypatch):
    """With no tree, the only bound is that of real weights, whose loss no integers attain."""
    monkeypatch.setattr(Search, "attempt", lambda *_: None)
    monkeypatch.setattr(Search, "prove", lambda *_: None)
    monkeypatch.setattr(Neighbours, "search", lambda *_: None)
    X, y = [[0, 0], [0, 3], [1, 0], [1, -2], [0, 4], [1, -4]], [0, 0, 1, 1, 1, 0]
    problem = Problem(X, y, hypotheses=Halfspaces(integer_weights=1))
    result = ermsolve.solve(problem, threads=1)
    assert (result.loss, result.lower_bound) == (best(problem)[0], 0)
    assert result.loss > 0
    assert all(step.bound == 0 and step.loss >= result.loss for step in result.history)
