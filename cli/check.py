"""`grammarlab check`: the faults of a rule file."""

from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console, options


def command(
    grammar: Annotated[
        Path | None,
        typer.Argument(help="A grammar or society. [default: standard input]", show_default=False),
    ] = None,
    treebank: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Also report which of these trees the grammar derives."),
    ] = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
) -> None:
    """Report all the faults of a rule file, each with its line.

    These are syntax errors, repeated rules, bad sums, undefined, unreachable and unproductive
    symbols, and unary cycles. The exit code is 0 if the grammar is usable and 1 if it is not.

    Example:
      grammarlab check edited.rules --treebank dev.mrg
    """
    from grammarlab.formats import files, load
    from grammarlab.formats.treebank import read_treebank
    from grammarlab.formats.views.checkup import check_file, checkup_lines, coverage_lines
    from grammarlab.workbench.checking import coverage

    with files.output(output) as stream:
        data = files.read_bytes(grammar, load.WANTED)
        checkup = check_file(data, files.source_name(grammar), encoding)
        console.write_lines(stream, checkup_lines(checkup))
        if treebank and checkup.grammar and checkup.usable:
            trees = read_treebank([treebank], encoding=encoding, notice=console.notice)
            console.write_lines(stream, coverage_lines(coverage(checkup.grammar, trees)))
    if not checkup.usable:
        raise typer.Exit(1)
