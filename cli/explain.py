"""`grammarlab explain`: why a sentence got its parse."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import Encoding, Output
from grammarlab.cli.parse import INPUT_HELP, Beam, Decode, DecodeOption, GrammarArgument, Input
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files

if TYPE_CHECKING:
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
    rules: Annotated[int, typer.Option(min=1, metavar="N", help="How many rules to list.")] = 8,
    decode: DecodeOption = Decode.brackets,
    beam: Beam = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Show a sentence's best parses and the rules behind them.

    Given the intended tree, say why it lost, which rule it lacks or what bans it.

    Example:
      grammarlab explain best.rules "The cook stirred the sauce with a fork ."
      grammarlab explain best.rules "$(sed -n 7p test.mrg)" --input trees
    """
    from grammarlab.formats.kinds import looks_like_tree
    from grammarlab.formats.load import load_grammar
    from grammarlab.formats.sentences import parse_sentences
    from grammarlab.formats.views.explain_text import explanation_lines
    from grammarlab.parser import BEAM, Parser
    from grammarlab.tree import Sentence
    from grammarlab.workbench.explanation import explain

    if not files.is_standard(grammar) and " " in str(grammar) and not grammar.exists():
        raise GrammarlabError(f"there is no file {grammar}; name the grammar first, then the words")
    is_tree = kind == Input.trees or looks_like_tree(sentence)
    if is_tree and intended is not None:
        raise GrammarlabError("the sentence is a tree already; leave out --intended")
    with files.output(output) as stream:
        loaded = load_grammar(grammar, encoding, console.warning, trees=False)
        parser = Parser(loaded, decode.value, beam or BEAM)
        brackets = sentence if is_tree else intended
        tree = None if brackets is None else _read_tree(brackets, parser.spelling.number)
        if is_tree and tree is not None:
            has_tags = kind in (Input.tagged, Input.trees)
            heard = tree.sentence() if has_tags else tree.sentence()._replace(tags=None)
        else:
            found = parse_sentences(
                [sentence], kind.value, "the sentence", console.notice, lambda: loaded.words
            )
            heard, *more = [*found] or [Sentence(())]
            if more:
                raise GrammarlabError(f"these are {len(more) + 1} sentences; give one at a time")
        console.show(stream, *explanation_lines(explain(parser, heard, tree, rivals), rules))


def _read_tree(text: str, known: Container[str]) -> Tree:
    """As it stands if the grammar knows its labels, and else cleaned as a treebank's tree is."""
    from grammarlab.formats.treebank import parse_trees
    from grammarlab.formats.treebank.brackets import read_tree
    from grammarlab.grammar.rules import spell_label

    with suppress(InputError):
        tree = read_tree(text)
        if all(spell_label(node.label) in known for node in tree.subtrees()):
            return tree
    with suppress(InputError):
        if len(cleaned := list(parse_trees(text))) == 1:
            return cleaned[0]
    return read_tree(text, "the intended tree")
