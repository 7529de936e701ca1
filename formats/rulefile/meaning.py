"""What a line may say, and what its names mean."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from grammarlab.base.limits import MAX_LABELLINGS
from grammarlab.grammar import Voice
from grammarlab.grammar.attributes import (
    ATTRIBUTES,
    FEATURES,
    LENGTH,
    PARENT,
    PLACE_AT,
    PLACES,
    READ_FROM,
    Anchor,
    Source,
)
from grammarlab.grammar.rules import (
    PHRASE,
    Child,
    Gap,
    Labels,
    NamedSet,
    Node,
    Rule,
    SameAs,
    spell_label,
)
from grammarlab.grammar.sets import count_labellings

SYNTAX = Path(__file__).with_name("rules.lark").read_text("utf-8")
# Stands for a count or a factor that was not typed.
UNTYPED = -1.0
# The places that only a phrase of two children has.
BETWEEN = tuple(PLACE_AT[Anchor.JOIN].values())

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)", re.DOTALL)
_CURLY_PRIMES = re.compile(r"(?<=\w)’+\Z")
_CHARACTER = re.compile(r"\\.|.")
_DOTS = re.compile(r"^\.\.|(?<!\\)\.\.\.$")
_ENDINGS = [name for name in ATTRIBUTES if name]
# The attributes that only a pattern on a label alone can test.
ON_LABEL_ALONE = re.compile("|".join(READ_FROM[Source.USUAL_TAG] + READ_FROM[Source.SETTLED_TAG]))
_TEST_NAME = re.compile(
    rf"(?:(.+?)(?:\[([0-9]{{1,9}})\])?\.)??"
    rf"(?:({'|'.join(PLACES)})(?:\.({'|'.join(_ENDINGS)}))?|({LENGTH}|{PARENT}))"
)


class Fault(Exception):
    """A fault in one statement: at a known offset in its text, or else where `token` stands."""

    def __init__(self, message: str, token: str = "", offset: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.token = token
        self.offset = offset


class Dialect(NamedTuple):
    """What a file's directives allow its lines to say. The default allows all that `str` spells."""

    voices: tuple[str, ...] = (Voice().name,)
    ancestors: bool = True
    # The directions of the voices that forget siblings, and so have a use for steps.
    directions: frozenset[str] = frozenset({"left", "right"})
    # What `...` is on a right side. In format 1 it is a step's.
    dots: Gap = Gap.ANY
    sets: Mapping[str, NamedSet] = {}

    @classmethod
    def of(cls, voices: tuple[Voice, ...], dots: Gap) -> Dialect:
        backbones = [voice.backbone for voice in voices]
        return cls(
            tuple(voice.name for voice in voices),
            any(backbone.vertical > 1 for backbone in backbones),
            frozenset(b.direction for b in backbones if b.horizontal is not None),
            dots,
        )

    def named_set(self, name: str) -> NamedSet:
        if name in self.sets:
            return self.sets[name]
        remedy = f"give the grammar a line such as %set {name} 'of' 'in', or write in ('of' 'in')"
        by_case = {known.upper(): known for known in self.sets}
        if close := get_close_matches(name.upper(), by_case, 1):
            remedy = f"did you mean {by_case[close[0]]}?"
        raise Fault(f"there is no set {name}; {remedy}", name)

    def _label(self, token: str) -> str:
        label = read_label(token)
        return Labels(label, self.sets[label].members) if label in self.sets else label

    def labels(self, token: str) -> list[str]:
        """A label and its ancestors."""
        if not self.ancestors or "^" not in token:
            return [self._label(token)]
        names = "".join(" " if c == "^" else c for c in _CHARACTER.findall(token)).split(" ")
        if not all(names):
            raise Fault(r"^ stands between a label and its parent; in a label, write \^", token)
        return [self._label(name) for name in names]

    def child_label(self, token: str) -> str:
        label, *ancestors = self.labels(token)
        if ancestors:
            raise Fault(r"only a left side has a ^ and a parent; in a label, write \^", token)
        if self.dots is Gap.ANY and _DOTS.search(token):
            raise Fault("any children are three dots with a space on each side: ... PP ...", token)
        return label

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
        else:
            problem += "; for any children, write ... without brackets"
        raise Fault(f"a step's {rest} {problem}", rest)

    def check_siblings(self, row: tuple[Child, ...]) -> None:
        if Gap.REST not in row or not _is_flat(row):
            raise Fault("tests start with the word if, as in {if before='of'}", "{")
        if len(row) > 1 or not self.directions:
            self.check_step(row)


def terminal(name: str) -> str:
    """Its regular expression in `rules.lark`."""
    return re.findall(rf"\n{name}(?:\.\d)?: /(.*)/", SYNTAX)[0]


