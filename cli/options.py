"""Arguments and options that several commands share. Each command gives the default."""

from pathlib import Path
from typing import Annotated, Any

import typer

from grammarlab.cli import console
from grammarlab.formats.files import expand_wildcards

DEFAULT_SEED = 0

Output = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        readable=False,
        help="Write here, not to standard output.",
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Threads to use. [default: all cores]"),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="The encoding of the input, such as latin-1. [default: UTF-8 or marked UTF-16]",
    ),
]
Treebank = Annotated[
    Path | None,
    typer.Option(
        "--treebank", metavar="FILE", help="Trees to play games with. New ones are counted in."
    ),
]
Replace = Annotated[
    bool,
    typer.Option("--replace", help="--treebank is the whole treebank now: count other trees out."),
]
Add = Annotated[
    bool, typer.Option("--add", help="All trees of --treebank are new: count each of them in.")
]
Json = Annotated[bool, typer.Option("--json", help="Write JSON.")]

# How treebanks are read: see `formats.treebank.read_treebank`.
Treebanks = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="TREEBANK",
        help="Files, folders or nltk:treebank. [default: standard input]",
        callback=expand_wildcards,
        show_default=False,
    ),
]
KeepFunctions = Annotated[
    bool, typer.Option("--keep-functions", help="Keep function tags, as in NP-SBJ.")
]
Lemmas = Annotated[
    bool,
    typer.Option(
        "--lemmas", help="Leaves are (TAG word lemma) or (TAG word-lemma): keep the word."
    ),
]
Continuous = Annotated[
    bool, typer.Option("--continuous", help="Undo crossing branches by raising their parts.")
]
SkipBad = Annotated[
    bool, typer.Option("--skip-bad", help="Name each broken tree and go on without it.")
]


def reading(context: typer.Context) -> dict[str, Any]:
    """The options of `read_treebank`, for a command that has those above and --encoding."""
    names = "keep_functions", "lemmas", "continuous", "skip_bad", "encoding"
    return {name: context.params[name] for name in names} | {"notice": console.notice}
