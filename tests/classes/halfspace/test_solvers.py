"""Every halfspace solver and back end, on the data that misleads solvers."""

import signal
import threading

import numpy as np
import pytest

import ermsolve
from ermsolve import Halfspaces, Problem
from ermsolve.programs.backends import BACKENDS
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss, signed_rows
from tests.samples import KINDS, TRAP_OPTIMA, TRAPS, awkward

EXACT = ["auto", "cones", "cover"]
NAMES = [
    *(name for name in Halfspaces.solvers if name != "lp"),
    *(f"{method}:{backend}" for method in ("lp", "milp") for backend in BACKENDS),
]


def check(problem, name, optimum):
    result = ermsolve.solve(problem, name, time_limit=10 if name in EXACT else 0.5, threads=1)
    h = result.hypothesis
    rows = signed_rows(problem.X, problem.y)
    scores = [sum(a * w for a, w in zip(row, (*h.weights, h.bias), strict=True)) for row in rows]
    assert result.mistakes == sum(score <= 0 for score in scores)
    assert result.lower_bound <= optimum <= result.mistakes
    if name in EXACT:
        assert (result.optimal, result.evidence, result.stop) == (True, "exact", "finished")
    return result


@pytest.mark.parametrize("name", NAMES)
def test_traps(name, capfd):
    for file, optimum in TRAP_OPTIMA.items():
        check(ermsolve.read(TRAPS / file), name, optimum)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bias", [True, False])
def test_awkward_data(kind, bias):
    for seed in range(3):
        X, y = awkward(kind, seed, rows=8)
        problem = Problem(X, y, positive=1, hypotheses=Halfspaces(bias=bias))
        optimum = least_loss(X, y, bias=bias)
        for name in NAMES if not seed else EXACT:
            check(problem, name, optimum)


@pytest.mark.parametrize("name", NAMES)
def test_one_label_one_row_and_more_features_than_rows(name):
    wide = np.random.default_rng(0).normal(size=(3, 12))
    for X, y in [([[1.0], [2.0]], ["a", "a"]), ([[5.0, 1.0]], [0]), (wide, [0, 1, 0])]:
        assert check(Problem(X, y), name, 0).optimal


@pytest.mark.parametrize("name", [*EXACT, "local", "perceptron", "lp", "milp"])
def test_the_same_seed_gives_the_same_hypothesis(name):
    problem = ermsolve.read("iris")
    first, second = (ermsolve.solve(problem, name, threads=1, seed=3) for _ in range(2))
    assert first.hypothesis == second.hypothesis


def hopeless():
    rng = np.random.default_rng(0)
    return Problem(rng.normal(size=(400, 12)), rng.integers(0, 2, 400))


@pytest.mark.parametrize("name", [*EXACT, "milp"])
@pytest.mark.parametrize("limit", [0, 0.3])
def test_a_limit_is_an_ordinary_result(name, limit):
    result = ermsolve.solve(hopeless(), name, time_limit=limit)
    assert result.stop == "limit"
    assert result.lower_bound < result.mistakes <= 200


@pytest.mark.skipif(threading.current_thread() is not threading.main_thread(), reason="no signals")
@pytest.mark.parametrize("name", [*EXACT, "milp"])
def test_ctrl_c_returns_the_best_so_far(name, monkeypatch):
    report, pressed = Run.report, threading.Lock()

    def press_once(run, *args, **options):
        report(run, *args, **options)
        if run.time_limit == 60 and pressed.acquire(blocking=False):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Run, "report", press_once)
    result = ermsolve.solve(hopeless(), name, time_limit=60)
    assert result.stop == "interrupted"
    assert result.lower_bound < result.mistakes
