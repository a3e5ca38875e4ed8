import json

import pytest

from ermsolve.cli import main
from tests.samples import TRAPS


def test_json_is_all_that_is_printed_and_is_what_is_saved(tmp_path, capfd):
    saved = tmp_path / "result.json"
    assert main(["solve", "haberman", "--json", "--output", str(saved)]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result == json.loads(saved.read_text())
    assert (result["mistakes"], result["lower_bound"], result["optimal"]) == (66, 66, True)
    assert (result["format"], result["evidence"], result["stop"]) == (2, "exact", "finished")


def test_text_gives_the_verdict_the_rule_and_the_lines(capsys):
    assert main(["solve", str(TRAPS / "small_m.csv")]) == 0
    text = capsys.readouterr().out
    for words in ("1 mistake in 9 rows", "Proven optimal", "1 if x1 > 1.5", "Wrong: line 6"):
        assert words in text


def test_a_conflict_is_shown_by_its_lines(capsys):
    assert main(["solve", str(TRAPS / "decimal_collinear.csv"), "--solver", "lp"]) == 0
    assert "lines 2, 3, 4" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("file", "flags", "mistakes"),
    [
        ("sparsity_leak.csv", ["--max-features", "1"], 2),
        ("negative_weight.csv", ["--nonnegative", "x1"], 2),
        ("joint_separation.csv", ["--max-features", "2"], 0),
        ("negative_weight.csv", ["--no-bias"], 2),
        ("cap_duplicates.csv", ["--max-false-positives", "3"], 2),
        ("iris", ["--features", "petal_length,petal_width"], 3),
        ("iris", ["--features", "sepal_length,sepal_width"], 25),
        ("iris", ["--integer-weights", "5"], 1),
    ],
)
def test_restrictions(file, flags, mistakes, capsys):
    assert main(["solve", str(TRAPS / file) if "." in file else file, "--json", *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["mistakes"] == result["lower_bound"] == mistakes


@pytest.mark.parametrize(
    "words",
    [
        ["missing.csv"],
        ["xor", "--solver", "simplex"],
        ["xor", "--option", "margin"],
        ["xor", "--class", "box", "--no-bias"],
        ["xor", "--solver", "perceptron", "--max-features", "1"],
        ["xor", "--output", "no/such/folder.json"],
    ],
)
def test_bad_usage_is_one_line_and_status_2(words, capsys):
    assert main(["solve", *words]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