def read_label(token: str) -> str:
    if "’" in token:
        token = _CURLY_PRIMES.sub(lambda primes: "'" * len(primes[0]), token)
    if "\\" not in token:
        return token
    return _ESCAPE.sub(lambda match: match[2] or chr(int(match[1], 16)), token)


def read_word(token: str) -> str:
    try:
        return json.loads(token[1:]) if token[0] == "$" else token[1:-1]
    except ValueError:
        raise Fault(r'after $ comes a JSON string, as in $"6\u00272\""', token) from None


def aim(name: str, children: tuple[Child, ...]) -> tuple[str, str, int]:
    """The place, attribute and child at which a test such as `NP[2].first.tag` looks."""
    label, nth, place, attribute = _parts_of(name)
    if label and place in (PARENT, *BETWEEN):
        raise Fault(f"{place} is a test on the phrase; remove the child's name before it", name)
    if place in BETWEEN and (len(children) != 2 or Gap.ANY in children):
        example = f"NP -> NP PP {{if {place}='of'}}"
        raise Fault(f"{place} lies between exactly two children, as in {example}", name)
    return place, attribute, _child(label, nth, children, name) if label else PHRASE


@lru_cache(maxsize=1 << 12)
def _parts_of(name: str) -> tuple[str, str, str, str]:
    if match := _TEST_NAME.fullmatch(name):
        label, nth, place, attribute, other = match.groups("")
        return read_label(label), nth, place or other, attribute
    if name.endswith(("!", "<", ">", "~")):
        raise Fault("a test has =, !=, `in` or `not in`, as in {if length in ('1' '2')}", name)
    plain = [ending for ending in _ENDINGS if ending not in FEATURES]
    raise Fault(
        f"unknown test {name}; use {LENGTH}, {PARENT}, or one of {', '.join(PLACES)}, alone "
        f"or with .{', .'.join(plain)} or a feature such as .Case; "
        "a child's label may come first: PP.first",
        name,
    )


def is_test_name(name: str) -> bool:
    return bool(_TEST_NAME.fullmatch(name))


def _child(label: str, nth: str, children: tuple[Child, ...], test: str) -> int:
    places = [i for i, c in enumerate(children) if isinstance(c, Node) and str(c.label) == label]
    if 1 <= int(nth or len(places) == 1) <= len(places):
        return places[int(nth or 1) - 1]
    name = spell_label(label)
    if not places:
        problem = f"no child {name}; name one of its children, or add it: -> ... {name} ..."
    elif nth:
        problem = f"no {name}[{nth}]; count from 1 to {len(places)}"
    else:
        problem = f"{len(places)} children {name}; say which, as in {name}[1]"
    raise Fault(f"this pattern has {problem}", test)


def check_pattern(rule: Rule) -> None:
    """A pattern that shows the backbone is weighed on one binary step, and sees no further."""
    if not (
        len(rule.children) <= 2
        and _is_flat(rule.children)
        and Gap.ANY not in rule.children
        and 1 <= len(rule.tests) <= 2
        and all(test.child == PHRASE and test.place != PARENT for test in rule.tests)
        and not any(isinstance(test.value, SameAs) for test in rule.tests)
    ):
        raise Fault(
            "a pattern with ^, siblings or (...) is on one step: it has at most two children, no "
            "brackets, and one or two tests on its own words; for more, describe the whole phrase"
        )


def check_label_sets(rule: Rule, is_shorthand: bool) -> None:
    above = (*rule.ancestors, *(c.label for c in rule.siblings if isinstance(c, Node)))
    labels = (*above, *(node.label for node in rule.nodes()))
    name = next((label for label in labels if isinstance(label, Labels)), None)
    if name and is_shorthand:
        problem = f"{name} is a set, which only a pattern can hold"
        raise Fault(f"{problem}; list the choices, as in (NN | NNS), or rename the set", name)
    if name and (rule.ancestors or rule.is_step):
        problem = f"{name} is a set, which a line with ^, siblings or (...) cannot hold"
        raise Fault(f"{problem}; describe the whole phrase, or rename the set", name)
    if name and count_labellings(rule) > MAX_LABELLINGS:
        problem = f"through its sets of labels this line stands for over {MAX_LABELLINGS:,} lines"
        raise Fault(f"{problem}; name fewer children, or use smaller sets", name)


def check_sources(rule: Rule) -> None:
    for test in rule.tests:
        if ON_LABEL_ALONE.fullmatch(test.attribute) and not rule.suits_tagger:
            raise Fault(
                f".{test.attribute} is for a label alone with one or two tests on words, as in "
                f"VB {{if before.{test.attribute}='MD'}}; here, test .tag or .class",
                test.name,
            )


def _is_flat(row: tuple[Child, ...]) -> bool:
    return not any(isinstance(child, Node) and child.children for child in row)
