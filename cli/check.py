"""`grammarlab check`: the faults of a rule file."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console, options
from grammarlab.cli.stages import as_grammar, read_trees
from grammarlab.errors import InputError

if TYPE_CHECKING:
    from grammarlab.formats.views.checkup import Checkup


def command(
    grammar: Annotated[
        Path | None,
        typer.Argument(help="A grammar or society. [default: standard input]", show_default=False),
    ] = None,
    treebank: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also report which of these trees the grammar derives."),
    ] = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
) -> None:
    """Report all the faults of a rule file, each with its line.

    These are syntax errors, repeated rules, bad sums, undefined, unreachable and unproductive
    symbols, lines that can never act, and unary cycles. The exit code is 0 if the grammar is usable
    and 1 if it is not.

    Example:
      grammarlab check edited.rules --treebank dev.mrg
    """
    from grammarlab.formats import files, load
    from grammarlab.formats.views.checkup import checkup_lines, coverage_lines
    from grammarlab.workbench.checking import coverage

    with files.output(output) as stream:
        data = files.read_bytes(grammar, load.WANTED)
        checkup = check_file(data, files.source_name(grammar), encoding, grammar)
        console.write_lines(stream, checkup_lines(checkup))
        if treebank and checkup.grammar and checkup.usable:
            trees = read_trees(treebank, encoding, checkup.grammar)
            console.write_lines(stream, coverage_lines(coverage(checkup.grammar, trees)))
    if not checkup.usable:
        raise typer.Exit(1)


def check_file(
    data: bytes, source: str, encoding: str | None = None, path: Path | None = None
) -> Checkup:
    """Check a rule file or a Parquet file. Its faults are returned, never raised."""
    from grammarlab.formats.load import included_texts, is_parquet, loads, rule_text
    from grammarlab.formats.rulefile import locate, scan_rules
    from grammarlab.formats.views.checkup import Checkup, Problem
    from grammarlab.workbench.checking import check

    try:
        if is_parquet(data):
            grammar = as_grammar(loads(data, source), None)
            problems = [
                Problem(f.severity, InputError(f"{f.message}\n    {f.subject or '%start'}", source))
                for f in check(grammar)
            ]
        else:
            text = rule_text(data, source, encoding)
            file = scan_rules(text, source, included=included_texts(text, path, encoding))
            grammar = file.grammar
            problems = [Problem("error", fault) for fault in file.errors]
            problems += [Problem("warning", fault) for fault in file.warnings]
            for f in check(grammar) if grammar.rules else ():
                problems.append(
                    Problem(f.severity, locate(file, f.message, f.subject, f.label, f.line))
                )
    except InputError as fault:
        return Checkup(source, None, [Problem("error", fault)])
    return Checkup(source, grammar, problems)
