import json
import os
from fractions import Fraction

import numpy as np
import pytest

import ermsolve
from ermsolve import Cards, Halfspaces, InputError, Problem
from ermsolve.analysis.rivals import find_rivals
from ermsolve.classes.card.questions import questions
from ermsolve.classes.halfspace.rivals.surrogates import ProbeCones
from ermsolve.classes.halfspace.rivals.walk import Walk
from ermsolve.engine.rivals import joint
from ermsolve.engine.rivals import search as rival_search
from ermsolve.engine.rivals.rivals import Rivals
from ermsolve.runtime.run import Run
from tests import every_rule

SEEDS = range(int(os.environ.get("ERMSOLVE_SEEDS", "6")))
RESTRICTIONS = [
    {},
    {"bias": False},
    {"nonnegative": [0], "nonpositive": [1]},
    {"bias": False, "nonnegative": [0, 1]},
    {"max_features": 1},
    {"bias": False, "max_features": 2, "nonpositive": [2]},
    {"max_false_positives": 1},
    {"bias": False, "max_false_negatives": 1, "max_false_positives": 3, "nonnegative": [1]},
    {"integer_weights": 2},
    {"integer_weights": 2, "bias": False},
    {"integer_weights": 1, "max_features": 1, "max_false_negatives": 1, "nonnegative": [0]},
    {"bias": False, "normalise": 0, "max_features": 1, "keep": [0]},
]


def rows(seed, d, m=9):
    """Tied points with both labels, in units that floats round; weights with zeros; a slack."""
    random = np.random.default_rng(seed)
    X = random.integers(-1, [2, 3, 9][seed % 3], (m, d)) * [1, 0.1, 1e7 / 3][:d] ** np.array(
        seed % 2
    )
    X[-1], y = X[0], np.append(random.choice([-1, 1], m - 1), 0)
    y[-1] = -y[0]
    weights = [[1] * m, random.integers(0, 4, m), random.random(m) ** 3][random.integers(3)]
    return X, y.tolist(), [1, *np.array(weights)[1:].tolist()], random.choice([0, 0, 0.5, 1, 2])


@pytest.fixture
def method(monkeypatch):
    """The walk finds nearly everything on tiny problems, so each exact search also runs alone."""

    def choose(seed):
        monkeypatch.undo()
        if way := seed // 2 % 3:
            monkeypatch.setattr(Walk, "go", lambda *_, **__: None)
        if way == 1:  # it soon notes its open pieces, and goes back to them
            monkeypatch.setattr(joint, "_SHORTEST", 1)
            monkeypatch.setattr(rival_search, "_FIRST_TURN", 1e3)
        if way == 2:
            settle = rival_search.RivalSearch.decide_rows

            def singly(self, run):
                force = self.force if self.force and seed % 2 else rival_search.by_solving
                alone = rival_search.RivalSearch(self.rivals, run)
                alone.force = force
                settle(self if isinstance(self.rivals.problem.hypotheses, Cards) else alone, run)

            monkeypatch.setattr(rival_search.RivalSearch, "decide_rows", singly)

    return choose


def check(problem, slack, near, farthest=True):
    """`near` holds the sides of the rows under every hypothesis within the slack."""
    found, y = ermsolve.ambiguity(problem, slack, threads=1), problem.y.tolist()
    both = [i for i in range(len(y)) if len({sides[i] == y[i] for sides in near}) > 1]
    assert (list(found.ambiguous_rows), found.undecided_rows, found.stop) == (both, (), "finished")
    if not near:
        return
    wrong = problem.wrong(found.result.hypothesis)
    for row in both:
        rival = found.rivals[row]
        assert tuple(rival.sides(problem.X)) in near
        assert not problem.violation(rival)
        assert problem.cost(rival) * problem.unit <= found.result.loss + Fraction(str(slack))
        assert problem.wrong(rival)[row] != wrong[row]
    other = np.where(wrong, problem.y, -problem.y)
    distance = max((other == sides).sum() for sides in near)
    assert found.distance <= distance <= found.distance_bound
    assert found.distance == found.distance_bound or not farthest
    if found.distance:
        assert tuple(sides := found.farthest.sides(problem.X)) in near
        assert (sides == other).sum() == found.distance


