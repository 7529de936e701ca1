"""Alpino XML, also of Lassy: nested nodes, in which each word gives its position."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from grammarlab.formats.treebank.elements import attribute
from grammarlab.formats.treebank.graphs import Fault, Node


def words(sentence: Element) -> list[Node]:
    """The words of an `<alpino_ds>`, each linked to the phrases above it.

    A node with neither a word nor children only points to another, and is left out.
    """
    found: dict[int, Node] = {}
    pending: list[tuple[Element, Node | None]] = [(top, None) for top in sentence.findall("node")]
    while pending:
        element, parent = pending.pop()
        function = element.get("rel", "")
        if children := element.findall("node"):
            label = attribute(element, "cat")
            is_root = parent is None and label.lower() == "top"
            phrase = None if is_root else Node(label, None, function, parent)
            pending += [(child, phrase) for child in children]
        elif "word" in element.attrib:
            word, begin = attribute(element, "word"), attribute(element, "begin")
            if not begin.isdecimal() or len(begin) > 9 or int(begin) in found:
                raise Fault(f"{word[:40]!r} has no position of its own; correct its begin")
            # The older tags, in pos, share names with phrases: pp is both.
            tag = attribute(element, "pt", "pos", "postag")
            found[int(begin)] = Node(tag, word, function, parent)
    return [found[place] for place in sorted(found)]
