from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz_mat

from ermsolve.classes.halfspace.linear.presolve import independent, presolve
from ermsolve.classes.halfspace.rule import Halfspaces
from ermsolve.classes.halfspace.search.convex import dixon, gordan
from ermsolve.classes.halfspace.search.convex.separate import certify, positions, separate
from ermsolve.core.conflict import Conflict
from ermsolve.core.problem import Problem
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import KINDS, awkward

CLASSES = [{}, {"bias": False}, {"nonnegative": [0]}, {"bias": False, "nonpositive": [0]}]


def separable(system, verdict, rows=slice(None)):
    """Check the certificate, whichever it is."""
    if isinstance(verdict, Conflict):
        assert verdict.bound(system.problem) > 0
        assert set(verdict.rows) <= set(system.rows[rows])
        assert len(verdict.rows) <= system.A.shape[1] + 1
        return False
    assert not system.problem.wrong(system.hypothesis(verdict))[system.rows[rows]].any()
    assert system.problem.violation(system.hypothesis(verdict)) is None
    return True


@pytest.mark.parametrize("options", CLASSES, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_verdict_agrees_with_brute_force(kind, options):
    for seed in range(8):
        X, y = awkward(kind, seed, rows=7)
        system = presolve(Problem(X, y, hypotheses=Halfspaces(**options), positive=1))
        rows = np.arange(len(system.A))
        truth = not len(rows) or least_loss(X[system.rows], y[system.rows], **options) == 0
        assert separable(system, separate(system, Run())) == truth
        unguided = certify(system, Run(), rows, np.zeros(system.A.shape[1]))
        assert separable(system, unguided) == truth
        separable(system, separate(system, Run(), rows[::2]), rows[::2])
        reduced = independent(system)
        assert separable(reduced, separate(reduced, Run())) == truth


def test_no_rows_need_no_weights():
    system = presolve(Problem([[0], [1]], [0, 1]))
    assert separate(system, Run(), []) == [Fraction(0)] * 2


def test_a_row_with_no_columns_is_a_conflict():
    kind = Halfspaces(bias=False, nonnegative=[0], nonpositive=[0])
    system = presolve(Problem([[1], [2]], [0, 1], hypotheses=kind))
    assert system.A.shape == (2, 0)
    assert len(separate(system, Run()).rows) == 1


def test_more_features_than_rows():
    rng = np.random.default_rng(0)
    system = presolve(Problem(rng.normal(size=(20, 200)), rng.integers(2, size=20)))
    assert separable(system, separate(system, Run()))


@pytest.mark.parametrize("flipped", [0, 5])
def test_rows_are_generated_on_large_input(flipped):
    X = np.random.default_rng(0).normal(size=(20_000, 8))
    y = X.sum(axis=1) > 0.3
    y[:flipped] ^= True
    system = presolve(Problem(X, y))
    assert separable(system, separate(system, Run())) == (not flipped)


@pytest.mark.parametrize("gap", [1, 0])
def test_a_margin_of_one_part_in_1e15_is_decided(gap):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 10**14, (600, 5))
    y = rng.integers(2, size=600)
    X[:, 0] = X[:, 1:].sum(axis=1) + gap * y
    system = presolve(Problem(X, y))
    assert separable(system, separate(system, Run())) == bool(gap)


def test_a_run_that_is_over_gives_no_verdict():
    system = presolve(Problem([[0], [1], [2]], [0, 1, 0]))
    assert separate(system, Run(time_limit=0)) is None


def test_the_exact_method_recovers_from_any_start():
    rng = np.random.default_rng(2)
    for _ in range(200):
        A = rng.integers(-2, 3, (6, 3)).astype(object)
        signs = rng.integers(-1, 2, 3).astype(np.int8)
        start = rng.permutation(6 + np.count_nonzero(signs))[: rng.integers(10)].tolist()
        multipliers, v = gordan.decide(A, signs, start, Run())
        if v is None:
            total = sum(z * A[i] for i, z in multipliers.items() if i < len(A))
            assert min(multipliers.values()) > 0
            assert ((total == 0) | (total * signs < 0)).all()
        else:
            assert (A @ np.array(v, object) > 0).all()
            assert (signs * np.array(v, object) >= 0).all()


@pytest.mark.parametrize("bits", [2, 60])
def test_dixon_solves_exactly_and_stops_on_time(bits, monkeypatch):
    monkeypatch.setattr(dixon, "_QUICK", 0)
    rng = np.random.default_rng(bits)
    for n in [1, 2, 3, 5, 20] * 10:
        M, r = (fmpz_mat(rng.integers(1 - 2**bits, 2**bits, (n, k)).tolist()) for k in (n, 1))
        if M.det():
            z, denominator = dixon.solve(M, r, bits, Run())
            assert denominator > 0
            assert M * fmpz_mat(n, 1, z) == r * denominator
            assert dixon.solve(M, r, bits, Run(time_limit=0)) is None


def test_a_conflict_that_names_later_copies_leads_back_to_the_system():
    X, y = [[0], [5], [1], [2], [1], [0]], [1, 1, -1, 1, -1, 1]
    system = presolve(Problem(X, y, sample_weight=[0, 1, 0, 1, 1, 1]))
    conflict = separate(system, Run(), [0, 2, 3])
    assert conflict.rows == (3, 4, 5)
    assert positions(system, conflict).tolist() == [3, 2, 0]
