"""TIGER-XML: a list of words and a list of phrases, joined by edges."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from grammarlab.formats.treebank.elements import attribute
from grammarlab.formats.treebank.graphs import Fault, Node


def words(sentence: Element) -> list[Node]:
    """The words of an `<s>`, each linked to the phrases above it. Secondary edges are ignored."""
    graph = sentence.find("graph")
    if graph is None:
        raise Fault("there is no <graph>; add one, or remove the sentence")
    nodes: dict[str, Node] = {}
    for element in (*graph.iter("t"), *graph.iter("nt")):
        name = attribute(element, "id")
        if name in nodes:
            raise Fault(f"two nodes have the id {name[:40]!r}; rename one")
        if element.tag == "t":
            tag = attribute(element, "pos", "tag", "postag")
            nodes[name] = Node(tag, attribute(element, "word", "form"))
        else:
            nodes[name] = Node(attribute(element, "cat"))
    for phrase in graph.iter("nt"):
        for edge in phrase.findall("edge"):
            name = attribute(edge, "idref")
            if name not in nodes:
                raise Fault(f"an edge leads to {name[:40]!r}, which is no node's id; correct it")
            if nodes[name].parent is not None:
                raise Fault(f"two edges lead to {name[:40]!r}; make one of them a <secedge>")
            nodes[name].parent = nodes[attribute(phrase, "id")]
            nodes[name].function = edge.get("label", "")
    return [node for node in nodes.values() if node.word is not None]
