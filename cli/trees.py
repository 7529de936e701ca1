"""`grammarlab trees`: treebanks to clean trees."""

import typer

from grammarlab.cli import console
from grammarlab.cli.options import (
    Continuous,
    Encoding,
    KeepFunctions,
    Lemmas,
    Output,
    SkipBad,
    Treebanks,
    reading,
)


def command(
    context: typer.Context,
    treebanks: Treebanks = None,
    output: Output = None,
    keep_functions: KeepFunctions = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
) -> None:
    """Write treebanks as clean trees, one a line.

    A clean tree has the root TOP, no empty elements, no annotation such as ID or CODE nodes, and
    no function tags or indices on its phrase labels. The treebanks may be bracketed trees, NEGRA
    export, TIGER-XML, Alpino XML or CoNLL-U, whose dependencies are written as phrases.

    Example:
      grammarlab trees wsj/02 wsj/03 extra.mrg.gz -o train.mrg
    """
    from grammarlab.formats import files
    from grammarlab.formats.treebank import read_treebank

    with files.output(output) as stream:
        trees = read_treebank(treebanks or [], **reading(context))
        console.write_lines(stream, map(str, trees))
