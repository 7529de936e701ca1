"""What a line may say, and what its names mean. The fast path and lark's path both ask here."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

from grammarlab.grammar import Voice
from grammarlab.grammar.rules import (
    ATTRIBUTES,
    LENGTH,
    PARENT,
    PHRASE,
    PLACES,
    Child,
    Gap,
    Kind,
    Node,
    Rule,
    spell_label,
)

# Stands for a count or a factor that was not typed.
UNTYPED = -1.0

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)", re.DOTALL)
_CHARACTER = re.compile(r"\\.|.")
_TEST_NAME = re.compile(
    rf"(?:(.+?)(?:\[([0-9]{{1,9}})\])?\.)??"
    rf"(?:({'|'.join(PLACES)})(?:\.({'|'.join(ATTRIBUTES[1:])}))?|({LENGTH}|{PARENT}))"
)


class Fault(Exception):
    """A fault in one statement. Line and column count from the start of that statement."""

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.column = column


class Dialect(NamedTuple):
    """What a file's directives allow its lines to say. The default allows all that `str` spells."""

    voices: tuple[str, ...] = (Voice().name,)
    ancestors: bool = True
    # The directions of the voices that forget siblings, and so have a use for steps.
    directions: frozenset[str] = frozenset({"left", "right"})
    # What `...` is on a right side. In format 1 it is a step's.
    dots: Gap = Gap.ANY

    @classmethod
    def of(cls, voices: tuple[Voice, ...], dots: Gap) -> Dialect:
        backbones = [voice.backbone for voice in voices]
        return cls(
            tuple(voice.name for voice in voices),
            any(backbone.vertical > 1 for backbone in backbones),
            frozenset(b.direction for b in backbones if b.horizontal is not None),
            dots,
        )

    def labels(self, token: str) -> list[str]:
        """A label and its ancestors."""
        if not self.ancestors or "^" not in token:
            return [read_label(token)]
        names = "".join(" " if c == "^" else c for c in _CHARACTER.findall(token)).split(" ")
        if not all(names):
            raise Fault(r"^ stands between a label and its parent; in a label, write \^")
        return [read_label(name) for name in names]

    def check_step(self, row: tuple[Child, ...]) -> None:
        """`row` is a node's children, among which is Gap.REST."""
        rest = "..." if self.dots is Gap.REST else "(...)"
        if not self.directions:
            problem = "needs a voice that forgets siblings, as in %voice a right horizontal=1"
        elif row.count(Gap.REST) > 1 or len(row) == 1:
            problem = "stands once among a node's children, beside at least one other"
        elif not any(row[0 if end == "left" else -1] is Gap.REST for end in self.directions):
            ends = " and ".join(sorted(self.directions))
            problem = f"stands last for a right voice and first for a left one; here are {ends}"
        else:
            return
        if self.dots is Gap.REST:
            problem += "; for ... as any children, first run the file through `grammarlab convert`"
        raise Fault(f"a step's {rest} {problem}")

    def check_siblings(self, row: tuple[Child, ...]) -> None:
        if Gap.REST not in row or not _is_flat(row):
            raise Fault("braces hold tests, as in {if before='of'}, or siblings, as in NP{DT ...}")
        if len(row) > 1 or not self.directions:
            self.check_step(row)


def read_label(token: str) -> str:
    if "\\" not in token:
        return token
    return _ESCAPE.sub(lambda match: match[2] or chr(int(match[1], 16)), token)


def read_word(token: str) -> str:
    try:
        return json.loads(token[1:]) if token[0] == "$" else token[1:-1]
    except ValueError:
        raise Fault(r'after $ comes a JSON string, as in $"6\u00272\""') from None


def aim(name: str, children: tuple[Child, ...]) -> tuple[str, str, int]:
    """The place, attribute and child at which a test such as `NP[2].first.tag` looks."""
    match = _TEST_NAME.fullmatch(name)
    if match is None:
        raise Fault(
            f"unknown test {name}; use {LENGTH}, {PARENT}, or one of {', '.join(PLACES)}, alone "
            f"or with .{', .'.join(ATTRIBUTES[1:])}; a child's label may come first: PP.first"
        )
    label, nth, place, attribute, other = match.groups("")
    if label and (other == PARENT or place in ("split", "second")):
        raise Fault(f"{place or other} is a test on the phrase; remove the child's name before it")
    if place in ("split", "second") and (len(children) != 2 or Gap.ANY in children):
        raise Fault(f"{place} lies between exactly two children, as in NP -> NP PP {{if {name}=…}}")
    child = _child(read_label(label), nth, children) if label else PHRASE
    return place or other, attribute, child


def _child(label: str, nth: str, children: tuple[Child, ...]) -> int:
    nodes = {i: child.label for i, child in enumerate(children) if isinstance(child, Node)}
    places, name = [i for i in nodes if nodes[i] == label], spell_label(label)
    if not places:
        others = ", ".join(Rule("", children).child_name(i) for i in nodes)
        remedy = f"add it to the right side, as in -> ... {name} ..."
        raise Fault(f"this pattern has no child {name}; {remedy}{others and ', or name '}{others}")
    if nth and not 1 <= int(nth) <= len(places):
        raise Fault(f"this pattern has no {name}[{nth}]; count from 1 to {len(places)}")
    if not nth and len(places) > 1:
        last = f"{name}[{len(places)}]"
        raise Fault(
            f"this pattern has {len(places)} children {name}; say which: {name}[1] to {last}"
        )
    return places[int(nth or 1) - 1]


def check_pattern(rule: Rule) -> None:
    """A pattern that shows the backbone is weighed on one binary step, and sees no further."""
    if rule.kind is not Kind.PATTERN:
        return
    is_simple = len(rule.children) <= 2 and _is_flat(rule.children)
    if is_simple and not (rule.ancestors or rule.siblings or Gap.REST in rule.children):
        return
    if (rule.ancestors or rule.is_step) and not (
        is_simple
        and Gap.ANY not in rule.children
        and 1 <= len(rule.tests) <= 2
        and all(test.child == PHRASE and test.place != PARENT for test in rule.tests)
    ):
        raise Fault(
            "a pattern with ^, siblings or (...) is on one step: it has at most two children, no "
            "brackets, and one or two tests on its own words; for more, describe the whole phrase"
        )


def _is_flat(row: tuple[Child, ...]) -> bool:
    return not any(isinstance(child, Node) and child.children for child in row)
