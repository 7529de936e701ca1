"""One line of a grammar as a value: a rule, a fragment or a pattern.

    NP -> DT NN                          a plain rule
    DT -> 'the'                          a lexical rule
    VP -> (VBD 'said') SBAR              a fragment
    NP {if before='of'}                  a pattern: a factor on every NP that follows "of"
    NP -> ... PP ... {if PP.first='of'}  a pattern; `...` is zero or more children
    NOUNS {if first.tag != last.tag}     a pattern; NOUNS is a set of labels

Only a grammar of fragments shows its backbone:

    NP^S -> PRP                          only under S, in a voice that remembers parents
    NP -> DT (...)                       a step: the first child, and two or more to come
    NP{DT ...} -> JJ NN                  what comes after that DT
    NP -> (...) NN, NP{... NN} -> DT JJ  the same, built from the other end

`str` spells a rule for people. Only `formats.rulefile` reads that spelling.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from grammarlab.grammar.attributes import ATTRIBUTES, LENGTH, PARENT, PLACES, Source
from grammarlab.tree import Tree

# As `Test.child`: the test looks at the phrase itself.
PHRASE = -1
# A label that starts with one of these shows in no tree. A hidden one stands over one child, and a
# helper over several; see `helpers`.
HIDDEN, HELPER = "\0", "\1"
# The start symbol of a feature grammar whose sentences are of several categories.
ANY_START = HIDDEN + "start"
# On a right side, this stands for nothing.
EMPTY = "ε"

_ORDER = [(PARENT, ""), (LENGTH, ""), *product(PLACES, [""])]
_ORDER += product(PLACES, sorted(ATTRIBUTES.keys() - {""}))
_RANKS = {test: rank for rank, test in enumerate(_ORDER)}
_SPECIAL = re.compile(
    rf"""[\\'"‘’“”→…#|()\[\]{{}}^]|(?<=-)>|^%|^\.(?=\.)|\.(?=\.\.$)|(?<=.)[?*+]$|^{EMPTY}$"""
)
_FEATURES = re.compile(
    r"((?<=\w)\[(?=[+-][^\W\d]|\w+=)(?:[\w+"
    r"=,'/-]|\[(?:[\w+=,'/-]|\[[\w+=,'/-]*\])*\])*\])"
)
_NAMES = re.compile(r"[\w/-]+")
_PRIMES = re.compile(r"(?<=\w)'+\Z")
_UNSEEN = re.compile(r"[\x00-\x20\x7f-\xa0\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]|\s")


class Kind(IntEnum):
    PLAIN = 0
    LEXICAL = 1
    FRAGMENT = 2
    PATTERN = 3


class Gap(IntEnum):
    """Children that a line does not name."""

    REST = 1  # in a step, the rest of the phrase
    ANY = 2  # in a pattern, zero or more children


class Labels(str):
    """The name of a set, where a pattern has it for a label. It equals no label."""

    members: tuple[str, ...]

    def __new__(cls, name: str, members: Iterable[str]) -> Labels:
        labels = super().__new__(cls, name)
        labels.members = tuple(sorted(set(members)))
        return labels

    def __reduce__(self) -> tuple:
        return Labels, (str(self), self.members)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.__reduce__() == other.__reduce__()

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class NamedSet(NamedTuple):
    """A %set line, with its members in their author's order."""

    name: str
    members: tuple[str, ...]
    is_quoted: bool = True

    @property
    def listed(self) -> str:
        return " ".join(map(spell_word if self.is_quoted else spell_label, self.members))

    def __str__(self) -> str:
        return f"%set {self.name} {self.listed}"


class Node(NamedTuple):
    """A node on a right side. One without children is open to any rule of its label."""

    label: str
    children: tuple[Child, ...] = ()


class Verbatim(Node):
    """A child whose label is to be written as it stands."""


Child = Node | str | Gap


class OneOf(NamedTuple):
    """As a test's value: any of these, or if negated any other. Make one with `one_of`."""

    members: tuple[str, ...]
    is_negated: bool = False
    # "" for a set that is written in place.
    name: str = ""


