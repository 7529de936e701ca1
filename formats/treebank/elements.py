"""The sentences of an XML file, one at a time. No entity is expanded and nothing is fetched."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from xml.etree.ElementTree import Element, ParseError, SubElement
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from grammarlab.errors import InputError
from grammarlab.formats.treebank.graphs import Fault, Node, assemble
from grammarlab.formats.treebank.reading import Raw, Reading

# With a DTD that it has not read, the parser would drop an unknown &entity; from a word in silence.
_OUTSIDE_DTD = re.compile(r"<!DOCTYPE\s[^<>\[]*>")

_Found = tuple[Element, int] | InputError


def read(
    formats: Mapping[str, Callable[[Element], list[Node]]],
    lines: Iterable[str],
    source: str,
    reading: Reading,
) -> Iterator[Raw | InputError]:
    """`formats` gives, by the name of a sentence's element, the function that finds its words."""
    for found in _sentences(lines, source, tuple(formats)):
        if isinstance(found, InputError):
            yield found
            continue
        element, line = found
        try:
            yield assemble(formats[element.tag](element), line, reading)
        except Fault as fault:
            yield fault.within(_name(element), source, line)


def attribute(element: Element, *names: str) -> str:
    """The value of the first of these attributes that has one."""
    for name in names:
        if value := element.get(name, "").strip(" \t\n\r"):
            return value
    raise Fault(f"a <{element.tag}> has no {names[0]}; give it that attribute")


def _name(sentence: Element) -> str:
    text = sentence.find("sentence")
    if name := sentence.get("id") or (text is not None and text.get("sentid")):
        return f"sentence {name}"
    words = (sentence.findtext("sentence") or "").split()
    return f"the sentence {' '.join(words)[:60]!r}" if words else "this sentence"


def _sentences(lines: Iterable[str], source: str, tags: tuple[str, ...]) -> Iterator[_Found]:
    """Documents may follow one another. After a fault, reading goes on at the next sentence."""
    opening = re.compile(rf"\s*<(?:{'|'.join(tags)})(?:[\s>]|\Z)")
    document: _Document | None = None
    broken = False
    for number, line in enumerate(lines, 1):
        if document is None:
            if not line.strip() or (broken and not opening.match(line)):
                continue
            document, line = _Document(source, number, tags), line.lstrip()
        fault = document.feed(_OUTSIDE_DTD.sub("", line) + "\n")
        yield from document.found
        document.found.clear()
        if fault:
            yield fault
        if fault or (document.begun and not document.depth):
            document, broken = None, broken or bool(fault)
    if document is not None and document.begun:
        message = "the XML ends before its elements are closed; the file may have been cut short"
        yield InputError(message, source, number)


class _Document:
    """Hears from the parser of each element, and keeps only those of the sentence at hand."""

    def __init__(self, source: str, line: int, tags: tuple[str, ...]) -> None:
        self.source, self.line, self.tags = source, line - 1, tags
        self.parser = DefusedXMLParser(target=self)
        self.found: list[_Found] = []
        self.open: list[Element] = []
        self.first = self.depth = 0
        self.begun = False

    def feed(self, line: str) -> InputError | None:
        self.line += 1
        try:
            self.parser.feed(line)
            if hasattr(self.parser, "flush"):  # Newer parsers put off their work until told.
                self.parser.flush()
        except ParseError as error:
            message = f"this is not well-formed XML ({ErrorString(error.code)}); correct it"
        except DefusedXmlException:
            message = "XML entities are not expanded; write out what each stands for"
        else:
            return None
        return InputError(message, self.source, self.line)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.begun, self.depth = True, self.depth + 1
        tag = tag.rpartition("}")[2]
        attributes = {name.rpartition("}")[2]: value for name, value in attributes.items()}
        if tag in self.tags:
            if self.open:
                fault = Fault(f"</{self.open[0].tag}> is missing; end the sentence with it")
                self.found.append(fault.within(_name(self.open[0]), self.source, self.first))
            self.open, self.first = [Element(tag, attributes)], self.line
        elif self.open:
            self.open.append(SubElement(self.open[-1], tag, attributes))
        elif tag == "subcorpus" and "external" in attributes:
            message = f"the link to {attributes['external'][:80]} is not followed; name that file"
            self.found.append(InputError(message, self.source, self.line))

    def data(self, text: str) -> None:
        if self.open and self.open[-1].tag == "sentence":
            self.open[-1].text = (self.open[-1].text or "")[:200] + text

    def end(self, tag: str) -> None:
        self.depth -= 1
        if self.open:
            element = self.open.pop()
            if not self.open:
                self.found.append((element, self.first))
