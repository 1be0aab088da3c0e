"""Portable LLVM intrinsics for the kernels' inner loops.

A vector is `LANES` float32 values, with the operators + - and *. LLVM maps it to whatever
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

_WORD, _LONG = ir.IntType(32), ir.IntType(64)
_FLOATS, _KEYS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_LONG, LANES)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_vector = _Vector("vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _call(builder: Any, name: str, result: Any, arguments: list[Any], **options: Any) -> Any:
    declaration = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, declaration, name)
    return builder.call(function, arguments, **options)


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, LANES)(None))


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
        return _splat(builder, arguments[0])

    return _vector(types.float32), generate


def _total(typing_context: Any, vector: Any) -> Any:
    """total(vector): the sum of its lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
        return _call(builder, name, zero.type, [zero, arguments[0]], fastmath=("reassoc",))

    return types.float32(_vector), generate


def _over_root(typing_context: Any, top: Any, bottom: Any) -> Any:
    """over_root(top, bottom): top / √bottom to about 7 digits, for two vectors or two float32s."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f32" if top == _vector else "llvm.sqrt.f32"
        root = _call(builder, name, arguments[1].type, [arguments[1]], fastmath=("fast",))
        return builder.fdiv(arguments[0], root, flags=("fast",))

    return (top(top, top), generate) if top == bottom in (_vector, types.float32) else None


def _rank_into(typing_context: Any, keys: Any, count: Any, best: Any) -> Any:
    """rank_into(keys, count, best): put each of `count` distinct int64 keys at its rank in `best`.

    Keys that rank past its end are left out. All pairs are compared, `LANES` at a time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keys, best = (
            context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 2)
        )
        count, zeros, name = arguments[1], _KEYS(None), f"llvm.masked.{{}}.v{LANES}i64"
        ranks, size = cgutils.alloca_once(builder, _KEYS), _splat(builder, best.nitems)
        with cgutils.for_range_slice(builder, _LONG(0), count, _LONG(LANES)) as (first, _):
            left = _splat(builder, builder.sub(count, first))
            is_key = builder.icmp_signed("<", _KEYS(list(range(LANES))), left)
            address = builder.bitcast(builder.gep(keys.data, [first]), _KEYS.as_pointer())
            own = _call(
                builder, name.format("load") + ".p0", _KEYS, [address, _WORD(8), is_key, zeros]
            )
            builder.store(zeros, ranks)
            with cgutils.for_range(builder, count) as loop:
                other = _splat(builder, builder.load(builder.gep(keys.data, [loop.index])))
                is_above = builder.zext(builder.icmp_signed(">", other, own), _KEYS)
                builder.store(builder.add(builder.load(ranks), is_above), ranks)
            rank = builder.load(ranks)
            fits = builder.and_(is_key, builder.icmp_signed("<", rank, size))
            spare = cgutils.alloca_once(builder, _LONG)
            for lane in map(_WORD, range(LANES)):
                place = builder.gep(best.data, [builder.extract_element(rank, lane)])
                place = builder.select(builder.extract_element(fits, lane), place, spare)
                builder.store(builder.extract_element(own, lane), place)
        return context.get_dummy_value()

    return types.void(keys, types.int64, best), generate


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=("contract",))

    apply = intrinsic(lambda typing_context, a, b: (_vector(_vector, _vector), generate))
    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

prefetch = intrinsic(_prefetch)
load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
total = intrinsic(_total)
over_root = intrinsic(_over_root)
rank_into = intrinsic(_rank_into)
