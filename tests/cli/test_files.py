"""The commands that read and write tables: predict, generate, instances, and reading flags."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ermsolve
from ermsolve import Cards, Claim, Halfspace, Problem, generate, read, save
from ermsolve.classes.card.items import Item
from ermsolve.classes.card.rule import Card
from ermsolve.classes.halfspace.polynomial import Polynomial
from ermsolve.classes.textbook.conjunction import Conjunction
from ermsolve.classes.textbook.stump import Stump
from ermsolve.cli import build_parser, main
from ermsolve.cli.options import hypothesis_class
from ermsolve.cli.reading import read_problem
from ermsolve.core.result import judge
from ermsolve.runtime.run import Run

SAVED = Path(__file__).parents[1] / "tables" / "saved"
TRAIN = "id,colour,size,class\n1,red,1,yes\n2,blue,2,no\n3,blue,9,yes\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keep(problem, weights, bias):
    save(judge(problem, Claim(Halfspace(weights, bias)), "test", Run()), "r.json")


def train_rule(text, rule, kind, **options):
    Path("train.csv").write_text(text)
    save(judge(read("train.csv", hypotheses=kind, **options), Claim(rule), "test", Run()), "r.json")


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


def test_predict_asks_only_for_the_columns_in_use(capsys):
    train(TRAIN, (0, 0, 1), -5, ignore="id", one_hot=True)
    assert predict("size\n1,5\n7,5\n", capsys)[0]["predictions"] == ["no", "yes"]
    data, _ = predict("colour,size\n?,1\nred,?\n,7\n", capsys, "--drop-missing")
    assert data["lines"] == [2, 4]
    assert "'big' is not a number" in predict("size\nbig\n", capsys)[1]
    train(TRAIN, (0, 1, 0), -0.5, ignore="id", one_hot=True)
    data, _ = predict("colour\nred\ndark blue\n", capsys)
    assert data["predictions"] == ["yes", "no"]
    train(TRAIN, (0, 0, 0), 1, ignore="id", one_hot=True)
    assert predict("other,class\n1,no\n", capsys)[0]["mistakes"] == 1


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        (Stump(1, 0), ermsolve.Stumps()),
        (Conjunction((1,)), ermsolve.Conjunctions()),
        (Polynomial((0, 0, 0, 0, 2), -1), ermsolve.Polynomials()),
        (Card((Item("b", ">", 0),)), Cards()),
    ],
)
def test_every_class_knows_its_columns(rule, kind, capsys):
    train_rule("a,b,y\n0,0,n\n1,1,p\n1,0,n\n", rule, kind)
    assert predict("b,z\n1,5\n0,5\n", capsys)[0]["predictions"] == ["p", "n"]


def test_names_that_were_made_up_match_only_their_like(capsys):
    train("1,1,1,a\n1,9,1,b\n2,8,1,b\n", (0, 1, 0), -5)
    assert predict("x0,x1,x2\n0,9,0\n0,0,9\n", capsys)[0]["predictions"] == ["b", "a"]
    assert predict("x2\n9\n0\n", capsys)[0]["predictions"] == ["b", "a"]
    frame = pd.DataFrame([[0, 9, 0]], columns=["x0", "x1", "x2"])
    with pytest.warns(UserWarning, match="by position"):
        assert ermsolve.load("r.json").hypothesis.predict(frame).tolist() == ["b"]


def test_a_card_predicts_from_text_and_gaps(capsys):
    card = Card((Item("site", "=", "NA", 2), Item("age", "missing", points=1)), 0.5)
    text = "site,age,z,y\nNA,1,1,p\nEU,-9,2,p\nEU,3,3,n\n"
    train_rule(text, card, Cards(), not_missing="NA", missing=-9)
    data, err = predict("age,site\n5,NA\n5,\n-9,EU\n,AS\n5,AS\n", capsys)
    assert data["predictions"] == ["p", "n", "p", "p", "n"]
    assert "not in training" in err
    frame = pd.DataFrame({"site": ["NA", "na", "EU"], "age": [1, None, 3]})
    save(
        judge(Problem(frame, ["p", "p", "n"], hypotheses=Cards()), Claim(card), "test", Run()),
        "r.json",
    )
    assert predict("age,site\n5,NA\n5,na\n,EU\n", capsys)[0]["predictions"] == ["p", "n", "p"]


def test_cells_mean_what_they_did_in_training(capsys):
    text = "g,y\nAA,p\nAa,q\n,r\naa,s\n"
    train(text, (1, 1, 0, 0), -0.5, one_hot=True, keep_case=True, keep_missing=True, positive="p,r")
    data, _ = predict("g,y\nAa,q\n?,r\nAA,p\naA,p.\n", capsys)
    assert [label == "p or r" for label in data["predictions"]] == [False, True, True, False]
    assert (data["scored"], data["mistakes"]) == (3, 0)


def test_a_result_of_the_first_release_gains_this_and_still_verifies(capsys):
    result = str(SAVED / "wards_format_1.json")
    Path("r.json").write_text(Path(result).read_text())
    assert predict("dose\n1\n9\n", capsys)[0]["predictions"] == ["no", "yes"]
    assert main(["verify", str(SAVED / "wards.csv"), result]) == 0


def test_predict_takes_libsvm_without_labels(capsys):
    keep(read(SAVED / "train.svm"), (1, 0), -3)
    data, _ = predict((SAVED / "test_nolabel.svm").read_text(), capsys)
    assert (data["predictions"], data["scored"]) == (["-1", "+1"], 0)
    assert predict("2:7\n1:4\n", capsys)[0]["predictions"] == ["-1", "+1"]


def test_predict_matches_labels_but_for_a_full_stop(capsys):
    keep(read(SAVED / "census.csv"), (-1,), 40)
    data, err = predict((SAVED / "census_test.csv").read_text(), capsys)
    assert (data["scored"], data["wrong_lines"]) == (3, [4])
    assert "'high.' as 'high'" in err


def test_repeated_lists_add_up():
    Path("t.csv").write_text('"a, b",c,d,e,y\n1,p,1,7,A\n2,q,2,8,B\n3,p,3,9,C\n')
    words = ["solve", "t.csv", "--one-hot", "d", "--one-hot", "--positive", "A", "--positive", "B"]
    words += ["--features", "a, b,c", "--features", "d", "--nonnegative", "a, b,c=p"]
    args = build_parser(["solve"]).parse_args(words)
    problem = read_problem(args.file, args, hypothesis_class(args))
    assert problem.features == ("a, b", "c=p", "c=q", "d=1", "d=2", "d=3")
    assert (problem.y.tolist(), problem.hypotheses.nonnegative) == ([1, 1, -1], ("a, b", "c=p"))
    words = ["compare", "xor", "--solvers", "lp", "--solvers", "milp,hinge"]
    assert build_parser(["compare"]).parse_args(words).solvers == ["lp", "milp", "hinge"]


def test_no_flag_of_any_command_keeps_only_its_last_value():
    parsers = [build_parser()]
    for parser in parsers:
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                parsers += action.choices.values()
            assert not isinstance(action, argparse._StoreAction | argparse.BooleanOptionalAction)


def test_a_script_may_override_its_own_time_limit(capsys):
    assert (
        build_parser()
        .parse_args(["solve", "xor", "--time-limit", "1", "--time-limit", "2"])
        .time_limit
        == 2
    )
    assert "--time-limit is given again" in capsys.readouterr().err


@pytest.mark.parametrize("flags", ["--label x1 --label x2", "--header --no-header"])
def test_a_flag_with_one_value_refuses_a_second(flags, capsys):
    with pytest.raises(SystemExit):
        main(["solve", "xor", *flags.split()])
    assert "contradicts an earlier flag" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        "--class-weight 1=2 --class-weight 1=3",
        "--class-weight 1=2 --class-weight 1.0=3",
        "--solver perceptron --option a=1 --option a=2",
    ],
)
def test_a_key_is_given_once(flags, capsys):
    assert main(["solve", "xor", *flags.split()]) == 2
    assert "twice" in capsys.readouterr().err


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
    for part in ("Read 4 rows with 3 features", "line 5", "1 column: id", "Loss 1/3", "line 6"):
        assert part in out
