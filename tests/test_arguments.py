from fractions import Fraction

import numpy as np
import pytest

from ermsolve import InputError, compare, generate, read, solve, solver, theory

CALLS = {
    "time limit": lambda value: solve(read("and"), time_limit=value),
    "threads": lambda value: solve(read("and"), threads=value),
    "memory limit": lambda value: compare("and", ["lp"], memory_limit=value),
    "rows": lambda value: generate.flips(value),
    "epsilon": lambda value: theory.sample_size(value, size=2),
    "vc": lambda value: theory.sample_size(0.1, vc=value),
}
BAD = {
    "nan": np.nan,
    "bool": True,
    "huge": 10**400,
    "negative": -1,
    "text": "3",
    "array": np.ones(2),
}


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize("name", CALLS)
def test_a_bad_number_is_refused_by_name(name, bad):
    with pytest.raises(InputError, match=name):
        CALLS[name](BAD[bad])


@pytest.mark.parametrize("bad", ["no", None, np.ones(2)], ids=str)
def test_a_switch_is_true_or_false(bad):
    with pytest.raises(InputError, match="true or false"):
        solver("cones", heuristic=bad)
    with pytest.raises(InputError, match="true or false"):
        theory.sample_size(0.1, size=2, agnostic=bad)


def test_numbers_of_other_types_count_at_their_value():
    other = generate.gaussians(np.uint8(200), distance=Fraction(1, 2))
    assert (other.X == generate.gaussians(200, distance=0.5).X).all()
