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
    from grammarlab.parser import Parser
    from grammarlab.tree import Tree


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
    from grammarlab.formats.kinds import TREE
    from grammarlab.formats.sentences import parse_sentences
    from grammarlab.formats.views.explain_text import explanation_lines
    from grammarlab.formats.views.remedy_text import proposal_lines, survey_lines
    from grammarlab.grammar.annotation import AnnotationReader
    from grammarlab.parser import Parser
    from grammarlab.tree import Sentence
    from grammarlab.tree.labels import has_function_tags
    from grammarlab.workbench.explanation import explain
    from grammarlab.workbench.remedies import propose
    from grammarlab.workbench.survey import survey_errors

    if not files.is_standard(grammar) and " " in str(grammar) and not grammar.exists():
        raise GrammarlabError(f"there is no file {grammar}; name the grammar first, then the words")
    if sentence is None:
        sentence, intended = intended, None
    if sentence is None and treebank is None:
        raise GrammarlabError("give a sentence to explain, or --treebank FILE to list its errors")
    if treebank and files.is_standard(treebank) and files.is_standard(grammar):
        raise GrammarlabError("only one input can be standard input; name a file for the other")
    is_tree = sentence is not None and (kind == Input.trees or bool(TREE.signature(sentence)))
    if is_tree and intended is not None:
        raise GrammarlabError("the sentence is a tree already; leave out --intended")
    if treebank and sentence is not None and not is_tree and intended is None:
        raise GrammarlabError(
            "--treebank is for trying fixes, which takes the right tree; add --intended TREE, or "
            "leave out the sentence to list the errors on the treebank"
        )
    has_tags = kind in (Input.tagged, Input.trees)
    with files.output(output) as stream:
        loaded = read_grammar(grammar, encoding, jobs)
        parser = Parser(loaded, decode.value, beam or None)
        located = read_located(treebank, encoding, loaded)
        trees = [one.tree for one in located]
        if sentence is None:
            with console.progress("explain"):
                survey = survey_errors(
                    parser, trees, tagged=has_tags, proposals=proposals > 0, jobs=jobs
                )
            write_listing(stream, survey_lines(survey, located, loaded, examples, proposals > 0))
            return
        brackets = sentence if is_tree else intended
        tree = None if brackets is None else _read_tree(brackets, parser)
        if is_tree and tree is not None:
            given = tree.sentence() if has_tags else tree.sentence()._replace(tags=None)
        else:
            marks = AnnotationReader(loaded)
            found = parse_sentences(
                [sentence],
                kind.value,
                "the sentence",
                console.notice,
                lambda: loaded.words,
                marks,
                language,
            )
            given, *more = [*found] or [Sentence(())]
            if more:
                raise GrammarlabError(f"these are {len(more) + 1} sentences; give one at a time")
        explanation = explain(parser, given, tree, rivals)
        parse = explanation.parse.tree
        if tree and parse and has_function_tags(parse) and not has_function_tags(tree):
            console.warning("the parse has function tags, but the intended tree has none")
        console.show(stream, *explanation_lines(explanation, rules, patterns))
        verdict = explanation.intended and explanation.intended.verdict
        if tree and proposals and verdict not in ("chosen", "forbidden"):
            stream.flush()
            with console.progress("explain"):
                fixes = propose(parser, tree, trees, tagged=has_tags, most=proposals, jobs=jobs)
            write_listing(stream, proposal_lines(fixes, located, loaded))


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
