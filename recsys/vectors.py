"""Portable LLVM intrinsics for the kernels' inner loops.

A vector is `LANES` float32 values, with the operators + - * and /. LLVM maps it to whatever
registers the processor has: one with AVX-512, two with AVX2, four on Arm.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
"""Floats in a vector, which is one cache line."""

_WORD = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_vector = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    declaration = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, declaration, name)
    return builder.call(function, arguments, **options)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """A pointer to `kind` at `array.flat[index]`, where these are the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """prefetch(array, index): start loading `array.flat[index]`. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _WORD(0), _WORD(3), _WORD(1)])
        return context.get_dummy_value()

    return types.void(array, index), generate


def _load(typing_context: Any, array: Any, index: Any) -> Any:
    """load(array, index): the vector that starts at `array.flat[index]`. Never bounds-checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _FLOATS), align=4)

    return (_vector(array, index), generate) if array.dtype == types.float32 else None


def _store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """store(array, index, vector): the reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _FLOATS), 4)
        return context.get_dummy_value()

    return (types.void(array, index, _vector), generate) if array.dtype == types.float32 else None


def _spread(typing_context: Any, number: Any) -> Any:
    """spread(number): the vector with that number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], _WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_WORD, LANES)(None))

    return _vector(types.float32), generate


def _total(typing_context: Any, vector: Any) -> Any:
    """total(vector): the sum of its lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
        return _call(builder, name, zero.type, [zero, arguments[0]], fastmath=("reassoc",))

    return types.float32(_vector), generate


def _root(typing_context: Any, vector: Any) -> Any:
    """root(vector): the square root of each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.sqrt.v{LANES}f32", _FLOATS, list(arguments))

    return _vector(_vector), generate


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    apply = intrinsic(lambda typing_context, a, b: (_vector(_vector, _vector), generate))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

prefetch = intrinsic(_prefetch)
load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
total = intrinsic(_total)
root = intrinsic(_root)
