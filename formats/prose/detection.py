"""Telling text as it is written from text whose words have been split already."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

Knows = Callable[[str], bool]

ABBREVIATION = re.compile(
    r"(?:Mrs?|Ms|Dr|Prof|St|Mt|[JS]r|Inc|Corp|Co|Ltd|Bros|Dept|Univ|Assn|Ave|Blvd|Calif"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs|etc|cf|al|approx|ca|[A-Z]|(?:[^\W\d]{1,2}\.)+[^\W\d])\."
)
_SPLIT_OFF = re.compile(r"(?:^|\s)(?:[.,。、，]|``|''|-[LR].B-|n't|'s)(?!\S)|\s[?!]\s*\Z")
_WORD = r"[^\W\d_]{2,}"
_GLUED = re.compile(
    rf"[^\s(]*?(?:{_WORD}|\d\d)(?:,[\"”’]?|\)[.,])|{_WORD}[?;][\"”’']?|[\"“]{_WORD}\S*"
)
_STOP = re.compile(rf"(?:\w+-)*({_WORD}|\d+)([.!])[\"”’')]*")
_CLITIC = re.compile(r"[^\W\d_]+?(n['’]t|['’](?:s|re|ve|ll|m))[.,?!]?")
# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and Chinese characters.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_UNSPACED_MARK = re.compile(f"[{_UNSPACED}][。、，！？]")


def is_untokenized(lines: Sequence[str], knows: Knows) -> bool | None:
    """Whether lines are plainly not split into words, or None if these few do not tell.

    `knows` says whether a grammar has a word, so that one with "Inc." or "Yahoo!" is not misled.
    """
    filled = [line for line in lines if line.strip()][:200]
    others = [line for line in filled if not _SPLIT_OFF.search(line)]
    split = len(filled) - len(others)
    if 5 * split > len(filled):
        return False
    written = sum(_has_glued_marks(line, knows) or lacks_spaces(line, knows) for line in others)
    if written > 4 * split and 5 * written >= len(filled):
        return True
    return False if split or len(filled) >= 20 else None


def _has_glued_marks(line: str, knows: Knows) -> bool:
    chunks = [chunk for chunk in line.split() if len(chunk) < 100]
    for chunk, following in zip(chunks, [*chunks[1:], ""], strict=False):
        if chunk.isalnum():
            continue
        if stop := _STOP.fullmatch(chunk):
            ends = not following or (stop[1].islower() and following[0].isupper())
            glued = ends and _ends_sentence(stop, len(chunks), knows)
        elif clitic := _CLITIC.fullmatch(chunk):
            glued = not chunk[-1].isalpha() or knows(clitic[1].replace("’", "'"))
        else:
            glued = bool(_GLUED.fullmatch(chunk))
        if glued and not knows(chunk):
            return True
    return False


def _ends_sentence(stop: re.Match[str], length: int, knows: Knows) -> bool:
    """Whether a word with its mark, in a line of `length` items, is no abbreviation or ordinal."""
    word = stop[1]
    if ABBREVIATION.fullmatch(stop[0]):
        return False
    if word.isdigit():
        return len(word) == 4 and length > 2
    if length == 1:
        return len(word) > 3 and knows(word)
    return stop[2] == "!" or len(word) > 3 or knows(word)


def lacks_spaces(line: str, knows: Knows, longest: int = 20) -> bool:
    """Whether a line is in a script without spaces, and is more than one word of it.

    A line that is one word has at most `longest` characters, unless the grammar knows it.
    """
    if line.isascii() or 2 * len(_UNSPACED_LETTER.findall(line)) <= len("".join(line.split())):
        return False
    chunks = line.split()
    limit = longest if len(chunks) == 1 else 25
    return any(
        (len(chunk) > limit or _UNSPACED_MARK.search(chunk)) and not knows(chunk)
        for chunk in chunks
    ) and not _SPLIT_OFF.search(line)
