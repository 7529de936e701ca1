"""The syntax of treebank trees, in which every word has a tag, with a diagnosis of each fault."""

from __future__ import annotations

import re
from itertools import islice
from sys import intern

from grammarlab.errors import InputError
from grammarlab.formats.kinds import GRAMMAR_AS_TREES, looks_like_grammar
from grammarlab.formats.treebank.passages import Passage
from grammarlab.tree import Tree

# A token is a whole leaf, an opening bracket with its label, a closing bracket, or a stray word.
# Only ASCII white space separates: a no-break space is part of its word.
_ITEM = r"[^\s()]++"
_TOKEN = re.compile(rf"\)|\(\s*+(?:{_ITEM}(?:(?:\s++{_ITEM})++\s*+\))?)?|{_ITEM}", re.ASCII)
_ITEMS = re.compile(_ITEM, re.ASCII)
_MAX_REMEMBERED = 1 << 17

_ESCAPE = "(as a word, a bracket is written -LRB- or -RRB-)"


class _Fault(Exception):
    """What is wrong with the token at hand."""


class TreeReader:
    """Reads the passages of one file. Equal leaves become one object, to save time and memory."""

    def __init__(self, source: str, lemmas: bool = False) -> None:
        self.source = source
        self.lemmas = lemmas
        self.known: dict[str, Tree | str] = {}

    def __call__(self, passage: Passage) -> list[Tree]:
        """The outermost nodes of a passage, not cleaned. A root without a label has ""."""
        known = self.known
        if len(known) > _MAX_REMEMBERED:
            known.clear()
        above: list[tuple[str, list[Tree]]] = []
        nodes: list[Tree] = []
        for position, token in enumerate(_TOKEN.findall(passage.text)):
            try:
                if token == ")":
                    if not above or not nodes:
                        raise _Fault(_closing_fault(above[-1][0] if above else None))
                    label, siblings = above.pop()
                    siblings.append(Tree(label, tuple(nodes)))
                    nodes = siblings
                    continue
                meaning = known.get(token)
                if meaning is None:
                    if token[0] != "(":
                        raise _Fault(_stray_word(token, passage, inside=bool(above)))
                    meaning = known[token] = self._leaf_or_label(token)
                if not isinstance(meaning, str):
                    nodes.append(meaning)
                elif meaning or not above:
                    above.append((meaning, nodes))
                    nodes = []
                else:
                    raise _Fault(f"this bracket has no label; give it one {_ESCAPE}")
            except _Fault as fault:
                raise self._located(str(fault), passage, position) from None
        if above:
            message = f"the tree that opens here is never closed; add {len(above)} more ')'"
            raise InputError(f"{message} {_ESCAPE}", self.source, passage.line)
        return nodes

    def _leaf_or_label(self, token: str) -> Tree | str:
        label, *words = map(intern, _ITEMS.findall(token) or [""])
        if not words:
            return label
        if len(words) == 1 or (self.lemmas and len(words) == 2) or label in ("ID", "CODE"):
            return Tree(label, (words[0],))
        raise _Fault(
            f"this leaf holds {len(words)} items after its tag; give each word a tag of its own, "
            "or use --lemmas if leaves are (TAG word lemma)"
        )

    def _located(self, message: str, passage: Passage, position: int) -> InputError:
        offset = next(islice(_TOKEN.finditer(passage.text), position, None)).start()
        start = passage.text.rfind("\n", 0, offset) + 1
        line = passage.line + passage.text.count("\n", 0, start)
        text = passage.text[start:].partition("\n")[0]
        return InputError(message, self.source, line, offset - start + 1, text)


def _closing_fault(label: str | None) -> str:
    if label is None:
        return f"this ) closes nothing; remove one from the tree {_ESCAPE}"
    return f"({label[:40]}) lacks a tag or a word; write (TAG word) {_ESCAPE}"


def _stray_word(word: str, passage: Passage, inside: bool) -> str:
    if inside:
        return f"{word[:40]!r} has no tag of its own; write (TAG word) {_ESCAPE}"
    if looks_like_grammar(passage.text):
        return GRAMMAR_AS_TREES
    if passage.text.lstrip().startswith("("):
        return "this text is outside any tree; remove it, or check the brackets before it"
    return (
        "expected a tree in brackets, such as (S (NP (NNS Owls)) (VP (VBP hoot))), but this looks "
        "like plain sentences or other text; give a treebank, or begin a comment with #"
    )
