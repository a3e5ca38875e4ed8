"""SIMD vectors for kernels, of any element type and lane count, in LLVM's portable operations.

Arrays are read as flat, and no index is checked. A mask is an int64 with a bit for each lane. In
an operation on several vectors, a scalar stands for a vector with that value in every lane.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

WIDTH = 16  # lanes of `load` and `splat`: one register with AVX-512, two with AVX2, four with NEON

_I1, _I32, _I64 = ir.IntType(1), ir.IntType(32), ir.IntType(64)
_FLOATS = {types.float32: ir.FloatType(), types.float64: ir.DoubleType()}


class Vector(types.Type):
    """The numba type of a value that stays in vector registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.llvm = ir.VectorType(_FLOATS.get(dtype) or ir.IntType(dtype.bitwidth), lanes)
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _first_vector(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def operation(result: Any = _first_vector) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits LLVM instructions callable from kernels.

    `result` is a numba type, or a function of the arguments' types. The decorated function gets a
    builder, arrays as pointers and integers as int64. `builder.vector` is the type of the first
    vector among the arguments and the result, and `builder.result` that of the result.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            builder.result = signature.return_type
            builder.vector = _first_vector(*signature.args, builder.result)
            builder.features = context.codegen().magic_tuple()[-1]  # of the processor
            return emit(builder, *values)

        def typed(*kinds: Any) -> Any:
            kinds = tuple(types.int64 if isinstance(k, types.Integer) else k for k in kinds)
            returned = result if isinstance(result, types.Type) else result(*kinds)
            return returned(*kinds), generate

        by_arity: list[Any] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        ]
        compiled = intrinsic(by_arity[emit.__code__.co_argcount - 2])
        compiled.__module__ = emit.__module__  # so that the cache watches that file too
        return compiled

    return define


def call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """Call one of LLVM's intrinsics, in its version for the first vector among the values."""
    kind = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, name), values, **flags
    )


def _is_float(builder: Any) -> bool:
    return builder.vector.dtype in _FLOATS


def _broadcast(builder: Any, value: Any) -> Any:
    kind = builder.vector.llvm
    if isinstance(value.type, ir.VectorType):
        return value
    if isinstance(value.type, ir.IntType):
        convert = builder.sitofp if _is_float(builder) else builder.trunc
    else:
        convert = builder.fpext if value.type == ir.FloatType() else builder.fptrunc
    first = builder.insert_element(kind(None), convert(value, kind.element), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, kind.count)(None))


def _compare(builder: Any, relation: str, a: Any, b: Any) -> Any:
    a, b = _broadcast(builder, a), _broadcast(builder, b)
    if _is_float(builder):
        return builder.fcmp_ordered(relation, a, b)
    compare = builder.icmp_signed if builder.vector.dtype.signed else builder.icmp_unsigned
    return compare(relation, a, b)


def _to_mask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _I64)


def _from_mask(builder: Any, mask: Any) -> Any:
    lanes = builder.vector.lanes
    return builder.bitcast(builder.trunc(mask, ir.IntType(lanes)), ir.VectorType(_I1, lanes))


def _as_integers(builder: Any, value: Any) -> Any:
    lane = ir.IntType(builder.vector.dtype.bitwidth)
    return builder.bitcast(value, ir.VectorType(lane, value.type.count))


