import pytest

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.result import judge
from ermsolve.runtime.run import Run
from ermsolve.search import points
from ermsolve.search.incumbent import Incumbent
from tests.restricted import CHOICES, least_integer_loss, restricted
from tests.samples import KINDS


def solve(problem, seconds=60):
    run = Run(seconds)
    incumbent = Incumbent(problem, run)
    points.search(incumbent, run)
    return judge(problem, incumbent.claim(), "points", run)


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force(kind):
    for seed, names in enumerate(CHOICES):
        size = seed % 3
        problem, data, fields = restricted(kind, seed, names, integer_weights=size)
        result, least = solve(problem), least_integer_loss(*data, size, **fields)
        assert (result.loss, result.evidence) == (least, "exact"), names
        assert result.stop == "infeasible" if least is None else result.optimal


@pytest.mark.parametrize("bias", [True, False])
def test_weights_beyond_int64_stay_exact(bias):
    kind = Halfspaces(integer_weights=1, bias=bias)
    weights = [1e30, 1, 2, 1e30]
    result = solve(
        Problem([[-1], [1], [2], [3]], [0, 1, 0, 1], hypotheses=kind, sample_weight=weights)
    )
    assert (result.loss, result.optimal) == (1 if bias else 2, True)


def test_iris():
    result = solve(ermsolve.read("iris", hypotheses=Halfspaces(integer_weights=5)))
    assert (result.mistakes, result.optimal) == (1, True)


def test_an_unfinished_search_proves_nothing():
    result = solve(ermsolve.read("iris", hypotheses=Halfspaces(integer_weights=5)), seconds=0)
    assert (result.lower_bound, result.stop) == (0, "limit")


def test_work_counts_the_vectors():
    def work(**fields):
        return points.work(Problem([[1, 2, 3]], [1], hypotheses=Halfspaces(**fields)))

    one = work(integer_weights=0)
    assert work(integer_weights=2) == 125 * one
    assert work(integer_weights=2, max_features=1, nonnegative=0) == 11 * one
