"""The search for risk scores against a brute force, from the score with no items."""

import itertools
import os
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from ermsolve import InputError, Problem, RiskScores, solve, solver
from ermsolve.classes.card.questions import questions
from ermsolve.classes.card.search import matching
from ermsolve.classes.risk.search import floors, reals, tallies, tree, triples
from ermsolve.classes.risk.search.design import Design
from ermsolve.classes.risk.search.families import Families
from ermsolve.engine.compiled import kernel
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.engine.vectors import store
from ermsolve.runtime.run import Run
from tests.classes.card.every_card import sample
from tests.classes.risk.every_score import every_score, real_loss

SEEDS = int(os.environ.get("ERMSOLVE_SEEDS", "3"))  # for a longer hunt
BARE = solver("risk", heuristic=False)
OPTIONS = {
    "signs": lambda rng: {"nonnegative": [0], "nonpositive": [int(rng.integers(1, 3))]},
    "require": lambda rng: {"require": rng.permutation(3)[: rng.integers(1, 3)].tolist()},
    "per_column": lambda rng: {"per_column": int(rng.integers(1, 3))},
    "item_cost": lambda rng: {"item_cost": Fraction(int(rng.integers(1, 9)), 4)},
}
WEIGHTS = {
    "equal": lambda rng, m: np.ones(m, int),
    "small": lambda rng, m: np.append(1, rng.integers(0, 5, m - 1)),
    "real": lambda rng, m: rng.random(m),
    "wild": lambda rng, m: 10.0 ** rng.integers(-6, 7, m),
}


@pytest.fixture(autouse=True)
def _every_family_is_fitted(monkeypatch):
    monkeypatch.setattr(tree, "_WORTH", 0)


def case(seed, names=(), weighing="equal", rows=60):
    """A problem, and all its scores. Every other one has missing values."""
    rng = np.random.default_rng(seed)
    items, points = [(3, 2), (2, 5), (4, 1), (3, 3), (5, 1)][rng.integers(5)]
    X, y = sample(seed, rows, 3, 4 - seed % 2 * 2, seed % 2 / 10)
    weights = WEIGHTS[weighing](rng, len(y))
    options = {key: value for name in names for key, value in OPTIONS[name](rng).items()}
    kind = RiskScores(items=items, points=points, cuts="all", **options)
    problem = Problem(X, y, hypotheses=kind, sample_weight=weights, positive=1)
    return problem, every_score(X, y, weights, items, points, **options)


def check(result, problem, scores):
    """The bound is true, the score is the best, and no equal one is simpler."""
    best, weight = scores[0][0], float(problem.total_weight)
    assert result.optimal
    assert result.lower_bound <= best + 1e-10 * weight
    assert best - 1e-9 * weight <= result.loss <= best + 1e-7 * weight
    simplest = min(score[1:3] for score in scores if score[0] <= best + 1e-9 * weight)
    points = [abs(item.points) for item in result.hypothesis.items]
    assert (len(points), sum(points)) <= simplest


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("weighing", WEIGHTS)
@pytest.mark.parametrize("names", [(), *zip(OPTIONS), tuple(OPTIONS)], ids="+".join)
def test_the_best_and_simplest_score_is_proven(names, weighing, seed):
    problem, scores = case(seed + 7 * len("".join(names) + weighing), names, weighing)
    check(solve(problem, BARE, threads=1 + seed % 2), problem, scores)


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_the_alternatives_are_the_best_that_differ_in_their_questions(seed):
    problem, scores = case(seed, ["item_cost"] * (seed % 3 == 1), list(WEIGHTS)[seed % 4])
    best = {}
    for loss, *_, splits in scores:
        if all(any(split) for split in splits):
            best.setdefault(splits, loss)
    result = solve(problem, replace(BARE, alternatives=12, heuristic=seed % 2 == 1))
    check(result, problem, scores)
    assert result.details["alternatives_proven"]
    losses = [alternative.loss for alternative in result.alternatives]
    assert losses == pytest.approx(list(best.values())[:12], abs=2e-7 * problem.total_weight)


def wide(seed):
    """Too many questions for every score, with their answers on the merged rows."""
    X, y = sample(seed, 60 + 200 * (seed % 3), 4, 5, seed % 2 / 30)
    weights = list(WEIGHTS.values())[seed % 4](np.random.default_rng(seed), len(y))
    problem = Problem(X, y, hypotheses=RiskScores(items=6, cuts="all"), sample_weight=weights)
    rows = Design(problem, questions(problem)).rows
    answers = np.unpackbits(rows.bits.view(np.uint8), 1, len(rows.label), "little")[:-2]
    return rows, answers, lambda chosen: real_loss(answers[list(chosen)], rows.label, rows.weight)