def one_of(values: Iterable[str], is_negated: bool = False, name: str = "") -> str | OneOf:
    members = tuple(sorted(set(values)))
    is_single = len(members) == 1 and not (is_negated or name)
    return members[0] if is_single else OneOf(members, is_negated, name)


class SameAs(NamedTuple):
    """As a test's value: what the test's attribute is at a place of higher rank, or any other."""

    place: str
    child: int = PHRASE
    is_negated: bool = False


class Test(NamedTuple):
    """`child` is a position on the pattern's right side. The value "" is past the sentence."""

    place: str
    attribute: str
    value: str | OneOf | SameAs
    child: int = PHRASE

    @property
    def values(self) -> tuple[str, ...]:
        """Those that it names. A comparison names none."""
        value = self.value
        return (value,) if isinstance(value, str) else getattr(value, "members", ())

    @property
    def wanted(self) -> tuple[str, ...]:
        """The values of which one must be there. A negation or a comparison wants none."""
        return () if self.is_negated else self.values

    @property
    def is_negated(self) -> bool:
        return not isinstance(self.value, str) and self.value.is_negated

    @property
    def sides(self) -> tuple[Test, ...]:
        """What it looks at, as tests without a value: two things for a comparison, or else one."""
        own, other = Test(self.place, self.attribute, "", self.child), self.value
        if isinstance(other, SameAs):
            return own, Test(other.place, self.attribute, "", other.child)
        return (own,)

    def accepts(self, seen: str | None, other: str | None = None) -> bool:
        """Whether it holds, given what stands at each of its `sides`."""
        is_met = seen == other if isinstance(self.value, SameAs) else seen in self.values
        return is_met != self.is_negated

    @property
    def name(self) -> str:
        return f"{self.place}.{self.attribute}" if self.attribute else self.place

    @property
    def rank(self) -> int:
        """Its place `in_order`. Two tests have the same rank if they look at the same thing."""
        return self.child * len(_RANKS) + _RANKS[self.place, self.attribute]


def comparison(one: Test, other: Test, is_negated: bool = False) -> Test:
    """The test that two `sides` have the same value, whichever is given first."""
    one, other = sorted((one, other), key=lambda side: side.rank)
    return one._replace(value=SameAs(other.place, other.child, is_negated))


def in_order(tests: tuple[Test, ...]) -> tuple[Test, ...]:
    """The one order in which a rule holds its tests: the phrase's, then each child's."""
    if len(tests) < 2:
        return tests
    return tuple(sorted(tests, key=lambda test: (test.rank, repr(test.value))))


