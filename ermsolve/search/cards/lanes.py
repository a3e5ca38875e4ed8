"""Sixteen int32 values at a time, for kernels.

These are portable LLVM vector operations: one instruction each with AVX-512, two with AVX2 and
four with NEON. Arrays are read as flat, and nothing here checks an index.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 16

_LANE, _I32, _I64, _BITS = ir.IntType(32), ir.IntType(32), ir.IntType(64), ir.IntType(WIDTH)
_VECTOR = ir.VectorType(_LANE, WIDTH)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES, _INT = _Lanes("IntegerLanes"), types.int64


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits instructions into one that kernels can call.

    It gets an array as a pointer, and every integer as an int64.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *values)

        def typed(*kinds: Any) -> Any:
            return result(*(_INT if isinstance(k, types.Integer) else k for k in kinds)), generate

        by_arity = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        return intrinsic(by_arity[emit.__code__.co_argcount - 2])

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values)


def _pointer(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@_operation(_INT)
def at(builder: Any, data: Any, index: Any) -> Any:
    """One integer, without the cost of numba's test for a negative index."""
    return builder.sext(builder.load(builder.gep(data, [index])), _I64)


@_operation(types.void)
def put(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(builder.trunc(value, data.type.pointee), builder.gep(data, [index]))


@_operation(_LANES)
def load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_pointer(builder, data, index, _VECTOR), align=2, typ=_VECTOR)


@_operation(types.void)
def store(builder: Any, data: Any, index: Any, value: Any) -> Any:
    builder.store(value, _pointer(builder, data, index, _VECTOR), align=2)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), builder.trunc(value, _LANE), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, WIDTH)(None))


splat = _operation(_LANES)(_spread)


@_operation(_LANES)
def add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b)


@_operation(_LANES)
def sub(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(a, b)


@_operation(_LANES)
def lower(builder: Any, a: Any, dropped: Any) -> Any:
    """The signed values that are left without so many of the highest bits."""
    count = _spread(builder, dropped)
    return builder.ashr(builder.shl(a, count), count)


@_operation(_LANES)
def upper(builder: Any, a: Any) -> Any:
    return builder.ashr(a, _VECTOR([16] * WIDTH))


@_operation(_LANES)
def least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@_operation(_LANES)
def most(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed(">", a, b), a, b)


@_operation(_LANES)
def where(builder: Any, bits: Any, a: Any, b: Any) -> Any:
    """The lanes of a whose bits are set, and of b otherwise."""
    mask = builder.bitcast(builder.trunc(bits, _BITS), ir.VectorType(ir.IntType(1), WIDTH))
    return builder.select(mask, a, b)


@_operation(_INT)
def smallest(builder: Any, value: Any) -> Any:
    return builder.sext(_call(builder, f"vector.reduce.smin.v{WIDTH}{_LANE}", _LANE, value), _I64)


@_operation(_INT)
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """One bit for each lane with a ≤ b."""
    bits = builder.bitcast(builder.icmp_signed("<=", a, b), _BITS)
    return builder.zext(bits, _I64)


@_operation(_INT)
def ones(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_operation(_INT)
def lowest(builder: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    return builder.cttz(bits, ir.IntType(1)(0))