@pytest.mark.parametrize("options", RESTRICTIONS, ids=str)
def test_halfspaces_agree_with_brute_force(options, method):
    for seed in SEEDS:
        method(seed)
        X, y, weights, slack = rows(
            seed + 600 * RESTRICTIONS.index(options), 3 - options.get("bias", 1)
        )
        problem = Problem(X, y, hypotheses=Halfspaces(**options), sample_weight=weights, positive=1)
        every = dict.fromkeys(every_rule.halfspaces(X, **options), 0)
        check(problem, slack, every_rule.near_optimal(every, y, weights, slack, **options))


def test_polynomials_agree_with_brute_force(method):
    for seed in SEEDS:
        method(seed)
        X, y, weights, slack = rows(seed, 1)
        problem = Problem(X, y, hypotheses=ermsolve.Polynomials(2), sample_weight=weights)
        every = dict.fromkeys(every_rule.halfspaces(np.hstack([X, X * X])), 0)
        check(problem, slack, every_rule.near_optimal(every, y, weights, slack))


@pytest.mark.parametrize(
    "options",
    [
        {"items": 2, "points": 2, "cuts": 2},
        {"items": 3, "points": 1, "cuts": 1, "item_cost": 0.5},
        {"items": 2, "points": 2, "cuts": 2, "require": [1], "nonnegative": [0], "per_column": 1},
        {"items": 2, "points": 1, "cuts": 2, "max_false_positives": 1},
    ],
    ids=str,
)
def test_cards_agree_with_brute_force(options, method):
    for seed in SEEDS:
        method(seed)
        X, y, weights, slack = rows(seed, 3, m=14)
        X[seed % 14, 2] = np.nan
        problem = Problem(X, y, hypotheses=Cards(**options), sample_weight=weights)
        asked = questions(problem)
        sizes = every_rule.cards(asked.answers.T.tolist(), asked.column, asked.signs, **options)
        every = {sides: k * Fraction(options.get("item_cost", 0)) for sides, k in sizes.items()}
        check(problem, slack, every_rule.near_optimal(every, y, weights, slack, **options))


def test_a_class_with_no_shared_search_is_forced_row_by_row():
    for seed in SEEDS:
        X, y, weights, slack = rows(seed, 2)
        above = [column > cut for column in X.T for cut in (-np.inf, *column)]
        every = {tuple(np.where(side, way, -way)): 0 for side in above for way in (1, -1)}
        problem = Problem(X, y, hypotheses=ermsolve.Stumps(), sample_weight=weights)
        check(problem, slack, every_rule.near_optimal(every, y, weights, slack), farthest=False)


def test_many_features_are_forced_row_by_row():
    X, y, weights, slack = rows(1, 2)
    wide = np.hstack([X, np.zeros((len(X), 9))])
    every = dict.fromkeys(every_rule.halfspaces(X), 0)
    problem = Problem(wide, y, sample_weight=weights)
    check(problem, slack, every_rule.near_optimal(every, y, weights, slack), farthest=False)


@pytest.mark.parametrize(
    ("X", "options"),
    [
        ([[1, 0], [0, 1], [1, 1]], {"nonnegative": [0, 1]}),
        ([[1, 0], [0, 1], [1, 1]], {"nonnegative": [0, 1], "integer_weights": 1}),
    ],
)
def test_a_row_that_a_rival_can_only_lie_on_is_ambiguous_but_adds_no_distance(X, options):
    problem = Problem(X, [1, 1, 1], hypotheses=Halfspaces(bias=False, **options))
    found = ermsolve.ambiguity(problem, 1)
    assert (found.ambiguous_rows, found.distance, found.distance_bound) == ((0, 1), 0, 0)
    assert found.rivals[0].sides(problem.X).tolist() == [0, 1, 1]


def test_equal_rows_with_opposite_labels_and_rows_of_no_weight_count_as_any_other():
    X, y = [[0], [1], [1], [2], [3], [3], [1.5], [9]], [0, 0, 1, 1, 0, 1, 1, 0]
    found = ermsolve.ambiguity(Problem(X, y, sample_weight=[1, 1, 1, 1, 1, 1, 0, 0]))
    assert found.ambiguous_rows == (1, 2, 6)
    assert (found.result.loss, found.distance_bound) == (2, found.distance)


@pytest.mark.parametrize(("slack", "count"), [(0, 5), (3, 30)])
def test_haberman(slack, count):
    """benchmarks/ambiguity.py gets the same rows from one forced solve for each."""
    found = ermsolve.ambiguity(ermsolve.read("haberman"), slack, threads=2)
    assert (len(found.ambiguous_rows), found.undecided_rows) == (count, ())
    assert 0 < found.distance == found.distance_bound < count


