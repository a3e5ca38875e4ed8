import json

import pandas as pd
import pytest

from ermsolve import (
    Cards,
    Halfspaces,
    InputError,
    Problem,
    RiskScores,
    load,
    load_rule,
    read,
    save,
    solve,
)
from ermsolve.cli import main
from ermsolve.files.prediction import predict
from tests.deployment.tables import CODE, draw

PEOPLE = """\
id,sex,age,pclass,survived
007,female,15,1,1
=1+1,male,16,3,0
c,female,50,3,1
d,male,,2,0
e,,49.5,1,0
"""
HEADING = "Points card: survived is 1 if the total is 1 or more\n"
CARD = """\
Points card: survived is 1 if the total is 2 or more
  sex is female         2
  age is below 16       3
  pclass is 3 or more  -1
"""


@pytest.mark.parametrize("seed", [seed for seed in range(45) if seed % 3 < 2])
def test_every_printed_card_reads_back_to_the_same_rule(seed, tmp_path, write):
    case = draw(seed, tmp_path)
    rule, path = case.result.hypothesis, write(str(case.result), "card.txt")
    typed = load_rule(path, case.path, missing=[CODE])
    assert (type(typed), typed.items) == (type(rule), rule.items)
    if rule.items:
        assert (typed.least, typed.outcomes) == (rule.least, rule.outcomes)
        assert typed.additive().curve == rule.additive().curve
    found = predict(path, case.path, missing=[CODE])
    assert [found.hypothesis.outcomes[pick] for pick in found.picks] == case.labels


@pytest.mark.parametrize(
    "kind", [Cards(items=0), RiskScores(items=0), Halfspaces(integer_weights=2)]
)
def test_constant_and_integer_rules_read_back(kind, write):
    data = write("a,b,y\n0,1,no\n1,3,yes\n2,2,yes\n0,0,no\n1,0,no\n")
    result = solve(read(data, hypotheses=kind))
    found = predict(write(str(result), "card.txt"), data, label="y")
    assert found.score.mistakes == result.mistakes


@pytest.mark.parametrize(
    ("lines", "totals"),
    [
        (["age is 50 or more", "age >= 50", "Age ≥ 50", "age is at least 50", "age>=50"], "00100"),
        (["age is below 16", "age < 16", "age is under 16", "age is less than 16"], "10000"),
        (["age is 16 or less", "age <= 16", "age is at most 16"], "11000"),
        (["age is above 16", "age > 16", "age is over 16"], "00101"),
        (["age is missing", "age is null"], "00010"),
        (["age is present", "age is not missing"], "11101"),
        (["sex is female", "sex = Female", 'sex == "female"'], "10100"),
        (["sex is not female", "sex != female", "sex <> female"], "01010"),
        (["pclass is 3", "pclass = 3.0"], "01100"),
        (["pclass is not 3"], "10011"),
    ],
)
def test_the_usual_spellings_of_a_comparison(lines, totals, write):
    for line in lines:
        for points in ("  1", ": +1", "\t1 point"):
            found = predict(write(f"{HEADING}{line}{points}", "card.txt"), write(PEOPLE))
            assert "".join(map(str, found.outputs["total"])) == totals, line


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_card_as_an_editor_saves_it(encoding, write):
    text = "# Größe spielt für die Prüfung keine Rolle\n\n" + CARD.replace("-1", "–1")
    path = write(text.replace("\n", "\r\n").encode(encoding), "card.txt")
    assert predict(path, write(PEOPLE)).outputs["total"].tolist() == [5, -1, 1, 0, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("agee >= 50  1", "line 2: there is no column 'agee'; did you mean 'age'?"),
        (
            "sex is femal  1",
            "line 2: column 'sex' never has the value 'femal'; did you mean 'female'",
        ),
        ("pclass is 4  1", "line 2: column 'pclass' never has the value '4'"),
        ("age >= old  1", "line 2: 'old' is no value of column 'age'"),
        ("sex >= 3  1", "line 2: column 'sex' holds"),
        ("age >= 50", "line 2: 'age >= 50' is no item"),
        ("age >= 50  1.5", "line 2: 'age >= 50 1.5' is no item"),
        ("age >= 50  99999", "line 2: an item's points"),
    ],
)
def test_a_refusal_gives_the_line_and_the_nearest_name(line, message, write):
    with pytest.raises(InputError) as refusal:
        load_rule(write(HEADING + line, "card.txt"), write(PEOPLE))
    assert f"card.txt: {message}" in str(refusal.value)


def test_a_quoted_value_need_not_occur(write):
    card = write(f'{HEADING}sex is "other"  1', "card.txt")
    assert predict(card, write(PEOPLE)).outputs["total"].tolist() == [0] * 5


