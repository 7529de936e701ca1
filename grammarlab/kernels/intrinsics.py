"""The LLVM instructions behind the names in `simd`. It is imported only to compile."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from grammarlab.kernels.simd import LANES, VECTORS

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_VECTORS = ir.ArrayType(_VECTOR, VECTORS)


class Block(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


@register_model(Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTORS)


_BLOCK = Block()


def _pack(builder: Any, vectors: Iterable[Any]) -> Any:
    block = _VECTORS(ir.Undefined)
    for i, vector in enumerate(vectors):
        block = builder.insert_value(block, vector, i)
    return block


def _unpack(builder: Any, *blocks: Any) -> list[list[Any]]:
    return [[builder.extract_value(block, i) for block in blocks] for i in range(VECTORS)]


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    first = builder.bitcast(builder.gep(array.data, [args[1]]), _VECTOR.as_pointer())
    return [builder.gep(first, [args[1].type(i)]) for i in range(VECTORS)]


def _repeat(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    vector = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args)
        return _pack(builder, (builder.load(address, align=4) for address in addresses))

    return _BLOCK(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, position: Any, block: Any, vectors: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for i, address in enumerate(_addresses(context, builder, signature, args)):
            with builder.if_then(builder.icmp_signed(">", args[3], args[3].type(i))):
                builder.store(builder.extract_value(args[2], i), address, align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, _BLOCK, types.intp), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pack(builder, [_repeat(builder, args[0])] * VECTORS)

    return _BLOCK(types.float32), generate


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _pack(builder, (builder.fadd(*two) for two in _unpack(builder, *args)))

    return _BLOCK(_BLOCK, _BLOCK), generate


def _choice(order: str) -> Any:
    def choose(_: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            twos = _unpack(builder, *args)
            return _pack(
                builder, (builder.select(builder.fcmp_ordered(order, *t), *t) for t in twos)
            )

        return _BLOCK(_BLOCK, _BLOCK), generate

    return intrinsic(choose)


# Where the first argument is NaN, the result is the second.
maximum, minimum = _choice(">"), _choice("<")


@intrinsic
def any_greater(_: Any, first: Any, second: Any, vectors: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = none = ir.VectorType(ir.IntType(1), LANES)(None)
        for i, two in enumerate(_unpack(builder, *args[:2])):
            counts = builder.icmp_signed(">", args[2], args[2].type(i))
            found = builder.or_(
                found, builder.select(counts, builder.fcmp_ordered(">", *two), none)
            )
        bits = builder.bitcast(found, ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_BLOCK, _BLOCK, types.intp), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set. There must be one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate
