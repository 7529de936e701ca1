"""Tests that no sentence can pass, alone or together, whatever the grammar's rules."""

from __future__ import annotations

from collections.abc import Container
from itertools import accumulate, combinations
from math import inf

from grammarlab.grammar.attributes import (
    ATTRIBUTES,
    FEATURES,
    LENGTH,
    LENGTHS,
    PLACES,
    Anchor,
    Source,
    length_name,
)
from grammarlab.grammar.rules import PHRASE, Child, Gap, Rule, SameAs, Test, spell_label, spell_word


def impossible_value(place: str, attribute: str, value: str) -> str | None:
    """Why nothing has this value, with what to write instead."""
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
        if is_own and test.values and not test.accepts(attribute.of(rule.label)):
            tag = spell_label(rule.label)
            finding = f"{rule.spell_test(test)} holds in no tree, as that word is tagged {tag}"
            if test.attribute in FEATURES:
                return f"{finding}; remove the test"
            usual = rule.spell_test(test._replace(attribute=f"usual_{test.attribute}"))
            return f"{finding}; for the tag that it usually has, write {usual}"
    return None


def contradiction(rule: Rule, tags: Container[str]) -> str | None:
    """Why the tests cannot hold together, or not of these children. A tag has one word."""

    def width(child: Child) -> tuple[float, float]:
        if isinstance(child, Gap):
            return child is Gap.REST, inf
        return 1, 1 if isinstance(child, str) or child.label in tags else inf

    def never(test: Test, reason: str) -> str:
        return f"{rule.spell_test(test)} never holds, as {reason}; remove the test"

    if rule.label in tags and (complaint := other_tag(rule)):
        return complaint

    # The fewest and the most words of each child. A bare label counts as its own child.
    widths = [*map(width, rule.children or [next(rule.nodes())])]
    for test in reversed(rule.tests):
        if test.place == LENGTH and test.values:
            if not (names := [name for name in LENGTHS if test.accepts(name)]):
                return never(test, "it leaves no length")
            band = (
                float(names[0].strip("+").split("-")[0]),
                float(names[-1].replace("+", "-inf").split("-")[-1]),
            )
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

    def boundary(side: Test) -> int:
        start, end = (0, len(widths)) if side.child == PHRASE else (side.child, side.child + 1)
        return {Anchor.START: start, Anchor.JOIN: 1, Anchor.END: end}[PLACES[side.place].anchor]

    def position(side: Test) -> tuple[int, float]:
        anchor, distance = boundaries[boundary(side)]
        return anchor, distance + PLACES[side.place].offset

    seen = []
    for test in (test for test in rule.tests if test.place in PLACES):
        is_inside = 0 <= before[boundary(test)] + PLACES[test.place].offset < before[-1]
        if _wants_edge(test) and is_inside:
            return never(test, "that word lies inside the phrase")
        if test.values:
            seen.append((*position(test), test))
        elif test.is_negated and len({*map(position, test.sides)}) == 1:
            return never(test, "those two places are one word")
    seen.sort(key=lambda look: (*look[:2], *look[2][:2], look[2].values))
    clashes = [
        (one, other)
        for (anchor, at, one), (other_anchor, other_at, other) in combinations(seen, 2)
        if anchor == other_anchor and (_exclude if at == other_at else _past_edge)(one, other)
    ]
    twice = ((one, other) for one, other in combinations(rule.tests, 2) if one.sides == other.sides)
    for one, other in (*clashes, *(pair for pair in twice if _exclude(*pair))):
        return (
            f"{rule.spell_test(one)} and {rule.spell_test(other)} cannot both hold; "
            "to mean either of them, give each a line of its own"
        )
    return None


def _wants_edge(test: Test) -> bool:
    return test.wanted == ("",)


def _past_edge(left: Test, right: Test) -> bool:
    """Whether one test wants a word beyond the place where the other wants the sentence to end."""
    if not left.accepts(""):
        return _wants_edge(right) and PLACES[right.place].anchor is Anchor.START
    return _wants_edge(left) and not right.accepts("") and PLACES[left.place].anchor is Anchor.END


def _exclude(one: Test, other: Test) -> bool:
    """Whether two tests of one word cannot both hold."""
    if isinstance(one.value, SameAs):
        return one.is_negated != other.is_negated
    return any(
        known.wanted and not any(_may_hold(test, known.attribute, value) for value in known.wanted)
        for known, test in ((one, other), (other, one))
    )


def _may_hold(test: Test, attribute: str, value: str) -> bool:
    """Of a word that has this value."""
    if attribute == test.attribute or not value:
        return test.accepts(value)
    own = ATTRIBUTES[test.attribute]
    return test.accepts(own.of(value)) if attribute in own.given_by else not _wants_edge(test)
