"""Sets of 256 rows at a time, for kernels. Arrays are read as flat, and no index is checked."""

from typing import Any

from llvmlite import ir
from numba import types

from ermsolve.engine.intrinsics import Vector, call, operation, pointer

WORDS = 4

_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_SET, _KEYS = ir.VectorType(_I64, WORDS), ir.VectorType(_I16, 64)
_BITS = Vector(_SET)


def _keys(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(pointer(builder, data, index, _KEYS), align=2, typ=_KEYS)


@operation(_BITS)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(pointer(builder, data, index, _SET), align=8, typ=_SET)


@operation(types.void)
def store(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(value, pointer(builder, data, index, _SET), align=8)


@operation(_BITS)
def both(builder: Any, a: Any, b: Any) -> Any:
    return builder.and_(a, b)


@operation(_BITS)
def either(builder: Any, a: Any, b: Any) -> Any:
    return builder.or_(a, b)


@operation(_BITS)
def without(builder: Any, a: Any, b: Any) -> Any:
    return builder.and_(a, builder.not_(b))


@operation(types.boolean)
def occupied(builder: Any, a: Any) -> Any:
    return builder.icmp_unsigned("!=", call(builder, "vector.reduce.or.v4i64", _I64, a), _I64(0))


@operation(types.int64)
def size(builder: Any, a: Any) -> Any:
    return call(builder, "vector.reduce.add.v4i64", _I64, call(builder, "ctpop.v4i64", _SET, a))


@operation(types.int64)
def above(builder: Any, keys: Any, index: Any, key: Any) -> Any:
    """One word, with a bit for each of 64 int16 keys that exceeds `key`."""
    first = builder.insert_element(_KEYS(None), builder.trunc(key, _I16), _I32(0))
    spread = builder.shuffle_vector(first, first, ir.VectorType(_I32, 64)(None))
    return builder.bitcast(builder.icmp_signed(">", _keys(builder, keys, index), spread), _I64)


@operation(types.int64)
def word(builder: Any, data: Any, index: Any) -> Any:
    """One integer, without the cost of numba's test for a negative index."""
    return builder.sext(builder.load(builder.gep(data, [index])), _I64)


@operation(types.void)
def put(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(builder.trunc(value, data.type.pointee), builder.gep(data, [index]))
