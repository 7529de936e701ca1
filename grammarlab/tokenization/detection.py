"""Telling a line of text as it is written from one whose words have been split already."""

from __future__ import annotations

import re
from collections.abc import Callable

Knows = Callable[[str], bool]

# The marks that end a sentence in Devanagari, Arabic, Armenian and Ethiopic script.
_STOPS = "।॥۔؟։።፧"
_SPLIT_OFF = re.compile(rf"(?<!\S)(?:[.,。、，{_STOPS}]|``|''|-[LR].B-|n't|'s)(?!\S)")
_CLOSERS = r"(?:[\"“”’'»)]|\[\w+\])*"
_WORD = r"[^\W\d_]{2,}"
_GLUED = re.compile(
    rf"\S*?(?:(?:\w|[^\x00-\x7f]|\w[.%)\"])[,?;،]|\w[)\]\"”%]+[.!]|\d[:,.]\d+\.|{_WORD}(?::|\.\.\.|…)){_CLOSERS}"
    rf"|\S+[{_STOPS}]{_CLOSERS}|[\"“„«¿¡]\w\S*|\({_WORD}\)?|[$£¥€₹]\d\S*"
)
_STOP = re.compile(rf"(?:\S*[-/(.,'’])?(\w+|\S*[^\x00-\x7f])([.!])!*{_CLOSERS}")
_CLITIC = re.compile(r"[^\W\d_]+?(n['’]t|['’](?:s|re|ve|ll|m|d))")
_LIST_NUMBER = re.compile(r"\d{1,3}[.)]|\(?\w{1,3}\)")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.){2,}")
# Thai and Lao, Tibetan, Myanmar, Khmer, kana, and Chinese characters.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_UNSPACED_MARK = re.compile(f"[{_UNSPACED}][。、，！？]")


def has_free_marks(line: str) -> bool:
    """Whether punctuation or an ending stands between spaces, as it does in a treebank."""
    return bool(_SPLIT_OFF.search(line))


def is_untokenized(line: str, knows: Knows) -> bool:
    """Whether more marks cling to the words of a line than stand free.

    `knows` says whether a grammar has a word, so that one with "Inc." or "Yahoo!" is not misled.
    """
    chunks = [chunk for chunk in line.split() if len(chunk) < 100]
    if chunks[-1:] == ["."]:
        return False
    glued = sum(
        _is_glued(chunk, following, len(chunks), knows) and not knows(chunk)
        for chunk, following in zip(chunks, [*chunks[1:], ""], strict=False)
        if not chunk.isalnum()
    )
    if len(chunks) > 2 and _LIST_NUMBER.fullmatch(chunks[0]) and not knows(chunks[0]):
        glued += 1
    return glued > len(_SPLIT_OFF.findall(line)) or lacks_spaces(line, knows)


def _is_glued(chunk: str, following: str, length: int, knows: Knows) -> bool:
    if clitic := _CLITIC.fullmatch(chunk):
        return knows(clitic[1].replace("’", "'")) or knows(clitic[1])
    if _GLUED.fullmatch(chunk):
        return True
    stop = _STOP.fullmatch(chunk)
    if not stop or _DOTTED.fullmatch(chunk):
        return False
    word = stop[1]
    if following:
        return word.islower() and following[0].isupper() and (len(word) > 3 or knows(word))
    # A short line may end in an abbreviation or an ordinal.
    return length > 3 or (
        not word.isdigit() and (knows(word) or (length > 1 and (stop[2] == "!" or len(word) > 3)))
    )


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
