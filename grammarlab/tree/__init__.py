"""Phrase-structure trees and the sentences under them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

ROOT = "TOP"


class Sentence(NamedTuple):
    """Words, with their tags if these are given."""

    words: tuple[str, ...]
    tags: tuple[str, ...] | None = None


class Tree(NamedTuple):
    """A node. In a treebank a word is its tag's only child; a hand-written rule may mix them."""

    label: str
    children: tuple[Tree | str, ...]

    @property
    def is_tag(self) -> bool:
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def subtrees(self) -> Iterator[Tree]:
        """This node and all below it, parents first, left to right."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(child for child in reversed(node.children) if isinstance(child, Tree))

    def sentence(self) -> Sentence:
        """The words, each tagged with the label right above it."""
        words, tags = [], []
        stack: list[tuple[Tree | str, str]] = [(self, "")]
        while stack:
            node, above = stack.pop()
            if isinstance(node, str):
                words.append(node)
                tags.append(above)
            else:
                stack.extend((child, node.label) for child in reversed(node.children))
        return Sentence(tuple(words), tuple(tags))

    def __str__(self) -> str:
        """Bracket notation on one line."""
        parts = []
        stack: list[Tree | str | None] = [self]
        while stack:
            node = stack.pop()
            if node is None:
                parts.append(")")
            elif isinstance(node, str):
                parts.append(" " + escape_brackets(node))
            else:
                parts.append(" (" + escape_brackets(node.label))
                stack.append(None)
                stack.extend(reversed(node.children))
        return "".join(parts)[1:]


def escape_brackets(text: str) -> str:
    """Spell round brackets as the Penn Treebank does, so that a written tree reads back."""
    return text.replace("(", "-LRB-").replace(")", "-RRB-")
