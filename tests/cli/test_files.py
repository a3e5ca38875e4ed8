"""The commands that read and write tables: predict, generate, instances, and reading flags."""

import json
from pathlib import Path

import numpy as np
import pytest

from ermsolve import Claim, Halfspace, Problem, generate, read, save
from ermsolve.cli import main
from ermsolve.result import judge
from ermsolve.runtime.run import Run

TRAIN = "id,colour,size,class\n1,red,1,yes\n2,blue,2,no\n3,blue,9,yes\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keep(problem, weights, bias):
    save(judge(problem, Claim(Halfspace(weights, bias)), "test", Run()), "r.json")


def train(text, weights, bias, **options):
    Path("train.csv").write_text(text)
    keep(read("train.csv", **options), weights, bias)


def predict(text, capsys, *flags):
    Path("new.csv").write_text(text)
    status = main(["predict", "r.json", "new.csv", "--json", *flags])
    out, err = capsys.readouterr()
    return (json.loads(out) if status == 0 else status), err


def test_predict_matches_names_applies_the_encoding_and_scores(capsys):
    train(TRAIN, (0, 10, 1), -5, ignore="id", one_hot=True)
    data, err = predict("Class,SIZE,colour\nno,0,RED\n\nno,1,green\n,7,blue\nno,5,blue\n", capsys)
    assert (data["lines"], data["predictions"]) == ([2, 4, 5, 6], ["yes", "no", "yes", "no"])
    assert (data["scored"], data["wrong_lines"]) == (3, [2, 6])  # line 6 is on the boundary
    assert "green" in err


def test_predict_refuses_absent_columns_and_missing_values(capsys):
    train(TRAIN, (0, 10, 1), -5, ignore="id", one_hot=True)
    assert "needs the column colour" in predict("size,class\n1,no\n", capsys)[1]
    assert "--drop-missing" in predict("size,colour\n1,red\n?,red\n", capsys)[1]
    assert predict("size,colour\n1,red\n?,red\n", capsys, "--drop-missing")[0]["lines"] == [2]


@pytest.mark.parametrize(("text", "scored"), [("1,5\n5,1\n", 0), ("a,1,5\nb,5,1\n", 2)])
def test_predict_without_names_goes_by_position(text, scored, capsys):
    train("a,1,2\nb,2,1\na,0,3\n", (1, -1), 0, label=1)
    data, _ = predict(text, capsys)
    assert (data["predictions"], data["scored"]) == (["a", "b"], scored)


def test_predict_does_not_label_a_header_of_numbers(capsys):
    train("2019,2020,y\n1,2,a\n2,1,b\n", (1, -1), 0, header=True)
    assert predict("2020,2019\n1,5\n", capsys)[0]["predictions"] == ["b"]


def test_predict_fills_in_the_columns_that_libsvm_omits(capsys):
    train("1 1:1 3:1\n-1 2:1\n", (1, -1, 1), 0)
    assert predict("1 1:2\n-1 2:2\n", capsys)[0]["mistakes"] == 0


def test_predict_scores_one_against_the_rest(capsys):
    train("x,y\n1,a\n2,b\n3,c\n", (1,), -2.5, positive="c")
    data, _ = predict("x,y\n1,a\n9,b\n9,c\n", capsys)
    assert (data["predictions"], data["wrong_lines"]) == (["not c", "c", "c"], [3])


def test_predict_with_a_result_from_arrays(capsys):
    keep(Problem([[1, 2], [2, 1]], [0, 1]), (1, -1), 0)
    assert predict("p,q,truth\n1,5,0\n5,1,0\n", capsys)[0]["wrong_lines"] == [3]


def test_predictions_are_no_formulas():
    train("x,y\n1,=cmd()\n2,-1\n", (-1,), 1.5)
    assert main(["predict", "r.json", "train.csv", "--output", "out.csv"]) == 0
    assert Path("out.csv").read_text() == "line,prediction\n2,'=cmd()\n3,-1\n"
    assert main(["predict", "r.json", "train.csv", "--output", "train.csv"]) == 2


@pytest.mark.parametrize("name", generate.__all__)
def test_a_generated_file_reads_back_as_the_same_problem(name):
    assert main(["generate", name.replace("_", "-"), "--output", "g.csv"]) == 0
    problem, expected = read("g.csv"), getattr(generate, name)()
    assert np.array_equal(problem.X, expected.X)
    assert np.array_equal(problem.y, expected.y)


def test_generate_takes_a_graph(capsys):
    assert main(["generate", "vertex-cover", "--edges", "a-b"]) == 0
    assert capsys.readouterr().out == "a,b,label\n2,0,1\n0,2,1\n1,1,-1\n"


def test_instances_are_listed(capsys):
    assert main(["instances"]) == 0
    assert ["haberman", "306", "3", "66"] in [
        line.split()[:4] for line in capsys.readouterr().out.splitlines()
    ]


def test_solve_says_what_it_read_and_left_out(capsys):
    Path("t.csv").write_text(TRAIN + "4,red,,no\n5,red,1,no\n")
    flags = "--ignore id --one-hot --drop-missing --class-weight no=1/3"
    assert main(["solve", "t.csv", *flags.split()]) == 0
    out = capsys.readouterr().out
    for part in ("Read 4 rows with 3 features", "line 5", "1 column: id", "loss 1/3", "line 6"):
        assert part in out
