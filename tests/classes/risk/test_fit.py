from fractions import Fraction

import flint
import numpy as np
import pytest

from ermsolve import Problem, RiskScores
from ermsolve.classes.card.items import Item
from ermsolve.classes.risk.fit import fitted
from ermsolve.classes.risk.rule import RiskScore
from tests.classes.risk.scores import best_fit


def sample(seed):
    """Totals that tell the labels apart well, partly or not at all, with weights far apart."""
    rng = np.random.default_rng(seed)
    X, points = rng.integers(0, 2, (30, 4)), rng.choice([-100, -5, -2, 1, 3, 4], 4)
    noisy = X @ points + rng.normal(size=30) * rng.choice([0, 1e-9, 2, 300])
    y = (noisy >= np.quantile(noisy, rng.choice([0, 0.1, 0.5, 0.9]))).astype(int)
    weights = 10.0 ** rng.integers(-6, 7, 30) if seed % 2 else rng.integers(0, 3, 30) * 1.0
    problem = Problem(X, y, hypotheses=RiskScores(points=100), sample_weight=weights, positive=1)
    items = [Item(f"x{j + 1}", ">", 0, worth) for j, worth in enumerate(points)]
    return problem, items, X @ points, y, weights


@pytest.mark.parametrize("seed", range(60))
def test_the_slope_intercept_and_threshold_are_the_best(seed):
    problem, items, totals, y, weights = sample(seed)
    score = fitted(problem, items)
    loss = float(problem.cost(score) * problem.cost_unit)
    assert loss == pytest.approx(best_fit(totals, y, weights), abs=5e-9 * weights.sum(), rel=0)
    assert max(score.slope.denominator, score.intercept.denominator) <= 10**7
    cuts = [totals.min() - 1, *totals]
    least = min(problem.weights[(totals > cut) != y].sum() for cut in cuts)
    assert problem.weights[problem.wrong(score)].sum() == least


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("slope", ["0", "0.37", "1e-30", "1e6"])
def test_the_loss_is_rounded_up_by_less_than_a_unit(seed, slope, monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 200)
    problem, items, totals, y, _ = sample(seed)
    score = RiskScore(items, slope=slope, intercept="-1.25")

    def ball(value):
        return flint.arb(Fraction(value).numerator) / Fraction(value).denominator

    loss = flint.arb(0)
    for total, label, weight in zip(totals.tolist(), y, problem.weights.tolist(), strict=True):
        logit = ball(score.slope * total + score.intercept)
        loss += weight * (-logit if label else logit).exp().log1p()
    units = loss * ball(problem.unit / problem.cost_unit)
    assert -1e-9 < problem.cost(score) - units < 1 + 1e-9
    assert not problem.cost(score) < units


def test_points_are_in_lowest_terms_and_a_falling_risk_gets_no_slope():
    problem = Problem([[0], [0], [1], [1], [1]], [0, 0, 0, 1, 1], hypotheses=RiskScores())
    assert fitted(problem, [Item("x1", ">", 0, 4)]).items[0].points == 1
    falling = fitted(problem, [Item("x1", ">", 0, -1)])
    assert falling.slope == 0
    assert falling.risks([[0], [1]]) == pytest.approx(0.4, abs=1e-4)
