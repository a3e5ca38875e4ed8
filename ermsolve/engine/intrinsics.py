"""How a function that emits LLVM instructions becomes one that kernels can call."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model


class Vector(types.Type):
    """A value that stays in vector registers."""

    def __init__(self, kind: ir.VectorType) -> None:
        self.kind = kind
        super().__init__(f"Vector({kind})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.kind)


def operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """The function gets a builder, then arrays as pointers, int64 values and float32 values."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            builder.features = context.codegen().magic_tuple()[-1]  # of the processor
            return emit(builder, *values)

        def typed(*kinds: Any) -> Any:
            return result(*map(_converted, kinds)), generate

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


def _converted(kind: Any) -> Any:
    if isinstance(kind, types.Integer):
        return types.int64
    return types.float32 if isinstance(kind, types.Float) else kind


def call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    """One of LLVM's own intrinsics."""
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values, **flags)


def pointer(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())
