"""A typed line, or text as it is written, cut into the sentences and words of a grammar."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from grammarlab.errors import GrammarlabError, InputError
from grammarlab.grammar.annotation import AnnotationReader
from grammarlab.tokenization.detection import is_untokenized, lacks_spaces
from grammarlab.tree import Sentence, escape_brackets, split_words
from grammarlab.tree.constraints import Annotated, constraints_of
from grammarlab.tree.spans import Span

if TYPE_CHECKING:
    from grammarlab.grammar import Grammar
    from grammarlab.tokenization.boundaries import SentenceSplitter
    from grammarlab.tokenization.words import Word, WordSplitter

# Gives a grammar's words. Tokenized input seldom needs them.
Lexicon = Callable[[], Collection[str]]

_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_].*)?")
_STOP_AFTER_MARK = re.compile(
    r"((?<!\\)\]|/[A-Z][A-Z$]+(?:[-+][-+=\w]+)?)(?=[.,?!;:]+\]*(?:\s|\Z))"
)
_NO_SPACES = (
    "this script is written without spaces, so its words cannot be told apart; put spaces between "
    "them with a word segmenter for the language, and use --input words"
)


class Excerpt(Sentence):
    """A sentence of a text. For each word, `offsets` has the start and end of its characters.

    It begins in `line`. If its words are not just what stood between the spaces, `typed` has each
    in the text's own spelling, and with a space at its end unless the next one clings to it.
    """

    offsets: tuple[tuple[int, int], ...] = ()
    line = 1
    typed: tuple[str, ...] = ()

    @classmethod
    def of(cls, words: Iterable[Word], line: int, offset: int = 0) -> Excerpt:
        words = list(words)
        excerpt = cls(word for word, _, _ in words)
        excerpt.offsets = tuple((offset + start, offset + end) for _, start, end in words)
        excerpt.line = line
        return excerpt


class Tokenizer:
    """`line` and `offset` say where in its source a text begins.

    The splitters are loaded on first use, as tokenized input can do without them.
    """

    def __init__(
        self, lexicon: Lexicon, language: str = "en", annotations: AnnotationReader | None = None
    ) -> None:
        if not (code := _LANGUAGE.fullmatch(language.lower())):
            raise GrammarlabError(f"{language!r} is no language code; give one such as en or de")
        self._lexicon, self.language, self.annotations = lexicon, code[1], annotations

    @classmethod
    def of(cls, grammar: Grammar) -> Tokenizer:
        return cls(lambda: grammar.words, annotations=AnnotationReader(grammar))

    @cached_property
    def lexicon(self) -> Collection[str]:
        return self._lexicon()

    def knows(self, word: str) -> bool:
        return word in self.lexicon

    @cached_property
    def boundaries(self) -> SentenceSplitter:
        from grammarlab.tokenization.boundaries import SentenceSplitter

        return SentenceSplitter(self.lexicon, self.language)

    @cached_property
    def _words(self) -> WordSplitter:
        from grammarlab.tokenization.words import WordSplitter

        return WordSplitter(self.lexicon, self.language)

    def is_annotated(self, text: str) -> bool:
        return self.annotations is not None and self.annotations.is_annotated(marked_tokens(text))

    def guess(self, text: str, line: int = 1, offset: int = 0) -> list[Sentence]:
        """A line as words, unless it is plainly annotated, or is text: wrapped or untokenized."""
        if self.is_annotated(text):
            return [self.marked(text)]
        if "\n" in text.strip() or is_untokenized(text, self.knows):
            return [*self.split(text, line, offset)] or [Sentence(())]
        return [Excerpt.of(_between_spaces(text), line, offset)]

    def marked(self, text: str) -> Sentence:
        """One sentence with any brackets and tags, tokenized if it needs to be.

        Where a typed word is split, a bracket holds all its parts, and a tag the longest.
        """
        assert self.annotations is not None
        sentence = self.annotations.read(marked_tokens(text))
        chunks, marks = list(map(_unescaped, sentence.words)), constraints_of(sentence)
        if not _STOP_AFTER_MARK.search(text) and not is_untokenized(" ".join(chunks), self.knows):
            return sentence
        parts = list(self.split(" ".join(chunks)))
        cut = Annotated(word for part in parts for word in part.words)
        cut.typed = tuple(word for part in parts for word in part.typed)
        starts = [start for part in parts for start, _ in part.offsets]
        offsets = accumulate((len(chunk) + 1 for chunk in chunks), initial=0)
        first = [bisect_left(starts, offset) for offset in offsets]
        spans = [*(span[1:] for span in marks.brackets), *((i, i + 1) for i, _ in marks.tags)]
        if any(first[i] == first[j] for i, j in spans):
            raise InputError("a mark lies inside a word; put spaces around the punctuation")
        brackets = tuple(Span(label, first[i], first[j]) for label, i, j in marks.brackets)
        tags = tuple(
            (max(range(first[i], first[i + 1]), key=lambda k: len(cut.words[k])), tag)
            for i, tag in marks.tags
        )
        cut.constraints = marks._replace(brackets=brackets, tags=tags)
        return cut

    def sentence(self, text: str) -> Sentence:
        """The `guess` at a line that is meant as one sentence."""
        found = self.guess(text.replace("\n", " "))
        return found[0] if len(found) == 1 else Sentence(w for one in found for w in one.words)

    def split(self, text: str, line: int = 1, offset: int = 0) -> Iterator[Excerpt]:
        """The sentences of running text, in which a line end is only a space."""
        if lacks_spaces(text, self.knows, longest=5):
            raise InputError(_NO_SPACES)
        for start, end in self.boundaries(text):
            if words := self._words(text[start:end]):
                above = text.count("\n", start, start + words[0][1])
                excerpt = Excerpt.of(words, line + above, offset + start)
                excerpt.typed = tuple(_as_typed(text[start:end], words))
                yield excerpt
            line += text.count("\n", start, end)


def tokens_of(line: str) -> list[str]:
    """What stands between spaces, with round brackets spelled as in trees."""
    return split_words(escape_brackets(line))


def marked_tokens(line: str) -> list[str]:
    """The same, with a stop that clings to a bracket or a tag set apart."""
    return tokens_of(_STOP_AFTER_MARK.sub(r"\1 ", line))


def _unescaped(word: str) -> str:
    """The tokenizer splits off a round bracket only in its own spelling."""
    return word if word in ("-LRB-", "-RRB-") else word.replace("-LRB-", "(").replace("-RRB-", ")")


def _between_spaces(text: str) -> Iterator[Word]:
    end = 0
    for token in split_words(text):
        start = text.index(token, end)
        end = start + len(token)
        yield escape_brackets(token), start, end


def _as_typed(text: str, words: list[Word]) -> Iterator[str]:
    starts = {start for _, start, _ in words}
    for word, start, end in words:
        is_mended = "\n" in text[start:end]
        yield (word if is_mended else text[start:end]) + " " * (end not in starts)
