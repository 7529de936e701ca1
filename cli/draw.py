"""`grammarlab draw`: trees as text or SVG, and two parses with their differences marked."""

from __future__ import annotations

import shutil
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import write_listing
from grammarlab.cli.options import Encoding, Output
from grammarlab.errors import GrammarlabError, InputError

if TYPE_CHECKING:
    from grammarlab.tree import Tree


class Format(StrEnum):
    text = "text"
    svg = "svg"


def command(
    trees: Annotated[
        Path | None,
        typer.Argument(metavar="[TREES]", help="A treebank or parses. [default: standard input]"),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="TREES", help="Other trees for the same sentences, to compare."),
    ] = None,
    numbers: Annotated[
        list[int] | None,
        typer.Option("--sentence", "-s", min=1, metavar="N", help="Only the Nth. Repeatable."),
    ] = None,
    different: Annotated[
        bool, typer.Option("--different", help="With --against, only the pairs that differ.")
    ] = False,
    form: Annotated[
        Format | None, typer.Option("--format", help="[default: svg for -o FILE.svg, else text]")
    ] = None,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Draw trees as text or SVG.

    With --against, each sentence is drawn twice, and the nodes that the other tree lacks are
    marked: as *NP* in text, underlined in SVG, and in colour.

    Example:
      grammarlab draw train.mrg --sentence 3 -o tree.svg
      grammarlab parse best.rules test.mrg --input trees | grammarlab draw --against test.mrg
    """
    from grammarlab.formats import files
    from grammarlab.formats.drawing import draw_svg, draw_text
    from grammarlab.formats.figures import figures, paired_figures
    from grammarlab.formats.views.display import line

    if different and against is None:
        raise GrammarlabError("--different needs trees to compare with; add --against TREES")
    if against is not None and files.is_standard(trees) and files.is_standard(against):
        raise GrammarlabError("only one input can be standard input; name a file for the other")
    form = form or _format_of(output)
    with files.output(output) as stream:
        first = _read(trees, encoding)
        if against is None:
            chosen = figures(first, numbers)
        else:
            names = files.source_name(trees), files.source_name(against)
            chosen = paired_figures(first, _read(against, encoding), names, numbers, different)
        if not chosen:
            console.notice("nothing to draw" + ": no trees differ" * different)
        if form == Format.svg:
            console.write_lines(stream, [draw_svg(chosen)])
            return
        width = shutil.get_terminal_size().columns if stream.isatty() else None
        for place, figure in enumerate(chosen):
            write_listing(stream, [line()] * bool(place) + draw_text(figure, width))


def _read(path: Path | None, encoding: str | None) -> list[Tree]:
    """A treebank's clean trees; failing that, trees one a line as they stand.

    Parses by a hand-written grammar need that: they may have words beside phrases.
    """
    from grammarlab.formats import files
    from grammarlab.formats.kinds import EMPTY
    from grammarlab.formats.treebank import parse_trees
    from grammarlab.formats.treebank.brackets import read_tree

    source, text = files.source_name(path), files.read_text(path, encoding, "trees")
    if not text.strip():
        raise InputError(EMPTY, source)
    try:
        return parse_trees(text, source, notice=console.notice)
    except InputError as error:
        try:
            return [read_tree(line) for line in text.split("\n") if line.strip()]
        except InputError:
            raise error from None


def _format_of(output: Path | None) -> Format:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".png", ".pdf", ".jpg", ".jpeg", ".eps"):
        raise GrammarlabError(f"draw writes text or SVG, not {suffix}; name a file ending in .svg")
    return Format.svg if suffix == ".svg" else Format.text