@pytest.mark.parametrize("seed", range(2 * SEEDS))
def test_no_set_below_the_limit_is_screened_out(seed, monkeypatch):
    monkeypatch.setattr(tallies, "_CACHED", seed % 3 * 200)
    rows, answers, loss = wide(seed)
    size, order = 3 + seed % 4, np.random.default_rng(seed).permutation(len(answers))
    prefix, order = order[: size - 3].tolist(), order[size - 3 :][:10]
    losses = {(*prefix, *own): 0 for own in itertools.combinations(order[::-1].tolist(), 3)}
    losses = {chosen: loss(chosen) for chosen in losses}
    listing = triples.Triples(rows, size)
    for limit in np.quantile(list(losses.values()), [0.02, 0.3, 0.8]):
        listing.start(prefix, order, (len(order) - 1, len(order) - 2, 0))
        found = set()
        while listing.cursor[0] >= 2:
            found |= set(map(tuple, listing.advance((2, 1), limit, 1)[0].tolist()))
        assert {chosen for chosen in losses if losses[chosen] < limit} <= found
        assert len(found) < len(losses) or limit > max(losses.values()) - 1e5


@pytest.mark.parametrize("seed", range(4 * SEEDS))
def test_a_family_bound_is_below_the_fit_of_its_tail(seed):
    rows, answers, loss = wide(seed)
    prefix, later = list(range(seed % 3)), np.arange(seed % 3, len(answers))
    least, most = loss(range(len(answers))), loss(prefix)
    families = Families(rows)
    assert families.split(prefix, later, 0.0, bool)[2] <= least
    for limit in np.linspace(least, most, 6)[1:]:
        order, tail, _ = families.split(prefix, later, limit, bool)
        assert sorted(order) == later.tolist()
        assert not tail or loss([*prefix, *order[:tail]]) >= limit


@pytest.mark.parametrize("bounds", [partial(floors.relaxation, over=bool), floors.matching])
def test_the_bounds_for_all_scores_at_once_are_true(bounds, monkeypatch):
    monkeypatch.setattr(matching, "_ROUNDS", 8)
    monkeypatch.setattr(floors, "_PART", 1)
    useful = 0
    for seed in range(4 * SEEDS):
        names = [[], ["signs"], ["require", "item_cost"]][seed % 3]
        problem, scores = case(seed, names, list(WEIGHTS)[seed % 4], rows=300)
        design = Design(problem, questions(problem))
        bound = design.cost(max(bounds(design))) * problem.cost_unit
        assert bound <= scores[0][0]
        useful += bound > scores[0][0] / 10
    assert useful


def test_exp_and_log_are_as_accurate_as_the_allowance_assumes():
    exp, log, load = reals.exp, reals.log, reals.load

    @kernel
    def both(x, powers, logs):
        for k in range(0, len(x), 8):
            store(powers, k, exp(load(x, k)))
            store(logs, k, log(load(powers, k)))

    x = np.linspace(-100, 100, 80_000)
    powers, logs = np.zeros((2, len(x)))
    both(x, powers, logs)
    assert abs(powers / np.exp(x) - 1).max() < 1e-13
    assert abs(logs - np.log(powers)).max() < 1e-12


def test_the_rough_log_is_as_accurate_as_the_entropy_assumes():
    rough_log, load = reals.rough_log, reals.load

    @kernel
    def logs_of(x, logs):
        for k in range(0, len(x), 8):
            store(logs, k, rough_log(load(x, k)))

    x = np.append(0, np.geomspace(1, 2**30, 799_999)).astype(np.float32)
    logs_of(x, logs := np.zeros_like(x))
    assert np.isfinite(logs[0])
    assert abs(logs[1:] - np.log(x[1:].astype(float))).max() < 4e-6


def test_copies_of_a_question_add_up_their_points():
    cells = np.array(list(itertools.product((0, 1), repeat=2)))
    X = np.repeat(cells, 200, axis=0)[:, [0, 1, 0]] ^ [0, 0, 1]
    y = np.concatenate([np.arange(200) < count for count in (24, 54, 100, 146)]).astype(int)
    problem = Problem(X, y, hypotheses=RiskScores(items=3, points=1), positive=1)
    result = solve(problem, BARE)
    check(result, problem, every_score(X, y, np.ones(len(y)), 3, 1))
    assert len(result.hypothesis.items) == 3


