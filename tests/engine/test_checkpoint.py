"""A search with a checkpoint carries on to the same optimum, and to a valid proof."""

import errno
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from ermsolve import Halfspaces, InputError, Problem, RiskScores, read, solve, solver
from ermsolve.classes.halfspace.search.cones import descent, stack
from ermsolve.classes.halfspace.search.cover import tree
from ermsolve.core.fingerprints import digest
from ermsolve.core.result import judge
from ermsolve.engine import driver
from ermsolve.engine.incumbent import Incumbent
from ermsolve.files.verification import verify
from ermsolve.runtime.run import Run
from tests.brute_force import least_loss
from tests.samples import awkward

# Small slices and a nap in each keep the search going for long enough to be killed.
SLOW = """
import time
from ermsolve.cli import main
from ermsolve.engine import driver
from ermsolve.classes.halfspace.search.cones import descent
from ermsolve.classes.halfspace.search.cones import stack
driver.INTERVAL, descent._SLICE, advance = 0.02, 2000, stack.Stack.advance
stack.Stack.advance = lambda *args, **more: time.sleep(0.01) or advance(*args, **more)
main("solve flips-5d --checkpoint state --proof proof --threads 2".split())
"""


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cut_short(problem, method, looks, threads=1):
    """Solve until the solver has asked so many times whether the run is over."""
    left = iter(range(looks))
    run = Run(threads=threads, also_over=lambda: next(left, None) is None)
    method.load(problem)
    return judge(problem, method.claim(problem, run), "cones", run)


def test_killed_at_random_moments():
    problem, state = read("flips-5d"), Path("state")
    method = solver("cones", checkpoint=state, proof="proof")
    method.load(problem)
    for pause in np.random.default_rng(0).uniform(0, 0.3, 3):
        before = state.exists() and state.read_text()
        with subprocess.Popen([sys.executable, "-c", SLOW], stdout=subprocess.DEVNULL) as child:
            try:
                while child.poll() is None and (state.exists() and state.read_text()) == before:
                    time.sleep(0.01)
                time.sleep(pause)
                assert child.poll() is None
            finally:
                child.kill()
    result = solve(problem, method, threads=1)
    assert result.lower_bound == result.loss == 9
    verify(problem, result, "proof")


@pytest.mark.parametrize("proof", [None, "proof"])
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("parity", Halfspaces()),
        ("iris-versicolor", Halfspaces(max_features=2)),
        ("gaussians", Halfspaces(max_false_positives=3)),
    ],
)
def test_many_short_runs_reach_the_optimum(monkeypatch, name, kind, proof):
    monkeypatch.setattr(descent, "_SLICE", 1000)
    problem = read(name, hypotheses=kind)
    method = solver("cones", heuristic=False, checkpoint="state", proof=proof)
    results = []
    while not (results and results[-1].optimal):
        assert len(results) < 300
        results.append(cut_short(problem, method, 12 + len(results), threads=1 + len(results) % 3))
        if proof:
            verify(problem, results[-1], proof)
    assert len(results) > 1
    assert results[-1].loss == solve(problem, "cones").loss
    again = cut_short(problem, method, 0)
    assert again.optimal
    if proof:
        verify(problem, again, proof)


def test_rising_targets_are_resumed(monkeypatch):
    monkeypatch.setattr("ermsolve.engine.driver.targets.WORK_PER_SECOND", 1e5)
    monkeypatch.setattr(descent, "_SLICE", 20_000)
    monkeypatch.setattr(driver, "INTERVAL", 0.01)
    problem = read("iris-versicolor")
    method = solver("cones", heuristic=False, checkpoint="state", proof="proof")
    bounds = []
    while not bounds or bounds[-1] < 25:
        assert len(bounds) < 300
        result = cut_short(problem, method, 40)
        if result.lower_bound not in bounds:
            verify(problem, result, "proof")
        bounds.append(result.lower_bound)
    assert bounds == sorted(bounds)
    assert len(set(bounds)) > 2


@pytest.mark.parametrize("bases", [1, 2000])
def test_cover_carries_on_from_its_bound(monkeypatch, bases):
    monkeypatch.setattr(tree, "_SAVED_BASES", bases)
    problem = read("new-thyroid", hypotheses=Halfspaces(nonnegative=[0]))
    method, bounds = solver("cover", heuristic=False, checkpoint="state"), []
    while not (result := cut_short(problem, method, 12 + len(bounds))).optimal:
        assert len(bounds) < 300
        bounds.append(result.lower_bound)
    assert bounds == sorted(bounds)
    assert len(set(bounds)) > 1
    assert result.loss == solve(problem, "cones").loss


def test_a_search_in_integers_is_paused_and_not_begun_again(monkeypatch):
    monkeypatch.setattr(stack, "_MAX_DEPTH", 4)  # the kernel hands back nearly everything,
    monkeypatch.setattr(stack, "_FEW_ROWS", 100)  # and does not get it again
    X, y = awkward("normal", 3, rows=12)
    problem = Problem(X, y)
    method = solver("cones", heuristic=False, checkpoint="state", proof="proof")
    results = (cut_short(problem, method, 8) for _ in range(300))
    result = next(result for result in results if result.optimal)
    assert result.loss == least_loss(X, y)
    verify(problem, result, "proof")


