"""Have numba compile a kernel, and make an object file of the result."""

from __future__ import annotations

import ctypes
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.extending import intrinsic, register_jitable

from grammarlab.kernels.jit import machine
from grammarlab.kernels.jit.entry import compile_entry
from grammarlab.kernels.jit.keys import Intrinsic, Source, meaning, names_in

_MEMORY = Path(__file__).with_name("memory.ll").read_text("utf-8")
_jitable: dict[str, Any] = {}


def build(source: Source, arguments: tuple[Any, ...], name: str) -> machine.Code:
    machine.add_symbols()
    entry, constants = compile_entry(_for_numba(source), arguments)
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name).name = name
    _keep_only(module, name)
    if any(value.name.startswith("numba.dynamic.globals") for value in module.global_variables):
        raise TypeError(f"{source.name} holds the address of a global; pass that as an argument")
    whole = module.clone()
    whole.link_in(llvm.parse_assembly(_MEMORY))
    _keep_only(whole, name)
    self_contained = _memory_is_as_expected() and all(map(_is_always_there, _symbols(whole)))
    module = whole if self_contained else module
    object_file = machine.target().emit_object(module)
    return machine.Code(object_file, constants, self_contained)


def _for_numba(value: Any) -> Any:
    """A kernel becomes a copy of its function that sees numba's version of each global."""
    if isinstance(value, Intrinsic):
        return getattr(import_module(value.module), value.name)
    if not isinstance(value, Source):
        return value
    if (key := meaning(value)) not in _jitable:
        old = value.function
        scope = dict(old.__globals__)
        new = FunctionType(old.__code__, scope, None, old.__defaults__, old.__closure__)
        options = {"forceinline": value.inline, **_counting(not value.inline)}
        _jitable[key] = register_jitable(error_model="numpy", **options)(new)
        scope.update({n: _for_numba(scope[n]) for n in names_in(old.__code__) if n in scope})
    return _jitable[key]


@cache
def _counting(wanted: bool) -> dict[str, bool]:
    """Counting references in helpers doubles the time of the chart's loops.

    The option that stops it is undocumented, so it is given only to a numba that accepts it.
    """
    options = {"_nrt": wanted}
    try:
        numba.njit("void()", **options)(lambda: None)
    except Exception:
        return {}
    return options


def _keep_only(module: Any, name: str) -> None:
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != name:
            value.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    tuning = llvm.create_pipeline_tuning_options()
    passes.run(module, llvm.create_pass_builder(machine.target(), tuning))


def _symbols(module: Any) -> list[str]:
    names = [v.name for v in [*module.functions, *module.global_variables] if v.is_declaration]
    return [name for name in names if not name.startswith("llvm.")]


def _is_always_there(symbol: str) -> bool:
    return symbol.startswith(("Py", "grammarlab_")) or hasattr(ctypes.CDLL(None), symbol)


@cache
def _memory_is_as_expected() -> bool:
    """Whether numba uses a record as `memory.ll` lays it out. That has been run only on Linux."""

    @intrinsic
    def use(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.nrt.incref(builder, types.MemInfoPointer(address), args[0])
            return context.nrt.meminfo_data(builder, args[0])

        return address(address), generate

    if sys.platform != "linux":
        return False
    record = (ctypes.c_int64 * 16)(*range(1, 17))
    data = numba.cfunc("voidptr(voidptr)")(lambda address: use(address)).ctypes(record)
    return data == 4 and list(record) == [2, *range(2, 17)]
