from fractions import Fraction

import numpy as np
import pytest

from ermsolve import Problem, RefutedClaim, RiskScores
from ermsolve.classes.risk import duality
from tests.classes.card import every_card
from tests.classes.risk.cases import sample
from tests.classes.risk.scores import least_loss


def check(problem, bound):
    return problem.hypotheses.check_bound(problem, max(bound // problem.cost_unit, 0), None)


def assert_sharp(kind, X, y, weights):
    problem = Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1)
    optimum, step = least_loss(kind, X, y, weights), problem.total_weight / 10**7
    assert check(problem, optimum - step) is None
    with pytest.raises(RefutedClaim, match="a score does better"):
        check(problem, optimum + step)


@pytest.mark.parametrize("seed", range(10))
def test_a_bound_is_confirmed_up_to_the_optimum_and_refuted_above(seed):
    assert_sharp(*sample(seed))


@pytest.mark.parametrize(("seed", "items", "points"), [(1, 3, 2), (2, 4, 1), (4, 5, 1)])
def test_more_items(seed, items, points):
    X, y = every_card.sample(seed, 40, 5, 2)
    assert_sharp(RiskScores(items=items, points=points, nonpositive=[0]), X, y, None)


def test_a_bad_fit_weakens_a_bound_and_never_falsifies_it(monkeypatch):
    rng = np.random.default_rng(0)
    design = np.c_[np.ones(8, int), np.arange(8)[:, None] >> np.arange(3) & 1]
    weights = rng.integers(0, 4, (2, 200, 8)) * (duality.SCALE // 64)
    signs = rng.integers(-1, 2, (200, 4)) * [0, 1, 1, 1]
    fits = duality.Regressions(np.tile(design, (200, 1, 1)), signs, *weights)
    sharp, attained = fits.solve(1)
    assert (sharp <= attained).all()
    assert np.median(attained - sharp) < 1e-9
    monkeypatch.setattr(duality, "_newton", lambda A, n, p: rng.normal(size=(len(A), 4)))
    assert (fits.solve(1)[0] <= attained).all()
    monkeypatch.setattr(duality, "_orthogonal", lambda A, r, slack: r * 2**40)
    assert (fits.solve(1)[0] <= attained).all()


@pytest.mark.parametrize(
    ("options", "reason"), [({"items": 8}, "over 7 items"), ({}, "the limit is 100,000,000")]
)
def test_a_large_class_is_refused(options, reason):
    X = np.random.default_rng(0).normal(size=(50, 30))
    problem = Problem(X, X[:, 0] > 0, hypotheses=RiskScores(**options))
    assert reason in check(problem, Fraction(1))
