import json

import pytest

import ermsolve
from ermsolve.cli import main


def test_the_text_names_the_lines_and_the_farthest_rival(tmp_path, capsys):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n1,no\n2,yes\n3,no\n4,yes\n")
    assert main(["ambiguity", str(path)]) == 0
    text = capsys.readouterr().out
    assert "Optimal rules disagree on 2 of 4 rows, and on no other (exact)." in text
    assert "Ambiguous: lines 3, 4\n" in text
    assert "makes 1 mistake and differs on 2 rows. None differs on more" in text


def test_each_rival_in_the_json_turns_its_rows(capsys):
    assert main(["ambiguity", "flips", "--slack", "2", "--json"]) == 0
    data, problem = json.loads(capsys.readouterr().out), ermsolve.read("flips")
    assert (data["format"], data["undecided_rows"], data["stop"]) == (1, [], "finished")
    assert (
        sorted(row for rival in data["rivals"] for row in rival["rows"]) == data["ambiguous_rows"]
    )
    assert data["ambiguous_lines"] == [row + 2 for row in data["ambiguous_rows"]] != []
    for rival in data["rivals"]:
        wrong = problem.wrong(ermsolve.Halfspace.from_json(rival["hypothesis"]))
        assert wrong.sum() == rival["mistakes"] <= data["result"]["mistakes"] + 2
        assert all(wrong[row] != (row in data["result"]["wrong_rows"]) for row in rival["rows"])


@pytest.mark.parametrize(
    "words", [["xor"], ["parity"], ["parity", "--class", "card"], ["parity", "--class", "stump"]]
)
def test_the_plot_marks_the_rows(words, tmp_path):
    path = tmp_path / "rows.svg"
    assert main(["ambiguity", *words, "--plot", str(path)]) == 0
    assert "<!-- ambiguous -->" in path.read_text(encoding="utf-8")


def test_a_negative_slack_is_refused(capsys):
    assert main(["ambiguity", "xor", "--slack", "-1"]) == 2
    assert "the slack must be a number, 0 or more" in capsys.readouterr().err


def test_json_of_a_rival_with_no_loss(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("x,w,y\n1,1,0\n2,0,0\n3,1,1\n")
    assert main(["ambiguity", str(path), "--weight-column", "w", "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["ambiguous_rows"], data["rivals"][0]["loss"]) == ([1], 0)