def test_a_run_that_ends_at_any_point_claims_nothing_false(monkeypatch):
    problem = ermsolve.read("flips")
    whole = ermsolve.ambiguity(problem, 2, threads=1)
    monkeypatch.setattr(rival_search, "_FIRST_TURN", 0.003)  # so that every search gets turns
    for looks in (1, 4, 20, 60, 200):
        left = iter(range(looks))
        run = Run(also_over=lambda left=left: next(left, None) is None)
        rivals = find_rivals(problem, whole.result, whole.result.loss + 2, run, bool)
        assert set(np.flatnonzero(rivals.flipped)) <= set(whole.ambiguous_rows)
        assert not rivals.stable[list(whole.ambiguous_rows)].any()
        assert rivals.distance <= whole.distance <= rivals.bound
        assert rivals.open.any() or looks > 1


def test_falling_targets_bound_the_distance_when_the_whole_proof_does_not_end(monkeypatch):
    problem = ermsolve.read("flips")
    whole = ermsolve.ambiguity(problem, 4, threads=1)
    exhausted, turns = joint.JointSearch.exhausted, []

    def only_targets(self, run):
        turns.append(self)
        return self is not turns[0] and exhausted(self, run)

    monkeypatch.setattr(joint.JointSearch, "exhausted", only_targets)
    rivals = Rivals(problem, whole.result.hypothesis, whole.result.loss + 4)
    run = Run(also_over=lambda: len(turns) > 8)
    search = rival_search.RivalSearch(rivals, run)
    search.make_tree = ProbeCones
    search.find_farthest(run)
    assert whole.distance <= rivals.bound < 30


def test_without_a_proven_optimum_no_row_is_stable():
    problem = ermsolve.read("sonar").over(Halfspaces(max_features=5))
    found = ermsolve.ambiguity(problem, time_limit=0)
    assert (found.ambiguous_rows, len(found.undecided_rows), found.stop) == ((), 208, "limit")
    assert "before the optimum was proven" in str(found)


def test_ctrl_c_leaves_rows_undecided(monkeypatch):
    monkeypatch.setattr(joint.JointSearch, "exhausted", lambda _, run: run.interrupt.set())
    found = ermsolve.ambiguity(ermsolve.read("flips"), 2)
    assert found.stop == "interrupted"
    assert len(found.ambiguous_rows) + len(found.undecided_rows) == 200
    assert "0 proven stable" in str(found)


def test_an_empty_class_has_no_rows_to_tell_of():
    kind = Halfspaces(max_false_positives=0, max_false_negatives=0)
    found = ermsolve.ambiguity(Problem([[0], [0]], [0, 1], hypotheses=kind))
    assert (found.ambiguous_rows, found.undecided_rows, found.stop) == ((), (), "finished")
    assert str(found).startswith("Infeasible")
    assert json.loads(json.dumps(found.to_json()))["farthest"] is None


def test_a_huge_slack_admits_every_rule():
    found = ermsolve.ambiguity(ermsolve.read("xor"), 1e300)
    assert (found.ambiguous_rows, found.distance) == ((0, 1, 2, 3), 4)


@pytest.mark.parametrize("slack", [-1, np.nan, np.inf, "1", None, True])
def test_a_bad_slack_is_refused(slack):
    with pytest.raises(InputError, match="the slack must be a number"):
        ermsolve.ambiguity(ermsolve.read("xor"), slack)


def test_a_cap_on_a_group_binds_the_rivals():
    X, y = [[1, 0], [2, 1], [3, 0], [4, 0]], [0, 1, 0, 1]
    kind = Halfspaces(nonnegative=[1], nonpositive=[1], group_caps=[("x2", 1, "mistakes", 0)])
    found = ermsolve.ambiguity(Problem(X, y, hypotheses=kind), 1)
    assert (found.ambiguous_rows, found.undecided_rows) == ((0, 2, 3), ())


def test_classes_with_no_method_are_refused():
    with pytest.raises(InputError, match="two labels"):
        ermsolve.ambiguity(Problem([[0], [1], [2]], [0, 1, 2], hypotheses=ermsolve.Multiclass()))
    with pytest.raises(InputError, match="integer_weights"):
        ermsolve.ambiguity(ermsolve.read("xor").over(ermsolve.GridHalfspaces(0.5)))
