"""`grammarlab search`: the trees that match a line of a grammar."""

from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import write_listing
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
from grammarlab.cli.stages import read_grammar


def command(
    context: typer.Context,
    pattern: Annotated[
        str, typer.Argument(metavar="PATTERN", help="A rule or a pattern, as in a rule file.")
    ],
    treebanks: Treebanks = None,
    count: Annotated[bool, typer.Option("--count", "-c", help="Write only how many.")] = False,
    phrase: Annotated[
        bool, typer.Option("--phrase", help="Write each matching phrase, not its whole tree.")
    ] = False,
    located: Annotated[
        bool,
        typer.Option("--line-number", "-n", help="Start each line with FILE:LINE: of its tree."),
    ] = False,
    grammar: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Whose sets and usual tags to use. [default: the trees' tags]"
        ),
    ] = None,
    output: Output = None,
    keep_functions: KeepFunctions = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
) -> None:
    """Write the trees that match a pattern, one a line.

    Any line of a grammar can be pasted in, with its weight and comment. Trees are cleaned as
    `trees` cleans them, but keep their function tags if the pattern names one. On a terminal, the
    matching phrases are in colour.

    Example:
      grammarlab search "NP -> ... PP ... {if PP.first='of'}" train.mrg --phrase
      grammarlab search "VP -> VBD NP NP" wsj/ --count
    """
    from grammarlab.formats import files
    from grammarlab.formats.rulefile import read_alternatives
    from grammarlab.formats.treebank import stream_treebank
    from grammarlab.formats.treebank.queries import watch_labels
    from grammarlab.formats.views.display import line
    from grammarlab.formats.views.search_text import highlighted
    from grammarlab.workbench.search import Query

    known = read_grammar(grammar, encoding, None) if grammar else None
    lines = read_alternatives(pattern, known.sets if known else ())
    query = Query(*lines, grammar=known, exact=keep_functions)
    found, stripped = 0, False
    may_keep = bool(query.hyphenated) and not keep_functions
    with files.output(output) as stream:
        options = reading(context)
        options["keep_functions"] |= may_keep
        trees = stream_treebank(treebanks or [], **options)
        if query.lacks_lexicon:
            trees = iter(held := list(trees))
            query.learn_lexicon(one.tree for one in held)
        for read, source, number in watch_labels(lines, trees, console.notice):
            tree = query.fitted(read)
            matches = query(tree)
            stripped |= bool(matches) and tree != read
            shown = [match.node for match in matches] if phrase else [tree] * bool(matches)
            found += len(shown)
            place = f"{source}:{number}:" * located
            for one in () if count else shown:
                if stream.isatty() and not phrase:
                    write_listing(stream, [line(place) + highlighted(tree, matches)])
                    stream.flush()
                else:
                    console.write_lines(stream, [f"{place}{one}"], flush=True)
        if count:
            console.write_lines(stream, [str(found)])
    if stripped:
        console.notice("cleaning removed function tags; --keep-functions keeps them")
    if not found:
        console.notice(query.complaint or f"no tree matches {lines[0]}")
