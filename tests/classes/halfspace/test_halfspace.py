import numpy as np
import pytest

from ermsolve import Halfspace, Halfspaces, InputError


@pytest.mark.parametrize("columns", [True, [True, False], np.ones(2, bool), None, 0.5])
def test_signs_are_not_set_by_truth_values(columns):
    with pytest.raises(InputError, match="names or positions"):
        Halfspaces(nonnegative=columns)


def test_signs_are_set_by_names_and_positions():
    signed = Halfspaces(nonnegative=np.arange(2), nonpositive="age")
    assert (signed.nonnegative, signed.nonpositive) == ((0, 1), ("age",))


def test_a_constant_rule_is_told_from_one_with_every_row_on_its_boundary():
    assert [Halfspace([0], b).condition() for b in (1, 0, -1)] == ["true", "0 > 0", "false"]


def test_a_frame_is_matched_by_name_and_never_by_position():
    frame = pytest.importorskip("pandas").DataFrame({"b": [1], "A": [2]})
    rule = Halfspace([1, -1], features=("a", "b"))
    assert rule.predict(frame).tolist() == [1]
    with pytest.raises(ValueError, match="needs the column a"):
        rule.predict(frame.rename(columns={"A": "c"}))


def test_a_sign_names_its_feature_in_any_letter_case():
    kind = Halfspaces(nonnegative=["AGE"], nonpositive=["Dose"])
    assert kind.signed_columns(["dose", "age", "Dose"]) == ({1}, {2})
