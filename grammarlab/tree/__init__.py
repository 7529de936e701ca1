"""Phrase-structure trees and the sentences under them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from grammarlab.base.display import shown
from grammarlab.base.frozen import abridged, counted

ROOT = "TOP"

_WORD = re.compile(r"\S+", re.ASCII)
_NUMBER = re.compile(r"[\d\s.,/]+")


class _Sentence(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[str, ...] | None


class Sentence(_Sentence):
    """Words, with their tags if these are given. A string is split at white space."""

    __slots__ = ()

    def __new__(cls, words: Iterable[str], tags: Iterable[str] | None = None) -> Sentence:
        return super().__new__(cls, _items(words), None if tags is None else _items(tags))

    def __repr__(self) -> str:
        size = counted(len(self.words), "word" if self.tags is None else "tagged word")
        return f"<Sentence of {size}: {abridged(' '.join(self.words), 120)}>"


def _items(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(split_words(items) if isinstance(items, str) else items)


def split_words(line: str) -> list[str]:
    """A no-break space is part of its word, unless the line has no other kind of space."""
    words = _WORD.findall(line)
    return line.split() if len(words) == 1 and not _NUMBER.fullmatch(line) else words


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
        return Sentence(words, tags)

    def __repr__(self) -> str:
        return f"<Tree {abridged(str(self))}>"

    def _repr_svg_(self) -> str | None:
        return shown(self)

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
            elif len(node.children) == 1 and isinstance(word := node.children[0], str):
                parts.append(f" ({escape_brackets(f'{node.label} {word}')})")
            else:
                parts.append(" (" + escape_brackets(node.label))
                stack.append(None)
                stack.extend(reversed(node.children))
        return "".join(parts)[1:]


class Treebank(list[Tree]):
    """Clean trees. `cleaning` names the options that shaped them, such as "keep-functions"."""

    def __init__(self, trees: Iterable[Tree] = (), cleaning: Iterable[str] = ()) -> None:
        super().__init__(trees)
        self.cleaning = tuple(cleaning)

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return Treebank(found, self.cleaning) if isinstance(place, slice) else found

    def __repr__(self) -> str:
        options = f", read with {', '.join(self.cleaning)}" if self.cleaning else ""
        return f"<Treebank of {counted(len(self), 'tree')}{options}>"

    _repr_svg_ = shown


def escape_brackets(text: str) -> str:
    """Spell round brackets as the Penn Treebank does, so that a written tree reads back."""
    return text.replace("(", "-LRB-").replace(")", "-RRB-")
