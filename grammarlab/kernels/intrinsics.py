"""The LLVM instructions behind the functions of `simd`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from grammarlab.kernels import simd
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


def _body_of(function: Callable, result: Any, *parameters: Any) -> Callable:
    """Arguments are cast to the types of the `parameters`, but an array keeps its own."""

    @wraps(function)
    def typer(*given: Any) -> Any:
        pairs = zip(given, parameters, strict=True)
        return result(*(own if wanted is types.Array else wanted for own, wanted in pairs))

    type_callable(function)(lambda context: typer)
    return lower_builtin(function, *parameters)


@_body_of(simd.load, _BLOCK, types.Array, types.intp)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    addresses = _addresses(context, builder, signature, args)
    return _pack(builder, (builder.load(address, align=4) for address in addresses))


@_body_of(simd.store, types.void, types.Array, types.intp, _BLOCK, types.intp)
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    for i, address in enumerate(_addresses(context, builder, signature, args)):
        with builder.if_then(builder.icmp_signed(">", args[3], args[3].type(i))):
            builder.store(builder.extract_value(args[2], i), address, align=4)
    return context.get_dummy_value()


@_body_of(simd.splat, _BLOCK, types.float32)
def _splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _pack(builder, [_repeat(builder, args[0])] * VECTORS)


@_body_of(simd.add, _BLOCK, _BLOCK, _BLOCK)
def _add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _pack(builder, (builder.fadd(*two) for two in _unpack(builder, *args)))


def _choose(builder: Any, order: str, blocks: Any) -> Any:
    twos = _unpack(builder, *blocks)
    return _pack(builder, (builder.select(builder.fcmp_ordered(order, *two), *two) for two in twos))


@_body_of(simd.maximum, _BLOCK, _BLOCK, _BLOCK)
def _maximum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _choose(builder, ">", args)


@_body_of(simd.minimum, _BLOCK, _BLOCK, _BLOCK)
def _minimum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _choose(builder, "<", args)


@_body_of(simd.any_greater, types.boolean, _BLOCK, _BLOCK, types.intp)
def _any_greater(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    found = none = ir.VectorType(ir.IntType(1), LANES)(None)
    for i, two in enumerate(_unpack(builder, *args[:2])):
        counts = builder.icmp_signed(">", args[2], args[2].type(i))
        found = builder.or_(found, builder.select(counts, builder.fcmp_ordered(">", *two), none))
    bits = builder.bitcast(found, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_body_of(simd.lowest_bit, types.int64, types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.cttz(args[0], ir.IntType(1)(1))
