"""`grammarlab explain`: why a sentence got its parse."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import write_listing
from grammarlab.cli.options import Encoding, Jobs, Output
from grammarlab.cli.parse import (
    INPUT_HELP,
    Beam,
    Decode,
    DecodeOption,
    GrammarArgument,
    Input,
    Language,
)
from grammarlab.cli.stages import read_grammar, read_located
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files

if TYPE_CHECKING:
    from grammarlab.grammar import Grammar
    from grammarlab.parser import Parser
    from grammarlab.tree import Sentence, Tree


def command(
    grammar: GrammarArgument,
    sentence: Annotated[
        str | None,
        typer.Argument(
            metavar="SENTENCE", help="The words in quotes, or the intended tree in brackets."
        ),
    ] = None,
    intended: Annotated[
        str | None, typer.Option(metavar="TREE", help="The tree that should have won, in brackets.")
    ] = None,
    treebank: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Try the proposals on these trees. Alone: list their errors."
        ),
    ] = None,
    proposals: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many fixes to propose.")
    ] = 3,
    examples: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many errors of each kind to show.")
    ] = 3,
    kind: Annotated[Input, typer.Option("--input", help=INPUT_HELP)] = Input.auto,
    language: Language = "en",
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
    jobs: Jobs = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Show a sentence's best parses and the grammar's lines behind them.

    Given the intended tree, say why it lost, and propose lines that make it win. Given only a
    treebank, list the commonest kinds of error on it, each with its best proposal.

    Example:
      grammarlab explain best.rules "The cook stirred the sauce with a fork ."
      grammarlab explain best.rules "$(sed -n 7p test.mrg)" --treebank dev.mrg
      grammarlab explain best.rules --treebank dev.mrg
    """
    from grammarlab.formats.views.explain_text import explanation_lines
    from grammarlab.formats.views.remedy_text import survey_lines
    from grammarlab.parser import Parser
    from grammarlab.workbench.explanation import explain
    from grammarlab.workbench.survey import survey_errors

    words, brackets = _words_and_brackets(sentence, intended, kind)
    _check_request(grammar, words, brackets, treebank)
    tagged = kind in (Input.tagged, Input.trees)
    with files.output(output) as stream:
        loaded = read_grammar(grammar, encoding, jobs)
        parser = Parser(loaded, decode.value, beam or None)
        located = read_located(treebank, encoding, loaded)
        trees = [one.tree for one in located]
        given = None if words is None else _read_sentence(words, kind, language, loaded)
        tree = None if brackets is None else _read_tree(brackets, parser)
        with console.progress("explain"):
            if given is None and tree is None:
                wanted = proposals > 0
                survey = survey_errors(parser, trees, tagged=tagged, proposals=wanted, jobs=jobs)
                lines = survey_lines(survey, located, loaded, examples, wanted)
            else:
                explanation = explain(
                    parser,
                    given,
                    tree,
                    rivals,
                    proposals=proposals,
                    treebank=trees,
                    tagged=tagged,
                    jobs=jobs,
                    notice=console.warning,
                )
                lines = explanation_lines(explanation, rules, patterns, located)
        write_listing(stream, lines)


def _words_and_brackets(
    sentence: str | None, intended: str | None, kind: Input
) -> tuple[str | None, str | None]:
    """The intended tree may stand in place of the sentence."""
    from grammarlab.formats.kinds import TREE

    if sentence is None or not (kind == Input.trees or TREE.signature(sentence)):
        return sentence, intended
    if intended is not None:
        raise GrammarlabError("the sentence is a tree already; leave out --intended")
    return None, sentence


def _check_request(
    grammar: Path, words: str | None, brackets: str | None, treebank: Path | None
) -> None:
    if " " in str(grammar) and not grammar.exists():
        raise GrammarlabError(f"there is no file {grammar}; name the grammar first, then the words")
    if words is None and brackets is None and treebank is None:
        raise GrammarlabError("give a sentence to explain, or --treebank FILE to list its errors")
    if treebank and words is not None and brackets is None:
        raise GrammarlabError(
            "--treebank is for trying fixes, which takes the right tree; add --intended TREE, or "
            "leave out the sentence to list the errors on the treebank"
        )
    files.check_one_standard(grammar, treebank)


def _read_sentence(text: str, kind: Input, language: str, grammar: Grammar) -> Sentence:
    from grammarlab.formats.sentences import parse_sentences
    from grammarlab.grammar.annotation import AnnotationReader
    from grammarlab.tree import Sentence

    marks = AnnotationReader(grammar)
    found = parse_sentences(
        [text], kind.value, "the sentence", console.notice, lambda: grammar.words, marks, language
    )
    sentence, *more = [*found] or [Sentence(())]
    if more:
        raise GrammarlabError(f"these are {len(more) + 1} sentences; give one at a time")
    return sentence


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
