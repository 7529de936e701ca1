"""`grammarlab draw`: trees as text or SVG, and two parses with their differences marked."""

from __future__ import annotations

import shutil
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grammarlab.cli import console
from grammarlab.cli.listing import write_listing
from grammarlab.cli.options import Continuous, Encoding, Lemmas, Output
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
    keep_functions: Annotated[
        bool,
        typer.Option("--keep-functions", help="With --against, even if one side has none."),
    ] = False,
    lemmas: Lemmas = False,
    continuous: Continuous = False,
    output: Output = None,
    encoding: Encoding = None,
) -> None:
    """Draw trees as text or SVG.

    With --against, each sentence is drawn twice, and the nodes that the other tree lacks are
    marked: as *NP* in text, underlined in SVG, and in colour. Function tags are drawn, unless
    only one side has them.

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
    files.check_one_standard(trees or "-", against)
    form = form or _format_of(output)
    cleaning = ["keep-functions", *["lemmas"] * lemmas, *["continuous"] * continuous]
    with files.output(output) as stream:
        first = _read(trees, encoding, cleaning)
        if against is None:
            chosen = figures(first, numbers)
        else:
            names = files.source_name(trees), files.source_name(against)
            second = _read(against, encoding, cleaning)
            if not keep_functions:
                first, second = _alike(first, second), _alike(second, first)
            chosen = paired_figures(first, second, names, numbers, different)
        if not chosen:
            console.notice("nothing to draw" + ": no trees differ" * different)
        if form == Format.svg:
            console.write_lines(stream, [draw_svg(chosen)])
            return
        width = shutil.get_terminal_size().columns if stream.isatty() else None
        for place, figure in enumerate(chosen):
            write_listing(stream, [line()] * bool(place) + draw_text(figure, width))


def _alike(trees: list[Tree], others: list[Tree]) -> list[Tree]:
    """Without function tags if the others have none, since each would be marked as a difference."""
    from grammarlab.tree.cleaning import clean
    from grammarlab.tree.labels import has_function_tags

    if any(map(has_function_tags, others)) or not any(map(has_function_tags, trees)):
        return trees
    console.notice("function tags are left out, as only one side has them; see --keep-functions")
    return [clean(tree) or tree for tree in trees]


def _read(path: Path | None, encoding: str | None, cleaning: list[str]) -> list[Tree]:
    """A treebank's clean trees; failing that, trees one a line as they stand.

    Parses by a hand-written grammar need that: they may have words beside phrases.
    """
    from grammarlab.formats import files
    from grammarlab.formats.kinds import EMPTY
    from grammarlab.formats.treebank import parse_trees, read_tree, read_treebank
    from grammarlab.formats.treebank.sources import is_one_text

    if path is not None and not is_one_text(path):
        return read_treebank(path, encoding=encoding, notice=console.notice, cleaning=cleaning)
    source, text = files.source_name(path), files.read_text(path, encoding, "trees")
    if not text.strip():
        raise InputError(EMPTY, source)
    try:
        return parse_trees(text, source, notice=console.notice, cleaning=cleaning)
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
