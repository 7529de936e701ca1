"""Cutting a treebank into passages of one tree each, so that a broken tree spoils no other."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from grammarlab.errors import InputError
from grammarlab.formats.kinds import SINICA

SPACE = " \t\n\r\f\v"

# Between trees: comments, the Penn Treebank's copyright box and utterance marks, and SGML lines.
_REMARK = re.compile(
    rf"#(?![0-9]\S{{0,39}}\s?{SINICA})|;|\*x\*|<[^(]*>\Z|\(\s*(?:END_OF_TEXT_UNIT|@[^\s()]+)\s*\)\Z"
)
_COMMENT_ENDS = {"/*": "*/", "/~": "*~/"}
_WRAPPER = re.compile(r"\(\s*(?:\(|\Z|(?:TOP|V?ROOT|S1)(?![^\s(]))")
_UNLABELLED = re.compile(r"\(\s*\([^\s()]")
_NUMBERED = re.compile(r"[0-9]+[a-z]?\t+(?=\()")


class Passage(NamedTuple):
    """Consecutive lines, from the one numbered `line`."""

    line: int
    text: str


def passages(lines: Iterable[str], source: str, eager: bool = False) -> Iterator[Passage]:
    """The text of each tree, broken or not. Other text between trees comes line by line.

    Indented lines after a tree has closed stay with it: they are the sign of one ) too many.
    An `eager` reader does not wait to see them.
    """
    held: list[str] = []
    first = depth = margin = 0
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        text = line.lstrip(SPACE)
        indent = len(line) - len(text)
        if held and text and _has_ended(held, depth, text, indent <= margin):
            yield from _untangle(first, held, depth, margin)
            held = []
        if not held:
            text = text.rstrip(SPACE)
            if _REMARK.match(text):
                continue
            if text.startswith(("/*", "/~*")):
                _skip_comment(text, number, numbered, source)
                continue
            if sentence_number := _NUMBERED.match(line):
                line = text = line[sentence_number.end() :]
            if not text.startswith("("):
                yield Passage(number, line if text else "")
                continue
            first, depth, margin = number, 0, indent
        elif "\\" in line and "(META (ID-" in held[0]:
            # GreynirCorpus alone escapes a bracket. Elsewhere a backslash is a word.
            line = line.replace("\\(", "-LRB-").replace("\\)", "-RRB-")
        held.append(line)
        depth += line.count("(") - line.count(")")
        if eager and depth <= 0:
            yield Passage(first, "\n".join(held))
            held = []
    if held:
        yield from _untangle(first, held, depth, margin)


def _has_ended(held: list[str], depth: int, text: str, at_margin: bool) -> bool:
    """Whether the line `text` is no part of the tree before it, which may still be open."""
    if depth <= 0:
        return at_margin or text[0] not in "()" or _starts_tree(text, held)
    if text[0] != "(":
        # A word on a line of its own, such as #, follows its tag. A remark follows anything else.
        return bool(_REMARK.match(text.rstrip(SPACE))) and not _ends_in_label(held)
    if not at_margin:
        return bool(_UNLABELLED.match(text)) and held[0].strip(SPACE) != "("
    if _WRAPPER.match(text):
        return len(held) > 1 or held[0].strip(SPACE) != "("
    return len(held) == 1 and held[0].rstrip().endswith(")") and _opening(text) == _opening(held[0])


def _starts_tree(text: str, held: list[str]) -> bool:
    """Whether an indented line after a closed tree begins the next."""
    return bool(_WRAPPER.match(text)) or (text[0] == "(" and not held[-1].strip(SPACE))


def _ends_in_label(held: list[str]) -> bool:
    last = next(line for line in reversed(held) if line.strip(SPACE))
    tail = last.rpartition("(")[2]
    return ")" not in tail and len(tail.split()) <= 1


def _opening(text: str) -> list[str]:
    return text.split(None, 1)[:1]


def _untangle(first: int, held: list[str], depth: int, margin: int) -> Iterator[Passage]:
    """A tree that was never closed gives back the trees that it swallowed."""
    if depth > 0:
        opening = [
            (i, text) for i, line in enumerate(held) if (text := line.lstrip(SPACE))[:1] == "("
        ]
        sure = [
            i for i, text in opening if not i or not held[i - 1].strip() or _WRAPPER.match(text)
        ]
        at_margin = [i for i, _ in opening if "(" in held[i][: margin + 1]]
        indented = len(at_margin) < len(opening)
        for starts in (sorted({*sure, *at_margin}), sure):
            cuts = pairwise([*starts, len(held)])
            parts = [Passage(first + start, "\n".join(held[start:end])) for start, end in cuts]
            # A part that closes more than it opens may belong to a tree that is not indented.
            whole = all(text.count("(") >= text.count(")") for _, text in parts)
            if whole or indented or starts is sure:
                yield from parts
                return
    yield Passage(first, "\n".join(held))


def _skip_comment(text: str, number: int, rest: Iterator[tuple[int, str]], source: str) -> None:
    """Pass over a CorpusSearch comment, which ends with a line."""
    end = _COMMENT_ENDS[text[:2]]
    if end not in text:
        text = next((line for _, line in rest if end in line), "")
    if not text.rstrip().endswith(end):
        raise InputError(f"this comment must close with {end} at the end of a line", source, number)
