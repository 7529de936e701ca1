"""The function through which Python calls a kernel, written against the C APIs of Python and NumPy.

numba's own needs numba to be imported. This one checks the types of a tuple of arguments, unpacks
them, lets go of the GIL for the kernel, and makes Python objects of the result. No array is copied.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from grammarlab.kernels.jit.keys import WRITABLE, telling_flags
from grammarlab.kernels.jit.machine import FAILED

_BYTE, _INT, _WORD, _REAL = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_OBJECT, _WORDS = _BYTE.as_pointer(), _WORD.as_pointer()
_HEAD = [ir.ArrayType(_BYTE, object.__basicsize__ - 8), _OBJECT]
# The first fields of PyArrayObject and of PyArray_Descr, which NumPy's ABI fixes.
_ARRAY = ir.LiteralStructType([*_HEAD, _OBJECT, _INT, _WORDS, _WORDS, _OBJECT, _OBJECT, _INT])
_CLASS, _DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE, _FLAGS = range(1, 9)
_DESCR = ir.LiteralStructType([*_HEAD, _OBJECT, _BYTE, _BYTE, _BYTE])
_SCALAR_CLASS, _BYTE_ORDER = 2, 5
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def compile_entry(kernel: Any, example: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """A C function for arguments like `example`, and the constants that it must be given too."""
    constants: list[Any] = []
    kinds = numba.typeof(example)

    def step(returns: Any, write: Callable[..., Any]) -> Any:
        @intrinsic
        def typed(_: Any, arguments: Any, known: Any, value: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
                return write(_Writer(context, builder, constants, *args[:2]), value, args[2])

            return returns(arguments, known, value), generate

        return typed

    pointer = types.voidptr
    fits = step(types.boolean, lambda w, *_: w.fits(example))
    unpack = step(kinds, lambda w, *_: w.unpack(w.arguments, kinds, example))
    pack = step(pointer, _Writer.pack)
    unfit = step(pointer, lambda w, *_: w.owned(w.constant(NotImplemented)))
    failed = step(pointer, lambda w, *_: w.owned(w.constant(FAILED)))
    release = step(pointer, lambda w, *_: w.call("PyEval_SaveThread", _OBJECT))
    acquire = step(pointer, lambda w, _, thread: w.resume(thread))

    def entry(arguments: Any, known: Any) -> Any:
        if not fits(arguments, known, 0):
            return unfit(arguments, known, 0)
        values = unpack(arguments, known, 0)
        thread = release(arguments, known, 0)
        try:
            result = kernel(*values)
        except Exception:
            acquire(arguments, known, thread)
            return failed(arguments, known, 0)
        acquire(arguments, known, thread)
        return pack(arguments, known, result)

    compiled = numba.cfunc(pointer(pointer, pointer))(entry)
    example = ()  # numba keeps the steps for ever, and they would keep the caller's arrays.
    return compiled, tuple(constants)


class _Writer:
    def __init__(
        self, context: Any, builder: Any, constants: list[Any], arguments: Any, known: Any
    ) -> None:
        self.context, self.builder = context, builder
        self.constants, self.arguments, self.known = constants, arguments, known

    def fits(self, example: tuple[Any, ...]) -> Any:
        builder = self.builder
        end, refusals = builder.append_basic_block(), []
        for test in self._tests(self.arguments, example):
            refusals.append(builder.block)
            builder.cbranch(test, passed := builder.append_basic_block(), end)
            builder.position_at_end(passed)
        builder.branch(end)
        builder.position_at_end(end)
        answer = builder.phi(ir.IntType(1))
        for block in [*refusals, passed]:
            answer.add_incoming(answer.type(block is passed), block)
        return answer

    def _tests(self, value: Any, like: Any) -> Iterator[Any]:
        """Each test is safe once those before it have passed."""
        builder, compare = self.builder, self.builder.icmp_unsigned
        yield compare("==", self.field(value, _CLASS), self.constant(type(like)))
        if isinstance(like, tuple):
            yield compare("==", self.call("PyTuple_Size", _WORD, value), _WORD(len(like)))
            for i, part in enumerate(like):
                yield from self._tests(self.item(value, i), part)
        elif isinstance(like, np.ndarray):
            dtype, mask = self.field(value, _DTYPE), telling_flags(like)
            scalar = self.field(dtype, _SCALAR_CLASS, _DESCR)
            flags = builder.and_(self.field(value, _FLAGS), _INT(mask))
            yield compare("==", scalar, self.constant(like.dtype.type))
            yield compare("!=", self.field(dtype, _BYTE_ORDER, _DESCR), _BYTE(_SWAPPED))
            yield compare("==", self.field(value, _NDIM), _INT(like.ndim))
            yield compare("==", flags, _INT(like.flags.num & mask))
        elif isinstance(like, int):  # One of more than 64 bits leaves an OverflowError.
            self.call("PyLong_AsLongLong", _WORD, value)
            yield compare("==", self.call("PyErr_Occurred", _OBJECT), _OBJECT(None))

    def unpack(self, value: Any, kind: Any, like: Any) -> Any:
        context, builder = self.context, self.builder
        if isinstance(like, tuple):
            parts = [self.unpack(self.item(value, i), kind[i], p) for i, p in enumerate(like)]
            return context.make_tuple(builder, kind, parts)
        if isinstance(like, np.ndarray):
            # The caller keeps it alive, so it has no record of references, and none are counted.
            array = context.make_array(kind)(context, builder)
            axes = array.shape.type.as_pointer()
            if like.ndim:
                array.shape = builder.load(builder.bitcast(self.field(value, _SHAPE), axes))
                array.strides = builder.load(builder.bitcast(self.field(value, _STRIDES), axes))
            array.data = builder.bitcast(self.field(value, _DATA), array.data.type)
            array.parent, array.itemsize, array.nitems = value, _WORD(like.itemsize), _WORD(1)
            for axis in range(like.ndim):
                array.nitems = builder.mul(array.nitems, builder.extract_value(array.shape, axis))
            return array._getvalue()
        if like is None:
            return context.get_dummy_value()
        if isinstance(kind, types.Float):
            real = self.call("PyFloat_AsDouble", _REAL, value)
            return context.cast(builder, real, types.float64, kind)
        if isinstance(kind, types.Boolean):
            return builder.trunc(self.call("PyObject_IsTrue", _INT, value), ir.IntType(1))
        whole = self.call("PyLong_AsUnsignedLongLongMask", _WORD, value)
        return builder.trunc(whole, context.get_value_type(kind))

    def pack(self, kind: Any, value: Any) -> Any:
        """A new reference, or null with an exception set."""
        if isinstance(kind, types.BaseTuple):
            parts = [self.pack(k, self.builder.extract_value(value, i)) for i, k in enumerate(kind)]
            form = self.context.insert_const_string(self.builder.module, f"({'N' * len(parts)})")
            if isinstance(kind, types.BaseNamedTuple):
                named = self.constant(kind.instance_class)
                return self.call("PyObject_CallFunction", _OBJECT, named, form, more=parts)
            return self.call("Py_BuildValue", _OBJECT, form, more=parts)
        if isinstance(kind, types.Array):
            return self._pack_array(kind, value)
        if kind == types.none:
            return self.owned(self.constant(None))
        if isinstance(kind, types.Boolean):
            return self.owned(self.builder.select(value, self.constant(True), self.constant(False)))
        if isinstance(kind, types.Float):
            maker, wide = "PyFloat_FromDouble", types.float64
        elif isinstance(kind, types.Integer):
            maker = "PyLong_FromLongLong" if kind.signed else "PyLong_FromUnsignedLongLong"
            wide = types.int64
        else:
            raise TypeError(f"a kernel returns numbers, arrays of them and tuples, and not {kind}")
        return self.call(maker, _OBJECT, self.context.cast(self.builder, value, kind, wide))

    def _pack_array(self, kind: Any, value: Any) -> Any:
        builder, null = self.builder, _OBJECT(None)
        array = self.context.make_array(kind)(self.context, builder, value)
        shape, strides = self._spill(array.shape), self._spill(array.strides)
        layout = _INT(kind.ndim), shape, _INT(as_dtype(kind.dtype).num), strides
        memory = builder.bitcast(array.data, _OBJECT), _INT(0), _INT(WRITABLE * kind.mutable)
        made = self.call("PyArray_New", _OBJECT, self.constant(np.ndarray), *layout, *memory, null)
        with (
            builder.if_then(builder.icmp_unsigned("!=", made, null)),
            builder.if_else(builder.icmp_unsigned("!=", array.meminfo, null)) as (new, view),
        ):
            with new:
                self.context.nrt.incref(builder, kind, value)
                owner = self.call("PyCapsule_New", _OBJECT, array.meminfo, null, self._dropper())
                self.call("PyArray_SetBaseObject", _INT, made, owner)
            with view:
                has_parent = builder.icmp_unsigned("!=", array.parent, null)
                owner = self.owned(builder.select(has_parent, array.parent, self.arguments))
                self.call("PyArray_SetBaseObject", _INT, made, owner)
        return made

    def _dropper(self) -> Any:
        """The destructor of a capsule that holds one reference to an array's memory."""
        module = self.builder.module
        if "drop_capsule" not in module.globals:
            drop = ir.Function(module, ir.FunctionType(ir.VoidType(), [_OBJECT]), "drop_capsule")
            inside = _Writer(self.context, ir.IRBuilder(drop.append_basic_block()), [], None, None)
            record = inside.call("PyCapsule_GetPointer", _OBJECT, drop.args[0], _OBJECT(None))
            self.context.nrt.decref(inside.builder, types.MemInfoPointer(types.voidptr), record)
            inside.builder.ret_void()
            drop.linkage = "internal"
        return module.globals["drop_capsule"]

    def _spill(self, value: Any) -> Any:
        self.builder.store(value, place := self.builder.alloca(value.type))
        return self.builder.bitcast(place, _OBJECT)

    def resume(self, thread: Any) -> Any:
        self.call("PyEval_RestoreThread", ir.VoidType(), thread)
        return thread

    def constant(self, value: Any) -> Any:
        if value not in self.constants:
            self.constants.append(value)
        return self.item(self.known, self.constants.index(value))

    def owned(self, value: Any) -> Any:
        self.call("Py_IncRef", ir.VoidType(), value)
        return value

    def item(self, values: Any, i: int) -> Any:
        return self.call("PyTuple_GetItem", _OBJECT, values, _WORD(i))

    def field(self, value: Any, number: int, struct: Any = _ARRAY) -> Any:
        record = self.builder.bitcast(value, struct.as_pointer())
        return self.builder.load(self.builder.gep(record, [_INT(0), _INT(number)]))

    def call(self, name: str, returns: Any, *args: Any, more: list[Any] | None = None) -> Any:
        module = self.builder.module
        kind = ir.FunctionType(returns, [arg.type for arg in args], var_arg=more is not None)
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return self.builder.call(function, [*args, *(more or ())])
