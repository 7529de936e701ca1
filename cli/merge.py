"""`grammarlab merge`: two people's changes to one rule file."""

from pathlib import Path
from typing import Annotated

import typer

from grammarlab.base.frozen import abridged
from grammarlab.cli import console
from grammarlab.cli.options import Encoding, Output

CLASH = 1


def command(
    base: Annotated[Path, typer.Argument(help="The rule file that both began with.")],
    ours: Annotated[Path, typer.Argument(help="One changed version.")],
    theirs: Annotated[Path, typer.Argument(help="The other.")],
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Merge two versions of a rule file by what their lines mean.

    The counts of new trees add up, and a hand edit wins over a learned change. Hand edits that
    contradict each other are marked in the result. The exit code is then 1, and 2 on trouble.

    Example:
      grammarlab merge base.rules ours.rules theirs.rules -o merged.rules
      git config merge.grammarlab.driver "grammarlab merge %O %A %B -o %A"
    """
    from grammarlab.formats import files, load
    from grammarlab.formats.merging import merge

    files.check_one_standard(base, ours, theirs)
    if output and output.resolve() not in (ours.resolve(), theirs.resolve()):
        load.protect_including(output)
    with files.output(output) as stream:
        merged = merge(base, ours, theirs, encoding=encoding)
        if load.extension(output) == ".parquet":
            stream.write(load.dump(merged.grammar, output))
        else:
            console.write_lines(stream, merged.text.split("\n")[:-1])
    if merged.clashes:
        console.notice(abridged(f"clashes ({len(merged.clashes):,}): {'; '.join(merged.clashes)}"))
        console.notice("each is marked with <<<<<<<; keep the lines you want, and delete the marks")
        raise typer.Exit(CLASH)
