"""Sentences to parse: words, plain or annotated, running text, word/TAG, or the leaves of trees."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grammarlab.errors import InputError
from grammarlab.formats.columns import read_columns
from grammarlab.formats.files import is_typed, read_lines, source_name
from grammarlab.formats.kinds import COLUMNS, EMPTY, TAGGED, UNDERSCORED, refusal
from grammarlab.formats.prose import Passage, Unwrapper, located, single_lines, split_text
from grammarlab.formats.treebank import stream_treebank, universal
from grammarlab.running import Notice, log_notice
from grammarlab.tokenization import Excerpt, Lexicon, Tokenizer, tokens_of
from grammarlab.tree import Sentence, escape_brackets, split_words
from grammarlab.tree.constraints import Annotated
from grammarlab.tree.dependencies import DEPENDENCIES, Converted

if TYPE_CHECKING:
    from grammarlab.grammar.annotation import AnnotationReader

Kind = Literal["auto", "words", "annotated", "text", "tagged", "conll", "trees"]

# A sentence may look like the ones that `words` accepts, so there must be a way to insist.
_ACCEPTED = {
    "words": (COLUMNS, UNDERSCORED),
    "annotated": (TAGGED,),
    "tagged": (TAGGED, UNDERSCORED),
    "conll": (COLUMNS,),
}
_TOKEN = re.compile(r"\S+", re.ASCII)
_OTHER_SPACE = re.compile(r"[^\S \t\n\r\f\v]")
_UNTOKENIZED = (
    "lines that are not tokenized, such as this, are split into sentences and words; "
    "--input words takes them as they stand"
)
_ANNOTATED = (
    "[LABEL ...] and word/TAG are read as brackets and tags to keep; "
    "--input words takes them as words"
)
_WAITING = (
    "this may be wrapped prose, so its answer waits for the next line; "
    "--input words answers each line at once"
)
PATIENCE = 3.0  # seconds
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
    language: str = "en",
) -> Iterator[Sentence]:
    """Each sentence as soon as it has arrived, however long it is.

    Words and word/TAG go line for line, and a blank line is an empty sentence. Trees give one
    sentence for each tree of `read_treebank`, however they are laid out; `cleaning` is passed on.
    Text is split to suit `lexicon` and `language`. "auto" takes each line for text or for words.
    With `annotations`, "auto" also reads the lines that are plainly annotated as such.
    If `cleaning` is that of dependencies, CoNLL-U keeps its lines, and "auto" reads its tags too.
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
        yield from (t.given if isinstance(t, Converted) else t.sentence() for t, _, _ in trees)
        return
    source, empty = source_name(path), True
    typed = is_typed(path)
    reader = _Reader(source, notice, Tokenizer(lexicon, language, annotations), wrapped=not typed)
    lines, is_conllu = read_lines(path, encoding), False
    if DEPENDENCIES in cleaning and kind in ("auto", "conll"):
        is_conllu, lines = universal.sniffed(lines)
    entries = universal.read_entries(lines, source, tagged=kind == "auto")
    for sentence in entries if is_conllu else reader.read(lines, kind):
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
    language: str = "en",
) -> Iterator[Sentence]:
    """The sentences in lines of any kind but trees, with round brackets spelled as in trees."""
    return _Reader(source, notice, Tokenizer(lexicon, language, annotations)).read(lines, kind)


