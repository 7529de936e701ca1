"""Sentences to parse: plain words, word/TAG, or the words and tags of trees."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from grammarlab.errors import InputError
from grammarlab.formats.files import read_lines, source_name
from grammarlab.formats.kinds import EMPTY, looks_like_grammar, looks_like_tree, looks_tagged
from grammarlab.formats.treebank import Notice, log_notice, stream_treebank
from grammarlab.tree import Sentence, escape_brackets, split_words

Kind = Literal["words", "tagged", "trees"]

_TOKEN = re.compile(r"\S+", re.ASCII)
_OTHER_SPACE = re.compile(r"[^\S \t\n\r\f\v]")
_JOINS = "is read as part of a word; put a plain space or a tab between words"
_SEPARATES = "is read as a break between words, as the line has no plain space"


def read_sentences(
    path: Path | None,
    kind: Kind = "words",
    encoding: str | None = None,
    notice: Notice = log_notice,
    cleaning: Iterable[str] = (),
) -> Iterator[Sentence]:
    """Each sentence as soon as it has arrived, however long it is.

    Words and word/TAG go line for line, and a blank line is an empty sentence. Trees give one
    sentence for each tree of `read_treebank`, however they are laid out; `cleaning` is passed on.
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
    for sentence in parse_sentences(read_lines(path, encoding), kind, source, notice):
        empty = False
        yield sentence
    if empty:
        raise InputError(EMPTY, source)


def parse_sentences(
    lines: Iterable[str],
    kind: Literal["words", "tagged"] = "words",
    source: str = "text",
    notice: Notice = log_notice,
) -> Iterator[Sentence]:
    """A sentence for each line, with its round brackets spelled as in trees."""
    # The first line that tells anything settles the file's kind. After it, "x -> y" is a sentence.
    settled = False
    told: set[str] = set()
    for number, line in enumerate(lines, 1):
        tokens = split_words(line)
        if kind == "tagged" and not all("/" in token for token in tokens):
            tokens = _TOKEN.findall(line)  # The line may be one tagged word with a space in it.
        if not settled:
            if mistake := _other_kind(line, tokens, kind):
                raise InputError(mistake, source, number)
            settled = len(tokens) > 1 and not tokens[0].startswith("#")
        if space := _OTHER_SPACE.search(line):
            role = _JOINS if any(space[0] in token for token in tokens) else _SEPARATES
            if role not in told:
                told.add(role)
                notice(f"{source}, line {number}: the space U+{ord(space[0]):04X} {role}")
        if kind == "words":
            yield Sentence(map(escape_brackets, tokens))
        else:
            yield _tagged(tokens, line, source, number)


def _other_kind(line: str, tokens: list[str], kind: Kind) -> str | None:
    if looks_like_tree(line):
        return "this is a tree, not a sentence; use --input trees to parse the words of trees"
    if looks_tagged(tokens):
        return "these are word/TAG pairs; use --input tagged" if kind == "words" else None
    if looks_like_grammar(line) and not line.startswith("#"):
        return "this is a grammar, not sentences; name the grammar first and the sentences second"
    return None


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
