import numpy as np
import pytest

from ermsolve.engine import vectors as v
from ermsolve.engine.compiled import kernel

load, splat = v.loader(32), v.broadcaster(np.float64, 32)


@kernel
def summed(a, b, out):
    total = v.add(load(a, 0), load(b, 0))
    v.store(out, 0, total)
    return v.greater(total, 100), v.reduce_min(total), v.reduce_max(total)


@kernel
def converted(a, wide, whole, bits):
    doubles = v.muladd(v.convert(load(a, 0), np.float64), 3, splat(0.1))
    v.store(wide, 0, v.div(v.absolute(doubles), 2.0))
    v.store(whole, 0, v.convert(doubles, np.int16))
    v.store(bits, 0, v.bitcast(load(a, 0), np.uint8))
    return v.reduce_add(doubles)


@pytest.mark.parametrize("dtype", [np.int16, np.uint8])
def test_integer_sums_wrap_and_compare_by_their_type(dtype):
    limits = np.iinfo(dtype)
    a, b = np.random.default_rng(0).integers(limits.min, limits.max, (2, 32), dtype)
    out, expected = np.empty_like(a), a + b
    mask = sum(1 << k for k in range(32) if expected[k] > 100)
    assert summed(a, b, out) == (mask, expected.min(), expected.max())
    assert out.tolist() == expected.tolist()


def test_floats_convert_as_in_numpy():
    a = np.random.default_rng(0).normal(0, 9, 32).astype(np.float32)
    wide, whole, bits = np.empty(32), np.empty(32, np.int16), np.empty(128, np.uint8)
    expected = 3 * a.astype(float) + 0.1
    assert converted(a, wide, whole, bits) == pytest.approx(expected.sum())
    assert wide.tolist() == (abs(expected) / 2).tolist()
    assert whole.tolist() == expected.astype(np.int16).tolist()
    assert bits.tobytes() == a.tobytes()
