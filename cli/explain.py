"""`grammarlab explain`: why a sentence got its parse."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.games import TextFiles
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
from grammarlab.cli.running import running
from grammarlab.cli.stages import read_grammar, read_located
from grammarlab.errors import GrammarlabError, InputError
from grammarlab.formats import files

if TYPE_CHECKING:
    from rich.text import Text

    from grammarlab.formats.treebank import Located
    from grammarlab.grammar import Grammar
    from grammarlab.parser import Parser
    from grammarlab.tree import Sentence, Tree
    from grammarlab.tree.cases import Case, Suite


def command(
    grammar: GrammarArgument,
    sentence: Annotated[
        str | None,
        typer.Argument(
            metavar="SENTENCE",
            help="The words in quotes, with any [NP brackets] or word/TAG that the parse should "
            "have; or the intended tree.",
        ),
    ] = None,
    intended: Annotated[
        str | None,
        typer.Option(
            metavar="TREE", help="The tree that should have won, or some of its brackets."
        ),
    ] = None,
    treebank: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Try the proposals on these trees. Alone: list their errors."
        ),
    ] = None,
    suite: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Try the proposals on these cases. Alone: mend its failures."
        ),
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Rank the words and gaps that block these sentences."),
    ] = None,
    proposals: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many fixes to propose.")
    ] = 3,
    examples: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="How many failures, or errors of each kind, to show."
        ),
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

    Given the intended tree or some of its brackets, say why it lost, and propose lines that make it
    win. Given only a treebank, list its commonest kinds of error, each with its best proposal.
    For sentences without a parse, propose the rules and words that they need.

    Example:
      grammarlab explain best.rules "The cook stirred the sauce with a fork ."
      grammarlab explain best.rules "She ate [NP soup with noodles] ." --suite my.suite
      grammarlab explain best.rules "$(sed -n 7p test.mrg)" --treebank dev.mrg
      grammarlab explain best.rules --treebank dev.mrg
      grammarlab explain toy.cfg --text sentences.txt
    """
    from grammarlab.formats.suite import read_suite
    from grammarlab.formats.views.explain_text import explanation_lines
    from grammarlab.formats.views.remedy_text import survey_lines
    from grammarlab.parser import Parser
    from grammarlab.workbench.explanation import explain
    from grammarlab.workbench.survey import survey_errors

    if " " in str(grammar) and not grammar.exists():
        raise GrammarlabError(f"there is no file {grammar}; name the grammar first, then the words")
    if sentence and "." in sentence[1:-1] and os.path.isfile(sentence):
        raise GrammarlabError(f"{sentence} is a file; put --suite, --treebank or --text before it")
    if text:
        if sentence or intended or treebank:
            raise GrammarlabError("--text is explained by itself; give no sentence or tree with it")
        files.check_one_standard(grammar, text, suite)
        heard = TextFiles(text, kind.value, None, language)
        return _explain_text(grammar, heard, suite, jobs, encoding, output)
    if sentence is None and intended is None and treebank is None and suite is None:
        raise GrammarlabError(
            "give a sentence to explain, or --treebank FILE, --suite FILE or --text FILE to list "
            "its errors"
        )
    files.check_one_standard(grammar, treebank, suite)
    tagged = kind in (Input.tagged, Input.trees)
    with files.output(output) as stream:
        loaded = read_grammar(grammar, encoding, jobs)
        parser = Parser(loaded, decode.value, beam or None)
        words, brackets = _words_and_brackets(sentence, intended, kind, loaded)
        given = None if words is None else _read_sentence(words, kind, language, loaded)
        is_bare = given is not None and brackets is None
        if is_bare and (treebank or (suite and given and parser.parse(given).complete)):
            raise GrammarlabError(
                f"{'--suite' if suite else '--treebank'} is for trying fixes, which takes the "
                "right tree; add --intended TREE, mark some brackets, or leave out the sentence to "
                "list the errors there"
            )
        places = read_located(treebank, encoding, loaded)
        trees = [one.tree for one in places]
        cases = read_suite(suite, loaded, encoding, console.warning) if suite else None
        goal = None if brackets is None else _read_intended(brackets, loaded)
        with console.progress("explain"):
            if given is not None or goal is not None:
                explanation = explain(
                    parser,
                    given,
                    goal,
                    rivals,
                    proposals=proposals,
                    treebank=trees,
                    suite=cases,
                    tagged=tagged,
                    jobs=jobs,
                    notice=console.warning,
                )
                lines = explanation_lines(explanation, rules, patterns, places, cases or ())
            elif cases:
                lines = iter([*_failures(parser, cases, places, examples, proposals, jobs)])
            else:
                wanted = proposals > 0
                survey = survey_errors(parser, trees, tagged=tagged, proposals=wanted, jobs=jobs)
                lines = survey_lines(survey, places, loaded, examples, wanted)
        write_listing(stream, lines)


