"""Rules, and the one canonical spelling by which a grammar holds each.

    NP -> DT NN                          a plain rule
    VP -> (VBD 'said') SBAR              a fragment
    NP^S -> PRP                          only under S, in a voice that remembers parents
    NP -> DT ...                         the first child, and two or more to come
    NP{DT ...} -> JJ NN                  what comes after that DT
    NP -> ... NN, NP{... NN} -> DT JJ    the same, built from the right end
    NP {if before='of'}                  a condition: a factor on every such NP
    NP -> NP PP {if second='of'}         a condition on one step of the backbone

Single spaces part the tokens of a canonical text and no token holds one, so that a large grammar
can be taken apart with `str.split`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import EllipsisType
from typing import NamedTuple

from grammarlab.tree import Tree

ARROW = " -> "
CONDITION = " {if "

# What a condition can test: PLACE (the lower-cased word there), PLACE.ATTRIBUTE, or "length".
# "split" is the last word of the left child and "second" the first word of the right one.
PLACES = ("before2", "before", "first", "split", "second", "last", "after", "after2")
ATTRIBUTES = ("tag", "class", "shape", "prefix", "suffix1", "suffix2", "suffix3")
TESTS = ("length", *PLACES, *(f"{place}.{name}" for place in PLACES for name in ATTRIBUTES))
MAX_TESTS = 2
LENGTHS = ("1", "2", "3", "4", "5", "6-10", "11-20", "21+")

_SPECIAL = re.compile(r"""[\\'"‘’“”→…#|()\[\]{}^]|(?<=-)>|^%|^\.(?=\.\.$)""")
_UNSEEN = re.compile(r"[\x00-\x20\x7f-\xa0\u2028\u2029\ufeff\ud800-\udfff]|\s")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)", re.DOTALL)
_LABEL = r"(?:[^\\(){}^ ]|\\.)+"
_TOKEN = re.compile(rf"""(\(?)('[^']*'|"[^"]*"|\$"(?:[^"\\]|\\.)*"|{_LABEL})(\)*)""")
_LEFT = re.compile(rf"({_LABEL})((?:\^{_LABEL})*)(?:\{{(.*)\}})?")


class Node(NamedTuple):
    """A node on a rule's right side. One without children is open to any rule of its label."""

    label: str
    children: tuple[Child, ...] = ()


Child = Node | str | EllipsisType


@dataclass(frozen=True)
class Rule:
    """A tree fragment, or with `tests` a condition. Words are strings, `...` is Ellipsis."""

    label: str
    children: tuple[Child, ...] = ()
    ancestors: tuple[str, ...] = ()
    siblings: tuple[Child, ...] = ()
    tests: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, text: str) -> Rule:
        """Read a canonical text. What people type goes through `formats.rulefile`."""
        body, _, condition = text.partition(CONDITION)
        left, _, right = body.partition(ARROW)
        match = _LEFT.fullmatch(left)
        if match is None:
            raise ValueError(f"not a canonical rule: {text!r}")
        label, ancestors, siblings = match.groups()
        tests = (test.partition("=") for test in condition[:-1].split(" and ") if test)
        return cls(
            read_label(label),
            _read_children(right),
            tuple(read_label(name) for name in re.findall(_LABEL, ancestors)),
            _read_children(siblings or ""),
            tuple((name, read_word(value)) for name, _, value in tests),
        )

    @property
    def left(self) -> str:
        """The left side's text: rules that share it share one total of counts."""
        text = "^".join(map(spell_label, (self.label, *self.ancestors)))
        return f"{text}{{{spell_children(self.siblings)}}}" if self.siblings else text

    @property
    def is_lexical(self) -> bool:
        return len(self.children) == 1 and isinstance(self.children[0], str)

    def nodes(self) -> Iterator[Node]:
        """The root and every node below it, parents first, left to right."""
        stack = [Node(self.label, self.children)]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(child for child in reversed(node.children) if isinstance(child, Node))

    def __str__(self) -> str:
        text = self.left + ARROW + spell_children(self.children) if self.children else self.left
        return text + spell_tests(self.tests) if self.tests else text


