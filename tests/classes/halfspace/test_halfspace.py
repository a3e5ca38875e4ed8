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


def test_a_frame_with_a_misspelt_column_draws_a_warning():
    frame = pytest.importorskip("pandas").DataFrame({"b": [1], "A": [2]})
    with pytest.warns(UserWarning, match="lacks a, so"):
        Halfspace([1, -1], features=("a", "b")).predict(frame)


def test_a_sign_names_its_feature_in_any_letter_case():
    kind = Halfspaces(nonnegative=["AGE"], nonpositive=["Dose"])
    assert kind.signed_columns(["dose", "age", "Dose"]) == ({1}, {2})
