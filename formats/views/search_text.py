"""A tree on one line, with the phrases that a search found in colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from grammarlab.formats.views.display import visible
from grammarlab.tree import Tree, escape_brackets

if TYPE_CHECKING:
    from grammarlab.grammar.matching import Match

_FOUND = "bold red"


def highlighted(tree: Tree, matches: Sequence[Match]) -> Text:
    """The text is that of `str(tree)`. Equal tags may be one object, so a match has its place."""
    found = {(id(match.node), match.start) for match in matches}
    text, words = Text(), 0
    stack: list[tuple[Tree | str | None, str]] = [(tree, "")]
    while stack:
        node, style = stack.pop()
        if node is None:
            text.append(")", style)
            continue
        text.append(" " if text else "", style)
        if isinstance(node, str):
            text.append(visible(escape_brackets(node)), style)
            words += 1
        else:
            style = _FOUND if (id(node), words) in found else style
            text.append(f"({visible(escape_brackets(node.label))}", style)
            stack += [(child, style) for child in (None, *reversed(node.children))]
    return text