def _explain_text(
    source: Path,
    heard: TextFiles,
    suite: Path | None,
    jobs: int | None,
    encoding: str | None,
    output: Path | None,
) -> None:
    from grammarlab.formats.suite import read_suite
    from grammarlab.formats.views.growth_text import blocking_lines
    from grammarlab.mutation.growth import cases_of, find_growth
    from grammarlab.parser import Parser

    with files.output(output) as stream:
        parser = Parser(grammar := read_grammar(source, encoding, jobs))
        cases = [*(read_suite(suite, grammar, encoding, console.warning) if suite else ())]
        cases += cases_of(parser, heard.read(grammar, encoding)["text"])
        with running("explain", jobs) as run:
            growth = find_growth(parser, cases, run)
        write_listing(stream, blocking_lines(growth, "--text"))


def _failures(
    parser: Parser, suite: Suite, places: list[Located], examples: int, most: int, jobs: int | None
) -> Iterator[Text]:
    """The first failures of a suite, each with its proposals."""
    from grammarlab.formats.views.display import line
    from grammarlab.formats.views.growth_text import blocking_lines
    from grammarlab.formats.views.remedy_text import proposal_lines
    from grammarlab.formats.views.suite_text import failure_lines
    from grammarlab.mutation.growth import can_grow, find_growth
    from grammarlab.running import Run
    from grammarlab.workbench.remedies import propose
    from grammarlab.workbench.testing import test
    from grammarlab.workers import Workers

    report, trees = test(parser, suite, jobs=jobs), [one.tree for one in places]
    failing = [*report.failed, *report.known]
    for outcome in failing[:examples]:
        yield from failure_lines(report, outcome)
        if most and (outcome.case.marks or outcome.parse.complete):
            found = propose(parser, outcome.case, trees, suite=suite, most=most, jobs=jobs)
            yield from proposal_lines(found, places, parser.grammar, suite, "the case pass")
        yield line()
    if most and any(not one.parse.complete for one in failing) and can_grow(parser.grammar):
        yield from blocking_lines(find_growth(parser, suite, Run(Workers(jobs))), "--suite")
    yield line(str(report) + "; --examples N shows more" * (len(failing) > examples), "bold")


def _words_and_brackets(
    sentence: str | None, intended: str | None, kind: Input, grammar: Grammar
) -> tuple[str | None, str | None]:
    """The intended tree, or some of its brackets and tags, may stand in place of the sentence."""
    from grammarlab.formats.kinds import TREE
    from grammarlab.tokenization import Tokenizer

    if sentence is None:
        return None, intended
    if kind == Input.trees or TREE.signature(sentence):
        if intended is not None:
            raise GrammarlabError("the sentence is a tree already; leave out --intended")
        return None, sentence
    is_case = kind == Input.auto and intended is None
    if is_case and Tokenizer.of(grammar).is_annotated(sentence.removeprefix("*")):
        return None, sentence
    return sentence, intended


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


def _read_intended(text: str, grammar: Grammar) -> Tree | Case:
    from grammarlab.formats.prose import located
    from grammarlab.formats.suite import CaseReader

    reader = CaseReader(grammar)
    with located("the intended tree", 1):
        if (text.lstrip().startswith("(") and "[" not in text) or reader.is_tree(text):
            return reader.tree(text, console.notice)
        if not (case := reader.read(text)).marks:
            raise InputError("give a tree in brackets, or mark some words, as in [NP the owl]")
        return case
