"""The `grammarlab` program: finds the command, runs it, and turns failures into exit codes."""

import errno
import importlib
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from grammarlab import __version__
from grammarlab.cli import console
from grammarlab.cli.process import as_process
from grammarlab.cli.sparing import SparingCommand
from grammarlab.errors import GrammarlabError
from grammarlab.formats import files

# Each is a module of this package with a function `command`, whose docstring is its help. The
# modules import heavy libraries inside that function, so that help comes at once.
TASKS: dict[str, list[str]] = {
    "To begin": ["example"],
    "The stages": ["induce", "distribute", "mutate", "evolve", "select", "parse", "evaluate"],
    "Keeping a grammar": ["test"],
    "Studying a grammar": ["explain", "diff", "inspect", "search", "generate", "check", "report"],
    "Sharing a grammar": ["merge"],
    "Trees": ["trees", "draw", "audit"],
    "Other tools and the paper": ["convert", "experiment"],
}
COMMANDS = [name for names in TASKS.values() for name in names]

TROUBLE = 2
INTERRUPTED = 130
CLOSED_PIPE = 141


def main(args: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    if args is None:
        return as_process(lambda: main(sys.argv[1:]))
    try:
        with files.writing("standard output"):
            return _run(args)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (GrammarlabError, OSError, MemoryError) as error:
        if _is_closed_pipe(error):
            return CLOSED_PIPE
        with suppress(OSError):  # Standard error may be what has failed.
            console.error(console.describe(error))
        return TROUBLE


def _run(args: Sequence[str]) -> int:
    try:
        build_app(args[:1] if args and args[0] in COMMANDS else COMMANDS)(args, "grammarlab")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # for which typer would exit with 1
            return CLOSED_PIPE
        sys.stdout.flush()
        return int(stop.code or 0)
    return 0


def _is_closed_pipe(error: Exception) -> bool:
    if files.WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def build_app(commands: Sequence[str]) -> typer.Typer:
    # Plain help starts faster than rich's, and leaves the brackets in examples alone.
    app = typer.Typer(
        cls=_ByTask,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_help(_program))(_program)
    for name in commands:
        command = importlib.import_module(f"grammarlab.cli.{name}").command
        app.command(name, cls=SparingCommand, help=_help(command))(command)
    return app


class _ByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        column = max(map(len, COMMANDS))
        room = formatter.width - column - 6
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl(
                    [(n.ljust(column), self.commands[n].get_short_help_str(room)) for n in names]
                )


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
