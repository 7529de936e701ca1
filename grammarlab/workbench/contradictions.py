"""Tests that no sentence can pass, alone or together, whatever the grammar's rules."""

from __future__ import annotations

from collections.abc import Container
from itertools import accumulate, combinations, pairwise
from math import inf

from grammarlab.grammar.attributes import attributes, length_name, shape, tag_class
from grammarlab.grammar.matching import FROM_END, FROM_START
from grammarlab.grammar.rules import (
    ATTRIBUTES,
    LENGTH,
    LENGTHS,
    PARENT,
    PHRASE,
    Child,
    Gap,
    Rule,
    Test,
    spell_word,
)

_LETTERS = {"prefix": 2, "suffix1": 1, "suffix2": 2, "suffix3": 3}
_FROM_JOIN = {"split": -1, "second": 0}
_OFFSETS = FROM_START | FROM_END | _FROM_JOIN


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
    if not value and place in ("first", "last", *_FROM_JOIN):
        return "'' is past the edge of the sentence; test before or after instead"
    if place != PARENT and any(space in value for space in " \t\n"):
        return "a word holds no space; give each word a test of its own, as with before2 and before"
    if len(value) > (most := _LETTERS.get(attribute, len(value))):
        part = spell_word(value[:most] if attribute == "prefix" else value[-most:])
        longer = f", or test suffix{len(value)}" * (attribute != "prefix" and len(value) <= 3)
        return f"a {attribute} has at most {most} of a word's letters; write {part}{longer}"
    # Any small letter may be the initial of a script without case.
    if attribute == "shape" and (
        len(value) > 4
        or any(a == b for a, b in pairwise(value))
        or any(c.isalnum() and c not in "X9" and not "a" <= c <= "z" for c in value)
    ):
        return (
            "a shape has X for capitals, x for small letters and 9 for digits, each once for a "
            f"whole run; the word {spell_word(value)} has the shape {spell_word(shape(value))}"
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
    for test in (test for test in rule.tests if test.place in _OFFSETS):
        offset, from_end = _OFFSETS[test.place], test.place in FROM_END
        number = len(widths) * from_end if test.child == PHRASE else test.child + from_end
        number = 1 if test.place in _FROM_JOIN else number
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
        return not right.value and right.place in FROM_START
    return bool(right.value) and left.place in FROM_END


def _exclude(one: Test, other: Test) -> bool:
    """Whether two tests of one word cannot both hold."""
    one, other = sorted((one, other), key=lambda test: ATTRIBUTES.index(test.attribute))
    if one.attribute == other.attribute or not (one.value and other.value):
        return one.value != other.value
    if one.attribute == "tag":
        return other.attribute == "class" and tag_class(one.value) != other.value
    if not one.attribute and other.attribute in _LETTERS:
        return attributes(one.value, "")[ATTRIBUTES.index(other.attribute)] != other.value
    if one.attribute.startswith("suffix"):
        return other.value[-_LETTERS[one.attribute] :] != one.value
    return False
