"""Every search starts from a bad incumbent, since a good one hides a false bound."""

import io
import shutil
from fractions import Fraction
from itertools import count, product
from pathlib import Path

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, Polynomials, Problem
from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.proofs.check import check_proof
from ermsolve.classes.halfspace.search.boxes.tree import BoxTree, suits
from ermsolve.classes.halfspace.search.cones.tree import ConeTree
from ermsolve.engine.driver import Driver
from ermsolve.engine.driver.tree import WORK_PER_SECOND
from ermsolve.engine.incumbent import Incumbent
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward, some_weights


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def suited(problem):
    return suits(independent(presolve(problem)))


def searched(problem, tree=BoxTree, cost=None, threads=1, seed=0):
    """The optimum. The proof of a search over boxes is checked."""
    incumbent, proof = Incumbent(problem, run := Run(threads=threads)), Path("proof")
    if cost is not None:
        incumbent.cost = cost
    with Driver(incumbent, proof=proof if tree is BoxTree else None) as driver:
        driver.search(tree(problem, seed)).attempt(run)
    assert incumbent.bound == incumbent.cost
    if tree is BoxTree:
        check_proof(problem, io.BytesIO(proof.read_bytes()), incumbent.cost)
    return incumbent.cost


def noisy(seed, rows, features, digits, shift=0.0, **options):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    y = X.sum(axis=1) + rng.normal(size=rows) > shift
    weights = [None, rng.integers(1, 4, rows), rng.random(rows).round(9)][seed % 3]
    return Problem(X.round(digits), y, sample_weight=weights, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("signs", [{}, {"nonnegative": [0]}, {"nonpositive": [0]}])
def test_agrees_with_brute_force(kind, signs):
    tried = 0
    for seed in range(9):
        X, y = awkward(kind, seed + 9 * len(str(signs)))
        weights, hypotheses = some_weights(seed, len(y)), Halfspaces(**signs)
        problem = Problem(X, y, positive=1, sample_weight=weights, hypotheses=hypotheses)
        if suited(problem):
            tried += 1
            cost = searched(problem, threads=1 + seed % 2, seed=seed)
            assert cost * problem.unit == least_loss(X, y, weights, **signs), seed
    assert tried > 3


@pytest.mark.parametrize("shift", [-1, 1])  # either label is the rarer
@pytest.mark.parametrize(
    ("rows", "features", "digits"), [(25, 3, 0), (60, 3, 1), (40, 4, 17), (150, 2, 1), (500, 2, 17)]
)
def test_a_single_optimal_cell_is_never_pruned(rows, features, digits, shift):
    for seed in range(3):
        problem = noisy(seed, rows, features, digits, shift)
        optimum = searched(problem, ConeTree)
        assert searched(problem, cost=optimum + 1, seed=seed) == optimum


@pytest.mark.parametrize(
    "hypotheses",
    [
        Halfspaces(normalise=1),
        Halfspaces(nonpositive=[0, 2]),
        Halfspaces(nonnegative=[0, 1], nonpositive=[1, 2]),
        Polynomials(degree=2),
    ],
)
def test_other_classes(hypotheses):
    for seed in range(2):
        features = 3 if isinstance(hypotheses, Halfspaces) else 2
        problem = noisy(seed, 30, features, 2, hypotheses=hypotheses)
        optimum = searched(problem, ConeTree)
        assert searched(problem, cost=optimum + 1) == optimum


@pytest.mark.parametrize("digits", [3, 17])
@pytest.mark.parametrize("signs", [{}, {"nonpositive": [2]}])
def test_columns_that_are_mostly_zero_have_no_bound(digits, signs):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(50, 4)).round(digits) * (rng.random((50, 4)) < [1, 1, 0.2, 0.3])
        y = X @ [1, 1, -(3.0**seed), 3] + 2 * rng.normal(size=50) > 0
        problem = Problem(X, y, hypotheses=Halfspaces(**signs))
        optimum = searched(problem, ConeTree)
        assert searched(problem, cost=optimum + 1) == optimum
        assert b'"unbounded":["' in Path("proof").read_bytes()


