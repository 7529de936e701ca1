"""NEGRA's export format, versions 3 and 4: one node a line, with the number of its parent."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from grammarlab.errors import InputError
from grammarlab.formats.treebank.graphs import Fault, Node, assemble
from grammarlab.formats.treebank.reading import Raw, Reading

_FIELD = re.compile(r"\S+", re.ASCII)
_NUMBER = re.compile(r"[0-9]{1,9}")
_PHRASE = re.compile(r"#(?:[5-9][0-9]{2}|[1-9][0-9]{3,8})")
_UNCLOSED = "#EOS is missing; end the sentence with it"

_Row = tuple[int, str]


def read(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    rows: list[_Row] | None = None
    name, start, table, version = "", 0, 0, ""
    for number, line in enumerate(lines, 1):
        key, value, *_ = [*_FIELD.findall(line), "", ""]
        if not key or key.startswith("%%"):
            continue
        if key == "#BOS":
            if rows is not None:
                yield Fault(_UNCLOSED).within(name, source, start)
            rows, name, start, table = [], f"sentence {value}", number, 0
        elif rows is not None and key != "#EOS":
            rows.append((number, line))
        elif rows is not None:
            try:
                yield assemble(_words(rows, version), start, reading)
            except Fault as fault:
                yield fault.within(name, source, start)
            rows = None
        elif key in ("#BOT", "#EOT"):
            table = number if key == "#BOT" else 0
        elif key == "#FORMAT":
            version = value
        elif not table:
            message = "this line is outside any sentence; put it between #BOS and #EOS"
            yield InputError(message, source, number)
    if rows is not None:
        yield Fault(_UNCLOSED).within(name, source, start)


def _words(rows: list[_Row], version: str) -> list[Node]:
    words: list[Node] = []
    phrases: dict[int, Node] = {}
    edges: list[tuple[Node, int, int]] = []
    for number, line in rows:
        word, label, function, parent = _columns(line, version, number)
        if not _PHRASE.fullmatch(word):
            words.append(node := Node(label, word, function))
        elif int(word[1:]) in phrases:
            raise Fault(f"two phrases have the number {word}; renumber one", number)
        else:
            node = phrases[int(word[1:])] = Node(label, None, function)
        edges.append((node, parent, number))
    for node, parent, number in edges:
        if parent and parent not in phrases:
            raise Fault(f"the parent #{parent} has no line; add it, or correct the number", number)
        node.parent = phrases.get(parent)
    return words


def _columns(line: str, version: str, number: int) -> tuple[str, str, str, int]:
    """Word, tag, edge label and parent. Secondary edges and a comment may follow them.

    Version 4 has a lemma after the word, and a file need not say which version it is.
    """
    tabbed = [field for part in line.split("\t") if (field := part.strip(" \r\f\v"))]
    for fields in (tabbed, _FIELD.findall(line)):
        for place in (5, 4) if version == "4" else (4, 5):
            if len(fields) > place and _NUMBER.fullmatch(parent := fields[place].split("%%")[0]):
                return fields[0], fields[place - 3], fields[place - 1], int(parent)
    columns = "word, lemma (in version 4), tag, morphology, edge label and parent's number"
    raise Fault(f"this line lacks a column; write the {columns}", number)
