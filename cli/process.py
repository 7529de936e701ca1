"""What the program does only when the process is its own, and not when it is called from Python."""

import gc
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO

from grammarlab.cli import console


def as_process(run: Callable[[], int]) -> int:
    """Run the program, with a notice if kernels compile, and with no lingering after a failure."""
    _set_up_streams()
    _tune_interpreter()
    kernels = logging.getLogger("grammarlab.kernels")
    kernels.setLevel(logging.INFO)
    kernels.addHandler(_KernelNotices())
    kernels.propagate = False
    code = run()
    gc.freeze()
    if code and (threading.active_count() > 1 or not _flushed()):
        # Python would wait for threads that are deep in a kernel, abort over one that is blocked
        # on standard input, and report a failed write again. Files have been dealt with by now.
        from grammarlab.kernels.cache import remove_scratch

        _flushed()
        remove_scratch()
        os._exit(code)
    return code


def _set_up_streams() -> None:
    """Every `print` and every library gets streams that lose nothing, and that write UTF-8."""
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if stream and os.name == "posix":
            # Or Python would take a pause in the input for its end.
            os.set_blocking(stream.fileno(), True)
    # To a closed standard output, writing fails. Messages that nobody wants are dropped.
    sys.stdout = _reopened(sys.stdout, if_closed=os.O_RDONLY)
    sys.stderr = _reopened(sys.stderr, if_closed=os.O_WRONLY)


def _reopened(stream: TextIO | None, if_closed: int) -> TextIO:
    """With a buffer even under PYTHONUNBUFFERED, where a short write would go unnoticed."""
    descriptor = stream.fileno() if stream else os.open(os.devnull, if_closed)
    return open(descriptor, "w", 1, "utf-8", "backslashreplace", "\n", closefd=False)


def _tune_interpreter() -> None:
    # Grammars and treebanks are millions of objects without cycles; frequent sweeps only cost time.
    gc.set_threshold(500_000, 50, 50)
    # A thread that leaves a kernel would wait 5 ms for one that runs Python, and then only call
    # the next kernel.
    sys.setswitchinterval(0.0002)
    # numpy would start a thread for each core, and we multiply no large matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pyarrow's own allocator keeps what it has freed, where nothing else can use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _flushed() -> bool:
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        return True
    return False


class _KernelNotices(logging.Handler):
    _announced = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            console.warning(record.getMessage())
        elif not self._announced:
            self._announced = True
            console.notice("Compiling kernels for this machine; later runs will start at once.")
