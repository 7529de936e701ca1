"""Sentences to parse: plain words, word/TAG, or the words and tags of trees."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from grammarlab.errors import InputError
from grammarlab.formats.files import read_lines, source_name
from grammarlab.formats.kinds import EMPTY, looks_like_grammar, looks_like_tree, looks_tagged
from grammarlab.formats.treebank import Notice, log_notice, read_treebank, stream_trees
from grammarlab.formats.treebank.sources import is_folder, is_nltk
from grammarlab.tree import Sentence, escape_brackets

Kind = Literal["words", "tagged", "trees"]

_TOKEN = re.compile(r"\S+", re.ASCII)
_OTHER_SPACE = re.compile(r"[^\S \t\n\r\f\v]")


def read_sentences(
    path: Path | None,
    kind: Kind = "words",
    encoding: str | None = None,
    notice: Notice = log_notice,
) -> Iterator[Sentence]:
    """Each sentence as soon as it has arrived, however long it is.

    Words and word/TAG go line for line, and a blank line is an empty sentence. Trees give one
    sentence for each tree of `read_treebank`, however they are laid out.
    """
    source = source_name(path)
    sentences: Iterable[Sentence]
    if kind != "trees":
        sentences = parse_sentences(read_lines(path, encoding), kind, source, notice)
    elif path is not None and (is_nltk(path) or is_folder(path)):
        trees = read_treebank([path], encoding=encoding, check_limits=False, notice=notice)
        sentences = (tree.sentence() for tree in trees)
    else:
        sentences = (tree.sentence() for tree in stream_trees(read_lines(path, encoding), source))
    empty = True
    for sentence in sentences:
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
    settled = warned = False
    for number, line in enumerate(lines, 1):
        tokens = _TOKEN.findall(line)
        if not settled:
            if mistake := _other_kind(line, tokens, kind):
                raise InputError(mistake, source, number)
            settled = len(tokens) > 1 and not tokens[0].startswith("#")
        if not warned and (space := _OTHER_SPACE.search(line)):
            warned = True
            notice(
                f"{source}, line {number}: the space U+{ord(space[0]):04X} is read as part of a "
                "word; only plain spaces and tabs separate words"
            )
        if kind == "words":
            yield Sentence(tuple(map(escape_brackets, tokens)))
        else:
            yield _tagged(line, source, number)


def _other_kind(line: str, tokens: list[str], kind: Kind) -> str | None:
    if looks_like_tree(line):
        return "this is a tree, not a sentence; use --input trees to parse the words of trees"
    if looks_tagged(tokens):
        return "these are word/TAG pairs; use --input tagged" if kind == "words" else None
    if looks_like_grammar(line) and not line.startswith("#"):
        return "this is a grammar, not sentences; name the grammar first and the sentences second"
    return None


def _tagged(line: str, source: str, number: int) -> Sentence:
    words, tags = [], []
    for token in _TOKEN.finditer(line):
        word, _, tag = escape_brackets(token[0]).rpartition("/")
        if not word or not tag:
            message = f"{token[0][:40]!r} is not word/TAG; tag every word, or use --input words"
            raise InputError(message, source, number, token.start() + 1, line)
        words.append(word)
        tags.append(tag)
    return Sentence(tuple(words), tuple(tags))
