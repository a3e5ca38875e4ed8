"""Nothing is lost to a signal, a bad path or a narrow console, and nothing ends in a traceback."""

import io
import json
import signal
import sys
import time

import pytest

from ermsolve.bench.isolation import Worker
from ermsolve.cli import main
from ermsolve.core.result import Claim
from ermsolve.engine.auto import Auto


def test_sigterm_prints_and_saves_the_result(tmp_path, monkeypatch, capsys):
    def claim(self, problem, run):
        for _ in range(2):  # `timeout` signals its child, and then the whole group
            signal.raise_signal(signal.SIGTERM)
        return Claim(stop=run.stop(False))

    monkeypatch.setattr(Auto, "load_ahead", lambda *_: None)
    monkeypatch.setattr(Auto, "claim", claim)
    assert main(["solve", "xor", "--output", str(tmp_path / "result")]) == 130
    assert "Interrupted" in capsys.readouterr().out
    assert json.loads((tmp_path / "result").read_text())["stop"] == "interrupted"
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.parametrize(
    ("words", "said"),
    [(["compare", "xor"], "instance"), (["bench", "dimension", "--quick"], "carries on")],
)
def test_sigterm_ends_a_study_in_good_order(words, said, tmp_path, monkeypatch, capsys):
    def run(self, job):
        signal.raise_signal(signal.SIGTERM)
        time.sleep(0.05)
        return {"status": "skipped"}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Worker, "run", run)
    assert main(words) == 130
    assert said in capsys.readouterr().out


@pytest.mark.parametrize("name", ["file/x", "file/", "x" * 256, "loop", "dangling"])
def test_a_path_that_cannot_work_fails_first_under_its_own_name(name, tmp_path, capsys):
    (tmp_path / "file").touch(0o755)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "dangling").symlink_to("no/folder")
    assert main(["solve", "xor", "--output", f"{tmp_path}/{name}"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert f"cannot write {tmp_path}/{name}" in err


@pytest.mark.parametrize("name", ["x" * 250 + ".json", "x." + "y" * 253])
def test_the_longest_name_works(name, tmp_path):
    assert main(["solve", "xor", "--solver", "lp", "--output", str(tmp_path / name)]) == 0
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_output_that_was_not_written_is_a_failure(monkeypatch, capsys):
    monkeypatch.setattr(Auto, "load_ahead", lambda *_: None)
    monkeypatch.setattr(Auto, "claim", lambda *_: Claim(details={"unwritten": ["proof"]}))
    assert main(["solve", "xor"]) == 1
    assert "2 mistakes" in capsys.readouterr().out


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(Auto, "load_ahead", lambda *_: bytearray(2**62))
    assert main(["solve", "xor"]) == 2
    assert capsys.readouterr().err.startswith("ermsolve: error: out of memory; use fewer")


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1252", ["·", r"\u5e74", "é"]), ("cp932", ["*", "年", r"\xe9"])]
)
def test_a_narrow_console_gets_the_rule(encoding, words, tmp_path, monkeypatch):
    path = tmp_path / "data.csv"
    path.write_text("年,é,y\n0,0,0\n30,0,0\n0,3,0\n40,0,1\n0,4,1\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    assert main(["solve", str(path), "--solver", "lp"]) == 0
    rule = sys.stdout.buffer.getvalue().decode(encoding).partition("Rule:")[2]
    assert all(word in rule for word in words)
