"""What a parsed statement means: rules, weights and patterns, under the voices of their file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lark import Token

from grammarlab.formats.rulefile.syntax import Fault, Syntax, child, position
from grammarlab.grammar import Voice
from grammarlab.grammar.rules import (
    ATTRIBUTES,
    MAX_TESTS,
    PLACES,
    TESTS,
    Child,
    Node,
    Rule,
    read_label,
    read_word,
)
from grammarlab.limits import MAX_CHILDREN, MAX_DEPTH

# Stands for a count that was not typed, until the kind of weights in the file is known.
UNCOUNTED = -1.0

_CHARACTER = re.compile(r"\\.|.")


@dataclass(frozen=True)
class Dialect:
    """What the voices of a file allow its rules to say."""

    voices: tuple[str, ...]
    ancestors: bool
    # The directions of the voices that forget siblings, and so have a use for `...`.
    directions: frozenset[str]

    @classmethod
    def of(cls, voices: tuple[Voice, ...]) -> Dialect:
        backbones = [voice.backbone for voice in voices]
        return cls(
            tuple(voice.name for voice in voices),
            any(backbone.vertical > 1 for backbone in backbones),
            frozenset(b.direction for b in backbones if b.horizontal is not None),
        )


class Entry(NamedTuple):
    """One rule as typed. The place is that of its weight, or else of its right side."""

    rule: str
    counts: list[float]
    factors: list[float]
    pinned: bool
    line: int
    column: int


def read_entries(statement: Syntax, dialect: Dialect) -> Iterator[Entry]:
    """The alternatives of a `rule`, or the one entry of a `condition`."""
    left = statement.children[0]
    label, *ancestors = _labels(left.children[0], dialect)
    siblings = _siblings(child(left, "siblings"), dialect)
    for part in statement.children[1:] if statement.data == "rule" else [statement]:
        right, tests, weight = (child(part, name) for name in ("children", "tests", "weight"))
        children = _children(right, dialect) if right else ()
        if tests and right:
            _check_step(right)
        rule = Rule(label, children, tuple(ancestors), siblings, _tests(tests, len(children)))
        pinned = bool(weight and child(weight, "PINNED"))
        yield Entry(str(rule), *_weights(weight, dialect), pinned, *position(weight or part))


def read_patterns(statement: Syntax, dialect: Dialect) -> list[str]:
    """The canonical texts of a `forbid`."""
    label, *sides = statement.children
    root = plain_label(label, dialect)
    return [str(Rule(root, _children(side, dialect, pattern=True))) for side in sides]


def plain_label(token: Token, dialect: Dialect) -> str:
    label, *ancestors = _labels(token, dialect)
    if ancestors:
        message = r"^ names an ancestor, which only a rule's left side can; in a label, write \^"
        raise Fault.at(token, message)
    return label


def read_number(token: Token) -> float:
    value = float(token)
    if math.isinf(value) or (value == 0 and re.match(r"[0.]*[1-9]", token)):
        raise Fault.at(token, "this number is out of range; keep between 1e-300 and 1e300")
    return value


def _labels(token: Token, dialect: Dialect) -> list[str]:
    """A label and its ancestors."""
    if not dialect.ancestors or "^" not in token:
        return [read_label(str(token))]
    names = "".join(" " if c == "^" else c for c in _CHARACTER.findall(token)).split(" ")
    if not all(names):
        raise Fault.at(token, r"^ stands between a label and its parent; in a label, write \^")
    return [read_label(name) for name in names]


def _word(token: Token) -> str:
    try:
        return read_word(str(token))
    except ValueError:
        raise Fault.at(token, r'after $ comes a JSON string, as in $"6\u00272\""') from None


def _children(
    part: Syntax, dialect: Dialect, pattern: bool = False, depth: int = 1
) -> tuple[Child, ...]:
    if depth > MAX_DEPTH:
        raise Fault.at(part, f"this rule is over {MAX_DEPTH} levels deep")
    if len(part.children) > MAX_CHILDREN:
        raise Fault.at(part, f"this node has over {MAX_CHILDREN} children; split the rule")
    children: list[Child] = []
    for item in part.children:
        if not isinstance(item, Token):
            label, below = item.children
            inner = _children(below, dialect, pattern, depth + 1)
            children.append(Node(plain_label(label, dialect), inner))
        elif item.type == "LABEL":
            children.append(Node(plain_label(item, dialect)))
        elif item.type == "MORE":
            if not pattern:
                _check_more(item, part.children, dialect)
            children.append(...)
        elif word := _word(item):
            children.append(word)
        else:
            raise Fault.at(item, r"a word cannot be empty; the closing-quote tag is written \'\'")
    return tuple(children)


def _check_more(more: Token, row: list[Syntax], dialect: Dialect) -> None:
    if not dialect.directions:
        raise Fault.at(
            more,
            "... needs a voice that forgets siblings, as in %voice a right horizontal=1; "
            r"the label is written \...",
        )
    if sum(map(_is_more, row)) > 1 or len(row) == 1:
        raise Fault.at(more, "... stands once among a node's children, beside at least one other")
    ends = {"right": row[-1], "left": row[0]}
    if not any(ends[direction] is more for direction in dialect.directions):
        message = "... stands last for a right voice and first for a left one"
        raise Fault.at(more, f"{message}; this file has {' and '.join(sorted(dialect.directions))}")


def _is_more(item: Syntax) -> bool:
    return isinstance(item, Token) and item.type == "MORE"


def _siblings(part: Syntax, dialect: Dialect) -> tuple[Child, ...]:
    if part is None:
        return ()
    row = part.children[0].children
    if not any(map(_is_more, row)) or not all(isinstance(item, Token) for item in row):
        message = "braces hold siblings, as in NP{DT ...}, or a condition, as in {if before='of'}"
        raise Fault.at(part, message)
    if len(row) == 1 and dialect.directions:
        return (...,)
    return _children(part.children[0], dialect)


def _check_step(right: Syntax) -> None:
    if len(right.children) > 2 or not all(isinstance(item, Token) for item in right.children):
        message = "a condition is on one step: at most two children, counting ..., and no brackets"
        raise Fault.at(right, message)


def _tests(part: Syntax, width: int) -> tuple[tuple[str, str], ...]:
    tests: dict[str, str] = {}
    for test in part.children if part else ():
        name, value = test.children
        if name not in TESTS:
            raise Fault.at(
                name,
                f"unknown test {name}; use length, or one of {', '.join(PLACES)}, "
                f"alone or with .{', .'.join(ATTRIBUTES)}",
            )
        if name in tests or len(tests) == MAX_TESTS:
            raise Fault.at(name, f"a condition has at most {MAX_TESTS} tests, each once")
        if name.startswith(("split", "second")) and width != 2:
            raise Fault.at(name, f"{name} lies between two children, as in NP -> NP PP {{if ...}}")
        tests[str(name)] = _word(value)
    return tuple(tests.items())


def _weights(weight: Syntax, dialect: Dialect) -> tuple[list[float], list[float]]:
    """Counts and factors by voice."""
    named: dict[str, tuple[float, float]] = {}
    for part in weight.children if weight else ():
        if isinstance(part, Token):
            continue
        if part.data == "share":
            named = dict.fromkeys(dialect.voices, _share(part))
            continue
        token, share = part.children
        name = token[:-1].rstrip()
        if name not in dialect.voices:
            choices = ", ".join(dialect.voices)
            raise Fault.at(token, f"there is no %voice {name}; this file has {choices}")
        if name in named:
            raise Fault.at(token, f"the voice {name} has a weight already")
        named[name] = _share(share)
    absent = (math.nan if named else UNCOUNTED, 1.0)
    shares = [named.get(name, absent) for name in dialect.voices]
    return [count for count, _ in shares], [factor for _, factor in shares]


def _share(share: Syntax) -> tuple[float, float]:
    count, factor = child(share, "NUMBER"), child(share, "factor")
    return (
        read_number(count) if count else UNCOUNTED,
        read_number(factor.children[0]) if factor else 1.0,
    )
