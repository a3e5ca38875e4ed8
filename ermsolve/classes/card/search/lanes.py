"""Sixteen int32 values at a time, for kernels.

These are portable LLVM vector operations: one instruction each with AVX-512, two with AVX2 and
four with NEON. Arrays are read as flat, and nothing here checks an index.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ermsolve.engine.intrinsics import Vector, call, operation, pointer

WIDTH = 16

_LANE, _I32, _I64, _BITS = ir.IntType(32), ir.IntType(32), ir.IntType(64), ir.IntType(WIDTH)
_VECTOR = ir.VectorType(_LANE, WIDTH)


_LANES, _INT = Vector(_VECTOR), types.int64


@operation(_INT)
def at(builder: Any, data: Any, index: Any) -> Any:
    """One integer, without the cost of numba's test for a negative index."""
    return builder.sext(builder.load(builder.gep(data, [index])), _I64)


@operation(types.void)
def put(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(builder.trunc(value, data.type.pointee), builder.gep(data, [index]))


@operation(_LANES)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(pointer(builder, data, index, _VECTOR), align=2, typ=_VECTOR)


@operation(types.void)
def store(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(value, pointer(builder, data, index, _VECTOR), align=2)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), builder.trunc(value, _LANE), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))


splat = operation(_LANES)(_spread)


@operation(_LANES)
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b)


@operation(_LANES)
def sub(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(a, b)


@operation(_LANES)
def lower(builder: Any, a: Any, dropped: Any) -> Any:
    """The signed values that are left without so many of the highest bits."""
    count = _spread(builder, dropped)
    return builder.ashr(builder.shl(a, count), count)


@operation(_LANES)
def upper(builder: Any, a: Any) -> Any:
    return builder.ashr(a, _VECTOR([16] * WIDTH))


@operation(_LANES)
def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@operation(_LANES)
def most(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


@operation(_LANES)
def where(builder: Any, bits: Any, a: Any, b: Any) -> Any:
    """The lanes of a whose bits are set, and of b otherwise."""
    mask = builder.bitcast(builder.trunc(bits, _BITS), ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(mask, a, b)


@operation(_INT)
def smallest(builder: Any, value: Any) -> Any:
    return builder.sext(call(builder, f"vector.reduce.smin.v{WIDTH}{_LANE}", _LANE, value), _I64)


@operation(_INT)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """One bit for each lane with a ≤ b."""
    bits = builder.bitcast(builder.icmp_signed("<=", a, b), _BITS)
    return builder.zext(bits, _I64)


@operation(_INT)
def ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@operation(_INT)
def lowest(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    return builder.cttz(bits, ir.IntType(1)(0))