def test_separated_rows_get_the_simplest_score_with_finite_numbers():
    X = np.array(list(itertools.product((0, 1), repeat=5)))
    result = solve(Problem(X, X @ [2, 1, 1, 0, 0] > 1, hypotheses=RiskScores()))
    assert (result.optimal, result.details["simplest"], result.mistakes) == (True, True, 0)
    assert [item.points for item in result.hypothesis.items] == [2, 1, 1]
    assert 0 < result.hypothesis.slope < 100


@pytest.mark.parametrize("X", [[[1.0]] * 3, [[1.0], [2.0], [3.0]]])
@pytest.mark.parametrize("items", [0, 1, 30])
def test_no_question_or_no_item(X, items):
    result = solve(Problem(X, [0, 1, 1], hypotheses=RiskScores(items=items)))
    constant = not items or X[0] == X[1]
    assert result.optimal
    assert result.loss == pytest.approx(constant * np.log(27 / 4), abs=1e-6)


def test_each_size_is_proven():
    problem, scores = case(2, rows=100)
    sizes = solve(problem, replace(BARE, each_size=True)).details["sizes"]
    assert len(sizes) == problem.hypotheses.items
    for size in sizes:
        best = next(score[0] for score in scores if score[1] <= size["items"])
        assert size["proven"]
        assert float(size["loss_exact"]) == pytest.approx(best, abs=1e-5)


def test_rising_targets_give_a_true_bound():
    problem, scores = case(4, rows=100)
    incumbent = Incumbent(problem, Run())
    with Driver(incumbent) as driver:
        driver.search(tree.RiskTree(problem)).climb(Run())
    assert 0 < incumbent.bound * incumbent.unit <= scores[0][0]


def test_a_search_that_is_stopped_again_and_again_goes_on_from_its_checkpoint(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(tree, "SLICE", 1)
    problem, scores = case(8, rows=100)
    whole = solve(problem, replace(BARE, alternatives=4))
    method = replace(BARE, alternatives=4, checkpoint=tmp_path / "saved")
    claims = []
    while not (claims and claims[-1].details["alternatives_proven"]):
        looks = itertools.count()
        claims.append(method.claim(problem, Run(also_over=lambda looks=looks: next(looks) > 60)))
        assert claims[-1].lower_bound <= scores[0][0]
        assert len(claims) < 1000
    assert len(claims) > 2
    losses = [float(problem.cost(own) * problem.cost_unit) for own in claims[-1].alternatives]
    assert losses == pytest.approx([own.loss for own in whole.alternatives])
    with pytest.raises(InputError, match="began with --alternatives 4"):
        solve(problem, replace(method, alternatives=2))


def test_on_a_cluster(client, monkeypatch):
    monkeypatch.setattr(Driver, "LOCAL_WORK", 0)
    problem, scores = case(5, ["item_cost"])
    here, there = (solve(problem, replace(BARE, alternatives=3, client=c)) for c in (None, client))
    check(there, problem, scores)
    losses = [[own.loss for own in result.alternatives] for result in (here, there)]
    assert losses[0] == pytest.approx(losses[1])


def test_a_large_table_starts_on_a_sample(monkeypatch):
    monkeypatch.setattr("ermsolve.classes.risk.solver._SAMPLE", 900)
    monkeypatch.setattr("ermsolve.classes.risk.solver.RiskSearch._search", lambda *_: ([], {}))
    problem, scores = case(2, rows=600)
    assert solve(problem).loss < 1.2 * scores[0][0] + 10


def test_weights_too_small_for_a_float_to_hold_the_bound_are_refused():
    def solved(weight, **options):
        X, y, kind = [[0], [0], [1], [1], [1]], [0, 1, 0, 1, 1], RiskScores(**options)
        return solve(Problem(X, y, sample_weight=[weight] * 5, hypotheses=kind), BARE)

    with pytest.raises(InputError, match="rescale"):
        solved(5e-324)
    assert 3.2958e-200 < solved(1e-200).lower_bound <= 3 * np.log(3) * 1e-200
    assert solved(1e-200, item_cost=9e99, require=[0]).lower_bound <= 9e99
