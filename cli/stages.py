"""What the stages of a pipeline share: their input, and where their result goes."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console

if TYPE_CHECKING:
    from grammarlab.formats.sentences import Kind
    from grammarlab.formats.treebank import Located
    from grammarlab.formats.treebank.reading import Options
    from grammarlab.grammar import Grammar
    from grammarlab.society import Society
    from grammarlab.tree import Sentence, Tree

Source = Annotated[
    Path | None,
    typer.Argument(
        metavar="INPUT",
        help="A grammar or society. [default: standard input]",
        show_default=False,
    ),
]
Agents = Annotated[
    int | None,
    typer.Option("--agents", min=1, metavar="N", help="The size of the society. [default: 3 or 4]"),
]
Validation = Annotated[
    Path | None,
    typer.Option(
        "--validation",
        metavar="TREEBANK",
        help="Trees to judge agents on. [default: held-out ones]",
    ),
]


def read_trees(path: Path | None, encoding: str | None, *grammars: Grammar) -> list[Tree]:
    """Cleaned as the trees were that the grammars came from. No path gives no trees."""
    from grammarlab.formats.treebank import read_treebank

    if path is None:
        return []
    trees = read_treebank(path, **_as_for(grammars, encoding))
    _check_fit(path, trees, grammars)
    return trees


def read_located(path: Path | None, encoding: str | None, grammar: Grammar) -> list[Located]:
    """The same, each with its file and line."""
    from grammarlab.formats.treebank import stream_treebank

    if path is None:
        return []
    located = [*stream_treebank(path, **_as_for([grammar], encoding))]
    _check_fit(path, [one.tree for one in located], (grammar,))
    return located


def _as_for(grammars: Sequence[Grammar], encoding: str | None) -> Options:
    return {
        "encoding": encoding,
        "cleaning": {option for grammar in grammars for option in grammar.cleaning},
        "bare_words": any(grammar.has_bare_words for grammar in grammars),
        "notice": console.notice,
    }


def _check_fit(path: Path, trees: list[Tree], grammars: tuple[Grammar, ...]) -> None:
    from grammarlab.formats.files import source_name
    from grammarlab.formats.treebank import check_kind
    from grammarlab.tree.labels import has_function_tags

    check_kind(trees, [name for one in grammars for name in one.cleaning], source_name(path))
    if all(one.has_function_tags for one in grammars) and not any(map(has_function_tags, trees)):
        console.warning(
            f"{source_name(path)}: the grammar has function tags, but these trees have none; "
            "if `trees` made them, give it --keep-functions"
        )


def read_text(
    path: Path | None, kind: Kind, language: str, encoding: str | None, grammar: Grammar
) -> Iterator[Sentence]:
    """Sentences, split into the grammar's words, and with the marks that its labels allow."""
    from grammarlab.formats.sentences import read_sentences
    from grammarlab.grammar.annotation import AnnotationReader

    # Only trees need the function tags that the rules imply, and looking for those takes time.
    cleaning = grammar.cleaning if kind == "trees" else grammar.provenance.cleaning
    marks = AnnotationReader(grammar)
    return read_sentences(
        path, kind, encoding, console.notice, cleaning, lambda: grammar.words, marks, language
    )


def read_grammar(
    path: Path | None,
    encoding: str | None,
    jobs: int | None,
    trees: bool = False,
    without: Sequence[str] = (),
) -> Grammar:
    """A society gives the grammar that `select` makes of it. `trees` are read only if wanted."""
    from grammarlab.formats.load import load

    return as_grammar(load(path, encoding, console.warning, trees, without), jobs, trees)


def as_grammar(value: Grammar | Society, jobs: int | None, trees: bool = False) -> Grammar:
    from grammarlab.grammar import Grammar

    if isinstance(value, Grammar):
        return value
    from grammarlab.selection import select

    return select(value, keep_trees=trees, jobs=jobs, notice=console.notice)


def read_with_trees(
    source: Path | None, encoding: str | None, *treebanks: Path | None
) -> tuple[Grammar | Society, list[list[Tree]]]:
    """A stage's input, and the trees that go with it."""
    from grammarlab.formats.load import load
    from grammarlab.society import Society

    value = load(source, encoding, console.warning)
    gc.collect()  # the reader's caches, before the stage begins to grow
    grammar = value.grammar if isinstance(value, Society) else value
    return value, [read_trees(path, encoding, grammar) for path in treebanks]


@contextmanager
def result_to(
    output: Path | None, jobs: int | None = None
) -> Iterator[Callable[[Grammar | Society], None]]:
    """Gives the function that writes the result. A society is saved, not shown, at a terminal."""
    from grammarlab.formats import files
    from grammarlab.formats.load import check_name, dump, extension, protect_including
    from grammarlab.society import Society
    from grammarlab.workers.memory import give_back_memory

    protect_including(output)
    check_name(output)
    summaries = []  # shown last, when any progress bar has gone
    with files.output(output) as stream:

        def write(value: Grammar | Society) -> None:
            if (value.grammar if isinstance(value, Society) else value).features:
                console.notice("the result is no .fcfg: its labels spell out the features")
            if extension(output) == ".rules":
                value = as_grammar(value, jobs)
            give_back_memory()
            if not (files.is_standard(output) and sys.stdout.isatty()):
                stream.write(dump(value, output))
            elif isinstance(value, Society):
                summaries.append(_save_here(value))
            else:
                console.write_lines(stream, dump(value).decode().split("\n")[:-1])

        yield write
    for summary in summaries:
        print(summary)


def _save_here(society: Society) -> str:
    """Under a name that is still free. Returns what to tell the user."""
    from grammarlab.formats.load import save

    for number in count(1):
        path = Path("society.parquet" if number == 1 else f"society-{number}.parquet")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    save(society, path)
    summary = f"{len(society.agents)} agents, {len(society.grammar.trees):,} trees"
    if society.history:
        best = society.standing()[society.ranked()[0].id]
        summary += (
            f", {society.generation} generations; best fitness {best.fitness:.2f} "
            f"(agent {best.agent}, F1 {best.validation_f1:.2f} on validation)"
        )
    return f"{summary}\nSaved as {path}. For its grammar: grammarlab select {path} -o best.rules"
