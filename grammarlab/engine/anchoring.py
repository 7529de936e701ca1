"""A pattern's tests as tests of one span, which the chart knows when the last child is read.

A step that reads a child has three spans: the child, the children before it, and both together.

    NP -> NP CC NP {if NP[1].first.tag != NP[2].first.tag}

compares the first word of `NP CC` with the word after it. Such a pattern needs no symbol to
remember which tests held further down. One that looks from three boundaries, or from one that the
step does not show, cannot be anchored.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from enum import IntEnum
from typing import NamedTuple

from grammarlab.grammar.attributes import LENGTH, PLACES, Anchor
from grammarlab.grammar.automaton import Item, Shape
from grammarlab.grammar.rules import PHRASE, Gap, Node, SameAs, Test


class Span(IntEnum):
    CHILD = 0
    EARLIER = 1
    BOTH = 2


class Look(NamedTuple):
    """The word just after a span's start or its end has the offset 0."""

    at_end: bool
    offset: int


class SpanTest(NamedTuple):
    """`looks` stand in for the `sides` of the test. A test of the span's length has none."""

    test: Test
    looks: tuple[Look, ...]


SpanTests = tuple[SpanTest, ...]


class Anchored(NamedTuple):
    """If the child is the first to be read, it is the only span, and has the tests `if_first`."""

    span: Span
    tests: SpanTests
    if_first: SpanTests


def without_tests(shape: Shape) -> Shape:
    return Shape(shape.label, tuple(Item(item.child) for item in shape.items))


def anchored(shape: Shape, backward: bool, phrases: Container[str]) -> Anchored | None:
    """Boundary i lies before item i. Any label but the `phrases` stands over one word."""
    children, end = [item.child for item in shape.items], len(shape.items)
    tests = [*shape.tests, *shape.links]
    for place, item in enumerate(shape.items):
        tests += [_of_child(test, place) for test in item.tests]
    is_word = [
        isinstance(child, str) or (isinstance(child, Node) and child.label not in phrases)
        for child in children
    ]
    named = [place for place, child in enumerate(children) if child is not Gap.ANY]
    if not named:
        spans = {Span.BOTH: (0, end)}
    elif backward:
        last = named[0]
        spans = dict(zip(Span, [(last, last + 1), (last + 1, end), (last, end)], strict=True))
    else:
        last = named[-1]
        spans = dict(zip(Span, [(last, last + 1), (0, last), (0, last + 1)], strict=True))
    for span, edges in spans.items():
        found = tuple(filter(None, (_on_span(test, edges, is_word) for test in tests)))
        if len(found) == len(tests):
            return Anchored(
                span, found, _at_edge(found, backward) if span is Span.EARLIER else found
            )
    return None


def _of_child(test: Test, child: int) -> Test:
    value = test.value._replace(child=child) if isinstance(test.value, SameAs) else test.value
    return test._replace(value=value, child=child)


def _at_edge(tests: SpanTests, at_end: bool) -> SpanTests:
    """Those of an empty span, as tests of the span beside it."""
    return tuple(
        SpanTest(test, tuple(Look(at_end, offset) for _, offset in looks)) for test, looks in tests
    )


def _on_span(test: Test, edges: tuple[int, int], is_word: list[bool]) -> SpanTest | None:
    def ends(side: Test) -> tuple[int, int]:
        return (0, len(is_word)) if side.child == PHRASE else (side.child, side.child + 1)

    def looks(side: Test) -> Iterator[Look]:
        place = PLACES[side.place]
        boundary = ends(side)[place.anchor is Anchor.END]
        for at_end, edge in enumerate(edges):
            if all(is_word[min(edge, boundary) : max(edge, boundary)]):
                yield Look(bool(at_end), place.offset + boundary - edge)

    if test.place == LENGTH:
        return SpanTest(test, ()) if test.values and ends(test) == edges else None
    found = tuple(filter(None, (next(looks(side), None) for side in test.sides)))
    return SpanTest(test, found) if len(found) == len(test.sides) else None
