import copy
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

from ermsolve import (
    Claim,
    Halfspace,
    Halfspaces,
    InputError,
    Problem,
    RefutedClaim,
    load,
    read,
    save,
    solve,
    verify,
)
from ermsolve.core.conflict import Conflict
from ermsolve.core.hypothesis_class import classes
from ermsolve.core.result import judge
from ermsolve.files.instance import read_again
from ermsolve.files.results import from_json, to_json
from ermsolve.runtime.run import Run

FORMAT_1 = Path(__file__).with_name("result_format_1.json")
FORMAT_2 = Path(__file__).with_name("result_format_2.json")
SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
RULE = Halfspace((Fraction(3, 7), Fraction(1, 4)), Fraction(-1, 10))


def judged(problem, hypothesis=RULE, **claim):
    return judge(problem, Claim(hypothesis, **claim), "test", Run())


@pytest.mark.parametrize("labels", [(0, 1), (-0.5, 2.0), (False, True), ("1", "2"), ("é", "é")])
def test_labels_keep_their_types(labels, tmp_path):
    result = judged(Problem(SQUARE, [*labels, *labels]))
    save(result, tmp_path / "r.json")
    loaded = load(tmp_path / "r.json")
    assert loaded == result
    assert type(loaded.hypothesis.positive_label) is type(labels[1])


def test_fractions_conflict_restrictions_and_reading_come_back():
    kind = Halfspaces(nonnegative=["x1"], max_features=2)
    problem = read("xor", hypotheses=kind, class_weight={"0": "1/3"})
    result = judged(
        problem, conflict=Conflict((0, 1, 2, 3), (Fraction(1),) * 4), model_bound=Fraction(1, 3)
    )
    data = to_json(result)
    assert (data["loss"], data["loss_exact"], data["optimal"]) == (1 / 3, "1/3", True)
    assert from_json(data) == result
    assert read_again("xor", from_json(data)).unit == problem.unit


def test_a_null_hypothesis_comes_back():
    kind = Halfspaces(max_false_positives=0, max_false_negatives=0)
    result = judged(read("xor", hypotheses=kind), None, stop="infeasible")
    assert to_json(result)["hypothesis"] is None
    assert from_json(to_json(result)) == result


@pytest.mark.parametrize(
    "name", ["halfspace", "box", "conjunction", "polygon", "polynomial", "stump"]
)
def test_other_classes_come_back(name):
    result = solve(read("xor", hypotheses=classes()[name]()), threads=1)
    assert from_json(to_json(result)) == result


def test_format_1_still_loads():
    result = load(FORMAT_1)
    assert (result.loss, result.optimal, result.conflict_lines) == (
        Fraction(1, 3),
        True,
        (2, 3, 4, 5),
    )
    assert result.hypothesis.predict(SQUARE).tolist() == ["0", "1", "1", "1"]


def test_format_1_no_longer_counts_rows_of_weight_0():
    problem = Problem(SQUARE, [0, 0, 0, 1], sample_weight=[1, 0, 1, 1])
    result = judged(problem)
    old = to_json(result) | {"format": 1, "mistakes": 2, "wrong_rows": [1, 2]}
    assert (result.wrong_rows, from_json(old)) == ((2,), result)
    verify(problem, from_json(old))
    verify(problem, from_json(old | {"score": None}))


def test_format_2_still_loads():
    result = load(FORMAT_2)
    assert (result.loss, result.optimal) == (Fraction(1, 3), True)
    assert "checksum" not in str(result)
    assert result.hypothesis.predict(SQUARE).tolist() == ["0", "1", "1", "1"]


def test_a_stored_risk_score_loads_verifies_and_predicts():
    result = load(FORMAT_2.with_name("risk_format_2.json"))
    assert result.optimal
    assert result.loss == pytest.approx(624.8894)
    assert len(result.alternatives) == 2
    assert "Sizes: the best score" in str(result)
    verify("nhefs", result)
    rows = [{"age": 70, "years_smoking": 40}]
    assert result.hypothesis.totals(rows).tolist() == [10]
    assert result.hypothesis.risks(rows) == pytest.approx([0.574149])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"3/7"', '"-3/7"'),
        ('"positive_label": "1"', '"positive_label": "2"'),
        ('"bias": true', '"bias": false'),
        ('"mistakes": 1', '"mistakes": 0'),
        ('"checksum"', '"note"'),
    ],
)
def test_an_edited_result_keeps_only_its_rule(old, new, write):
    assert old in FORMAT_2.read_text()
    result = load(write(FORMAT_2.read_text().replace(old, new)))
    for found in result, from_json(to_json(result)):
        assert (found.mistakes, found.loss, found.score, found.conflict) == (None,) * 4
        assert (found.optimal, found.lower_bound, found.wrong_rows) == (False, 0, ())
        assert str(found).startswith("This result was edited")
        assert len(found.hypothesis.predict(SQUARE)) == 4
    with pytest.raises(RefutedClaim, match="edited"):
        verify("xor", result)


def test_another_layout_or_a_note_is_no_edit(write):
    data = to_json(judged(read("xor"), lower_bound=1, details={"margin": 2.0}))
    text = json.dumps(data | {"note": "mine"}, indent=2, sort_keys=True)
    assert load(write(text.replace('"margin": 2.0', '"margin": 2'))).optimal


def test_a_result_without_a_checksum_says_so():
    result = from_json(json.loads(FORMAT_1.read_text().replace('"3/7"', '"-3/7"')))
    assert "no checksum" in str(result)
    assert "no checksum" in str(from_json(to_json(result)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "upgrade"),
        ('"3/7"', '"1e999999999"', "out of range"),
        ('"3/7"', '"1e-999_999_999"', "out of range"),
        ('"3/7"', '"1/0"', "not a valid result"),
        ('"3/7",', "", "does not fit its features"),
        ('"loss_exact": "1/3"', '"loss_exact": "1e999999999"', "out of range"),
        ('"loss_exact": "1/3"', '"loss_exact": "1/4"', "differ"),
        ('"halfspace"', '"os.system"', "class must be one of"),
        ('"solver"', '"other"', "missing required field `solver`"),
        ('"rows": 4', '"rows": true', "Expected `int`"),
        ('"history"', "", "cut off"),
        ("{", "[" * 100_000, "not a result"),
    ],
    ids=lambda value: value[:20],
)
def test_damaged_results_are_refused(old, new, message, write):
    with pytest.raises(InputError, match=message):
        load(write(FORMAT_1.read_text().replace(old, new)))


def test_any_wrong_value_is_refused_or_leaves_a_usable_result():
    whole = json.loads(FORMAT_1.read_text())
    for part in (None, "hypothesis", "hypotheses", "conflict"):
        for key in whole[part] if part else whole:
            for junk in (None, "x", -1, float("inf"), [], [[1]], {}, {"a": 1}):
                data = copy.deepcopy(whole)
                (data[part] if part else data)[key] = junk
                try:
                    result = from_json(data)
                except InputError:
                    continue
                assert "Solver" in str(result)


def test_swapped_arguments_are_refused():
    with pytest.raises(InputError, match="then a path"):
        save("result.json", None)


def test_a_conflict_with_very_long_multipliers_loads_back(tmp_path):
    result = solve(read("xor"), "lp")
    long = replace(result.conflict, multipliers=(Fraction(7**6000),) * 4)
    save(replace(result, conflict=long), tmp_path / "r.json")
    assert load(tmp_path / "r.json").conflict == long
