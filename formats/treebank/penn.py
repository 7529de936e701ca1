"""Bracketed trees in which every word has a tag, as in the Penn Treebank."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from sys import intern

from grammarlab.errors import InputError
from grammarlab.formats.kinds import refusal
from grammarlab.formats.treebank.brackets import read_tree
from grammarlab.formats.treebank.dialects import Dialect
from grammarlab.formats.treebank.passages import Passage, passages
from grammarlab.formats.treebank.reading import Raw, Reading
from grammarlab.tree import ROOT, Tree

# A token is a whole leaf, an opening bracket with its label, a closing bracket, or a stray word.
# Only ASCII white space separates: a no-break space is part of its word.
_ITEM = r"[^\s()]++"
_TOKEN = re.compile(rf"\)|\(\s*+(?:{_ITEM}(?:\s++{_ITEM}\s*+\))?)?|{_ITEM}", re.ASCII)
_ITEMS = re.compile(_ITEM, re.ASCII)
_DIALECT = re.compile(r"##|\s[0-9]+=|\s\{\w+=|[\uac00-\ud7a3]/")
_MAX_REMEMBERED = 1 << 17

# What parsers write when they give up: (), (()), (TOP), (null).
_FAILURE = re.compile(r"[()\s]*+(?:(?:TOP|ROOT|VROOT|S1|null)\s*\)[)\s]*)?")


def read(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    """Each tree as soon as it is certain how to read it.

    A leaf of two items may be a slip, a word and its lemma, or a word with a space. Its tree waits,
    and those after it too, for the end of the file: where words have spaces, many do.
    """
    plain = _PlainReader(reading)
    waiting: list[tuple[Raw | InputError, InputError | None]] = []
    long = trees = 0
    mixed = bracketed = doubts = False
    for passage in passages(lines, source, eager=not reading.skip_bad):
        doubt = None
        found: list[Raw | InputError]
        if reading.parses and _FAILURE.fullmatch(passage.text):
            found = [Raw(Tree(ROOT, ()) if passage.text else None, passage.line)]
        elif not passage.text:
            continue
        elif raw := plain(passage) or (_as_it_stands(passage) if reading.bare_words else None):
            found = [raw]
        elif message := refusal(passage.text, "trees"):
            if not bracketed:
                raise InputError(message, source, passage.line)
            found = [InputError(message, source, passage.line)]
        else:
            try:
                dialect = Dialect(passage, source, reading)
                found, doubt = [*dialect.trees()], dialect.doubt
                long, mixed = long + dialect.long, mixed or dialect.mixed
            except InputError as fault:
                found = [fault]
        bracketed = bracketed or passage.text.lstrip().startswith("(")
        doubts, trees = doubts or doubt is not None, trees + 1
        waiting += [(one, doubt) for one in found]
        if not doubts and (bracketed or not reading.skip_bad):
            yield from (one for one, _ in waiting)
            waiting.clear()
    if waiting and not bracketed and isinstance(first := waiting[0][0], InputError):
        raise first  # A file of another kind is not a treebank with faults.
    spaces = mixed and long > max(1, trees // 20)
    yield from (one if spaces else doubt or one for one, doubt in waiting)


def _as_it_stands(passage: Passage) -> Raw | None:
    try:
        return Raw(read_tree(passage.text), passage.line, passage.text.count("("))
    except InputError:
        return None


class _PlainReader:
    """The quick way, for one whole tree of (TAG word) leaves. Equal leaves become one object."""

    def __init__(self, reading: Reading) -> None:
        self.cleaner, self.spared, self.suspect = reading.cleaner, reading.spared, reading.suspect

    def __call__(self, passage: Passage) -> Raw | None:
        """None if the passage is broken or in a dialect."""
        known, spared = self.spared, True
        above: list[tuple[str, list[Tree]]] = []
        nodes: list[Tree] = []
        tokens = _TOKEN.findall(passage.text)
        for token in tokens:
            if token == ")":
                if not above or not nodes:
                    return None
                label, siblings = above.pop()
                siblings.append(Tree(label, tuple(nodes)))
                nodes = siblings
                continue
            meaning = known.get(token)
            if meaning is None:
                meaning = self.suspect.get(token) or self._learn(token)
                if meaning is None:
                    return None
                spared = spared and token in known
            if not isinstance(meaning, str):
                nodes.append(meaning)
            elif meaning or not above:
                above.append((meaning, nodes))
                nodes = []
            else:
                return None
        if above or len(nodes) != 1 or nodes[0].is_tag:
            return None
        return Raw(nodes[0], passage.line, len(tokens), spared)

    def _learn(self, token: str) -> Tree | str | None:
        if token[0] != "(" or _DIALECT.search(token):
            return None
        label, *word = map(intern, _ITEMS.findall(token) or [""])
        known = self.spared if self.cleaner.spares(label, *word) else self.suspect
        if len(known) > _MAX_REMEMBERED:
            known.clear()
        meaning = known[token] = Tree(label, (word[0],)) if word else label
        return meaning
