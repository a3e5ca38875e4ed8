from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import lsq_linear

from ermsolve import InputError, generate, solve


@pytest.mark.parametrize("name", sorted(set(generate.__all__) - {"slow_perceptron"}))
def test_the_seed_fixes_the_rows(name):
    first, again, other = (getattr(generate, name)(seed=seed).X for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("features", [1, 2, 30])
@pytest.mark.parametrize("margin", [0.01, 0.3, 0.99])
def test_separable_rows_keep_their_margin(features, margin):
    problem = generate.separable(200, features, margin=margin)
    assert np.linalg.norm(problem.X, axis=1).max() <= 1
    # The point of the signed rows' hull that is nearest the origin gives the best direction.
    signed = problem.X * problem.y[:, None]
    hull = np.vstack([signed.T, np.ones(200)])
    w = lsq_linear(hull, np.eye(features + 1)[-1], (0, np.inf), "bvls").x @ signed
    assert (signed @ w).min() >= margin * np.linalg.norm(w)


def test_flips_change_exactly_their_share():
    clean, noisy = generate.separable(50, margin=0.01), generate.flips(50, noise=0.2)
    assert np.array_equal(clean.X, noisy.X)
    assert (clean.y != noisy.y).sum() == 10


def test_outliers_are_far_negative_rows():
    problem = generate.outliers(100, noise=0.07)
    assert problem.y[np.linalg.norm(problem.X, axis=1) > 8].tolist() == [-1] * 7


def test_gaussian_means_are_the_distance_apart():
    problem = generate.gaussians(20_000, 3, distance=3)
    assert np.linalg.norm(2 * problem.y @ problem.X / 20_000) == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("features", range(1, 7))
def test_the_perceptron_needs_exponentially_many_updates(features):
    problem = generate.slow_perceptron(features)
    signed = np.c_[problem.X, np.ones(2 * features)] * problem.y[:, None]
    w, updates = np.zeros(features + 1), 0
    while (signed @ w).min() <= 0:
        w, updates = w + signed[(signed @ w).argmin()], updates + 1
    assert updates >= 2 ** (features - 1)


@pytest.mark.parametrize("seed", range(6))
def test_the_fewest_mistakes_are_the_smallest_vertex_cover(seed):
    problem = generate.vertex_cover(6 + seed, vertices=6, seed=seed)
    edges = [set(np.flatnonzero(row)) for row in problem.X[problem.y < 0]]
    subsets = (set(c) for size in range(7) for c in combinations(range(6), size))
    cover = next(subset for subset in subsets if all(edge & subset for edge in edges))
    result = solve(problem, threads=1)
    assert (result.mistakes, result.optimal) == (len(cover), True)


def test_a_given_graph_keeps_its_names():
    problem = generate.vertex_cover([("a", "b"), ("b", "c")])
    assert problem.features == ("a", "b", "c")
    assert problem.X[3:].tolist() == [[1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("separable", {"rows": 10**12}),
        ("separable", {"margin": 1}),
        ("flips", {"noise": float("nan")}),
        ("gaussians", {"seed": -1}),
        ("vertex_cover", {"edges": 100}),
        ("vertex_cover", {"edges": [(1, 2, 3)]}),
    ],
)
def test_bad_arguments_are_refused(name, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        getattr(generate, name)(**options)


@pytest.mark.parametrize(
    ("name", "least"), [("separable", 0), ("flips", 0.1), ("gaussians", 0.159), ("outliers", 0.05)]
)
def test_fresh_rows_are_new_and_from_the_same_distribution(name, least):
    draw = getattr(generate, name)
    for seed in range(3):
        train, test = draw(300, seed=seed), draw(300, seed=seed, fresh=4000)
        assert not set(map(tuple, train.X)) & set(map(tuple, test.X))
        assert abs(test.score(solve(train).hypothesis).mistakes / 4000 - least) < 0.035


def test_a_fresh_graph_is_another_one():
    assert not np.array_equal(generate.vertex_cover(20).X, generate.vertex_cover(20, fresh=20).X)
    with pytest.raises(InputError, match="random graph"):
        generate.vertex_cover([(1, 2)], fresh=3)


def test_the_rows_of_a_seed_never_change():
    names = "separable", "flips", "gaussians", "outliers", "vertex_cover"
    problems = (getattr(generate, name)(seed=3) for name in names)
    sums = [float((p.X.sum(axis=1) * p.y) @ np.arange(len(p.y))) for p in problems]
    assert sums == pytest.approx([92.8675, 4.3967, -2325.7535, 380.7501, -728.0], abs=1e-3)
