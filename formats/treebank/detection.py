"""Choosing a treebank's reader from its first lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from grammarlab.errors import InputError
from grammarlab.formats.kinds import refusal
from grammarlab.formats.treebank import export, penn, square, universal
from grammarlab.formats.treebank.reading import Raw, Reader, Reading
from grammarlab.tree.dependencies import is_of_dependencies

_EXPORT = re.compile(r"%%|#(?:FORMAT\s+[0-9]|BOS\s|BOT\s)")
_OPENS_TREE = re.compile(r"\(\s*+[^\s()]*+\s*+(?:\(|\Z)")
_XML = re.compile(r"<(?:(?:alpino_ds|graph|subcorpus)(?:[\s>]|\Z)|meta>|terminals>)")


def read_raw(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    """The trees of one file in any format, not yet cleaned."""
    rest = iter(lines)
    reader, seen = _detect(rest)
    if reader is None and (message := refusal("".join(seen[:10]), "trees")):
        raise InputError(message, source, 1)
    raws = (reader or penn.read)(chain(seen, rest), source, reading)
    for raw in raws:
        if isinstance(raw, Raw) and raw.tree and raw.tree.children:
            reading.meet(source, is_of_dependencies(raw.tree))
            yield from chain([raw], raws)
        else:
            yield raw


def is_xml_treebank(lines: Iterator[str]) -> bool:
    return _detect(lines)[0] is _read_xml


def _detect(lines: Iterator[str]) -> tuple[Reader | None, list[str]]:
    """The reader for a file, if any line calls for one, and the lines that it took to tell."""
    seen: list[str] = []
    in_markup = False  # Bracketed trees too may stand in SGML or XML.
    for line in lines:
        seen.append(line)
        text = line.strip()
        in_markup = in_markup or text.startswith("<")
        if in_markup and _XML.search(text):
            return _read_xml, seen
        if not in_markup and _EXPORT.match(text):
            return export.read, seen
        if not in_markup and universal.is_row(line):
            return universal.read, seen
        if not in_markup and square.OPENS_TREE.match(text):
            return square.read, seen
        if _OPENS_TREE.match(text) or not (in_markup or text[:1] in "#" or square.is_remark(text)):
            return penn.read, seen
    return None, seen


def _read_xml(lines: Iterable[str], source: str, reading: Reading) -> Iterator[Raw | InputError]:
    # Imported here, since every command would wait for the XML library.
    from grammarlab.formats.treebank import alpino, elements, tiger

    return elements.read({"s": tiger.words, "alpino_ds": alpino.words}, lines, source, reading)