def _pointer(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _store(builder: Any, data: Any, index: Any, value: Any) -> None:
    size = builder.vector.dtype.bitwidth // 8
    builder.store(value, _pointer(builder, data, index, value.type), align=size)


# Making and storing vectors


def zeros(shape: tuple[int, ...], dtype: type = np.float64) -> Array:
    """An array that starts on a cache line, so that no vector lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def loader(lanes: int) -> Any:
    """A `load(array, index)` that reads so many lanes of the array's own type."""

    @operation(lambda data, _: Vector(data.dtype, lanes))
    def load(builder: Any, data: Any, index: Any) -> Any:
        kind, size = builder.vector.llvm, builder.vector.dtype.bitwidth // 8
        return builder.load(_pointer(builder, data, index, kind), align=size, typ=kind)

    return load


def broadcaster(dtype: Any, lanes: int) -> Any:
    """A `splat(value)` that fills so many lanes of a NumPy type."""
    return operation(Vector(numba.from_dtype(dtype), lanes))(_broadcast)


def _default(scalar: Any) -> Vector:
    return Vector(types.float32 if scalar in _FLOATS else types.int32, WIDTH)


load = loader(WIDTH)
splat = operation(_default)(_broadcast)  # a float as float32, or an integer as int32
store = operation(types.void)(_store)


@operation(_default)
def arange(builder: Any, first: Any) -> Any:
    """The int32 values from `first` on."""
    return builder.add(_broadcast(builder, first), builder.vector.llvm([*range(WIDTH)]))


@operation(types.void)
def compress_store(builder: Any, data: Any, index: Any, value: Any, mask: Any) -> None:
    """Store the masked lanes contiguously. The rest of a full vector's space is overwritten too."""
    if "+avx512f" in builder.features:
        flags, rest = _from_mask(builder, mask), value.type(ir.Undefined)
        packed = call(builder, "experimental.vector.compress", value.type, value, flags, rest)
        return _store(builder, data, index, packed)
    # Elsewhere LLVM would compress lane by lane, but it turns this into one permutation of eight.
    eight = ir.VectorType(_I32, 8)
    orders = [eight(sorted(range(8), key=lambda k: ~bits >> k & 1)) for bits in range(256)]
    table = cgutils.global_constant(
        builder, builder.module.get_unique_name("orders"), ir.ArrayType(eight, 256)(orders)
    )
    for first in range(0, value.type.count, 8):
        bits = builder.and_(builder.lshr(mask, _I64(first)), _I64(255))
        order = builder.load(builder.gep(table, [_I64(0), bits]))
        part = packed = builder.shuffle_vector(value, value, eight(list(range(first, first + 8))))
        for k in map(_I32, range(8)):
            lane = builder.extract_element(part, builder.extract_element(order, k))
            packed = builder.insert_element(packed, lane, k)
        _store(builder, data, index, packed)
        index = builder.add(index, builder.ctpop(bits))


@operation(lambda a, to: Vector(to.dtype, a.lanes * a.dtype.bitwidth // to.dtype.bitwidth))
def bitcast(builder: Any, a: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type, such as `np.int32`."""
    return builder.bitcast(a, builder.result.llvm)


@operation(lambda a, to: Vector(to.dtype, a.lanes))
def convert(builder: Any, a: Any, dtype: Any) -> Any:
    """The same values in another type. A float is truncated to an integer, which must fit."""
    old, new = builder.vector.dtype, builder.result.dtype
    wider = new.bitwidth > old.bitwidth
    if old in _FLOATS and new in _FLOATS:
        name = "fpext" if wider else "fptrunc"
    elif old in _FLOATS:
        name = "fptosi" if new.signed else "fptoui"
    elif new in _FLOATS:
        name = "sitofp" if old.signed else "uitofp"
    else:
        name = "trunc" if not wider else "sext" if old.signed else "zext"
    return getattr(builder, name)(a, builder.result.llvm)


# Lane by lane


def _by_type(builder: Any, signed: str, unsigned: str, floating: str) -> str:
    return floating if _is_float(builder) else signed if builder.vector.dtype.signed else unsigned


def _binary(signed: str = "", unsigned: str = "", floating: str = "") -> Any:
    """An operation by its names in LLVM for each kind of element."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        name = _by_type(builder, signed, unsigned or signed, floating)
        return getattr(builder, name)(_broadcast(builder, a), _broadcast(builder, b))

    return operation()(emit)


def _selection(relation: str) -> Any:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        a, b = _broadcast(builder, a), _broadcast(builder, b)
        return builder.select(_compare(builder, relation, a, b), a, b)

    return operation()(emit)


def _comparison(relation: str) -> Any:
    return operation(types.int64)(
        lambda builder, a, b: _to_mask(builder, _compare(builder, relation, a, b))
    )


add, sub = _binary("add", floating="fadd"), _binary("sub", floating="fsub")
mul, div = _binary("mul", floating="fmul"), _binary(floating="fdiv")
bit_and, bit_or = _binary("and_"), _binary("or_")
shift_left, shift_right = _binary("shl"), _binary("ashr", "lshr")
minimum, maximum = _selection("<"), _selection(">")  # the second operand, if either is NaN
less_equal, greater, equal = _comparison("<="), _comparison(">"), _comparison("==")  # give masks


@operation()
def muladd(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c in floats, rounded once or twice, whichever is faster."""
    a, b, c = (_broadcast(builder, value) for value in (a, b, c))
    return call(builder, "fmuladd", a.type, a, b, c)


@operation()
def absolute(builder: Any, a: Any) -> Any:
    if _is_float(builder):
        return call(builder, "fabs", a.type, a)
    return call(builder, "abs", a.type, a, _I1(0))


@operation()
def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    """The masked lanes of a, and the others of b."""
    return builder.select(_from_mask(builder, mask), _broadcast(builder, a), _broadcast(builder, b))


@operation(types.int64)
def nonzero(builder: Any, a: Any) -> Any:
    """The mask of the lanes in which any bit is set."""
    integers = _as_integers(builder, a)
    return _to_mask(builder, builder.icmp_signed("!=", integers, integers.type(None)))


# Across the lanes


def _reduction(signed: str, unsigned: str, floating: str) -> Any:
    """Floats are added in any order, and must not be NaN. Integer sums wrap in the lanes' type."""

    def emit(builder: Any, a: Any) -> Any:
        name, lane = _by_type(builder, signed, unsigned, floating), a.type.element
        if name == "fadd":
            return call(builder, "vector.reduce.fadd", lane, lane(0), a, fastmath=("reassoc",))
        if _is_float(builder):
            return call(builder, f"vector.reduce.{name}", lane, a, fastmath=("nnan",))
        extend = builder.sext if builder.vector.dtype.signed else builder.zext
        return extend(call(builder, f"vector.reduce.{name}", lane, a), _I64)

    return operation(lambda a: a.dtype if a.dtype in _FLOATS else types.int64)(emit)


reduce_add = _reduction("add", "add", "fadd")
reduce_min, reduce_max = _reduction("smin", "umin", "fmin"), _reduction("smax", "umax", "fmax")


@operation(types.int64)
def masked_sum(builder: Any, a: Any, mask: Any) -> Any:
    """The sum of the masked lanes, read as unsigned integers. It must fit in one lane."""
    integers = _as_integers(builder, a)
    chosen = builder.select(_from_mask(builder, mask), integers, integers.type(None))
    return builder.zext(call(builder, "vector.reduce.add", chosen.type.element, chosen), _I64)


# Scalars


@operation(types.int64)
def at(builder: Any, data: Any, index: Any) -> Any:
    """One signed integer of an array, without the cost of numba's test for a negative index."""
    return builder.sext(builder.load(builder.gep(data, [index])), _I64)


@operation(lambda data, _: data.dtype)
def item(builder: Any, data: Any, index: Any) -> Any:
    """Likewise, an element in its own type."""
    return builder.load(builder.gep(data, [index]))


@operation(types.void)
def put(builder: Any, data: Any, index: Any, value: Any) -> None:
    builder.store(builder.trunc(value, data.type.pointee), builder.gep(data, [index]))


@operation(types.int64)
def bit_count(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@operation(types.int64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    return builder.cttz(mask, _I1(0))
