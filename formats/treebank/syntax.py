"""Brackets as they are written, whatever they hold, with the place of each for messages."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from grammarlab.errors import InputError
from grammarlab.formats.treebank.passages import Passage

ESCAPE = "(as a word, a bracket is written -LRB- or -RRB-)"
INDEXED = re.compile(r"([0-9]{1,9})=(.+)")

_TOKEN = re.compile(r"\(\s*+([^\s()]*+)|\)|[^\s()]++", re.ASCII)
NO_TREE = (
    "expected a tree in brackets, such as (S (NP (NNS Owls)) (VP (VBP hoot))), but this looks "
    "like plain sentences or other text; give a treebank, or begin a comment with #"
)


@dataclass(eq=False, slots=True)
class Bracket:
    """`items` are what stands in it beside its label and its children, from `items_offset` on."""

    label: str
    offset: int
    parent: Bracket | None = field(repr=False)
    children: list[Bracket] = field(default_factory=list, repr=False)
    items: list[str] = field(default_factory=list)
    items_offset: int = 0


def brackets(passage: Passage, source: str) -> list[Bracket]:
    """Every bracket of a passage, in the order in which they open."""
    found: list[Bracket] = []
    inside: Bracket | None = None
    text = passage.text
    for token in _TOKEN.finditer(text):
        message = ""
        if token[1] is not None:
            found.append(Bracket(token[1], token.start(), inside))
            if inside is not None:
                inside.children.append(found[-1])
                message = "" if token[1] else f"this bracket has no label; give it one {ESCAPE}"
            inside = found[-1]
        elif inside is not None and token[0] == ")":
            inside = inside.parent
        elif inside is not None:
            inside.items_offset = inside.items_offset or token.start()
            inside.items.append(token[0])
        elif token[0] == ")":
            message = f"this ) closes nothing; remove one from the tree {ESCAPE}"
        elif not found:
            message = NO_TREE
        elif text[token.start() - 1] == "\t" and _is_indexed(found[-1]):
            break  # disco-dop writes a remark after a tab.
        else:
            message = "this text is outside any tree; remove it, or check the brackets before it"
        if message:
            raise located(message, passage, token.start(), source)
    if inside is not None:
        missing = text.count("(") - text.count(")")
        message = f"the tree that opens here is never closed; add {missing} more ')' {ESCAPE}"
        raise InputError(message, source, passage.line)
    return found


def _is_indexed(bracket: Bracket) -> bool:
    return bool(bracket.items and INDEXED.fullmatch(bracket.items[0]))


def located(message: str, passage: Passage, offset: int, source: str) -> InputError:
    start = passage.text.rfind("\n", 0, offset) + 1
    line = passage.line + passage.text.count("\n", 0, start)
    text = passage.text[start:].partition("\n")[0]
    return InputError(message, source, line, offset - start + 1, text)
