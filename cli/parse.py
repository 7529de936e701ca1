"""`grammarlab parse`: a tree for each sentence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.options import Encoding, Jobs, Output
from grammarlab.cli.running import Scheduler
from grammarlab.cli.waiting import Waiting
from grammarlab.errors import GrammarlabError
from grammarlab.formats import files

if TYPE_CHECKING:
    from grammarlab.cli.answers import Answer
    from grammarlab.tree import Sentence
    from grammarlab.workers import Shared

_CAUSES_SHOWN = 5
INPUT_HELP = (
    "Words with spaces between them, words with some [NP brackets] and tags/NNS to keep, text as "
    "it is written, word/TAG, CoNLL columns, or the words and tags of trees. auto is words, "
    "except in lines that are plainly annotated or untokenized; for a dependency grammar, it "
    "also reads the words and tags of CoNLL-U."
)


class Input(StrEnum):
    auto = "auto"
    words = "words"
    annotated = "annotated"
    text = "text"
    tagged = "tagged"
    conll = "conll"
    trees = "trees"


class Decode(StrEnum):
    brackets = "brackets"
    viterbi = "viterbi"


class Format(StrEnum):
    trees = "trees"
    jsonl = "jsonl"
    conllu = "conllu"


GrammarArgument = Annotated[
    Path, typer.Argument(metavar="GRAMMAR", help="A rule file or a society; - is standard input.")
]
Language = Annotated[
    str, typer.Option(metavar="CODE", help="The language of text that is to be split, such as de.")
]
DecodeOption = Annotated[
    Decode, typer.Option(help="Choose the likeliest brackets, or the best derivation.")
]
Beam = Annotated[
    float | None,
    typer.Option(
        min=0.1,
        metavar="NATS",
        help="Keep trees this close to the best one. "
        "[default: the grammar's %beam; else 9.5 with learned patterns, and 7 without]",
    ),
]


def command(
    grammar: GrammarArgument,
    sentences: Annotated[
        Path | None,
        typer.Argument(metavar="SENTENCES", help="One a line, or text. [default: standard input]"),
    ] = None,
    kind: Annotated[Input, typer.Option("--input", help=INPUT_HELP)] = Input.auto,
    language: Language = "en",
    decode: DecodeOption = Decode.brackets,
    kbest: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The N likeliest trees, and then a blank line."),
    ] = None,
    count: Annotated[
        bool, typer.Option("--count", help="The number of parses in place of a tree.")
    ] = False,
    form: Annotated[
        Format,
        typer.Option(
            "--format",
            help="jsonl adds probabilities and causes of failure. conllu is for dependencies.",
        ),
    ] = Format.trees,
    beam: Beam = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="FEATURE", help="Leave a feature, such as SEM, out of an .fcfg."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
    output: Output = None,
) -> None:
    """Parse sentences: one tree a line, line for line.

    A sentence without a full parse gets its best chunks under the root.

    Example:
      echo "The cook stirred the sauce ." | grammarlab parse best.rules
      echo "We ate [NP a pie with cherries] today/NN ." | grammarlab parse best.rules
      grammarlab parse best.rules test.mrg --input trees | grammarlab evaluate test.mrg
      grammarlab parse wolof.rules test.conllu --format conllu
    """
    from grammarlab.cli.stages import read_grammar, read_text
    from grammarlab.formats.treebank import NO_DEPENDENCIES
    from grammarlab.parser import Parser
    from grammarlab.tree.dependencies import DEPENDENCIES
    from grammarlab.workers import open_workers

    if all(files.is_standard(path) or str(path) == "/dev/stdin" for path in (grammar, sentences)):
        raise GrammarlabError(
            "the grammar and the sentences cannot both come from standard input; name a file"
        )
    if count and (kbest or form != Format.trees):
        raise GrammarlabError("--count gives only a number; leave out --kbest and --format")
    if kbest and form == Format.conllu:
        raise GrammarlabError("CoNLL-U has one tree for a sentence; leave out --kbest or --format")
    tally = _Tally("sentence" if kind == Input.trees else "line")
    with files.output(output) as stream, open_workers(jobs, scheduler) as workers:
        rules = replace(read_grammar(grammar, encoding, jobs, without=without or ()), trees=())
        if form == Format.conllu and DEPENDENCIES not in rules.provenance.cleaning:
            raise GrammarlabError(f"--format conllu writes dependencies, but {NO_DEPENDENCIES}")
        parser: Shared = workers.keep(Parser, rules, decode.value, beam or None)
        if count:
            from grammarlab.counting import TreeCounter

            parser = workers.keep(TreeCounter, parser)
            if len(rules.voices) > 1:
                console.notice("each count is that of the voice with the most trees")
        if files.is_typed(sentences):
            console.notice("Type one sentence a line. Ctrl-D ends.")
        given = tally.watch(read_text(sentences, kind.value, language, encoding, rules))
        with Waiting(lambda: tally.unit, lambda: tally.seen) as waiting:
            answers = workers.stream(_task(count, form, kbest), parser, waiting.watch(given))
            console.write_lines(stream, tally.texts(answers), flush=True)
    for message in tally.summary():
        console.notice(message)


def _task(count: bool, form: Format, kbest: int | None) -> Callable[..., Answer]:
    from grammarlab.cli import answers

    if count:
        return answers.number_of_trees
    if form == Format.conllu:
        return answers.conllu_lines
    if form == Format.jsonl:
        return partial(answers.json_line, k=kbest)
    return partial(answers.best_trees, k=kbest) if kbest else answers.best_tree


@dataclass
class _Tally:
    """Counts what went wrong, in memory that does not grow with the input."""

    unit: str
    seen: int = 0
    failed: int = 0
    backed_off: int = 0
    causes: list[str] = field(default_factory=list)

    def watch(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Those that are cut from a text do not go line for line."""
        for number, sentence in enumerate(sentences, 1):
            if getattr(sentence, "line", number) != number:
                self.unit = "sentence"
            yield sentence

    def texts(self, answers: Iterable[Answer]) -> Iterator[str]:
        for answer in answers:
            self.seen += 1
            self.backed_off += answer.backed_off
            if answer.failure:
                self.failed += 1
                if self.failed <= _CAUSES_SHOWN:
                    self.causes.append(f"  {self.unit} {self.seen}: {answer.failure}")
            if not answer.wants_number:
                yield answer.text
            elif answer.text:
                yield f"# sent_id = {self.seen}\n{answer.text}"

    def summary(self) -> Iterator[str]:
        of_all = f"of {self.seen:,} {self.unit}{'s' * (self.seen != 1)}"
        if self.failed:
            yield f"{self.failed:,} {of_all} had no full parse:"
            yield from self.causes
        if self.failed > _CAUSES_SHOWN:
            yield f"  and {self.failed - _CAUSES_SHOWN:,} more; --format jsonl gives each cause"
        if self.backed_off:
            yield f"{self.backed_off:,} {of_all} got a parse only by backing off"
