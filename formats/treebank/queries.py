"""Telling why a search cannot succeed: its pattern names a label that no tree has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from grammarlab.base.frozen import abridged
from grammarlab.errors import GrammarlabError
from grammarlab.formats.kinds import refusal
from grammarlab.formats.treebank import Located
from grammarlab.grammar.rules import Rule
from grammarlab.grammar.sets import members
from grammarlab.running import Notice
from grammarlab.tree import Tree
from grammarlab.tree.labels import short_names

_Item = TypeVar("_Item", Tree, Located)


def watch_labels(lines: Iterable[Rule], trees: Iterable[_Item], notice: Notice) -> Iterator[_Item]:
    """The trees as they come. After the last, the labels of `lines` that none had are named."""
    unseen = dict.fromkeys(one for line in lines for n in line.nodes() for one in members(n.label))
    for item in trees:
        tree = item.tree if isinstance(item, Located) else item
        for node in tree.subtrees() if unseen else ():
            unseen.pop(node.label, None)
            for name in short_names(node.label):
                unseen.pop(name, None)
        yield item
    if unseen:
        finding = f"no tree has the label {abridged(' or '.join(unseen))}"
        if advice := refusal(" ".join(unseen), "pattern"):
            raise GrammarlabError(f"{finding}, and {advice}")
        notice(finding)
