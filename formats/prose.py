"""Text as it is written: which of its lines belong together, and the sentences in them."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from grammarlab.errors import InputError
from grammarlab.tokenization import Excerpt, Tokenizer
from grammarlab.tokenization.detection import has_free_marks, is_untokenized

_ITEM = re.compile(r"\s*(?:[-*+•‣◦–]|\(?(?:\d{1,2}(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\([A-Z]\))\s")
_BROKEN = re.compile(r"\w[-‐\u00ad]\s*\Z")
_LEADS_ON = re.compile(r"\S[,.]\s*\Z")
_CLOSED = re.compile(r"\S[.?!:…][\"'”’)]*\s*\Z")
_WORD = re.compile(r"\w+")
# In characters: the lines that a guess takes for wrapped, with clinging marks and without.
_WIDTHS, _BARE_WIDTHS = range(30, 121), range(50, 101)
_USUAL_WIDTHS = range(30, 81)
_FULL = 0.75  # of the widest line
_MAX_LINES = 200
_CONVINCING, _REMEMBERED = 3, 20  # joined lines
_FUNCTION_WORDS = ("the", "a", "an", "of", "and", "or", "that", "from", "to", "in")


class Passage(NamedTuple):
    """One line, or several that were broken for want of room, and where they begin."""

    text: str
    line: int
    offset: int


def split_text(
    lines: Iterable[str],
    lexicon: Collection[str] = frozenset(),
    source: str = "text",
    *,
    wrapped: bool = True,
    language: str = "en",
) -> Iterator[Excerpt]:
    """The sentences in lines without their ends, with words spelled as `lexicon` spells them.

    Unless the text is `wrapped`, no sentence goes on in the next line.
    """
    tokenizer = Tokenizer(lambda: lexicon, language)
    for passage in Unwrapper(tokenizer, is_text=True)(lines) if wrapped else single_lines(lines):
        with located(source, passage.line):
            yield from tokenizer.split(*passage)


@contextmanager
def located(source: str, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.message, source, line) from None


def single_lines(lines: Iterable[str]) -> Iterator[Passage]:
    offset = 0
    for number, line in enumerate(lines, 1):
        yield Passage(line, number, offset)
        offset += len(line) + 1


class Unwrapper:
    """Joins lines that show wrapping. They must show more of it unless the input `is_text`.

    Only a line that may go on waits for the next, so each other line can be answered at once.
    """

    def __init__(self, tokenizer: Tokenizer, is_text: bool) -> None:
        self.tokenizer, self.is_text = tokenizer, is_text
        self.held: list[Passage] = []
        self._widths: deque[int] = deque(maxlen=_REMEMBERED)

    def __call__(self, lines: Iterable[str]) -> Iterator[Passage]:
        for line in single_lines(lines):
            if self.held and not self._may_continue([one.text for one in self.held], line.text):
                yield from self._settled()
            self.held.append(line)
            if len(self.held) > _MAX_LINES or not self._may_go_on(line.text, len(self.held) == 1):
                yield from self._settled()
        yield from self._settled()

    def _is_at_margin(self, line: str, word: str = "") -> bool:
        """Whether a line is about as wide as the last few that were joined."""
        margin = max(self._widths) if len(self._widths) >= _CONVINCING else 0
        return len(line) <= margin / _FULL and len(line) + 1 + len(word) > _FULL * margin

    def _may_go_on(self, line: str, is_first: bool) -> bool:
        if not line.strip() or not (self.is_text or self._looks_wrapped(line, is_first)):
            return False
        return not self.tokenizer.boundaries.is_finished(line)

    def _looks_wrapped(self, line: str, is_first: bool) -> bool:
        width, knows = len(line.rstrip()), self.tokenizer.knows
        if width not in _WIDTHS or self._is_tokenized(line):
            return False
        if not is_first or _BROKEN.search(line) or self._is_at_margin(line, "long word"):
            return True
        if _first_word(line)[:1].islower():
            return False
        return is_untokenized(line, knows) or (width in _BARE_WIDTHS and knows("."))

    def _is_tokenized(self, line: str) -> bool:
        is_split = has_free_marks(line) or line.rstrip().endswith((" ?", " !"))
        is_split = is_split and not is_untokenized(line, self.tokenizer.knows)
        return is_split or self.tokenizer.is_annotated(line)

    def _may_continue(self, held: list[str], line: str) -> bool:
        if not line.strip() or (not self.is_text and self._is_tokenized(line)):
            return False
        # A line is full if the next word would hardly have fitted in it.
        last, width = held[-1], max(len(one.rstrip()) for one in (*held, line))
        is_full = width < _WIDTHS.stop and len(last) + 1 + len(line.split()[0]) > _FULL * width
        if _ITEM.match(line):
            in_list = any(map(_ITEM.match, held)) or last.rstrip().endswith(":")
            return is_full and not in_list and self._is_at_margin(last)
        is_wide = len(last) >= _WIDTHS.stop and not _first_word(line)[:1].islower()
        return is_full or (self.is_text and _is_mid_sentence(last, line) and not is_wide)

    def _settled(self) -> list[Passage]:
        held, self.held = self.held, []
        lines = [one.text for one in held]
        if len(lines) < 2 or not self._is_wrapped(lines):
            return held
        self._widths.extend(len(line.rstrip()) for line in lines[:-1])
        return [held[0]._replace(text="\n".join(lines))]

    def _is_wrapped(self, lines: list[str]) -> bool:
        """Queries, headings and lists have lines of like length too, but no stops."""
        boundaries, text = self.tokenizer.boundaries, "\n".join(lines)
        if any(map(_BROKEN.search, lines[:-1])) or all(map(self._is_at_margin, lines[:-1])):
            return True
        inner_ends = [end for _, end in boundaries(text)][:-1]
        if _CLOSED.search(text[-9:]) or boundaries.is_finished(text):
            return any(end < len(lines[0]) for end in inner_ends) or any(
                _is_mid_sentence(line, following) or self._splits_name(line, following)
                for line, following in pairwise(lines)
            )
        if self.is_text and _is_mid_sentence(*lines[:2]) and len(lines[0]) >= _BARE_WIDTHS.start:
            return bool(inner_ends) or not _first_word(text)[:1].islower()
        return any(self.is_text or end > len(lines[0]) for end in inner_ends)

    def _splits_name(self, line: str, following: str) -> bool:
        """Whether the capital that opens a line is not there to open a sentence."""
        word, last = _first_word(following), line.split()[-1]
        is_name = word != "I" and not self.tokenizer.knows(word.lower())
        had_room = len(line) + 1 + len(following.split()[0]) <= len(following)
        is_cut_short = not had_room and len(line) in _USUAL_WIDTHS and last[-1] not in ";:"
        return last in _FUNCTION_WORDS or (is_name and is_cut_short)


def _first_word(line: str) -> str:
    return word[0] if (word := _WORD.search(line)) else ""


def _is_mid_sentence(line: str, following: str) -> bool:
    is_open = _LEADS_ON.search(line) or _BROKEN.search(line)
    return bool(is_open) or _first_word(following)[:1].islower()