def test_the_cone_around_a_box_holds_its_corners():
    problem = noisy(0, 30, 3, 2)
    cube = BoxTree(problem, 0)._faces(Incumbent(problem, Run()))[0].cube
    box = type(cube.faces()[0])(cube, (-0.75, 1.0, -1.0), (-0.5, 1.0, 1.0))
    generators = np.array(box.cone().generators[1:], float)[:, :-1]
    for corner in product(*zip(box.low, box.high, strict=True)):
        direction = (np.array(list(map(Fraction, corner))) @ cube.generators).astype(float)[:-1]
        factors = np.linalg.solve(generators.T, direction)
        assert factors.min() > -1e-9 * factors.max()


@pytest.mark.parametrize("hypotheses", [Halfspaces(bias=False), Halfspaces(max_false_positives=3)])
def test_is_not_offered_what_it_cannot_take(hypotheses):
    assert suited(noisy(0, 100, 2, 17))
    assert not suited(noisy(0, 100, 2, 17, hypotheses=hypotheses))


def test_goes_on_from_a_checkpoint():
    problem, runs = noisy(0, 250, 5, 17), 0
    optimum = searched(problem, ConeTree)
    while True:
        incumbent, runs = Incumbent(problem, run := Run(threads=1)), runs + 1
        incumbent.cost = optimum + 1
        with Driver(incumbent, checkpoint="checkpoint", proof="proof") as driver:
            search = driver.search(BoxTree(problem, seed=runs))
            search.attempt(run, search.count("work") / WORK_PER_SECOND + 0.005)
        assert incumbent.bound <= optimum
        if incumbent.closed:
            break
    assert incumbent.cost == optimum
    assert runs > 2
    check_proof(problem, io.BytesIO(Path("proof").read_bytes()), optimum)


def test_the_proof_is_whole_if_a_checkpoint_closes_the_last_piece():
    """A stack can be open with no box left on it, and saving it then ends the search."""

    def attempt(problem, work=np.inf, **files):
        incumbent = Incumbent(problem, run := Run(threads=1))
        with Driver(incumbent, **files) as driver:
            (search := driver.search(BoxTree(problem, 0))).attempt(run, work / WORK_PER_SECOND)
        return incumbent, search

    met = 0
    for sign in (1, -1):
        problem = Problem(sign * np.arange(6)[:, None], [0, 0, 1, 0, 1, 1])
        files = {"checkpoint": f"state{sign}", "proof": "proof"}
        first, search = attempt(problem, attempt(problem)[1].count("work") - 0.5, **files)
        met += search.finished and not first.closed
        last, _ = attempt(problem, **files)
        assert last.closed
        check_proof(problem, io.BytesIO(Path("proof").read_bytes()), last.bound)
    assert met


@pytest.mark.parametrize("seed", [3, 6, 24, 48])
def test_the_climb_ends_once_a_rule_meets_the_last_target(seed):
    problem, looks = noisy(seed, 60, 3, 17), count()
    optimum = searched(problem, ConeTree)
    run = Run(threads=1, also_over=lambda: next(looks) > 20_000)
    incumbent = Incumbent(problem, run)
    incumbent.cost = optimum + 3
    with Driver(incumbent) as driver:
        assert driver.search(BoxTree(problem, 0)).climb(run)
    assert incumbent.bound == incumbent.cost == optimum
    assert not run.over


def test_a_checkpoint_of_the_search_that_it_replaced_keeps_its_rule_and_bound():
    shutil.copy(Path(__file__).with_name("bupa_directions.checkpoint"), "state")
    problem, method = ermsolve.read("bupa"), ermsolve.solver("auto", checkpoint="state")
    kept = ermsolve.solve(problem, method, time_limit=0)
    assert (kept.mistakes, kept.lower_bound) == (83, 54)
    assert ermsolve.solve(problem, method).optimal


def test_auto_leaves_it_where_ties_stall_it():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (400, 5))
    problem = Problem(X, X.sum(axis=1) + 3 * rng.normal(size=400) > 5)
    result = ermsolve.solve(problem, threads=1)
    assert result.optimal
    assert result.mistakes == searched(problem, ConeTree)


def test_closes_bupa_for_auto_with_a_proof():
    problem = ermsolve.read("bupa")
    result = ermsolve.solve(problem, ermsolve.solver("auto", proof="proof"))
    assert (result.mistakes, result.lower_bound, result.details["method"]) == (82, 82, "boxes")
    ermsolve.verify(problem, result, "proof")
