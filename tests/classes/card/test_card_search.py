"""The card search against a brute force, from the constant cards."""

import itertools
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from ermsolve import Cards, Halfspaces, InputError, Problem, read, solve, solver
from ermsolve.classes.card.search import boxes, matching, subsets, tree
from ermsolve.classes.card.search.presolve import Presolved
from ermsolve.classes.card.search.task import task_of
from ermsolve.core.caps import Cap
from ermsolve.engine.driver import Driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.files.results import from_json, to_json
from ermsolve.runtime.run import Run
from tests.classes.card.every_card import best_card, best_on, sample

BARE = solver("cards", heuristic=False)
OPTIONS = {
    "plain": lambda rng: {},
    "signs": lambda rng: {"nonnegative": [0], "nonpositive": [int(rng.integers(1, 3))]},
    "require": lambda rng: {"require": rng.permutation(3)[: rng.integers(1, 3)].tolist()},
    "per_column": lambda rng: {"per_column": int(rng.integers(1, 3))},
    "item_cost": lambda rng: {"item_cost": Fraction(int(rng.integers(1, 9)), 3)},
    "positives": lambda rng: {"max_false_positives": int(rng.integers(4))},
    "negatives": lambda rng: {"max_false_negatives": int(rng.integers(4))},
}
WEIGHTS = {
    "equal": lambda rng, m: np.ones(m, int),
    "small": lambda rng, m: np.append(1, rng.integers(0, 5, m - 1)),
    "long": lambda rng, m: rng.integers(1, 3, m) * 2**40 + rng.integers(0, 3, m),
    "wild": lambda rng, m: np.array([10 ** int(k) + 1 for k in rng.choice([0, 9, 30], m)], object),
}


def case(seed, names, weighing="equal", **shape):
    rng = np.random.default_rng(seed)
    X, y = sample(seed, **{"rows": 40, "columns": 3, "levels": 4, "missing": seed % 2 / 10} | shape)
    weights = WEIGHTS[weighing](rng, len(y))
    options = {"items": int(rng.integers(2, 5)), "points": int(rng.integers(1, 4))}
    options["points"] = min(options["points"], 6 - options["items"])
    for name in names:
        options |= OPTIONS[name](rng)
    kind = Cards(cuts="all", **options)
    problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=kind)
    return problem, best_card(X, y, weights, **options)


def outcome(result):
    if result.stop == "infeasible":
        return None
    assert result.optimal
    points = [item.points for item in result.hypothesis.items]
    return result.loss, len(points), sum(map(abs, points))


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("weighing", WEIGHTS)
def test_the_simplest_of_the_best(name, weighing):
    for seed in range(3):
        problem, best = case(
            seed + 3 * list(WEIGHTS).index(weighing),
            [name],
            weighing,
            levels=2 if weighing == "wild" else 3,
        )
        assert outcome(solve(problem, BARE, threads=1)) == best


@pytest.mark.parametrize("seed", range(30))
def test_restrictions_together(seed):
    names = np.random.default_rng(seed).permutation(list(OPTIONS))[:4]
    problem, best = case(seed, names, list(WEIGHTS)[seed % 2])
    assert outcome(solve(problem, BARE if seed % 3 else "auto", threads=2)) == best


@pytest.mark.parametrize("seed", range(20))
def test_sizes_too_large_to_list(seed, monkeypatch):
    for module in (tree, boxes):
        monkeypatch.setattr(module, "MOST_LISTED", seed % 2 + 1)
    names = np.random.default_rng(seed).permutation(list(OPTIONS))[:2]
    problem, best = case(seed, names, list(WEIGHTS)[seed % 4], levels=3)
    assert outcome(solve(problem, BARE, threads=1)) == best


@pytest.mark.parametrize("seed", range(12))
def test_integer_weights_on_zeros_and_ones(seed):
    X, y = sample(seed, 50, 5, 2)
    X, options = X % 2, OPTIONS[["plain", "signs", "positives"][seed % 3]](np.random.default_rng(0))
    most = [None, 2, 3, 0][seed % 4]
    kind = Halfspaces(integer_weights=2, max_features=most, **options)
    result = solve(Problem(X, y, positive=1, hypotheses=kind), solver("auto"), threads=1)
    weights = [abs(w) for w in result.hypothesis.weights if w]
    best = best_card(X, y, np.ones(50, int), items=5 if most is None else most, points=2, **options)
    assert (result.lower_bound, len(weights), sum(weights)) == best
    assert (result.optimal, result.details["method"]) == (True, "cards")


