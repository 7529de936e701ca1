"""Tests that no sentence can pass, alone or together, whatever the grammar's rules."""

from __future__ import annotations

from collections.abc import Container
from itertools import accumulate, combinations
from math import inf

from grammarlab.grammar.attributes import (
    ATTRIBUTES,
    LENGTH,
    LENGTHS,
    PLACES,
    Anchor,
    Source,
    length_name,
)
from grammarlab.grammar.rules import PHRASE, Child, Gap, Rule, Test, spell_label, spell_word


def spell_test(rule: Rule, test: Test) -> str:
    child = "" if test.child == PHRASE else f"{rule.child_name(test.child)}."
    return f"{child}{test.name}={spell_word(test.value)}"


def impossible_value(test: Test) -> str | None:
    """Why nothing has this value, with what to write instead."""
    place, attribute, value, _ = test
    if place == LENGTH and value not in LENGTHS:
        if value.isdecimal() and len(value) < 9 and int(value):
            return f"lengths go in bands; write '{length_name(int(value))}'"
        return f"a length is one of {', '.join(map(spell_word, LENGTHS))}"
    if place not in PLACES:
        return None
    if not value and not PLACES[place].at_edge:
        return "'' is past the edge of the sentence; test before or after instead"
    if any(space in value for space in " \t\n"):
        return "a word holds no space; give each word a test of its own, as with before2 and before"
    return ATTRIBUTES[attribute].fault(value, spell_word)


def other_tag(rule: Rule) -> str | None:
    """If the pattern's label is a tag, the complaint that it tests its own word for another."""
    for test in rule.tests if rule.suits_tagger else ():
        attribute = ATTRIBUTES[test.attribute]
        is_own = attribute.source is Source.TAG and not PLACES[test.place].at_edge
        if is_own and attribute.of(rule.label) != test.value:
            usual = spell_test(rule, test._replace(attribute=f"usual_{test.attribute}"))
            return (
                f"{spell_test(rule, test)} holds in no tree, as that word is tagged "
                f"{spell_label(rule.label)}; for the tag that it usually has, write {usual}"
            )
    return None


def contradiction(rule: Rule, tags: Container[str]) -> str | None:
    """Why the tests cannot hold together, or not of these children. A tag has one word."""

    def width(child: Child) -> tuple[float, float]:
        if isinstance(child, Gap):
            return child is Gap.REST, inf
        return 1, 1 if isinstance(child, str) or child.label in tags else inf

    def never(test: Test, reason: str) -> str:
        return f"{spell_test(rule, test)} never holds, as {reason}; remove the test"

    if rule.label in tags and (complaint := other_tag(rule)):
        return complaint

    # The fewest and the most words of each child. A bare label counts as its own child.
    widths = [*map(width, rule.children or [next(rule.nodes())])]
    for test in reversed(rule.tests):
        if test.place == LENGTH:
            low, _, high = test.value.replace("+", "-inf").partition("-")
            band = float(low), float(high or low)
            own = widths if test.child == PHRASE else [widths[test.child]]
            least, most = sum(low for low, _ in own), sum(high for _, high in own)
            if least > band[1]:
                return never(test, "the children have more words")
            if most < band[0]:
                return never(test, "a tag has one word" if most == 1 else "there are fewer words")
            if len(own) == 1:
                widths[test.child] = band

    # Each boundary between children lies a known number of words after some earlier one.
    boundaries: list[tuple[int, float]] = [(0, 0)]
    for place, (least, most) in enumerate(widths, 1):
        anchor, distance = boundaries[-1]
        boundaries.append((anchor, distance + least) if least == most else (place, 0))
    before = [0, *accumulate(least for least, _ in widths)]
    seen = []
    for test in (test for test in rule.tests if test.place in PLACES):
        start, end = (0, len(widths)) if test.child == PHRASE else (test.child, test.child + 1)
        number = {Anchor.START: start, Anchor.JOIN: 1, Anchor.END: end}[PLACES[test.place].anchor]
        offset = PLACES[test.place].offset
        if not test.value and 0 <= before[number] + offset < before[-1]:
            return never(test, "that word lies inside the phrase")
        seen.append((boundaries[number][0], boundaries[number][1] + offset, test))
    for (anchor, at, one), (other_anchor, other_at, other) in combinations(sorted(seen), 2):
        if anchor == other_anchor and (_exclude if at == other_at else _past_edge)(one, other):
            return (
                f"{spell_test(rule, one)} and {spell_test(rule, other)} cannot both hold; "
                "to mean either of them, give each a line of its own"
            )
    return None


def _past_edge(left: Test, right: Test) -> bool:
    """Whether one test wants a word beyond the place where the other wants the sentence to end."""
    if left.value:
        return not right.value and PLACES[right.place].anchor is Anchor.START
    return bool(right.value) and PLACES[left.place].anchor is Anchor.END


def _exclude(one: Test, other: Test) -> bool:
    """Whether two tests of one word cannot both hold."""
    if one.attribute == other.attribute or not (one.value and other.value):
        return one.value != other.value
    for known, test in (one, other), (other, one):
        attribute = ATTRIBUTES[test.attribute]
        if known.attribute in attribute.given_by:
            return attribute.of(known.value) != test.value
    return False
