"""The tutorial's exercises, solved."""

from itertools import combinations

import numpy as np
import pytest

import ermsolve
from ermsolve import Problem, generate, solve, theory


def test_boxes_shatter_six_points_in_space_and_not_one_more():
    octahedron = np.vstack([np.eye(3), -np.eye(3)])
    assert theory.shatters(ermsolve.Boxes(), octahedron)
    assert not theory.shatters(ermsolve.Boxes(), np.vstack([octahedron, [0.3, 0.2, 0.1]]))


def test_stumps_learn_the_circle_within_their_bound():
    def circle(m):
        angles = np.random.default_rng(m).uniform(0, 2 * np.pi, m)
        X = np.column_stack([np.cos(angles), np.sin(angles)])
        return Problem(X, X[:, 1] > 0, hypotheses=ermsolve.Stumps())

    results = [solve(circle(m)) for m in (10, 40, 400)]
    errors = [circle(10_000).score(result.hypothesis).mistakes / 10_000 for result in results]
    bounds = [theory.generalisation_bound(result).error for result in results]
    assert bounds[0] >= 1 > 0.5 > bounds[2] > errors[2]
    assert errors[1] < 0.05


def test_a_higher_degree_fits_better_and_predicts_worse():
    train, test = generate.gaussians(30), generate.gaussians(30, fresh=10_000)
    results = [solve(train.over(ermsolve.Polynomials(degree=k))) for k in (1, 2, 3)]
    errors = [test.score(result.hypothesis).mistakes / 10_000 for result in results]
    assert results[0].mistakes >= results[1].mistakes >= results[2].mistakes
    assert 0.15 < errors[0] < errors[2] < 0.4


@pytest.mark.parametrize("seed", range(3))
def test_the_best_conjunction_is_a_smallest_vertex_cover(seed):
    edges = np.random.default_rng(seed).permutation([*combinations(range(6), 2)])[:8]
    unit = np.eye(6)
    X = 1 - np.vstack([unit, unit[edges].sum(axis=1)])
    covers = (c for k in range(7) for c in combinations(range(6), k))
    smallest = next(cover for cover in covers if np.isin(edges, cover).any(axis=1).all())
    result = solve(Problem(X, [1] * 6 + [0] * 8, hypotheses=ermsolve.Conjunctions()))
    assert (result.mistakes, result.optimal) == (len(smallest), True)