class Rule(NamedTuple):
    """Words are strings. `siblings` are those that a step remembers, with REST at one end."""

    label: str
    children: tuple[Child, ...] = ()
    ancestors: tuple[str, ...] = ()
    siblings: tuple[Child, ...] = ()
    tests: tuple[Test, ...] = ()

    @classmethod
    def at(cls, node: Tree) -> Rule:
        """The rule at the top of a tree, one level deep."""
        label, children = node
        return cls(label, tuple([c if isinstance(c, str) else open_node(c[0]) for c in children]))

    @property
    def kind(self) -> Kind:
        children = self.children
        if self.tests or not children or Gap.ANY in children or type(self.label) is Labels:
            return Kind.PATTERN
        if len(children) == 1 and isinstance(children[0], str):
            return Kind.LEXICAL
        for child in children:
            if isinstance(child, Node) and (child.children or type(child.label) is Labels):
                is_open = any(
                    Gap.ANY in n.children or type(n.label) is Labels for n in self.nodes()
                )
                return Kind.PATTERN if is_open else Kind.FRAGMENT
        return Kind.PLAIN

    @property
    def has_label_sets(self) -> bool:
        return any(type(node.label) is Labels for node in self.nodes())

    @property
    def is_plain(self) -> bool:
        """Whether each label is one label, and each test asks for one value."""
        return all(isinstance(test.value, str) for test in self.tests) and not self.has_label_sets

    @property
    def is_step(self) -> bool:
        """Whether the line speaks of part of a phrase, and so only to some backbones."""
        return bool(self.siblings) or any(Gap.REST in node.children for node in self.nodes())

    @property
    def suits_tagger(self) -> bool:
        """Whether the tagger applies this pattern, should its label be a tag."""
        is_bare = not (self.children or self.ancestors or self.siblings)
        looks = [test.place for test in self.tests]
        looks += [test.value.place for test in self.tests if isinstance(test.value, SameAs)]
        return is_bare and len(self.tests) <= 2 and len(looks) <= 3 and PARENT not in looks

    def reads(self, source: Source) -> bool:
        return any(ATTRIBUTES[test.attribute].source is source for test in self.tests)

    @property
    def left(self) -> Rule:
        """The left side alone. Rules that share it share one total of counts."""
        return Rule(self.label, (), self.ancestors, self.siblings)

    def nodes(self) -> Iterator[Node]:
        """The root and every node below it, parents first, left to right."""
        stack = [Node(self.label, self.children)]
        while stack:
            node = stack.pop()
            yield node
            stack += [child for child in reversed(node.children) if isinstance(child, Node)]

    def child_name(self, place: int) -> str:
        """What a test calls a child: its label, and where that repeats, which one: NP[2]."""
        labels = [child.label if isinstance(child, Node) else None for child in self.children]
        label = labels[place]
        nth = f"[{labels[: place + 1].count(label)}]" if labels.count(label) > 1 else ""
        return _escaped(label or "") + nth

    def spell_test(self, test: Test) -> str:
        names = [
            side.name if side.child == PHRASE else f"{self.child_name(side.child)}.{side.name}"
            for side in ((test,) if isinstance(test.value, str) else test.sides)
        ]
        value, sign = test.value, " != " if test.is_negated else " = "
        if isinstance(value, str):
            return f"{names[0]}={spell_word(value)}"
        if isinstance(value, SameAs):
            return sign.join(names)
        if len(value.members) == 1 and not value.name:
            return names[0] + sign + spell_word(value.members[0])
        listed = value.name or f"({' '.join(map(spell_word, value.members))})"
        return f"{names[0]} {'not ' * value.is_negated}in {listed}"

    def __str__(self) -> str:
        text = spell_label(self.label)
        for ancestor in self.ancestors:
            text += "^" + spell_label(ancestor)
        if self.siblings:
            text += "{" + spell_children(self.siblings, "...") + "}"
        if self.children:
            text += f" -> {spell_children(self.children)}".rstrip(" ")
        if not self.tests:
            return text
        return f"{text} {{if {' and '.join(map(self.spell_test, self.tests))}}}"

    def __repr__(self) -> str:
        return f"<Rule {self}>"


@lru_cache(maxsize=1 << 14)
def open_node(label: str) -> Node:
    """One object for each label, as a grammar names it many thousand times."""
    return Node(label)


def is_helper(label: str) -> bool:
    return label.startswith(HELPER)


def has_helper(rule: Rule) -> bool:
    return any(is_helper(node.label) for node in rule.nodes())


def _code_point(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


@lru_cache(maxsize=1 << 14)
def spell_label(label: str) -> str:
    """Features stand as they are, among plain names."""
    bare = _FEATURES.sub("", label)
    return label if bare != label and _NAMES.fullmatch(bare) else _escaped(label)


def _escaped(label: str) -> str:
    if primes := _PRIMES.search(label):
        return _escaped(label[: primes.start()]) + primes[0]
    return _UNSEEN.sub(_code_point, _SPECIAL.sub(r"\\\g<0>", label))


@lru_cache(maxsize=1 << 16)
def spell_word(word: str) -> str:
    """Quote a word as NLTK does, or as `$` and a JSON string where plain quotes cannot hold it."""
    if _UNSEEN.search(word) or ("'" in word and '"' in word):
        return "$" + _UNSEEN.sub(_code_point, json.dumps(word, ensure_ascii=False))
    return f'"{word}"' if "'" in word else f"'{word}'"


def spell_children(children: tuple[Child, ...], rest: str = "(...)") -> str:
    parts = []
    for child in children:
        if isinstance(child, str):
            parts.append(spell_word(child))
        elif isinstance(child, Gap):
            parts.append(rest if child is Gap.REST else "...")
        elif child.children:
            parts.append(f"({spell_label(child.label)} {spell_children(child.children)})")
        else:
            parts.append(child.label if isinstance(child, Verbatim) else spell_label(child.label))
    return " ".join(parts)
