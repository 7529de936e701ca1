"""Talking to the person at the terminal. Messages and progress go to standard error."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, BinaryIO

from grammarlab.formats.text import visible

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_LAYOUT = "\t\n"
_UNWRAPPED = 10_000

# Takes how much of the total is done, and a line on how it goes.
Report = Callable[[float, str], None]


def notice(message: str) -> None:
    print(visible(message, _LAYOUT), file=sys.stderr, flush=True)


def warning(message: str) -> None:
    notice(f"warning: {message}")


def error(message: str) -> None:
    notice(f"error: {message}")


def rich_console(file: IO[str] | None = None, terminal: bool | None = None) -> Console:
    """A console, on standard output by default, that reads no markup and honours NO_COLOR."""
    from rich.console import Console

    if terminal is None:
        terminal = (file or sys.stdout).isatty()
    return Console(
        file=file,
        force_terminal=terminal,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        width=None if terminal else _UNWRAPPED,
        markup=False,
        emoji=False,
        highlight=False,
    )


def show(stream: BinaryIO, *parts: RenderableType) -> None:
    """Write tables and text to a stream from `files.output`, in colour if it is a terminal."""
    page = io.StringIO()
    console = rich_console(page, stream.isatty())
    for part in parts:
        console.print(visible(part, _LAYOUT) if isinstance(part, str) else part)
    stream.writelines(f"{line.rstrip(' ')}\n".encode() for line in page.getvalue().split("\n")[:-1])


def write_lines(stream: BinaryIO, lines: Iterable[str], flush: bool = False) -> None:
    """Write lines as they are, or `visible` to a terminal. With `flush`, each leaves at once."""
    terminal = stream.isatty()
    for line in lines:
        stream.write(f"{visible(line, _LAYOUT) if terminal else line}\n".encode())
        if flush or terminal:
            stream.flush()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Report]:
    """A bar that shows on a terminal only, and goes when the block ends."""
    if not sys.stderr.isatty():
        yield lambda done, status: None
        return

    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=rich_console(sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(visible(description), total=total, status="")

    with bar:
        yield lambda done, status: bar.update(task, completed=done, status=visible(status))


def describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs, shorter sentences or a smaller treebank"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
