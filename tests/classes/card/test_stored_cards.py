"""Files of the first release, which did not ask <= and != of columns with missing values."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import ermsolve
from ermsolve import Cards, InputError, RefutedClaim
from ermsolve.cli import main
from ermsolve.core.fingerprints import for_checkpoints, for_records
from ermsolve.files.results import from_json, to_json

STORED = Path(__file__).parent / "stored"
CLINIC = STORED / "clinic.csv"
KIND = Cards(items=3, points=2, cuts="all")
NARROW = "from the fewer questions of an earlier version"


def test_a_result_claims_only_its_own_questions():
    result = ermsolve.load(STORED / "clinic_result.json")
    problem = ermsolve.read(CLINIC, hypotheses=KIND)
    assert (result.lower_bound, ermsolve.solve(problem).mistakes) == (6, 2)
    assert ermsolve.solve(problem.over(result.hypotheses)).mistakes == 6
    assert problem.score(result.hypothesis).loss == 6
    for each in (result, from_json(to_json(result))):
        assert each.hypotheses != KIND
        assert NARROW in str(each).splitlines()[0]
        assert "solve it again" in str(each)
        ermsolve.verify(CLINIC, each)
        ermsolve.verify(problem, each)
    with pytest.raises(RefutedClaim, match="does better"):
        ermsolve.verify(problem, replace(result, hypotheses=KIND, tally=None))


@pytest.mark.parametrize("name", ["result", "infeasible"])
def test_the_command_verify_says_which_questions(name, capsys):
    assert main(["verify", str(CLINIC), str(STORED / f"clinic_{name}.json")]) == 0
    assert NARROW in capsys.readouterr().out


def test_a_picture_does_not_claim_more():
    figure = ermsolve.plot(
        ermsolve.read(CLINIC, hypotheses=KIND), ermsolve.load(STORED / "clinic_result.json")
    )
    assert NARROW in figure.get_suptitle()


def test_a_new_result_is_for_all_questions():
    data = to_json(ermsolve.solve(ermsolve.read(CLINIC, hypotheses=KIND)))
    assert from_json(data).hypotheses == KIND
    data["hypotheses"]["question_set"] = 3
    with pytest.raises(InputError, match="later version"):
        from_json(data)


def test_a_checkpoint_with_missing_values_keeps_its_card_but_not_its_bound(tmp_path):
    path = shutil.copy(STORED / "clinic_checkpoint.json", tmp_path)
    problem = ermsolve.read(CLINIC, hypotheses=KIND)
    method = ermsolve.solver("cards", heuristic=False, checkpoint=path)
    with pytest.raises(InputError, match="other data"):
        ermsolve.solve(problem.over(replace(KIND, points=3)), method)
    result = ermsolve.solve(problem, method, time_limit=0)
    assert (result.mistakes, result.lower_bound) == (6, 0)
    result = ermsolve.solve(problem, method)
    assert (result.mistakes, result.lower_bound) == (2, 2)


def test_a_checkpoint_without_missing_values_goes_on_with_its_search(tmp_path):
    path = Path(shutil.copy(STORED / "bupa_checkpoint.json", tmp_path))
    saved = json.loads(path.read_text())["checkpoint"]
    assert saved["searches"]["cards"]["whole"]["pieces"]["pieces"]
    problem = ermsolve.read("bupa", hypotheses=Cards())
    assert saved["data"] == for_checkpoints(problem)
    resumed = ermsolve.solve(problem, ermsolve.solver("cards", checkpoint=path))
    assert resumed.optimal
    assert resumed.mistakes == ermsolve.solve(problem).mistakes


@pytest.mark.parametrize(("data", "same"), [(CLINIC, False), ("bupa", True)])
def test_records_are_reused_only_where_the_questions_are_the_same(data, same):
    problem = ermsolve.read(data, hypotheses=KIND)
    assert (for_records(problem) == for_records(problem.over(KIND.former()))) == same