def test_other_text_is_no_card(write):
    with pytest.raises(InputError, match="nor a card with a first line such as"):
        load_rule(write(PEOPLE))


def test_a_typed_card_takes_a_frame_without_any_data_to_check_it(write):
    card = load_rule(write(CARD, "card.txt"))
    frame = pd.DataFrame({"pclass": [1, 3], "age": [3, None], "sex": ["Female", "female"]})
    assert (card.totals(frame).tolist(), card.predict(frame).tolist()) == ([5, 1], ["1", "0"])
    assert card.reasons(frame)[1] == [("sex is female", 2), ("pclass is 3 or more", -1)]


def test_predict_carries_columns_and_gives_reasons(write, capsys):
    words = [
        "predict",
        str(write(CARD, "card.txt")),
        str(write(PEOPLE)),
        "--carry",
        "id",
        "--reasons",
    ]
    assert main(words) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines()[:3] == [
        "line,prediction,total,id,reasons",
        "2,1,5,007,age is below 16 (+3); sex is female (+2)",
        "3,0,-1,'=1+1,pclass is 3 or more (-1)",
    ]
    assert "1 mistake in 5 labelled rows" in printed.err
    assert "optimal" not in printed.err
    assert main([*words, "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["totals"], data["carried"]["id"][:2]) == ([5, -1, 1, 0, 0], ["007", "=1+1"])
    assert data["reasons"][0] == [["age is below 16", 3], ["sex is female", 2]]


@pytest.mark.parametrize("cells", [("FALSE", "TRUE"), (False, True)])
@pytest.mark.parametrize("with_data", [False, True])
def test_a_column_of_true_and_false_prints_so_and_reads_back(cells, with_data, tmp_path):
    frame = pd.DataFrame({"smoker": [*cells] * 3, "ill": [0, 1] * 3})
    save(solve(read(frame, hypotheses=Cards())), tmp_path / "r.json")
    text = str(load(tmp_path / "r.json"))
    assert "smoker is true" in text
    (tmp_path / "card.txt").write_text(text)
    card = load_rule(tmp_path / "card.txt", frame if with_data else None)
    assert list(map(str, card.items)) == ["smoker is true"]
    for new in (cells, (0, 1), ("false", "True")):
        assert card.totals(pd.DataFrame({"smoker": new})).tolist() == [0, 1]


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize(
    ("words", "totals"),
    [
        ("is between 65 and 74", [0, 2, 2, 0, 0]),
        ("between 65 and 74", [0, 2, 2, 0, 0]),
        ("is not between 65 and 74", [2, 0, 0, 2, 0]),
    ],
)
def test_a_range_holds_both_its_ends(words, totals, with_data, tmp_path):
    frame = pd.DataFrame({"age": [64.5, 65, 74, 74.5, None]})
    (path := tmp_path / "card.txt").write_text(f"ill is 1 if the total is 1 or more\nage {words} 2")
    assert load_rule(path, frame if with_data else None).totals(frame).tolist() == totals


@pytest.mark.parametrize("words", ["sex is male or age > 60", "sex = male and smoker is yes"])
def test_two_questions_on_a_line_are_not_taken_for_a_category(words, tmp_path):
    (path := tmp_path / "card.txt").write_text(f"ill is 1 if the total is 1 or more\n{words}  2")
    with pytest.raises(InputError, match=r"line 2: .* asks two questions"):
        load_rule(path)


@pytest.mark.parametrize("value", ["between 1 and 2", "a or b is c", "sick and tired"])
def test_a_category_that_looks_like_a_range_or_two_questions_reads_back(value, tmp_path):
    frame = pd.DataFrame({"x": [value, "p", "q"] * 2, "y": [1, 0, 0] * 2})
    result = solve(read(frame, hypotheses=Cards(items=1)))
    (path := tmp_path / "card.txt").write_text(str(result))
    for data in (None, frame):
        assert load_rule(path, data).items == result.hypothesis.items


def test_a_rule_takes_a_dict_for_each_row():
    rows = [{"age": 70, "ward": "a"}, {"ward": "b", "age": 30}, {"ward": "a"}]
    card = solve(Problem(rows, [1, 0, 0], hypotheses=Cards(items=1))).hypothesis
    assert card.features == ("age", "ward")
    assert card.predict([{"id": 1, "age": 80}, {"age": 20}, {}]).tolist() == [1, 0, 0]
    with pytest.raises(InputError, match="a dict for each row"):
        card.predict({"age": 80})


def test_the_word_between_may_be_part_of_a_name(tmp_path):
    path = tmp_path / "card.txt"
    path.write_text("ill is 1 if the total is 1 or more\ndays between a and b is above 3  1")
    assert load_rule(path).features == ("days between a and b",)
