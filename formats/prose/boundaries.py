"""Where sentences end: NLTK's Punkt, untrained, with a lexicon to tell abbreviations."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from nltk.tokenize.punkt import PunktSentenceTokenizer

from grammarlab.formats.prose.detection import ABBREVIATION

_BEFORE_NUMBER = re.compile(r"(?:nos?|figs?|vol|pp?|ch|sec|ex|art|eq)\.", re.IGNORECASE)
# These begin a sentence even after an abbreviation.
_STARTER = re.compile(r"(?:Th(?:e|is|ese|ere|ey)|S?[Hh]e|I[fnt]|We|You|But|However)\b")
_PLAIN_QUOTES = str.maketrans("“”‘’", "\"\"''")
_FINISHED = re.compile(r"[.?!][\"')\]]*\s*\Z")
_MAX_HELD = 20_000  # characters; a sentence so long is past the parser's limit anyway


class SentenceSplitter:
    def __init__(self, lexicon: Collection[str]) -> None:
        self.lexicon = lexicon
        self.punkt = PunktSentenceTokenizer()

    def __call__(self, lines: Iterable[str], wrapped: bool) -> Iterator[tuple[int, str]]:
        """The offset and text of each sentence, as soon as it is certain to have ended."""
        held, last, start, width = "", "", 0, 0
        for line in lines:
            width = max(width, len(line)) if line.strip() else 0
            if held and (len(held) > _MAX_HELD or not _runs_on(last, line, width)):
                yield start, held
                held, start = "", start + len(held)
            held, last, cut = f"{held}{line}\n", line, 0
            for end in self._ends(held, wrapped):
                yield start + cut, held[cut:end]
                cut = end
            held, start = held[cut:], start + cut
        yield start, held

    def _ends(self, text: str, wrapped: bool) -> Iterator[int]:
        plain = text.translate(_PLAIN_QUOTES)
        spans = list(self.punkt.span_tokenize(plain))
        first = 0
        for (_, end), (start, _) in pairwise(spans):
            if not self._goes_on(plain[first:end], plain[start : start + 10]):
                yield end
                first = start
        if not wrapped or not spans or (_FINISHED.search(plain) and not self._goes_on(plain, "1")):
            yield len(text)

    def _goes_on(self, before: str, after: str) -> bool:
        """Whether the mark at the end of `before` is not the end of a sentence."""
        last = before.rsplit(None, 1)[-1].lstrip("([\"'")
        if after[0] in ",;:.?!)]" or (after[0].islower() and not before.lstrip()[0].islower()):
            return True
        if _BEFORE_NUMBER.fullmatch(last):
            return after[0].isdigit()
        is_known = last[-1:] == "." and last[0].isalpha() and last in self.lexicon
        return (is_known or bool(ABBREVIATION.fullmatch(last))) and not _STARTER.match(after)


def _runs_on(line: str, following: str, width: int) -> bool:
    """Whether a line was broken for want of room, unlike a heading or an item of a list."""
    words = following.split()
    if not words or words[0] in ("-", "*", "•"):
        return False
    if words[0][0].islower() or line.rstrip().endswith(","):
        return True
    return len(line) + 1 + len(words[0]) > 0.75 * width
