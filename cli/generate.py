"""`grammarlab generate`: random sentences of a grammar."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import DEFAULT_SEED, Encoding, Output, Seed
from grammarlab.cli.parse import GrammarArgument
from grammarlab.errors import GrammarlabError

_FOR_DRAWING = "number", "using", "min_words", "candidates"


class Format(StrEnum):
    words = "words"
    trees = "trees"


def command(
    context: typer.Context,
    grammar: GrammarArgument,
    number: Annotated[
        int, typer.Option("--number", "-n", min=0, metavar="N", help="How many sentences.")
    ] = 10,
    form: Annotated[
        Format, typer.Option("--format", help="Write the sentences, or their trees.")
    ] = Format.words,
    start: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Generate such phrases, not sentences.")
    ] = None,
    using: Annotated[
        str | None,
        typer.Option(metavar="LINE", help="A rule or a pattern that each tree must hold."),
    ] = None,
    cover: Annotated[
        bool, typer.Option("--cover", help="Write a few sentences that use every rule.")
    ] = False,
    min_words: Annotated[int, typer.Option(min=1, metavar="N", help="The least length.")] = 1,
    max_words: Annotated[int, typer.Option(min=1, metavar="N", help="The greatest length.")] = 40,
    candidates: Annotated[
        int, typer.Option(min=1, metavar="N", help="Among how many trees the patterns choose.")
    ] = 16,
    seed: Seed = DEFAULT_SEED,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Write random sentences of a grammar, one a line.

    Each tree comes as often as its weight says, and no banned one comes at all.

    Example:
      grammarlab generate best.rules -n 20 --max-words 12
      grammarlab generate best.rules --start NP --using "NP -> NP PP" --format trees
      grammarlab generate toy.cfg --cover -o toy.suite
    """
    from grammarlab import covering
    from grammarlab.cli.stages import read_grammar
    from grammarlab.formats import files
    from grammarlab.formats.rulefile import read_rule
    from grammarlab.generation import speak
    from grammarlab.tree import Tree

    for name in _FOR_DRAWING if cover else ():
        if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
            flag = "--" + name.replace("_", "-")
            raise GrammarlabError(f"--cover chooses its own sentences; leave out {flag}")
    with files.output(output) as stream:
        speaker = read_grammar(grammar, encoding, None)
        wanted = None if using is None else read_rule(using, speaker.sets)
        trees: Iterable[Tree]
        if cover:
            trees = covering.cover(
                speaker, seed=seed, start=start, max_words=max_words, notice=console.notice
            )
        else:
            drawn = speak(
                speaker,
                seed=seed,
                start=start,
                min_words=min_words,
                max_words=max_words,
                using=wanted,
                candidates=candidates,
            )
            trees = islice(drawn, number)
        lines = (str(t) if form == Format.trees else " ".join(t.sentence().words) for t in trees)
        console.write_lines(stream, lines, flush=True)
