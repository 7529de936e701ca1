"""Sentences to parse: words, plain or annotated, running text, word/TAG, or the leaves of trees."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grammarlab.errors import InputError
from grammarlab.formats.files import is_standard, read_arrivals, source_name
from grammarlab.formats.kinds import EMPTY, TAGGED, refusal
from grammarlab.formats.prose import split_text
from grammarlab.formats.prose.detection import is_untokenized
from grammarlab.formats.treebank import Notice, log_notice, stream_treebank
from grammarlab.tree import Sentence, escape_brackets, split_words

if TYPE_CHECKING:
    from grammarlab.grammar.annotation import AnnotationReader

Kind = Literal["auto", "words", "annotated", "text", "tagged", "trees"]
# Gives a grammar's words. Tokenized input seldom needs them.
Lexicon = Callable[[], Collection[str]]

_TAGGED = ("tagged", "annotated")
_TOKEN = re.compile(r"\S+", re.ASCII)
_OTHER_SPACE = re.compile(r"[^\S \t\n\r\f\v]")
_UNTOKENIZED = (
    "is not tokenized, so it is split into sentences and words as by --input text; "
    "--input words takes it as it stands"
)
_ANNOTATED = (
    "[LABEL ...] and word/TAG are read as brackets and tags to keep; "
    "--input words takes them as words"
)
_JOINS = "is read as part of a word; put a plain space or a tab between words"
_SEPARATES = "is read as a break between words, as the line has no plain space"


def read_sentences(
    path: Path | None,
    kind: Kind = "words",
    encoding: str | None = None,
    notice: Notice = log_notice,
    cleaning: Iterable[str] = (),
    lexicon: Lexicon = frozenset,
    annotations: AnnotationReader | None = None,
) -> Iterator[Sentence]:
    """Each sentence as soon as it has arrived, however long it is.

    Words and word/TAG go line for line, and a blank line is an empty sentence. Trees give one
    sentence for each tree of `read_treebank`, however they are laid out; `cleaning` is passed on.
    Text is split to suit `lexicon`, and "auto" is text if it is plainly untokenized, or else words.
    With `annotations`, "auto" also reads the lines that are plainly annotated as such.
    """
    if kind == "trees":
        # Crossing branches do no harm here, as only the words and tags are used.
        trees = stream_treebank(
            path or "-",
            encoding=encoding,
            cleaning=cleaning,
            continuous=True,
            check_limits=False,
            notice=notice,
        )
        yield from (tree.sentence() for tree, _, _ in trees)
        return
    source, empty = source_name(path), True
    typed = is_standard(path) and sys.stdin is not None and sys.stdin.isatty()
    arrivals = read_arrivals(path, encoding)
    for sentence in _sentences(arrivals, kind, source, notice, lexicon, annotations, typed):
        empty = False
        yield sentence
    if empty:
        raise InputError(EMPTY, source)


def parse_sentences(
    lines: Iterable[str],
    kind: Kind = "words",
    source: str = "text",
    notice: Notice = log_notice,
    lexicon: Lexicon = frozenset,
    annotations: AnnotationReader | None = None,
) -> Iterator[Sentence]:
    """The sentences in lines of any kind but trees, with round brackets spelled as in trees."""
    return _sentences([list(lines)], kind, source, notice, lexicon, annotations, typed=False)


def _sentences(
    arrivals: Iterable[list[str]],
    kind: Kind,
    source: str,
    notice: Notice,
    lexicon: Lexicon,
    annotations: AnnotationReader | None,
    typed: bool,
) -> Iterator[Sentence]:
    if kind == "annotated" and annotations is None:
        raise InputError("only parse and explain take --input annotated; use --input words", source)
    annotations = annotations if kind in ("auto", "annotated") else None
    arrivals = _of_right_kind(arrivals, kind, source)
    number, offset = 1, 0
    told: set[str] = set()
    for lines in arrivals:
        if (
            kind == "auto"
            and annotations
            and any(map(annotations.is_annotated, map(_words, lines)))
        ):
            kind = "words"
        if kind == "auto":
            verdict = is_untokenized(lines, lambda word: word in lexicon())
            kind = "auto" if verdict is None else "text" if verdict else "words"
            if verdict:
                notice(f"{source} {_UNTOKENIZED}")
        if kind == "text":
            rest = chain(lines, chain.from_iterable(arrivals))
            yield from split_text(
                rest, lexicon(), source, wrapped=not typed, line=number, offset=offset
            )
            return
        for line in lines:
            tokens = _tokens(line, kind)
            if space := _OTHER_SPACE.search(line):
                role = _JOINS if any(space[0] in token for token in tokens) else _SEPARATES
                if role not in told:
                    told.add(role)
                    notice(f"{source}, line {number}: the space U+{ord(space[0]):04X} {role}")
            if kind == "tagged":
                yield _tagged(tokens, line, source, number)
            elif annotations and (kind == "annotated" or annotations.is_annotated(_words(line))):
                if kind != "annotated" and _ANNOTATED not in told:
                    told.add(_ANNOTATED)
                    notice(f"{source}, line {number}: {_ANNOTATED}")
                yield _annotated(annotations, line, source, number)
            else:
                if annotations and "doubt" not in told and (doubt := annotations.doubtful(tokens)):
                    told.add("doubt")
                    notice(f"{source}, line {number}: {doubt}")
                yield Sentence(map(escape_brackets, tokens))
            number, offset = number + 1, offset + len(line) + 1


def _words(line: str) -> list[str]:
    return split_words(escape_brackets(line))


def _annotated(annotations: AnnotationReader, line: str, source: str, number: int) -> Sentence:
    try:
        return annotations.read(_words(line))
    except InputError as error:
        raise InputError(error.message, source, number) from None


def _tokens(line: str, kind: Kind) -> list[str]:
    tokens = split_words(line)
    if kind == "tagged" and not all("/" in token for token in tokens):
        return _TOKEN.findall(line)  # The line may be one tagged word with a space in it.
    return tokens


def _of_right_kind(arrivals: Iterable[list[str]], kind: Kind, source: str) -> Iterator[list[str]]:
    """The first line that tells anything settles the kind. After it, "x -> y" is a sentence."""
    settled, number = False, 0
    for lines in arrivals:
        for line in lines:
            if settled:
                break
            tokens, number = _tokens(line, kind), number + 1
            if mistake := refusal(line, "sentences", TAGGED if kind in _TAGGED else None):
                raise InputError(mistake, source, number)
            settled = len(tokens) > 1 and not tokens[0].startswith("#")
        yield lines


def _tagged(tokens: list[str], line: str, source: str, number: int) -> Sentence:
    words, tags, end = [], [], 0
    for token in tokens:
        start = line.index(token, end)
        end = start + len(token)
        word, _, tag = escape_brackets(token).rpartition("/")
        if not word or not tag:
            message = f"{token[:40]!r} is not word/TAG; tag every word, or use --input words"
            raise InputError(message, source, number, start + 1, line)
        words.append(word)
        tags.append(tag)
    return Sentence(words, tags)
