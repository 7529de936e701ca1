"""The `grammarlab` program: finds the command, runs it, and turns failures into exit codes."""

import functools
import importlib
import inspect
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer

from grammarlab import __version__
from grammarlab.cli import console
from grammarlab.cli.process import as_process
from grammarlab.errors import GrammarlabError

# Each is a module of this package with a function `command`, whose docstring is its help. The
# modules import heavy libraries inside that function, so that help comes at once.
COMMANDS: list[str] = [
    # One a line, in the order in which the help lists them.
    "example",
    "trees",
    "induce",
    "distribute",
    "mutate",
    "evolve",
    "select",
    "parse",
    "explain",
    "evaluate",
    "diff",
    "inspect",
    "search",
    "draw",
    "report",
    "check",
    "convert",
    "experiment",
]

TROUBLE = 2
INTERRUPTED = 130
CLOSED_PIPE = 141


def main(args: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    if args is None:
        return as_process(lambda: main(sys.argv[1:]))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app(args[:1] if args and args[0] in COMMANDS else COMMANDS)(args, "grammarlab")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (GrammarlabError, OSError, MemoryError) as error:
        console.error(_describe(error))
        return TROUBLE
    finally:
        _drop_unwritable_output()
    return 0


def build_app(commands: Sequence[str]) -> typer.Typer:
    # Plain help starts faster than rich's, and leaves the brackets in examples alone.
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_help(_program))(_program)
    for name in commands:
        command = importlib.import_module(f"grammarlab.cli.{name}").command
        app.command(name, help=_help(command))(_quiet_on_closed_pipe(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"grammarlab {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Induce, evolve, edit and run readable treebank grammars.

    Example:
      grammarlab induce train.mrg | grammarlab evolve | grammarlab select -o best.rules
      grammarlab parse best.rules test.mrg --input trees | grammarlab evaluate test.mrg
    """


def _help(function: Callable[..., Any]) -> str:
    """The docstring, with the mark that keeps paragraphs of indented lines from being refilled."""
    paragraphs = (inspect.getdoc(function) or "").split("\n\n")
    return "\n\n".join(
        f"\b\n{text}" if "\n " in f"\n{text}" and "\b" not in text else text for text in paragraphs
    )


def _quiet_on_closed_pipe(command: Callable[..., None]) -> Callable[..., None]:
    """Left to typer, a closed pipe would exit with 1, which `diff` uses for "different"."""

    @functools.wraps(command)
    def run(*args: Any, **options: Any) -> None:
        try:
            try:
                command(*args, **options)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            raise typer.Exit(CLOSED_PIPE) from None

    return run


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs, shorter sentences or a smaller treebank"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would report the same failure again."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
