from itertools import combinations

import numpy as np
import pytest

from ermsolve import Halfspaces, Problem
from ermsolve.classes.halfspace.linear.presolve import presolve
from ermsolve.classes.halfspace.search.cover import check
from ermsolve.classes.halfspace.search.cover.check import Checker
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward


def proven(system, rows):
    checker = Checker(system)
    cut = np.full((1, system.A.shape[1] + 1), len(checker.A), np.uint32)
    cut[0, : len(rows)] = rows
    return checker.conflicts(cut, Run())[0]


@pytest.fixture
def no_flint(monkeypatch):
    monkeypatch.setattr(Checker, "_exactly", lambda *_: False)


@pytest.mark.parametrize("kind", KINDS)
def test_small_sets_are_proven_if_minimal_conflicts_and_never_if_separable(kind):
    for seed in range(6):
        system = presolve(Problem(*awkward(kind, seed, rows=7, features=2)))
        conflicts = []
        for size in range(1, system.A.shape[1] + 2):
            for rows in map(list, combinations(range(len(system.A)), size)):
                if any(conflict < set(rows) for conflict in conflicts):
                    continue
                verdict = least_loss(system.X[rows], system.y[rows]) > 0
                assert proven(system, rows) == verdict
                conflicts += [set(rows)] * verdict


def test_floats_and_primes_prove_a_tied_conflict(no_flint):
    rng = np.random.default_rng(0)
    corners = 12 * rng.integers(-(10**9), 10**9, (12, 20))
    X, y = np.vstack([corners, corners.sum(axis=0) // 12]), [1] * 12 + [-1]
    assert proven(presolve(Problem(X, y)), range(13))
    X[-1, -1] += 1
    assert not proven(presolve(Problem(X, y)), range(13))


def test_a_determinant_that_one_prime_divides_is_not_taken_for_zero():
    p = int(check._PRIMES[0])
    X = [[0, 0], [2**40, 0], [2**39, p], [1, 1], [3, 0]]
    assert not proven(presolve(Problem(X, [1, 1, -1, 1, 1])), [0, 1, 2])


def test_decimals_count_and_not_their_floats():
    X = [[0.1, 0.2], [0.2, 0.3], [0.3, 0.4], [1 / 3, 1e-20]]
    system = presolve(Problem(X, [1, -1, 1, 1]))
    assert system.error.any()
    assert proven(system, [0, 1, 2])
    X[1][1] = np.nextafter(0.3, 1)
    assert not proven(presolve(Problem(X, [1, -1, 1, 1])), [0, 1, 2])


def test_a_fixed_sign_takes_part_in_a_conflict(no_flint):
    for sign, verdict in (("nonnegative", True), ("nonpositive", False)):
        problem = Problem([[0], [1]], [1, -1], hypotheses=Halfspaces(**{sign: [0]}))
        assert proven(presolve(problem), [0, 1, 2]) == verdict
