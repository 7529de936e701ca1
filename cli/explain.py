"""`grammarlab explain`: why a sentence got its parse."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import Encoding, Output
from grammarlab.cli.parse import INPUT_HELP, Beam, Decode, DecodeOption, GrammarArgument, Input
from grammarlab.cli.stages import read_grammar
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files

if TYPE_CHECKING:
    from grammarlab.parser import Parser
    from grammarlab.tree import Tree


def command(
    grammar: GrammarArgument,
    sentence: Annotated[
        str,
        typer.Argument(
            metavar="SENTENCE", help="The words in quotes, or the intended tree in brackets."
        ),
    ],
    intended: Annotated[
        str | None, typer.Option(metavar="TREE", help="The tree that should have won, in brackets.")
    ] = None,
    kind: Annotated[Input, typer.Option("--input", help=INPUT_HELP)] = Input.auto,
    rivals: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many other parses to show.")
    ] = 2,
    rules: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many lines a contrast lists.")
    ] = 8,
    patterns: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many patterns to list for each phrase.")
    ] = 3,
    decode: DecodeOption = Decode.brackets,
    beam: Beam = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Show a sentence's best parses and the grammar's lines behind them.

    Given the intended tree, say why it lost, which rule it lacks or what bans it.

    Example:
      grammarlab explain best.rules "The cook stirred the sauce with a fork ."
      grammarlab explain best.rules "$(sed -n 7p test.mrg)" --input trees
    """
    from grammarlab.formats.kinds import looks_like_tree
    from grammarlab.formats.sentences import parse_sentences
    from grammarlab.formats.views.explain_text import explanation_lines
    from grammarlab.grammar.annotation import AnnotationReader
    from grammarlab.parser import Parser
    from grammarlab.tree import Sentence
    from grammarlab.workbench.explanation import explain

    if not files.is_standard(grammar) and " " in str(grammar) and not grammar.exists():
        raise GrammarlabError(f"there is no file {grammar}; name the grammar first, then the words")
    is_tree = kind == Input.trees or looks_like_tree(sentence)
    if is_tree and intended is not None:
        raise GrammarlabError("the sentence is a tree already; leave out --intended")
    with files.output(output) as stream:
        loaded = read_grammar(grammar, encoding, None)
        parser = Parser(loaded, decode.value, beam or None)
        brackets = sentence if is_tree else intended
        tree = None if brackets is None else _read_tree(brackets, parser)
        if is_tree and tree is not None:
            has_tags = kind in (Input.tagged, Input.trees)
            given = tree.sentence() if has_tags else tree.sentence()._replace(tags=None)
        else:
            marks = AnnotationReader(loaded)
            found = parse_sentences(
                [sentence], kind.value, "the sentence", console.notice, lambda: loaded.words, marks
            )
            given, *more = [*found] or [Sentence(())]
            if more:
                raise GrammarlabError(f"these are {len(more) + 1} sentences; give one at a time")
        console.show(
            stream, *explanation_lines(explain(parser, given, tree, rivals), rules, patterns)
        )


def _read_tree(text: str, parser: Parser) -> Tree:
    """As it stands if the grammar knows its labels, and else cleaned as a treebank's tree is."""
    from grammarlab.formats.treebank import parse_trees
    from grammarlab.formats.treebank.brackets import read_tree
    from grammarlab.grammar.rules import Node

    with suppress(InputError):
        tree = read_tree(text)
        if all(Node(node.label) in parser.encoding.number for node in tree.subtrees()):
            return tree
    with suppress(InputError):
        cleaning = parser.grammar.cleaning
        cleaned = parse_trees(text, "the intended tree", cleaning=cleaning, notice=console.notice)
        if len(cleaned) == 1:
            return cleaned[0]
    return read_tree(text, "the intended tree")