@pytest.mark.parametrize("seed", range(6))
def test_any_number_of_caps(seed):
    X, y = sample(seed, 40, 3, 4)
    rng = np.random.default_rng(seed)
    caps = [Cap(rng.random(40) < 0.05 * (most + 1), most) for most in (0, 0, 1, 2, 3)]

    class Capped(Cards):
        def caps(self, y):
            return caps

    problem = Problem(X, y, positive=1, hypotheses=Capped(items=3, points=2))
    best = best_card(X, y, np.ones(40, int), items=3, points=2, caps=caps)
    assert outcome(solve(problem, BARE, threads=1)) == best


@pytest.mark.parametrize("seed", range(7))
def test_no_set_with_a_card_within_the_limit_is_skipped(seed):
    """Close cuts make runs, and rare answers save little. Each slice ends in new pieces."""
    size, columns, levels = [(2, 3, 40), (3, 2, 14), (3, 14, 3), (4, 2, 8)][seed % 4]
    X, y = sample(seed, 150, columns, levels)
    kind = Cards(items=size, points=2, cuts="all", nonnegative=[0][: seed // 4])
    data = Presolved(task_of(Problem(X, y, positive=1, hypotheses=kind)))
    net = data.model.loss.net
    sides, weights = (net > 0).astype(int), np.abs(net)
    costs = {}
    for chosen in itertools.combinations(range(data.first, data.stop), size):
        answers, signs = [data.answers(j).astype(int) for j in chosen], data.rows.signs[[*chosen]]
        costs[chosen] = best_on(answers, sides, weights, 2, signs.tolist())[0]
    for limit in np.quantile(list(costs.values()), [0, 0.01, 0.2], method="lower").tolist():
        search, found = subsets.SubsetSearch(data.rows, size), set()
        pieces = [[(data.first, data.stop)] * (size - 1)]
        while pieces:
            search.start(pieces.pop())
            found |= set(map(tuple, search.advance(limit, 2000)[0].tolist()))
            pieces += search.rest()
        assert {chosen for chosen, cost in costs.items() if cost <= limit} <= found
        assert len(found) < len(costs)


@pytest.mark.parametrize("seed", range(6))
def test_a_search_that_is_cut_short_has_a_true_bound_and_resumes(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_SLICE", 300)
    for module in (tree, boxes) if seed % 4 == 3 else ():
        monkeypatch.setattr(module, "MOST_LISTED", 1)
    problem, best = case(seed, [["plain", "item_cost", "positives"][seed % 3]], levels=3)
    method = replace(BARE, checkpoint=tmp_path / "c")
    for rounds in itertools.count(1):
        looks = itertools.count()
        claim = method.claim(problem, Run(also_over=lambda: next(looks) > 3 * rounds))  # noqa: B023
        assert claim.lower_bound <= best[0]
        if claim.stop == "finished":
            break
    assert rounds > 1
    assert claim.lower_bound == problem.cost(claim.hypothesis) * problem.unit == best[0]


def test_the_best_card_of_each_size():
    X, y = sample(4, 60, 3, 4)
    result = solve(
        Problem(X, y, hypotheses=Cards(items=3, points=2)), solver("auto", each_size=True)
    )
    best = [best_card(X, y, np.ones(60, int), items=k, points=2)[0] for k in (1, 2, 3)]
    assert [(size["mistakes"], size["proven"]) for size in result.details["sizes"]] == [
        (loss, True) for loss in best
    ]
    assert best[0] > best[-1]
    assert result.details["sizes"][0]["condition"] in str(result)
    assert str(from_json(to_json(result))).count("≥") == 3
    with pytest.raises(InputError, match="each_size lists only"):
        solve(Problem(X, y), solver("auto", each_size=True))


def test_rising_targets_give_a_true_bound():
    problem, best = case(4, [], rows=80)
    incumbent = Incumbent(problem, Run())
    with Driver(incumbent) as driver:
        driver.search(tree.CardTree(problem)).climb(Run())
    assert 0 < incumbent.bound <= best[0]


@pytest.mark.parametrize("seed", range(32))
def test_the_matching_bound_is_valid(seed, monkeypatch):
    monkeypatch.setattr(matching, "_ROUNDS", 12)
    monkeypatch.setattr(matching, "_BLOCK", [1024, 16][seed % 3 == 0])
    rng, name = np.random.default_rng(seed), list(OPTIONS)[seed % 7]
    X, y = sample(seed, 60, 3, 4, missing=seed % 2 / 10)
    weights = WEIGHTS[list(WEIGHTS)[seed % 4]](rng, 60)
    options = {"items": 1 + seed % 5 // 3, "points": 2} | OPTIONS[name](rng)
    options["items"] = max(options["items"], len(options.get("require", ())))
    kind = Cards(cuts="all", **options)
    problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=kind)
    bound = max(matching.matching_bounds(Presolved(task_of(problem)))) * problem.unit
    best = best_card(X, y, weights, **options)[0]
    assert bound <= best
    assert bound >= best / 2 or name != "plain" or seed % 4 > 1


def test_seven_items_that_are_cut_short_have_a_good_bound():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 10))
    problem = Problem(X, X.sum(axis=1) > 3 * rng.normal(size=600), hypotheses=Cards(items=7))
    run = Run(time_limit=90, also_over=lambda: run.history[-1].bound > 50)
    method, opening = solver("cards", heuristic=False), Run.part
    with pytest.MonkeyPatch.context() as patch:  # the first third of the time is over at once
        patch.setattr(Run, "part", lambda r, s=np.inf, **k: opening(r, 0 if s == 30 else s, **k))
        claim = method.claim(problem, run)
    assert claim.stop == "limit"
    assert claim.lower_bound > 50
    assert "nodes" not in claim.details


def test_the_answers_are_not_worked_out_once_the_run_is_over(monkeypatch):
    problem, _ = case(1, [])
    monkeypatch.setattr("ermsolve.classes.card.base.cuts_of", lambda *_: pytest.fail("cuts"))
    monkeypatch.setattr(
        "ermsolve.classes.card.items.Question.answers", lambda *_: pytest.fail("asked")
    )
    assert BARE.claim(problem, Run(time_limit=0)).stop == "limit"


def test_a_missing_value_can_fall_on_either_side_of_a_cut():
    path = Path(__file__).parent / "card_missing_side.csv"
    result = solve(read(path, hypotheses=Cards(items=1, cuts="all")))
    assert (result.mistakes, result.hypothesis.condition()) == (0, "1 [age is 30 or less] ≥ 1")


def test_a_large_table_starts_on_a_sample(monkeypatch):
    monkeypatch.setattr("ermsolve.classes.card.solver._SAMPLE", 900)
    monkeypatch.setattr("ermsolve.classes.card.solver.CardSearch._search", lambda *_: {})
    X, y = sample(1, 400, 3, 4)
    result = solve(Problem(X, y, hypotheses=Cards(max_false_positives=60)))
    assert result.mistakes < 0.8 * min(y.sum(), 400 - y.sum())


@pytest.mark.parametrize("X", [[[1.0]] * 3, [[1.0], [2.0], [3.0]]])
@pytest.mark.parametrize("items", [0, 1, 50])
def test_no_question_or_no_item(X, items):
    result = solve(Problem(X, [0, 1, 1], hypotheses=Cards(items=items)))
    assert (result.optimal, result.mistakes) == (True, int(not items or X[0] == X[1]))


def test_on_a_cluster(client, monkeypatch):
    monkeypatch.setattr(Driver, "LOCAL_WORK", 0)
    problem, best = case(5, ["item_cost"])
    assert outcome(solve(problem, replace(BARE, client=client))) == best


def test_caps_that_no_card_meets_together_get_their_multipliers_together():
    X, y = sample(2, 300, 6, 6)
    y[::4] ^= 1
    kind = Cards(items=4, max_false_positives=5, max_false_negatives=5)
    result = solve(Problem(X, y, hypotheses=kind), BARE, threads=1)
    assert result.stop == "infeasible"
    assert result.details.get("nodes", 0) < 10_000


def test_pieces_are_refused_where_a_question_is_complemented_differently():
    one, other = (
        tree.CardTree(Problem([[0], [1]], [0, 1], hypotheses=Cards(), sample_weight=weights))
        for weights in ([1, 2], [2, 1])
    )
    saved = one.to_json([tree.Piece(1, (), [one.data.first], [[1], [1]])])
    assert len(one.from_json(saved)) == 1
    with pytest.raises(InputError, match="other questions"):
        other.from_json(saved)