def test_a_run_that_ends_before_the_cones_is_saved_and_its_lp_is_tried_again():
    problem, method = read("wdbc"), solver("cones", checkpoint="state")
    assert cut_short(problem, method, 0).loss > 0
    assert Path("state").exists()
    assert solve(problem, method).loss == 0


def test_one_search_at_a_time():
    problem, method = read("parity"), solver("cones", checkpoint="state")
    first = driver.Driver(Incumbent(problem, Run()), checkpoint="./state")
    with first, pytest.raises(InputError, match="in use by another search"):
        solve(problem, method)
    assert solve(problem, method).optimal


@pytest.mark.parametrize("room", range(3))
def test_a_full_disk_costs_neither_the_result_nor_the_checkpoint(monkeypatch, room):
    """The pieces, the checkpoint and the proof reach the disk in this order."""
    problem = read("iris-versicolor")
    method = solver("cones", heuristic=False, checkpoint="state", proof="proof")
    cut_short(problem, method, 8)
    left = iter(range(room))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fsync)
        with pytest.warns(UserWarning, match="No space left"):
            result = solve(problem, method)
    assert result.lower_bound == 25
    assert "proof" in result.details["unwritten"]
    verify(problem, solve(problem, method), "proof")


@pytest.mark.parametrize(
    ("name", "instance", "options", "optimum"),
    [
        ("parity_format_1", "parity", {}, 5),
        # Cones mean nothing in another basis, so a format also fixes how the basis is chosen,
        ("wdbc_format_1", "wdbc", {"features": [1, 3, 4]}, 45),
        # and a proof must go on with the rows that it began with.
        ("capped_format_1", "haberman", {"hypotheses": Halfspaces(max_false_positives=3)}, 72),
        ("cones_format_2", "parity", {}, 5),
        ("cover_format_2", "parity", {}, 5),
    ],
)
def test_a_stored_checkpoint(name, instance, options, optimum):
    for stored in Path(__file__).parent.glob(f"{name}.checkpoint*"):
        shutil.copy(stored, stored.name.replace(f"{name}.checkpoint", "state"))
    problem, proof = read(instance, **options), Path("state.pieces").exists() and "proof"
    method = "cover" if "cover" in name else "cones"
    method = solver(method, checkpoint="state", **{"proof": proof} if proof else {})
    assert cut_short(problem, method, 0).lower_bound < optimum
    result = solve(problem, method)
    assert result.lower_bound == result.loss == optimum
    if proof:
        verify(problem, result, proof)


@pytest.mark.parametrize(
    ("name", "instance", "kind", "optimum"),
    [("boxes", "bupa", Halfspaces(), 82), ("risk", "nhefs", RiskScores(items=4), 613.3105)],
)
def test_auto_goes_on_from_a_stored_checkpoint(name, instance, kind, optimum):
    shutil.copy(Path(__file__).with_name(f"{name}_format_2.checkpoint"), "state")
    problem, method = read(instance, hypotheses=kind), solver("auto", checkpoint="state")
    assert not solve(problem, method, time_limit=0).optimal
    result = solve(problem, method)
    assert result.optimal
    assert result.loss == pytest.approx(optimum, abs=0.002)


def test_refusals():
    problem, method = read("parity"), solver("cones", checkpoint="state", proof="proof")
    solve(problem, method)
    y = problem.y * np.where(np.arange(16), 1, -1)
    for other in (
        Problem(problem.X, y, features=problem.features),
        Problem(problem.X, problem.y, features=problem.features, sample_weight=range(16)),
        problem.over(Halfspaces(bias=False)),
    ):
        with pytest.raises(InputError, match="other data"):
            solve(other, method)
    with pytest.raises(InputError, match="made with a proof"):
        solve(problem, solver("cones", checkpoint="state"))
    for name in ("state", "state.pieces"):
        with pytest.raises(InputError, match="needs the name"):
            solve(problem, solver("cones", checkpoint="state", proof=name))
    pieces = Path("state.pieces").read_bytes()
    for damaged in (b"", pieces[:-1], pieces[:-1] + bytes([pieces[-1] ^ 1])):
        Path("state.pieces").write_bytes(damaged)
        with pytest.raises(InputError, match="cut off or damaged"):
            solve(problem, method)
    text = Path("state").read_text()
    for damaged in (text[:-9], text.replace('"bound": 5', '"bound": 6'), "a,b\n", "[]"):
        Path("state").write_text(damaged)
        with pytest.raises(InputError, match="not a checkpoint, or is damaged"):
            solve(problem, method)
        assert Path("state").read_text() == damaged


@pytest.mark.parametrize("change", [{"data": None}, {"bound": "5"}, {"best": 1}])
def test_a_field_of_the_wrong_type_is_refused_whatever_the_checksum(tmp_path, change):
    method = solver("cones", checkpoint=(path := tmp_path / "c"))
    solve(read("xor"), method)
    state = json.loads(path.read_text())["checkpoint"] | change
    path.write_text(json.dumps({"format": 2, "checksum": digest(state), "checkpoint": state}))
    with pytest.raises(InputError, match="damaged"):
        solve(read("xor"), method)
