"""solve --proof, and verify."""

import json
import os
import sys
from pathlib import Path

import pytest

from ermsolve.cli import main


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return main(command.split())


def test_a_bound_needs_its_proof(capsys):
    assert run("solve parity --output r.json --proof p") == 0
    assert run("verify parity r.json --proof p") == 0
    assert "Verified: 5 mistakes, and no halfspace does better." in capsys.readouterr().out
    assert run("verify parity r.json") == 1
    assert "the bound of 5 needs a proof" in capsys.readouterr().err
    Path("p").write_bytes(Path("p").read_bytes()[:-1])
    assert run("verify parity r.json --proof p") == 1
    assert "cut off" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["and", "xor --solver lp", "conjunction --class conjunction"])
def test_some_results_need_none(words):
    assert run(f"solve {words} --output r.json") == 0
    assert run(f"verify {words.split()[0]} r.json") == 0


def test_an_empty_class(capsys):
    caps = "--max-false-positives 0 --max-false-negatives 0"
    assert run(f"solve xor {caps} --output r.json --proof p") == 0
    assert run("verify xor r.json --proof p") == 0
    assert "Verified: there is no halfspace" in capsys.readouterr().out
    assert run("verify xor r.json") == 1


@pytest.mark.parametrize(
    "change",
    [
        {"lower_bound": 6, "optimal": False},
        {"lower_bound": 4},
        {"loss": 4, "lower_bound": 4},
        {"mistakes": 4},
        {"rows": 17},
        {"wrong_rows": [0]},
        {"wrong_lines": [2]},
        {"wrong_lines": []},
        {"hypothesis": None},
        {"hypotheses": {"class": "halfspace", "bias": "false"}},
        {"reading": {"options": {}, "columns": ["x4", "x3", "x2", "x1"]}},
        pytest.param({"model_bound": 10**4299}, id="a long bound"),
        {"model_bound": 6, "model": "some"},
        {"stop": "infeasible"},
        {"hypotheses": {"class": "halfspace", "max_features": 0}},
        {"conflict": {"rows": [0, 99], "lines": None, "multipliers": ["1", "1"]}},
    ],
    ids=str,
)
def test_a_changed_result_is_refuted(change):
    run("solve parity --output r.json --proof p")
    changed = json.loads(Path("r.json").read_text()) | change
    for data in changed, changed | {"checksum": None}:  # whoever edits it can also drop that
        Path("r.json").write_text(json.dumps(data))
        assert run("verify parity r.json --proof p") == 1


def test_a_repeated_key_is_refuted(capsys):
    run("solve and --output r.json")
    Path("r.json").write_text('{"loss": 9, ' + Path("r.json").read_text()[1:])
    assert run("verify and r.json") == 1
    assert 'gives "loss" twice' in capsys.readouterr().err


def test_a_closed_output_is_no_success(monkeypatch):
    def closed(text):
        raise BrokenPipeError

    run("solve parity --output r.json")
    monkeypatch.setattr(sys.stdout, "write", closed)
    assert run("verify parity r.json") == 1


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no names here")
def test_a_result_from_a_pipe():
    run("solve and --output r.json")
    source, sink = os.pipe()
    os.write(sink, Path("r.json").read_bytes())
    os.close(sink)
    assert run(f"verify and /dev/fd/{source}") == 0
    os.close(source)


def test_what_the_result_chose_is_shown(capsys):
    run("solve parity --ignore x4 --max-features 1 --nonnegative x2 --output r.json --proof p")
    capsys.readouterr()
    assert run("verify parity r.json --proof p") == 0
    lines = capsys.readouterr().out.splitlines()
    assert 'Read with: ignore=["x4"]' in lines
    assert 'Class halfspace: max_features=1, nonnegative=["x2"]' in lines


def test_a_class_without_proofs_is_not_asked_for_one(capsys):
    run("solve xor --class stump --output r.json")
    assert run("verify xor r.json") == 1
    assert "this class has no proofs" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["r.json --proof missing", "r.json --proof .", "empty", "."])
def test_files_that_cannot_be_read(words):
    run("solve and --output r.json")
    Path("empty").touch()
    assert run(f"verify and {words}") == 2


def test_changed_data_is_refuted():
    Path("a.csv").write_text("x,y\n1,0\n2,1\n3,0\n4,1\n")
    run("solve a.csv --output r.json --proof p")
    Path("a.csv").write_text("x,y\n1,0\n2,1\n3,1\n4,1\n")
    assert run("verify a.csv r.json --proof p") == 1


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--solver milp --proof p", "milp has no proof"),
        ("--solver milp --checkpoint c", "milp has no checkpoint"),
        ("--class box --proof p", "with real weights; drop --proof"),
        ("--class box --checkpoint c", "drop --checkpoint"),
        ("--integer-weights 2 --proof p", "with real weights; drop --proof"),
        ("--proof p --output p", "same name"),
        ("--proof nowhere/p", "cannot write"),
        ("--solver cones --option proof=1", "must be a path"),
    ],
)
def test_refused_before_the_run(capsys, words, reason):
    assert run(f"solve xor {words}") == 2
    assert reason in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("words", ["--solver cover", "--integer-weights 2 --no-bias"])
def test_a_checkpoint_goes_to_any_solver_that_takes_one(words):
    assert run(f"solve xor {words} --checkpoint c") == 0
    assert Path("c").exists()


@pytest.mark.parametrize(
    ("flags", "warned"), [("", True), ("--output r", False), ("--json", False)]
)
def test_a_proof_without_its_result_draws_a_warning(capsys, flags, warned):
    assert run(f"solve xor --proof p {flags}") == 0
    assert ("add --output" in capsys.readouterr().err) == warned


@pytest.mark.parametrize(
    ("words", "mend"),
    [("verify r.json a.csv", "the data first"), ("predict a.csv r.json", "the result first")],
)
def test_swapped_files_are_told_their_order(capsys, words, mend):
    Path("a.csv").write_text("x,y\n1,0\n2,1\n")
    run("solve a.csv --output r.json")
    assert run(words) == 2
    assert mend in capsys.readouterr().err
