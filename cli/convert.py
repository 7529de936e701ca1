"""`grammarlab convert`: a grammar from one format to another."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console, options, stages
from grammarlab.errors import GrammarlabError


class Format(StrEnum):
    rules = "rules"
    parquet = "parquet"
    cfg = "cfg"
    pcfg = "pcfg"
    bitpar = "bitpar"
    discodop = "discodop"


def command(
    grammar: Annotated[
        Path | None,
        typer.Argument(
            help="A rule file, NLTK text, Parquet, BNF, rules with a weight at either end, or "
            "rules that go with --lexicon. [default: standard input]",
            show_default=False,
        ),
    ] = None,
    output: options.Output = None,
    to: Annotated[
        Format | None,
        typer.Option(help="The format to write. [default: by the extension of -o, or else rules]"),
    ] = None,
    lexicon: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Read this BitPar or disco-dop lexicon.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="LABEL", help="With --lexicon, the start symbol.")
    ] = None,
    write_lexicon: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where the lexicon goes, with --to bitpar or discodop."),
    ] = None,
    drop_weights: Annotated[
        bool, typer.Option("--drop-weights", help="Let --to cfg leave out the weights.")
    ] = False,
    encoding: options.Encoding = None,
) -> None:
    """Convert a grammar to or from Parquet, NLTK, BitPar or disco-dop.

    An export ranks the parses of a sentence as the grammar does. What a format cannot hold is an
    error.

    Example:
      grammarlab convert plain.rules -o plain.pcfg
      grammarlab convert plain.rules --to bitpar -o plain.gram --write-lexicon plain.lex
      grammarlab convert plain.gram --lexicon plain.lex -o back.rules
    """
    from grammarlab.formats import exchange, files, load
    from grammarlab.formats.exchange import bitpar, notations
    from grammarlab.formats.kinds import OtherNotation
    from grammarlab.grammar import Grammar
    from grammarlab.society import Society

    target = to.value if to else exchange.format_of(output)
    if (target in exchange.WITH_LEXICON) != (write_lexicon is not None):
        raise GrammarlabError("--to bitpar or discodop and --write-lexicon FILE go together")
    if write_lexicon and write_lexicon.resolve() == (output or Path("-")).resolve():
        raise GrammarlabError("the rules and the lexicon need a file each; rename one")
    if start and not lexicon:
        raise GrammarlabError("--start goes with --lexicon; in a rule file, write %start")

    load.protect_including(output)
    with ExitStack() as stack:
        stream = stack.enter_context(files.output(output))
        second = stack.enter_context(files.output(write_lexicon)) if write_lexicon else None
        if target == "parquet" and stream.isatty():
            raise GrammarlabError("Parquet is not for a terminal; name a file with -o")
        value: Grammar | Society
        if lexicon:
            texts = files.read_text(grammar, encoding), files.read_text(lexicon, encoding)
            names = files.source_name(grammar), files.source_name(lexicon)
            value = bitpar.read_bitpar(*texts, names, start)
        else:
            data, source = files.read_bytes(grammar, load.WANTED), files.source_name(grammar)
            try:
                value = load.loads(data, source, encoding, console.warning, path=grammar)
            except OtherNotation:
                text = files.decode(data, source, encoding)
                value = notations.read_notation(text, source, console.warning)
        if target != "parquet":
            value = stages.as_grammar(value, None)
        converted = exchange.convert(value, target, drop_weights, console.warning)
        stream.write(converted.data)
        if second:
            second.write(converted.lexicon or b"")
