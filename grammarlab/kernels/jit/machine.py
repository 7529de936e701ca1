"""Load machine code into this process."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numpy._core import multiarray

Entry = Callable[[tuple[Any, ...]], Any]
FAILED = ...  # What an entry returns if its kernel has raised an exception.

_ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
_NUMPY_API = {"PyArray_New": 93, "PyArray_SetBaseObject": 282}  # Fixed places in NumPy's C API.
_out_of_memory = ctypes.c_bool()


class Code(NamedTuple):
    object_file: bytes
    constants: tuple[Any, ...]  # The Python objects that it refers to by number.
    self_contained: bool  # Whether it does without numba's run-time library.


def load(code: Code, name: str) -> Entry:
    """A function of a tuple of arguments, which returns NotImplemented if their types differ."""
    engine = _engine()
    if not code.self_contained:
        _start_numba()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    call, constants = _ENTRY(engine.get_function_address(name)), code.constants

    def entry(arguments: tuple[Any, ...]) -> Any:
        if (result := call(arguments, constants)) is not FAILED:
            return result
        if _out_of_memory:
            _out_of_memory.value = False
            raise MemoryError
        raise RuntimeError(f"the kernel {name.partition('-')[0]} raised an exception")

    return entry


@cache
def processor() -> tuple[str, str, str]:
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell on every system.
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = processor()
    # LLVM's loader copes with only some relocations on each architecture.
    reloc = {"x86": "static", "pow": "pic"}.get(triple[:3], "default")
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, 3, reloc, jit=True)


@cache
def _engine() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    # Never freed: an array that a kernel made calls into this code when it is dropped.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    add_symbols()
    return engine


def add_symbols() -> None:
    """Tell LLVM of what an entry calls, and it cannot find in the process by name."""
    pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    capsule = vars(multiarray)["_ARRAY_API"]  # Where every C extension of NumPy finds it.
    table = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    for symbol, place in _NUMPY_API.items():
        llvm.add_symbol(symbol, table[place])
    llvm.add_symbol("grammarlab_out_of_memory", ctypes.addressof(_out_of_memory))


@cache
def _start_numba() -> None:
    """numba tells LLVM where its run-time library is when it first compiles."""
    import numba

    numba.njit("void()")(lambda: None)
