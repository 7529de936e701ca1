"""`grammarlab example`: copy the example files to a folder, and run the pipeline on them."""

import os
import shlex
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from grammarlab.cli import console
from grammarlab.errors import GrammarlabError
from grammarlab.formats.text import visible

# Results are marked with @, which stands for the folder where they go.
_COMMANDS = (
    "induce train.mrg -o @before.rules",
    "distribute @before.rules -o @society.parquet",
    "evolve @society.parquet -o @evolved.parquet",
    "select @evolved.parquet -o @after.rules",
    "parse @before.rules test.mrg --input trees -o @before.mrg",
    "parse @after.rules test.mrg --input trees -o @after.mrg",
    "diff @before.rules @after.rules --top 5",
    "parse @after.rules sentences.txt -o @sentences.mrg",
    "draw @sentences.mrg --sentence 1",
    "report @evolved.parquet --treebank test.mrg -o @report.html",
)


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="Made if it does not exist.")
    ] = Path("grammarlab-example"),
) -> None:
    """Copy a small treebank to a folder, and run the whole pipeline on it.

    Nothing is overwritten: example files that you changed are used as they are, and the results of
    a second run go to the folder run-2.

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
        _show_scores(results)
    _echo(f"\nOpen {folder / results / 'report.html'}, or edit {folder / results / 'after.rules'}.")


def _place_for_results() -> str:
    """This folder, or a new one if earlier results are here: they may have been edited."""
    names = {word[1:] for line in _COMMANDS for word in line.split() if word.startswith("@")}
    if not any(map(os.path.lexists, names)):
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


def _show_scores(results: str) -> None:
    from grammarlab.formats.treebank import read_treebank
    from grammarlab.formats.treebank.parses import read_parses
    from grammarlab.scoring import score

    gold = read_treebank("test.mrg")
    _echo(f"\nOn {len(gold)} test sentences (grammarlab evaluate test.mrg {results}after.mrg):")
    for stage in ("before", "after"):
        scores = score(gold, read_parses(Path(f"{results}{stage}.mrg"), len(gold)))
        _echo(f"  {stage:6} evolution: F1 {scores.f1:6.2f}, exact match {scores.exact_match:6.2f}")


def _echo(text: str) -> None:
    print(visible(text, keep="\n"), flush=True)
