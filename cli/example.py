"""`grammarlab example`: copy the example files to a folder, and run the pipeline on them."""

from __future__ import annotations

import os
import shlex
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.base.frozen import counted
from grammarlab.cli import console
from grammarlab.cli.stages import read_trees
from grammarlab.errors import GrammarlabError
from grammarlab.formats import files
from grammarlab.formats.text import visible

if TYPE_CHECKING:
    from grammarlab.grammar import Grammar
    from grammarlab.tree import Tree
    from grammarlab.workbench.parse_diff import ParseDiff

# Results are marked with @, which stands for the folder where they go.
_COMMANDS = (
    "induce train.mrg pairs.mrg -o @before.rules",
    "distribute @before.rules -o @society.parquet",
    "evolve @society.parquet -o @evolved.parquet",
    "select @evolved.parquet -o @after.rules",
    "parse @before.rules dev.mrg --input trees -o @before.mrg",
    "parse @after.rules dev.mrg --input trees -o @after.mrg",
    "parse @after.rules sentences.txt -o @sentences.mrg",
    "report @evolved.parquet --treebank dev.mrg -o @report.html",
)
_EDITED = "edited.rules"
_CAUSES = 3


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="Made if it does not exist.")
    ] = Path("grammarlab-example"),
) -> None:
    """Copy a small treebank to a folder, and run the whole pipeline on it.

    It shows a sentence that evolution mends, the lines that did it, and an edit by hand that mends
    another. Nothing is overwritten: example files that you changed are used as they are, and the
    results of a second run go to the folder run-2.

    Example:
      grammarlab example demo
    """
    from grammarlab.examples import copy_examples

    if folder.exists() and not folder.is_dir():
        raise GrammarlabError(f"{folder} is a file; name a folder for the example")
    for path in copy_examples(folder):
        console.notice(f"{path} differs from the example's own file; it is kept and used")
    _echo(f"$ cd {shlex.quote(str(folder))}")
    with chdir(folder):
        results = _place_for_results()
        for line in _COMMANDS:
            _run(line.replace("@", results))
        _show_results(results)
    _echo(f"\nOpen {folder / results / 'report.html'}, or edit {folder / results / 'after.rules'}.")


def _place_for_results() -> str:
    """This folder, or a new one if earlier results are here: they may have been edited."""
    names = {word[1:] for line in _COMMANDS for word in line.split() if word.startswith("@")}
    if not any(map(os.path.lexists, {*names, _EDITED})):
        return ""
    name = next(f"run-{n}" for n in count(2) if not os.path.lexists(f"run-{n}"))
    os.mkdir(name)
    return f"{name}/"


def _run(line: str) -> None:
    from grammarlab.cli.app import main
    from grammarlab.cli.diff import DIFFERENT

    _echo(f"$ grammarlab {line}")
    code = main(line.split())
    if code and not (code == DIFFERENT and line.startswith("diff")):
        raise typer.Exit(code)


def _show_results(results: str) -> None:
    from grammarlab.formats.load import load_grammar
    from grammarlab.workbench.parse_diff import diff_parses

    before, after = (load_grammar(Path(f"{results}{name}.rules")) for name in ("before", "after"))
    trees = read_trees(Path("dev.mrg"), None, before, after)
    diff = diff_parses(before, after, trees)
    _echo(f"\nOn dev.mrg ({counted(len(trees), 'sentence')}), which evolution has not seen:")
    for stage, scores in (("before", diff.before), ("after", diff.after)):
        assert scores is not None
        _echo(f"  {stage:6} evolution: F1 {scores.f1:6.2f}, exact match {scores.exact_match:6.2f}")
    _show_mended(diff, results)
    _show_edit(after, trees, results)


def _show_mended(diff: ParseDiff, results: str) -> None:
    from grammarlab.examples.highlights import mended
    from grammarlab.formats.views.diff_text import change_text
    from grammarlab.formats.views.wording import change_wording

    if not (change := mended(diff)):
        _echo("\nNo wrong parse has become wholly right.")
        return
    _echo("\nThis sentence was misparsed before, and is right after. Stars mark the difference.")
    _run(f"draw {results}before.mrg --against {results}after.mrg --sentence {change.number}")
    _echo("\nThese lines of the diff did most for that:")
    for cause in change.causes[:_CAUSES]:
        _echo(f"  {cause.rule}  {change_text(cause, False)}\n      {change_wording(cause)}")


def _show_edit(grammar: Grammar, trees: list[Tree], results: str) -> None:
    from grammarlab.examples.highlights import edit

    if not (found := edit(grammar, trees)):
        _echo("\nNo wrong parse is left that one simple line would mend.")
        return
    tree, line = found
    source, edited = Path(f"{results}after.rules"), Path(results + _EDITED)
    _echo(f'\n"{" ".join(tree.sentence().words)}" is still misparsed. One line by hand mends it.')
    _echo(f"{edited} is {source} with this line at its end:\n  {line}")
    with files.output(edited) as stream:
        stream.write(source.read_bytes() + f"{line}\n".encode())
    _run(f"diff {source.as_posix()} {edited.as_posix()} --on dev.mrg")


def _echo(text: str) -> None:
    print(visible(text, keep="\n"), flush=True)
