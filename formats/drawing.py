"""Trees drawn as text, laid out by NLTK, and as SVG, laid out by svgling."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, tostring

from rich.cells import cell_len
from rich.text import Text

from grammarlab.formats.figures import GREEN, RED, Figure
from grammarlab.formats.text import visible
from grammarlab.tree import Tree
from grammarlab.tree.morphology import morphology

if TYPE_CHECKING:
    from svgling.core import TreeLayout

_INKS = {RED: "#b3261e", GREEN: "#14703a"}
_WORD_INK = "#1d4f91"
_FONT_SIZE = 13
_CAPTION_HEIGHT = 30
# Private-use characters, which stand in for labels during the layout of a text drawing.
_FIRST_STAND_IN = 0xF0000
_RUN = re.compile("([\U000f0000-\U0010ffff])\\1*|[^\U000f0000-\U0010ffff]+")


def draw_text(figure: Figure, width: int | None = None) -> list[Text]:
    """The lines of a drawing, cut into bands if it is wider than `width`.

    A marked label reads `*NP*`, so that it shows without colour too.
    """
    from nltk.tree import Tree as NltkTree
    from nltk.tree import TreePrettyPrinter

    labels: list[Text] = []
    words: list[str] = []

    # NLTK counts characters, where a terminal counts cells: it gets a run of one character as
    # long as the label is wide, and the label is put in afterwards.
    def stand_in(text: str, style: str) -> str:
        label = Text(text if cell_len(text) else f"\u25cc{text}", style)
        labels.append(label)
        return chr(_FIRST_STAND_IN + len(labels) - 1) * label.cell_len

    def node(label: str, marked: bool, children: list[Any]) -> Any:
        text, style = (f"*{label}*", f"bold {figure.colour}") if marked else (label, "")
        return NltkTree("\n".join(stand_in(part, style) for part in text.split("\n")), children)

    # Left to number the words itself, NLTK puts those that stand beside phrases out of order.
    def word(text: str) -> int:
        words.append(stand_in(text, "cyan"))
        return len(words) - 1

    layout = TreePrettyPrinter(_convert(figure, node, word), words)
    never_wrapped = max(label.cell_len for label in labels) + 4  # NLTK 3.9 fails on None.
    rows = layout.text(unicodelines=True, maxwidth=never_wrapped).splitlines()
    lines = [Text(visible(figure.caption), "bold")] if figure.caption else []
    for number, band in enumerate(_bands(rows, width)):
        if number:
            lines.append(Text("(continued to the right)", "dim"))
        for row in band:
            runs = _RUN.finditer(row.rstrip())
            parts = (labels[ord(run[1]) - _FIRST_STAND_IN] if run[1] else run[0] for run in runs)
            lines.append(Text.assemble(*parts))
    return lines


def _bands(rows: list[str], width: int | None) -> Iterator[list[str]]:
    """Cut a drawing from top to bottom, never through a label."""

    def is_gap(column: int) -> bool:
        pairs = (row[column - 1 : column + 1] for row in rows if len(row) > column)
        return not any(pair[0] == pair[1] and ord(pair[0]) >= _FIRST_STAND_IN for pair in pairs)

    while width and max(len(row.rstrip()) for row in rows) > width:
        cut = next(filter(is_gap, itertools.chain(range(width, 0, -1), itertools.count(width))))
        yield [row[:cut] for row in rows if row[:cut].strip()]
        rows = [row[cut:] for row in rows]
    yield [row for row in rows if row.strip()]


def draw_svg(figures: Sequence[Figure]) -> str:
    """One `<svg>` element with the figures below one another."""
    page = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif"})
    SubElement(page, "rect", width="100%", height="100%", fill="white")
    width = height = 0.0
    for figure in figures:
        if caption := visible(figure.caption):
            font = {"font-size": str(_FONT_SIZE), "font-weight": "bold"}
            SubElement(page, "text", font, x="4", y=f"{height + 18:g}").text = caption
            width = max(width, 0.7 * _FONT_SIZE * cell_len(caption))
            height += _CAPTION_HEIGHT
        layout = _svg_layout(figure)
        page.append(layout.get_svg().get_xml())
        page[-1].set("y", f"{height:g}")
        width, height = max(width, layout.width()), height + layout.height()
    page.attrib.update(
        width=f"{width:g}", height=f"{height:g}", viewBox=f"0 0 {width:g} {height:g}"
    )
    return tostring(page, "unicode")


def _svg_layout(figure: Figure) -> TreeLayout:
    from svgling import core

    options = core.TreeOptions(
        # Only in this font is the width of a label known, and svgling clips what overflows.
        font_style=core.cssfont("monospace"),
        font_size=_FONT_SIZE,
        distance_to_daughter=1.2,
        average_glyph_width=1.6,
        leaf_padding=1,
    )

    def label(text: str, **style: str) -> Any:
        drawn = core.multiline_node(text)(options=options)
        drawn.svg.update(style)
        # svgling, too, counts characters.
        drawn.set_dimensions(width=options.label_width(" " * max(map(cell_len, text.split("\n")))))
        return drawn

    def node(text: str, marked: bool, children: list[Any]) -> Any:
        mark = {"fill": _INKS[figure.colour], "font-weight": "bold", "text-decoration": "underline"}
        return (label(text, **(mark if marked else {})), *children)

    nested = _convert(figure, node, lambda word: label(word, fill=_WORD_INK))
    return core.TreeLayout(nested, options)


def _convert(
    figure: Figure, node: Callable[[str, bool, list[Any]], Any], word: Callable[[str], Any]
) -> Any:
    """The tree as a layout library wants it, with every label and word made visible."""
    places = itertools.count()

    def visit(tree: Tree | str) -> Any:
        if isinstance(tree, str):
            return word(visible(tree))
        marked = next(places) in figure.marked
        label = visible(tree.label)
        if (tag := morphology(label)) and tag.features:  # Side by side, they would fill the page.
            label = label.replace("+", "\n+")
        return node(label, marked, list(map(visit, tree.children)))

    return visit(figure.tree)
