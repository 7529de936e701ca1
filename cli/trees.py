"""`grammarlab trees`: treebanks to clean trees."""

from grammarlab.cli import console
from grammarlab.cli.options import (
    Continuous,
    Encoding,
    KeepFunctions,
    Lemmas,
    Output,
    SkipBad,
    Treebanks,
)


def command(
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
        trees = read_treebank(
            treebanks or [],
            encoding=encoding,
            keep_functions=keep_functions,
            lemmas=lemmas,
            continuous=continuous,
            skip_bad=skip_bad,
            notice=console.notice,
        )
        console.write_lines(stream, map(str, trees))
