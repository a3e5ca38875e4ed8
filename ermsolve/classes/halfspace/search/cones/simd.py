"""Sixteen float32 values at a time, for kernels.

These are portable LLVM vector operations: one instruction each with AVX-512, and a few without.
A mask is an integer with one bit for each lane. Nothing here checks an index.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ermsolve.engine.intrinsics import Vector, call, operation, pointer

WIDTH = 16
PLACES = 1024  # that `ranked` can tell apart

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


_LANES, _INT = Vector(_VECTOR), types.int64


def _bits(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(WIDTH)), _BITS)


def _mask(builder: Any, bits: Any) -> Any:
    return builder.zext(builder.bitcast(bits, ir.IntType(WIDTH)), _I64)


def _nonzero(builder: Any, value: Any) -> Any:
    integers = builder.bitcast(value, ir.VectorType(_I32, WIDTH))
    return builder.icmp_signed("!=", integers, integers.type(None))


@operation(_LANES)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(pointer(builder, data, index, _VECTOR), align=4, typ=_VECTOR)


@operation(types.void)
def store(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(value, pointer(builder, data, index, _VECTOR), align=4)


@operation(types.void)
def store_masked(builder: Any, data: Any, index: Any, value: Any, mask: Any) -> None:
    """The masked lanes one after another, and anything in the rest of sixteen places."""
    if "+avx512f" in builder.features:
        name, rest = "experimental.vector.compress.v16f32", _VECTOR(ir.Undefined)
        packed = call(builder, name, _VECTOR, value, _bits(builder, mask), rest)
        builder.store(packed, pointer(builder, data, index, _VECTOR), align=4)
        return
    # Elsewhere LLVM would compress lane by lane, but it turns this into one permutation of eight.
    eight = ir.VectorType(_I32, 8)
    orders = [eight(sorted(range(8), key=lambda k: ~bits >> k & 1)) for bits in range(256)]
    table = cgutils.global_constant(
        builder, builder.module.get_unique_name("orders"), ir.ArrayType(eight, 256)(orders)
    )
    for first in (0, 8):
        bits = builder.and_(builder.lshr(mask, _I64(first)), _I64(255))
        order = builder.load(builder.gep(table, [_I64(0), bits]))
        half = packed = builder.shuffle_vector(value, value, eight(list(range(first, first + 8))))
        for k in map(_I32, range(8)):
            lane = builder.extract_element(half, builder.extract_element(order, k))
            packed = builder.insert_element(packed, lane, k)
        builder.store(packed, pointer(builder, data, index, packed.type), align=4)
        index = builder.add(index, builder.ctpop(bits))


@operation(_LANES)
def splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))


@operation(_LANES)
def muladd(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, "fmuladd.v16f32", _VECTOR, a, b, c)


@operation(_LANES)
def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@operation(_LANES)
def most(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@operation(_LANES)
def times(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@operation(_LANES)
def ranked(builder: Any, a: Any, b: Any, first: Any) -> Any:
    """For a, b ≥ 0, positive values that rise roughly as a / b, and reach 2 where a does b.

    A float's bits are nearly its logarithm. The last ones give the place: `first` + the lane.
    """
    kind = ir.VectorType(_I32, WIDTH)
    gap = builder.sub(builder.bitcast(a, kind), builder.bitcast(b, kind))
    rank = builder.add(builder.ashr(gap, kind([2] * WIDTH)), kind([2**30] * WIDTH))
    start = builder.insert_element(kind(None), builder.trunc(first, _I32), _I32(0))
    places = builder.add(builder.shuffle_vector(start, start, kind(None)), kind([*range(WIDTH)]))
    return builder.bitcast(
        builder.or_(builder.and_(rank, kind([-PLACES] * WIDTH)), places), _VECTOR
    )


@operation(_LANES)
def where_weighty(builder: Any, a: Any, weights: Any) -> Any:
    """a, with zero in the lanes in which no bit of `weights` is set."""
    return builder.select(_nonzero(builder, weights), a, _VECTOR(None))


@operation(types.float32)
def greatest(builder: Any, value: Any) -> Any:
    return call(builder, "vector.reduce.fmax.v16f32", ir.FloatType(), value, fastmath=("nnan",))


@operation(_LANES)
def add_size(builder: Any, a: Any, b: Any) -> Any:
    """a + |b|"""
    return builder.fadd(a, call(builder, "fabs.v16f32", _VECTOR, b))


@operation(_INT)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """The mask of the lanes with a ≤ b."""
    return _mask(builder, builder.fcmp_ordered("<=", a, b))


@operation(types.float32)
def total(builder: Any, value: Any) -> Any:
    name, zero = "vector.reduce.fadd.v16f32", ir.FloatType()(0)
    return call(builder, name, zero.type, zero, value, fastmath=("reassoc",))


@operation(_INT)
def tally(builder: Any, value: Any, mask: Any) -> Any:
    """The sum of the masked lanes, whose bits are read as integers below 2**27."""
    integers = builder.bitcast(value, ir.VectorType(_I32, WIDTH))
    chosen = builder.select(_bits(builder, mask), integers, integers.type(None))
    return builder.zext(call(builder, "vector.reduce.add.v16i32", _I32, chosen), _I64)


@operation(_INT)
def weighty(builder: Any, weights: Any) -> Any:
    """The mask of the lanes in which any bit is set."""
    return _mask(builder, _nonzero(builder, weights))


@operation(_INT)
def ones(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@operation(_INT)
def lowest(builder: Any, mask: Any) -> Any:
    """The position of the lowest set bit."""
    return builder.cttz(mask, ir.IntType(1)(0))