def _code_point(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


@lru_cache(maxsize=1 << 14)
def spell_label(label: str) -> str:
    return _UNSEEN.sub(_code_point, _SPECIAL.sub(r"\\\g<0>", label))


@lru_cache(maxsize=1 << 16)
def spell_word(word: str) -> str:
    """Quote a word as NLTK does, or as `$` and a JSON string where plain quotes cannot hold it."""
    if _UNSEEN.search(word) or ("'" in word and '"' in word):
        return "$" + _UNSEEN.sub(_code_point, json.dumps(word, ensure_ascii=False))
    return f'"{word}"' if "'" in word else f"'{word}'"


def spell_children(children: tuple[Child, ...]) -> str:
    parts = []
    for child in children:
        if isinstance(child, str):
            parts.append(spell_word(child))
        elif not isinstance(child, Node):
            parts.append("...")
        elif child.children:
            parts.append(f"({spell_label(child.label)} {spell_children(child.children)})")
        else:
            parts.append(spell_label(child.label))
    return " ".join(parts)


def spell_tests(tests: tuple[tuple[str, str], ...]) -> str:
    """Tests stand in the order of `TESTS`. The value '' means past the edge of the sentence."""
    ordered = sorted(tests, key=lambda test: TESTS.index(test[0]))
    return CONDITION + " and ".join(f"{name}={spell_word(value)}" for name, value in ordered) + "}"


def read_label(token: str) -> str:
    return _ESCAPE.sub(lambda match: match[2] or chr(int(match[1], 16)), token)


def read_word(token: str) -> str:
    return json.loads(token[1:]) if token[0] == "$" else token[1:-1]


def is_word(token: str) -> bool:
    return token.startswith(("'", '"', '$"'))


def split_token(token: str) -> tuple[bool, str, int]:
    """Whether a canonical token opens a node, its label or word, and how many nodes it closes."""
    match = _TOKEN.fullmatch(token)
    if match is None:
        raise ValueError(f"not a canonical token: {token!r}")
    return bool(match[1]), match[2], len(match[3])


def _read_children(text: str) -> tuple[Child, ...]:
    labels: list[str] = []
    levels: list[list[Child]] = [[]]
    for opens, name, closes in map(split_token, text.split(" ") if text else ()):
        if opens:
            labels.append(read_label(name))
            levels.append([])
        elif is_word(name):
            levels[-1].append(read_word(name))
        else:
            levels[-1].append(... if name == "..." else Node(read_label(name)))
        for _ in range(closes):
            children = tuple(levels.pop())
            levels[-1].append(Node(labels.pop(), children))
    return tuple(levels[0])


def is_condition(text: str) -> bool:
    return CONDITION in text


def left_side(text: str) -> str:
    return text.partition(CONDITION)[0].partition(ARROW)[0]


def flat_rule(node: Tree) -> str:
    """The text of the plain rule at the top of a tree."""
    children = (
        spell_word(c) if isinstance(c, str) else spell_label(c.label) for c in node.children
    )
    return spell_label(node.label) + ARROW + " ".join(children)


def whole_rule(tree: Tree) -> str:
    """The text of the fragment that is all of a tree."""
    # No recursion: a parse can be as deep as its sentence is long.
    parts: list[str] = []
    stack: list[Tree | str | None] = [*reversed(tree.children)]
    while stack:
        node = stack.pop()
        if node is None:
            parts[-1] += ")"
        elif isinstance(node, str):
            parts.append(spell_word(node))
        else:
            parts.append("(" + spell_label(node.label))
            stack += (None, *reversed(node.children))
    return spell_label(tree.label) + ARROW + " ".join(parts)
