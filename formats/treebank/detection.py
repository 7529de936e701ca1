"""Telling a treebank's format from its first lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from grammarlab.errors import InputError
from grammarlab.formats.kinds import refusal
from grammarlab.formats.treebank import export, penn
from grammarlab.formats.treebank.reading import Raw, Reader, Reading

_EXPORT = re.compile(r"%%|#(?:FORMAT\s+[0-9]|BOS\s|BOT\s)")
_OPENS_TREE = re.compile(r"\(\s*+[^\s()]*+\s*+(?:\(|\Z)")
_XML = re.compile(r"<(?:(?:alpino_ds|graph|subcorpus)(?:[\s>]|\Z)|meta>|terminals>)")


def read_raw(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    """The trees of one file in any format, not yet cleaned."""
    rest = iter(lines)
    reader, seen = _detect(rest)
    return reader(chain(seen, rest), source, reading)


def is_xml_treebank(lines: Iterator[str]) -> bool:
    return _detect(lines)[0] is _read_xml


def _detect(lines: Iterator[str]) -> tuple[Reader, list[str]]:
    """The reader for a file, and the lines that it took to tell."""
    seen: list[str] = []
    markup = ""  # Bracketed trees too may stand in SGML or XML.
    for line in lines:
        seen.append(line)
        text = line.strip()
        markup = markup or (text if text.startswith("<") else "")
        if markup and _XML.search(text):
            return _read_xml, seen
        if not markup and _EXPORT.match(text):
            return export.read, seen
        if _OPENS_TREE.match(text) or (not markup and text and text[0] != "#"):
            return penn.read, seen
    return _read_markup if markup else penn.read, seen


def _read_xml(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    # Imported here, since every command would wait for the XML library.
    from grammarlab.formats.treebank import alpino, elements, tiger

    return elements.read({"s": tiger.words, "alpino_ds": alpino.words}, lines, source, reading)


def _read_markup(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    """Markup in which no line opens a tree."""
    lines = list(lines)
    if message := refusal("\n".join(lines[:5]), "trees"):
        raise InputError(message, source, 1)
    return penn.read(lines, source, reading)
