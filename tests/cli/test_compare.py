import json
import sys

import pytest

from ermsolve.cli import main
from tests.bench.solvers import Faulty


def test_json_is_one_record_a_line_and_the_tables_resume_from_it(tmp_path, capsys):
    file = tmp_path / "=1+1.csv"
    file.write_text("x,y\n0,0\n1,1\n2,0\n")
    records = tmp_path / "runs.jsonl"
    words = ["compare", str(file), "--class", "stump", "--solvers", "direct,hinge"]
    words += ["--records", str(records)]

    assert main([*words, "--json"]) == 0
    lines = capsys.readouterr().out
    direct, hinge = map(json.loads, lines.splitlines())
    assert (direct["instance"], direct["mistakes"], direct["optimal"]) == (str(file), 1, True)
    assert hinge["status"] == "skipped"

    assert main([*words, "--csv"]) == 0
    assert f"direct,1,1,{direct['seconds']}," in capsys.readouterr().out
    assert main([*words, "--latex"]) == 0
    assert r"\toprule" in capsys.readouterr().out
    assert records.read_text() == lines


def test_a_refuted_claim_fails_the_command(monkeypatch, capsys):
    monkeypatch.setattr("ermsolve.cli.compare.solver", lambda _: Faulty("false loss"))
    assert main(["compare", "slow-perceptron", "--solvers", "liar"]) == 1
    assert "wrong: " in capsys.readouterr().out


def test_another_file_is_never_taken_for_records(tmp_path, capsys):
    data = tmp_path / "data.csv"
    for text in ("x,y\n0,0\n1,1", "one line"):
        data.write_text(text)
        assert main(["compare", "xor", "--solvers", "lp", "--records", str(data)]) == 2
        assert "line 1" in capsys.readouterr().err
        assert data.read_text() == text


MINE = """
import dataclasses, ermsolve

@dataclasses.dataclass(frozen=True)
class Cut(ermsolve.Solver):
    at: float = 0

    def claim(self, problem, run):
        heavy = int(problem.weights.sum()) * problem.unit
        return ermsolve.Claim(ermsolve.Halfspace([1, 1], -self.at), details={"total": int(heavy)})
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    (tmp_path / "my_solvers.py").write_text(MINE)
    (tmp_path / "broken_solvers.py").write_text("import nothing_of_that_name")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield
    sys.modules.pop("my_solvers", None)


def test_a_solver_from_the_current_folder_runs_with_options_and_is_reported(mine, capsys, tmp_path):
    solvers = ["--solvers", "my_solvers:Cut,my_solvers:Cut at=1.5,lp", "--option", "at=0.5"]
    more = ["--class-weight", "1=2.0", "--time-limit", "inf", "--report", "page.html", "--json"]
    assert main(["compare", "and", *solvers, *more]) == 0
    low, high, lp = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(r["mistakes"], r["options"]) for r in (low, high)] == [
        (2, {"at": 0.5}),
        (0, {"at": 1.5}),
    ]
    assert (low["details"], lp["optimal"]) == ({"total": 5}, True)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "my_solvers:Cut at=1.5" in page
    assert page.count('src="data:') == 1
    assert main(["solve", "and", "--solver", "my_solvers:Cut", "--option", "at=1.5"]) == 0
    assert "0 mistakes" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mlip:scip"], "there is no solver"),
        (["my_solvers:Best"], "no class Best"),
        (["my_solvers:dataclasses"], "no class dataclasses"),
        (["broken_solvers:Cut"], "nothing_of_that_name"),
        (["my_solvers:Cut on=1"], "its options are at"),
        (["lp", "--option", "margin=0.1"], "none of the solvers"),
        (["lp,lp"], "given twice"),
    ],
)
def test_a_wrong_solver_is_refused(mine, capsys, words, message):
    assert main(["compare", "and", "--solvers", *words]) == 2
    assert message in capsys.readouterr().err
