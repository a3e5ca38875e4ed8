from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ermsolve.basics import exact
from tests.samples import KINDS, awkward

floats = st.floats(allow_nan=False, allow_infinity=False)


def test_a_float_stands_for_its_shortest_decimal():
    assert exact.rational(0.1) == Fraction(1, 10)
    assert exact.rational(np.int64(2**62)) * 4 == 2**64


@given(st.fractions() | floats.map(exact.rational))
def test_spelled_numbers_read_back(value):
    assert Fraction(exact.spell(value)) == value


def test_spelling_prefers_decimals():
    values = [0, 1200, Fraction(-25, 2), Fraction(-3, 7), Fraction(1, 10**12), 10**20]
    assert list(map(exact.spell, values)) == ["0", "1200", "-12.5", "-3/7", "1e-12", "1e+20"]


@given(st.lists(floats | st.decimals(-1e9, 1e9, places=6).map(float), min_size=1, max_size=40))
def test_integer_columns_are_the_decimals(values):
    integers, scale = exact.integer_column(np.array(values))
    assert [Fraction(i, scale) for i in integers] == [Fraction(repr(x)) for x in values]


@given(st.lists(floats, min_size=3, max_size=3), st.lists(floats, min_size=3, max_size=3))
def test_signs_at_any_magnitude(x, w):
    w = [Fraction(repr(v)) for v in w]
    score = sum(Fraction(repr(a)) * b for a, b in zip(x, w, strict=True))
    for bias, sign in [(-score, 0), (-score + Fraction(1, 10**700), 1), (-abs(score) * 2 - 1, -1)]:
        assert exact.signs(np.array([x]), w, bias)[0] == sign


@pytest.mark.parametrize("kind", KINDS)
def test_signs_on_a_boundary_through_a_row(kind):
    for seed in range(10):
        X, _ = awkward(kind, seed)
        w = [Fraction(j + 1, 3) for j in range(X.shape[1])]
        scores = [sum(Fraction(repr(a)) * b for a, b in zip(x, w, strict=True)) for x in X.tolist()]
        expected = [(s > scores[0]) - (s < scores[0]) for s in scores]
        assert exact.signs(X, w, -scores[0]).tolist() == expected


@pytest.mark.parametrize(
    "value",
    [Fraction(3, 2**20000), Fraction(-(7**9000)), Fraction(1, 10**6000)],
    ids=["dyadic", "whole", "tiny"],
)
def test_numbers_too_long_for_str_read_back(value):
    assert exact.rational(exact.spell(value)) == value


def test_a_fraction_of_numpy_integers_does_not_overflow():
    value = Fraction(1, np.int64(3**39))
    assert exact.rational(value) ** 2 == Fraction(1, 3**78)
    assert (exact.spell(value), exact.spell(np.int64(-3))) == (f"1/{3**39}", "-3")
