"""Where two trees over the same words disagree."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from grammarlab.tree import Tree


class Span(NamedTuple):
    """A node's label and its words, `words[start:end]`."""

    label: str
    start: int
    end: int


def spans(tree: Tree) -> list[Span]:
    """The span of every node, tags included, in the order of `Tree.subtrees`."""
    found: list[Span] = []

    def visit(node: Tree, start: int) -> int:
        place, end = len(found), start
        found.append(Span(node.label, start, start))
        for child in node.children:
            end = end + 1 if isinstance(child, str) else visit(child, end)
        found[place] = Span(node.label, start, end)
        return end

    visit(tree, 0)
    return found


def unmatched(tree: Tree, other: Tree) -> dict[int, Span]:
    """The nodes of `tree` that `other` lacks, by their place in `Tree.subtrees`."""
    available = Counter(spans(other))
    lacking = {}
    for place, span in enumerate(spans(tree)):
        available[span] -= 1
        if available[span] < 0:
            lacking[place] = span
    return lacking
