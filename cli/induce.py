"""`grammarlab induce`: treebanks to a rule file."""

from typing import Annotated, Literal

import typer

from grammarlab.cli.options import (
    Continuous,
    Encoding,
    KeepFunctions,
    Lemmas,
    Output,
    SkipBad,
    Treebanks,
    reading,
)
from grammarlab.cli.stages import result_to


def command(
    context: typer.Context,
    treebanks: Treebanks = None,
    output: Output = None,
    model: Annotated[
        Literal["patterns", "pcfg", "pmpg", "fragments"],
        typer.Option(
            metavar="patterns|pcfg|pmpg",
            help="Whole rules for patterns to join, the plain treebank grammar, "
            "or the paper's baseline.",
        ),
    ] = "patterns",
    horizontal: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=9,
            metavar="N",
            help="Siblings that a step remembers. [default: 1; all for a pcfg]",
        ),
    ] = None,
    vertical: Annotated[
        int, typer.Option(min=1, max=9, metavar="N", help="Levels in a label: 2 adds the parent's.")
    ] = 1,
    memory: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="For a pmpg: the plain rules' share in a fragment's weight. [default: 0.2]",
        ),
    ] = None,
    keep_functions: KeepFunctions = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    skip_bad: SkipBad = False,
    encoding: Encoding = None,
) -> None:
    """Read a grammar off treebanks. The trees follow the rules, for the next stage.

    Example:
      grammarlab induce train.mrg -o before.rules
      grammarlab induce nltk:treebank --model pcfg --vertical 2 | grammarlab evolve
    """
    from grammarlab.formats.treebank import read_treebank
    from grammarlab.grammar.models import MODELS
    from grammarlab.induction import induce

    MODELS[model].require_trainable()
    with result_to(output) as write:
        trees = read_treebank(treebanks or [], **reading(context))
        write(induce(trees, model, horizontal=horizontal, vertical=vertical, memory=memory))
