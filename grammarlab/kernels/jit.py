"""The decorators of kernels. numba is slow to import, so that waits for the first call of one."""

import functools
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np

from grammarlab.kernels.cache import Cache

Function = TypeVar("Function", bound=Callable[..., Any])

# In a kernel, `int` leaves a narrow integer narrow, and each width compiles its callees anew.
int64 = cast(Callable[[Any], int], np.int64)

_lock = threading.Lock()
_undeclared: list["_Kernel"] = []


def kernel(function: Function) -> Function:
    """A function that is compiled for each type of arguments, and runs without the GIL."""
    return cast(Function, _Kernel(function, inline=False))


def inlined(function: Function) -> Function:
    """A helper that vanishes into its caller. It counts no references, so it cannot allocate."""
    return cast(Function, _Kernel(function, inline=True))


class _Kernel:
    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self._inline = function, inline
        self._cache = Cache(function)
        self._compiled: Any = None
        _undeclared.append(self)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        compiled = self._compiled or self._start()
        before = len(self._misses)
        try:
            result = compiled(*arguments, **named)
        except OSError as error:  # No kernel raises it: numba has compiled, and could not save.
            self._cache.warn(error)
            return compiled(*arguments, **named)
        if len(self._misses) > before:
            with _lock:
                self._cache.save()
        return result

    def _start(self) -> Any:
        with _lock:
            if self._compiled is None:
                import_module("grammarlab.kernels.intrinsics")
                while _undeclared:
                    _undeclared.pop()._declare()
                compiled = self._cache.compiled(nogil=True, error_model="numpy")
                self._misses, self._compiled = compiled.stats.cache_misses, compiled
        return self._compiled

    def _declare(self) -> None:
        """Let other kernels call this one."""
        from numba.extending import overload

        # Counting references (`_nrt`) in helpers would double the time of the chart's loops.
        options = {"error_model": "numpy", "forceinline": self._inline, "_nrt": not self._inline}
        overload(self, jit_options=options, strict=False)(lambda *_, **__: self.function)

    def __reduce__(self) -> str:
        return self.function.__name__
