"""Cutting a treebank into passages of one tree each, so that a broken tree spoils no other."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from grammarlab.errors import InputError

SPACE = " \t\n\r\f\v"

# Between trees: comments, the Penn Treebank's copyright box and utterance marks, and SGML lines.
_REMARK = re.compile(r"#|\*x\*|<[^(]*>\Z|\(\s*(?:END_OF_TEXT_UNIT|@[^\s()]+)\s*\)\Z")
_COMMENT_ENDS = {"/*": "*/", "/~": "*~/"}
_WRAPPER = re.compile(r"\(\s*(?:\(|\Z|(?:TOP|ROOT)(?![^\s(]))")


class Passage(NamedTuple):
    """Consecutive lines, from the one numbered `line`."""

    line: int
    text: str


def passages(lines: Iterable[str], source: str, eager: bool = False) -> Iterator[Passage]:
    """The text of each tree, broken or not; other text between trees comes line by line.

    Indented lines after a tree has closed stay with it: they are the sign of one ) too many.
    An `eager` reader does not wait to see them.
    """
    held: list[str] = []
    first = depth = margin = 0
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        text = line.strip(SPACE)
        indent = len(line) - len(line.lstrip(SPACE))
        if held and text:
            if depth > 0:
                ended = indent <= margin and _starts_another(text, held)
            else:
                ended = indent <= margin or text[0] not in "()" or bool(_WRAPPER.match(text))
            if ended:
                yield from _untangle(first, held, depth, margin)
                held = []
        if not held:
            if not text or _REMARK.match(text):
                continue
            if text.startswith(("/*", "/~*")):
                _skip_comment(text, number, numbered, source)
                continue
            first, depth, margin = number, 0, indent
        held.append(line)
        depth += line.count("(") - line.count(")")
        if (eager and depth <= 0) or (len(held) == 1 and text[0] != "("):
            yield Passage(first, "\n".join(held))
            held = []
    if held:
        yield from _untangle(first, held, depth, margin)


def _starts_another(text: str, held: list[str]) -> bool:
    """Whether a line at the margin begins a new tree although the last is still open."""
    if _WRAPPER.match(text):
        return len(held) > 1 or held[0].strip(SPACE) != "("
    one_line = len(held) == 1 and held[0].rstrip().endswith(")")
    return one_line and text.split(None, 1)[:1] == held[0].split(None, 1)[:1]


def _untangle(first: int, held: list[str], depth: int, margin: int) -> Iterator[Passage]:
    """A tree that was never closed gives back the trees that it swallowed."""
    if depth > 0:
        starts = [i for i, line in enumerate(held) if "(" in line[: margin + 1]]
        cuts = pairwise([*starts, len(held)])
        pieces = [Passage(first + start, "\n".join(held[start:end])) for start, end in cuts]
        # A piece that closes more than it opens is part of a tree written without indentation.
        if all(text.count("(") >= text.count(")") for _, text in pieces):
            yield from pieces
            return
    yield Passage(first, "\n".join(held))


def _skip_comment(text: str, number: int, rest: Iterator[tuple[int, str]], source: str) -> None:
    """Pass over a CorpusSearch comment, which ends with a line."""
    end = _COMMENT_ENDS[text[:2]]
    if end not in text:
        text = next((line for _, line in rest if end in line), "")
    if not text.rstrip().endswith(end):
        raise InputError(f"this comment must close with {end} at the end of a line", source, number)
