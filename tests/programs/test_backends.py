"""One contract for every back end."""

import math
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from ermsolve import InputError
from ermsolve.programs import backends
from ermsolve.programs.backends import pulp_
from ermsolve.programs.backends.base import Settings
from ermsolve.programs.program import Builder
from ermsolve.runtime.run import Run


@pytest.fixture(params=backends.BACKENDS)
def backend(request):
    backends.load(request.param)
    return request.param


def knapsack(integer):
    builder = Builder()
    builder.variables("x", 2, 0, [5, 1], cost=[-1, -2], integer=integer)
    builder.variables("nothing", 0)
    builder.variables("free", 1)
    builder.variables("unused", 1, 2, 3)
    builder.constrain({"x": [[2, 3]]}, 1, 7.5)
    builder.constrain({"x": [[1, 1]], "free": [[1]]}, 0, 0)
    builder.constrain({"x": [[0, 0]]}, upper=1)
    return builder.build(constant=10)


def market_split():
    """Easy to satisfy and, for branch and bound, out of reach to close."""
    A = np.random.default_rng(0).integers(0, 100, (6, 50))
    builder = Builder()
    builder.binaries("x", 50)
    builder.variables("slack", 6, 0, cost=1)
    builder.constrain({"x": A, "slack": np.eye(6)}, A.sum(axis=1) // 2, A.sum(axis=1) // 2)
    return builder.build()


@pytest.mark.parametrize(("integer", "x", "optimum"), [(True, 2, 6), (False, 2.25, 5.75)])
def test_finds_the_optimum_in_silence(backend, integer, x, optimum, capfd):
    program = knapsack(integer)
    solution = backends.solve(program, backend, Run())
    assert solution.status == "optimal", solution.message
    values = program.values(solution.x)
    assert [*values["x"], *values["free"]] == pytest.approx([x, 1, -x - 1])
    assert np.isfinite(solution.x).all()
    assert solution.bound == pytest.approx(optimum)
    assert backend in solution.engine.lower()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("integer", [True, False])
def test_reports_infeasible(backend, integer):
    builder = Builder(knapsack(integer))
    builder.constrain({"x": [[1, 1]]}, lower=4)
    solution = backends.solve(builder.build(), backend, Run())
    assert (solution.status, solution.x) == ("infeasible", None)


def test_closes_the_gap_to_zero(backend):
    rng = np.random.default_rng(3)
    sizes, gains = rng.integers(20, 60, (2, 14))
    builder = Builder()
    builder.binaries("x", 14, cost=-gains)
    builder.constrain({"x": [sizes]}, upper=250)
    program = builder.build(constant=10**7)
    subsets = np.arange(2**14)[:, None] >> np.arange(14) & 1
    best = (subsets @ gains)[subsets @ sizes <= 250].max()
    solution = backends.solve(program, backend, Run())
    assert program.values(solution.x)["x"] @ gains == best
    assert solution.bound == pytest.approx(10**7 - best, abs=0.01)


def test_takes_another_number_of_threads(backend):
    for threads in (2, 1):
        assert backends.solve(knapsack(True), backend, Run(threads=threads)).status == "optimal"


def test_a_time_limit_is_no_optimum(backend):
    program, run = market_split(), Run(0.5)
    solution = backends.solve(program, backend, run)
    assert run.seconds < 1.55
    assert solution.status == "stopped"
    assert solution.bound < 0.01
    if solution.x is not None:
        assert program.matrix @ solution.x == pytest.approx(program.row_lower, abs=1e-3)


def test_ctrl_c_keeps_the_best_point(backend, monkeypatch):
    monkeypatch.setattr(backends, "_CBC_GRACE", 10)  # CBC is slower on a busy machine
    program, run = market_split(), Run(30)

    def press_ctrl_c(update):
        if update.x is not None:
            run.interrupt.set()
        elif update.engine.startswith("CBC") or backend == "scipy":  # these report no points
            threading.Timer(1, run.interrupt.set).start()

    solution = backends.solve(program, backend, run, press_ctrl_c)
    assert run.seconds < 15
    assert solution.status == "stopped"
    if backend != "scipy":
        assert program.matrix @ solution.x == pytest.approx(program.row_lower, abs=1e-3)


@pytest.mark.parametrize("backend", ["highs", "scipy"])
def test_a_refused_model_is_neither_optimal_nor_infeasible(backend):
    builder = Builder(knapsack(True))
    builder.constrain({"x": [[1e16, 1]]}, lower=1)
    assert backends.solve(builder.build(), backend, Run()).status == "failed"


def test_a_child_that_is_handed_back_at_work_is_killed():
    with backends.borrowed("highs") as child:
        settings = Settings(math.inf, 1, 0)
        child.call("ermsolve.programs.backends.worker:solve", "highs", market_split(), settings)
    assert not child.alive


def test_building_a_model_ends_with_the_run():
    assert backends.prepare(lambda: threading.Event().wait(), "highs", Run(0.2)) is None
    run = Run()
    threading.Timer(0.2, run.interrupt.set).start()
    assert backends.prepare(lambda: threading.Event().wait(), "highs", run) is None


def test_building_a_model_passes_on_its_failures():
    with pytest.raises(InputError, match="no back end"):
        backends.prepare(lambda: backends.check("simplex"), "highs", Run())
    with pytest.raises(MemoryError, match="exit status 3"):
        backends.prepare(lambda: os._exit(3), "highs", Run())


def test_only_scip_takes_indicators():
    builder = Builder()
    builder.variables("x", 1, 0, 9, cost=-1)
    switch = builder.binaries("switch", 1, cost=3)
    builder.constrain({"x": [[1]]}, 0, 2, unless=switch)
    assert backends.solve(builder.build(), "scip", Run()).x.tolist() == [9, 1]
    with pytest.raises(InputError, match="scip"):
        backends.solve(builder.build(), "highs", Run())


def test_an_unknown_back_end_is_refused():
    with pytest.raises(InputError, match="choose one of highs"):
        backends.load("simplex")


def test_a_script_needs_no_main_guard_and_leaves_nothing_behind(tmp_path):
    (tmp_path := tmp_path / "with a space").mkdir()
    (tmp_path / "script.py").write_text(
        "import ermsolve\n"
        "problem = ermsolve.Problem([[0], [1], [2]], [0, 1, 0])\n"
        "print(ermsolve.solve(problem, 'milp:pulp').mistakes)\n"
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert (done.stdout, done.stderr) == ("1\n", "")
    assert os.listdir(tmp_path) == ["script.py"]


def test_what_cbc_says_once_its_time_is_up_is_no_bound():
    line = "Cbc0010I After 9 nodes, 2 on tree, 91 best solution, best possible {} ({} seconds)\n"
    end = line.format(91, 1.0) + "Result - Stopped on time limit\nLower bound:   91\n"
    assert pulp_._logged_bound(end, 1) == -np.inf
    assert 2.49 < pulp_._logged_bound(line.format(2.5, 0.3) + end, 1) <= 2.5
