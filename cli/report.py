"""`grammarlab report`: a society's run as one HTML page."""

import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import Encoding, Jobs, Output
from grammarlab.cli.stages import read_with_trees


def command(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[SOCIETY]", help="An evolved society. [default: standard input]"),
    ] = None,
    treebank: Annotated[
        Path | None,
        typer.Option(
            "--treebank",
            metavar="TREEBANK",
            help="New trees to parse before and after. [default: the society's validation trees]",
        ),
    ] = None,
    output: Output = None,
    jobs: Jobs = None,
    encoding: Encoding = None,
) -> None:
    """Write one self-contained HTML page about a run.

    It tells where the commonest phrases attach and what they are made of, and has the largest rule
    changes, trees before and after, the fitness curves and the lineage.

    Example:
      grammarlab report run.parquet --treebank test.mrg -o report.html
    """
    from grammarlab.distribution import distribute
    from grammarlab.formats import files
    from grammarlab.formats.report import render_report
    from grammarlab.society import Society
    from grammarlab.workbench.review import review

    files.check_one_standard(source or "-", treebank)
    on_terminal = output is None and sys.stdout.isatty()
    if on_terminal:
        output = _unused_name()
    with files.output(output) as stream:
        society, (trees,) = read_with_trees(source, encoding, treebank)
        if not isinstance(society, Society):
            society = distribute(society, trees=society.trees or trees)
        title = source.name if source and not files.is_standard(source) else "A run"
        page = render_report(review(society, trees, jobs), title, treebank.name if treebank else "")
        stream.write(page.encode())
    if on_terminal:
        console.notice(f"The report is in {output}.")


def _unused_name() -> Path:
    names = (Path(f"report-{number}.html" if number > 1 else "report.html") for number in count(1))
    return next(name for name in names if not name.exists())