class _Reader:
    def __init__(
        self, source: str, notice: Notice, tokenizer: Tokenizer, wrapped: bool = True
    ) -> None:
        self.source, self.notice, self.tokenizer, self.wrapped = source, notice, tokenizer, wrapped
        self.told: set[str] = set()

    def read(self, lines: Iterable[str], kind: Kind) -> Iterator[Sentence]:
        tokenizer, source = self.tokenizer, self.source
        if kind == "annotated" and tokenizer.annotations is None:
            raise InputError("annotated sentences need a grammar's labels; give one", source)
        lines = _of_right_kind(lines, kind, source)
        if kind == "auto":
            return self._guessed(lines)
        if kind == "conll":
            return read_columns(lines, source)
        if kind == "text":
            return split_text(
                lines, tokenizer.lexicon, source, wrapped=self.wrapped, language=tokenizer.language
            )
        return (self._as_told(line, kind) for line in single_lines(lines))

    def _as_told(self, passage: Passage, kind: Kind) -> Sentence:
        text, line, _ = passage
        tokens = _tokens(text, kind)
        self._tell_of_spaces(passage, tokens)
        if kind == "tagged":
            return _tagged(tokens, text, self.source, line)
        if kind == "annotated" and self.tokenizer.annotations:
            with located(self.source, line):
                return self.tokenizer.annotations.read(tokens_of(text))
        return Sentence(tokens_of(text))

    def _guessed(self, lines: Iterable[str]) -> Iterator[Sentence]:
        """A blank line keeps its place, unless it only ends a paragraph of text."""
        unwrap = Unwrapper(self.tokenizer, is_text=False)
        passages = unwrap(self._awaited(lines, unwrap)) if self.wrapped else single_lines(lines)
        after_text = False
        for passage in passages:
            text = passage.text
            if after_text and not text.strip():
                continue
            with located(self.source, passage.line):
                found = self.tokenizer.guess(*passage)
            is_cut = isinstance(found[0], Excerpt) and bool(found[0].typed)
            after_text = is_cut and self.tokenizer.boundaries.is_finished(text)
            if is_cut:
                self._tell(_UNTOKENIZED, passage.line)
            else:
                self._tell_of_spaces(passage, split_words(text))
            marks = self.tokenizer.annotations
            if isinstance(found[0], Annotated):
                self._tell(_ANNOTATED, passage.line)
            elif marks and "doubt" not in self.told and (doubt := marks.doubtful(text.split())):
                self._tell(doubt, passage.line, "doubt")
            yield from found

    def _awaited(self, lines: Iterable[str], unwrap: Unwrapper) -> Iterator[str]:
        """Say why no answer comes, as the sender of a held line may itself be waiting."""
        rest, number = iter(lines), 0
        while True:
            alarm = threading.Timer(PATIENCE, self._tell, (_WAITING, number))
            alarm.daemon = True
            if unwrap.held:
                alarm.start()
            try:
                line = next(rest, None)
            finally:
                alarm.cancel()
            if line is None:
                return
            number += 1
            yield line

    def _tell_of_spaces(self, passage: Passage, tokens: list[str]) -> None:
        if space := _OTHER_SPACE.search(passage.text):
            role = _JOINS if any(space[0] in token for token in tokens) else _SEPARATES
            self._tell(f"the space U+{ord(space[0]):04X} {role}", passage.line, role)

    def _tell(self, message: str, line: int, topic: str = "") -> None:
        """Each topic comes up once."""
        if (topic or message) not in self.told:
            self.told.add(topic or message)
            self.notice(f"{self.source}, line {line}: {message}")


def _tokens(line: str, kind: Kind) -> list[str]:
    tokens = split_words(line)
    if kind == "tagged" and not _separator(tokens):
        return _TOKEN.findall(line)  # The line may be one tagged word with a space in it.
    return tokens


def _of_right_kind(lines: Iterable[str], kind: Kind, source: str) -> Iterator[str]:
    """The first line that tells anything settles the kind. After it, "x -> y" is a sentence."""
    settled = False
    for number, line in enumerate(lines, 1):
        if not settled:
            if mistake := refusal(line, "sentences", *_ACCEPTED.get(kind, ())):
                raise InputError(mistake, source, number)
            settled = len(_tokens(line, kind)) > 1 and not line.lstrip().startswith(("#", "<"))
        yield line


def _separator(tokens: list[str]) -> str | None:
    """What stands between each word and its tag."""
    return next((mark for mark in "/_|" if all(mark in token[1:] for token in tokens)), None)


def _tagged(tokens: list[str], line: str, source: str, number: int) -> Sentence:
    words, tags, end, separator = [], [], 0, _separator(tokens) or _separator(tokens[:1]) or "/"
    for token in tokens:
        start = line.index(token, end)
        end = start + len(token)
        word, _, tag = escape_brackets(token).rpartition(separator)
        if not word or not tag:
            if other := refusal(line, "sentences", *_ACCEPTED["tagged"]):
                raise InputError(other, source, number)
            message = f"{token[:40]!r} is not word/TAG; tag every word, or use --input words"
            raise InputError(message, source, number, start + 1, line)
        words.append(word)
        tags.append(tag)
    return Sentence(words, tags)
